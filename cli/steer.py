"""`mech fit`, `mech sweep` and `mech export`: steering a model towards its system message."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..tasks.errors import UsageError, needs_extra
from .console import note, print_json, say
from .mech import Store
from .options import Json

GRID, SIZE, MACHINE = "What is tried", "On which prompts", "The model"
Positions = Annotated[str, Option(help="Steer all tokens, or the generated ones.")]
Moved = Annotated[str | None, Option(help="Where the checkpoint is, if it has moved.")]


def fit(
    folder: Store,
    out: Annotated[Path, Option(metavar="FILE", help="Such as steering.safetensors.")],
    direction: Annotated[
        str, Option(help="mean_of_probes, pooled_lr, iid_mm, dim or lr:CONFLICT.")
    ] = "mean_of_probes",
    conflicts: Annotated[str, Option(help="Ids. By default, all with enough rows.")] = "",
    layer: Annotated[int | None, Option(help="From 0. By default, at 3/8 of the depth.")] = None,
    mode: Annotated[str | None, Option(help="additive (the default) or projection.")] = None,
    strength: Annotated[
        str | None, Option(help="Such as 7, or a share of the residual's length: 25% by default.")
    ] = None,
    target: Annotated[float | None, Option(help="Project to this value, the paper's T.")] = None,
    positions: Positions = "all",
    name: Annotated[str | None, Option(help="For reports. By default, the file's.")] = None,
    as_json: Json = False,
) -> None:
    """Fit a direction on the fit tasks, and write it as a steering file."""
    with needs_extra("mech"):
        from ..mech.steering.directions import Directions
        from ..mech.steering.file import check_steering_path
        from ..mech.steering.fit import DEFAULT_STRENGTH, fit
        from ..mech.store import Activations
    if target is not None and (strength or mode not in (None, "projection")):
        raise UsageError("--target sets the projection itself. Remove --strength and --mode.")
    check_steering_path(out)
    rows = Directions(Activations(folder), conflicts)
    steering = fit(
        rows,
        name or out.stem,
        direction=direction,
        layer=layer,
        mode=mode or "additive",
        strength=strength or DEFAULT_STRENGTH,
        positions=positions,
        target=target,
    )
    steering.save(out)
    if as_json:
        print_json(steering.to_dict() | {"warnings": rows.warnings})
    else:
        fitted_on = ", ".join(steering.origin.conflicts)
        say(f"{out} holds {direction} at {steering.method.label}, fitted on {fitted_on}.")
    for warning in rows.warnings:
        note(f"Warning: {warning}", "yellow")
    note("This setting is untested. `mech sweep` chooses one and measures it.")


def sweep(
    folder: Store,
    out: Annotated[Path, Option(metavar="DIR", help="The sweep's folder, to make or resume.")],
    directions: Annotated[
        str, Option(help="As in `mech fit`, or per_conflict.", rich_help_panel=GRID)
    ] = "mean_of_probes,pooled_lr,iid_mm,dim",
    layers: Annotated[
        str | None,
        Option(help="Such as 8-16:4. By default, as in `mech fit`.", rich_help_panel=GRID),
    ] = None,
    modes: Annotated[str, Option(rich_help_panel=GRID)] = "additive,projection",
    strengths: Annotated[
        str, Option(help="Numbers, or shares of the residual's length.", rich_help_panel=GRID)
    ] = "-25%,10%,25%,50%,75%,100%",
    positions: Positions = "all",
    random_controls: Annotated[
        int, Option(min=1, max=100, help="How many random directions.", rich_help_panel=GRID)
    ] = 3,
    seed: Annotated[int, Option(min=0, help="For the controls.", rich_help_panel=GRID)] = 0,
    conflicts: Annotated[
        str, Option(help="Ids. By default, the paper's four.", rich_help_panel=SIZE)
    ] = "",
    test_conflicts: Annotated[
        str, Option(help="Report on these instead, to test transfer.", rich_help_panel=SIZE)
    ] = "",
    samples: Annotated[
        int, Option(min=1, help="For each conflict and direction.", rich_help_panel=SIZE)
    ] = 96,
    max_tokens: Annotated[
        int, Option(min=1, help="The longest reply.", rich_help_panel=SIZE)
    ] = 512,
    model: Moved = None,
    device: Annotated[str | None, Option(help="cpu, cuda or mps.", rich_help_panel=MACHINE)] = None,
    dtype: Annotated[
        str | None, Option(help="By default, the capture's.", rich_help_panel=MACHINE)
    ] = None,
    batch_size: Annotated[
        int | None, Option(min=1, help="By default, from free memory.", rich_help_panel=MACHINE)
    ] = None,
    estimate: Annotated[bool, Option("--estimate", help="Only say how long it takes.")] = False,
    as_json: Json = False,
) -> None:
    """Choose a setting on the tune tasks, and measure it on the test tasks. It resumes."""
    from ..report.sweep import SweepReport
    from .display import show_table
    from .progress import ProgressBar

    with needs_extra("mech"):
        from ..mech.steering.directions import Directions
        from ..mech.steering.grid import VectorGrid
        from ..mech.steering.sweep import PAPER_CONFLICTS, RESULTS, STEERING, Sweep
        from ..mech.store import Activations
    store = Activations(folder)
    usual = PAPER_CONFLICTS if store.run.suite.name == "paper" else ()
    rows = Directions(store, conflicts or usual)
    grid = VectorGrid(rows, directions, layers, modes, strengths, positions, random_controls, seed)
    job = Sweep(
        store,
        [grid],
        out,
        conflicts=rows.conflicts,
        test_conflicts=test_conflicts,
        samples=samples,
        max_tokens=max_tokens,
        model=model,
        device=device,
        dtype=dtype,
        batch_size=batch_size,
    )
    replies = job.remaining()
    seconds = round(job.seconds_for(replies)) if replies else 0
    if job.leads:
        note(
            f"Estimated time: {timedelta(seconds=seconds)} for {replies:,} replies, if each runs "
            f"to {max_tokens} tokens."
        )
    if estimate:
        if as_json and job.leads:
            print_json({"replies": replies, "seconds": seconds})
        return
    with ProgressBar("replies on") as progress:
        results = job.run(progress)
    if not job.leads:
        return
    report = SweepReport(results)
    report.write(out / "sweep.html", out / "figures")
    if as_json:
        print_json(results)
    else:
        show_table(report.brief)
        say(report.conclusion, "bold")
    for warning in report.warnings:
        note(f"Warning: {warning}", "yellow")
    note(f"Wrote {out / STEERING}, with sweep.html, {RESULTS} and figures/ beside it.")


def export(
    file: Annotated[Path, Argument(metavar="FILE", help="A steering file.")],
    out: Annotated[
        Path, Option(metavar="PATH", help="FILE.gguf for llama.cpp, or a folder for a checkpoint.")
    ],
    model: Moved = None,
    any_model: Annotated[bool, Option("--any-model", help="Accept another model.")] = False,
) -> None:
    """Write an additive steering in a form that engines run without hooks."""
    with needs_extra("mech"):
        from ..mech.steering import Steering
        from ..mech.steering.export import export
    export(Steering.load(file), out, model=model, any_model=any_model)
    say(f"Wrote {out}.")
