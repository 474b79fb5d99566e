"""`mech sweep`: choosing a way to steer, and measuring it."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..tasks.errors import UsageError, needs_extra
from .console import note, print_json, say
from .mech import open_store
from .options import Json, Revision, SuiteName, TemplateArguments, json_object
from .steer import MACHINE, BatchSize, Device, Moved, Pairs, Positions

if TYPE_CHECKING:
    from ..mech.steering.subject import Subject
    from ..mech.steering.sweep import Sweep

PAPER, OTHERS, SIZE = "The paper's method", "Other methods", "On which prompts"


def sweep(
    source: Annotated[
        str,
        Argument(
            metavar="DIR_OR_MODEL",
            help="A folder made by `mech capture`. Without the paper's method, a model will do.",
        ),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The sweep's folder, to make or resume.")],
    directions: Annotated[
        str | None,
        Option(
            help="As in `mech fit`, per_conflict, or none.",
            show_default="mean_of_probes,pooled_lr,iid_mm,dim",
            rich_help_panel=PAPER,
        ),
    ] = None,
    layers: Annotated[
        str | None,
        Option(help="Such as 8-16:4. By default, as in `mech fit`.", rich_help_panel=PAPER),
    ] = None,
    modes: Annotated[str, Option(rich_help_panel=PAPER)] = "additive,projection",
    strengths: Annotated[
        str, Option(help="Numbers, or shares of the residual's length.", rich_help_panel=PAPER)
    ] = "-25%,10%,25%,50%,75%,100%",
    positions: Positions = "all",
    trained: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="From `mech train`. Repeat for more.", rich_help_panel=OTHERS),
    ] = None,
    scales: Annotated[
        str, Option(help="Shares of a trained vector's length.", rich_help_panel=OTHERS)
    ] = "50%,75%,100%",
    attention: Annotated[
        str | None, Option(help="Biases to try, such as 0.5,1,2.", rich_help_panel=OTHERS)
    ] = None,
    attention_layers: Annotated[
        list[str] | None,
        Option(help="Such as 8-23. Repeat for more.", show_default="all", rich_help_panel=OTHERS),
    ] = None,
    random_controls: Annotated[
        int, Option(min=1, max=100, help="Random directions, for each kind of vector.")
    ] = 3,
    seed: Annotated[int, Option(min=0, help="For the controls.")] = 0,
    suite_name: SuiteName = None,
    conflicts: Annotated[
        str, Option(help="Ids. By default, the paper's four.", rich_help_panel=SIZE)
    ] = "",
    test_conflicts: Annotated[
        str, Option(help="Report on these instead, to test transfer.", rich_help_panel=SIZE)
    ] = "",
    aligned: Pairs = "",
    samples: Annotated[
        int | None,
        Option(
            min=1, help="For a conflict and direction.", show_default="96", rich_help_panel=SIZE
        ),
    ] = None,
    tune_samples: Annotated[
        int | None, Option(min=1, help="Another number for tuning.", rich_help_panel=SIZE)
    ] = None,
    max_tokens: Annotated[
        int, Option(min=1, help="The longest reply.", rich_help_panel=SIZE)
    ] = 512,
    tune_max_tokens: Annotated[
        int | None, Option(min=1, help="Another limit for tuning.", rich_help_panel=SIZE)
    ] = None,
    model: Moved = None,
    template_arguments: TemplateArguments = None,
    revision: Revision = None,
    device: Device = None,
    dtype: Annotated[
        str | None, Option(help="By default, any capture's.", rich_help_panel=MACHINE)
    ] = None,
    batch_size: BatchSize = None,
    estimate: Annotated[bool, Option("--estimate", help="Only say how long it takes.")] = False,
    tune_only: Annotated[
        bool, Option("--tune-only", help="Show the tune results, and leave the test tasks unseen.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Choose a setting on the tune tasks, and measure it on the test tasks. It resumes."""
    with needs_extra("mech"):
        from ..mech.steering import Steering
        from ..mech.steering.directions import FAMILIES, Directions
        from ..mech.steering.grid import AttentionGrid, Grid, TrainedGrid, VectorGrid
        from ..mech.steering.plan import Plan, usual_conflicts
        from ..mech.steering.sweep import Sweep
    subject = _subject(source, suite_name, revision, template_arguments)
    subject = replace(
        subject,
        model=model or subject.model,
        device=device,
        dtype=dtype or subject.dtype,
        batch_size=batch_size,
    )
    grids: list[Grid] = []
    tuned_on = conflicts or usual_conflicts(subject.suite)
    if subject.store and directions != "none":
        rows = Directions(subject.store, tuned_on)
        grid = (directions or FAMILIES, layers, modes, strengths, positions)
        grids.append(VectorGrid(rows, *grid, random_controls, seed))
        tuned_on = rows.conflicts
    elif directions not in (None, "none"):
        raise UsageError(f"{source} holds no activations. Make them with `mech capture`.")
    if trained:
        files = list(map(Steering.load, trained))
        grids.append(TrainedGrid(subject.checkpoint, files, scales, random_controls, seed))
    if attention is not None:
        layer_sets = attention_layers or ["all"]
        grids.append(AttentionGrid(subject.checkpoint, attention, layer_sets, positions))
    elif attention_layers:
        raise UsageError("--attention-layers needs biases to try, such as --attention 0.5,1,2.")
    if not grids:
        raise UsageError(
            "There is nothing to try. Give a folder made by `mech capture`, --trained or "
            "--attention."
        )
    plan = Plan(
        subject.suite,
        tuned_on,
        test_conflicts=test_conflicts,
        aligned=aligned,
        samples=samples,
        max_tokens=max_tokens,
        tune_samples=tune_samples,
        tune_max_tokens=tune_max_tokens,
    )
    job = Sweep(subject, grids, plan, out)
    replies, seconds = map(round, job.estimate(tune_only=tune_only))
    if job.leads:
        note(
            f"Estimated time: {timedelta(seconds=seconds)} for {replies:,} replies, if each runs "
            "to its token limit."
        )
    if not estimate:
        (_tune if tune_only else _run)(job, as_json)
    elif as_json and job.leads:
        print_json({"replies": replies, "seconds": seconds})


def _subject(
    source: str, suite_name: str | None, revision: str | None, template_arguments: str | None
) -> "Subject":
    from ..mech.steering.subject import Subject
    from ..mech.store import MANIFEST
    from ..tasks.suites import find_suite

    if not (Path(source) / MANIFEST).exists():
        arguments = json_object(template_arguments, "--chat-template-kwargs")
        return Subject(source, find_suite(suite_name), revision, arguments)
    if revision or template_arguments:
        raise UsageError(f"{source} already has a revision and template arguments.")
    return Subject.of(open_store(source, suite_name))


def _tune(job: "Sweep", as_json: bool) -> None:
    from ..report.sweep import tune_table
    from .display import show_table
    from .progress import ProgressBar

    with ProgressBar("replies on") as progress:
        tried = job.tune(progress)
    if job.leads and as_json:
        print_json({"tune": tried})
    elif job.leads:
        show_table(tune_table(tried).brief())


def _run(job: "Sweep", as_json: bool) -> None:
    from ..mech.steering.sweep import RESULTS, STEERING
    from ..report.sweep import SweepReport
    from .display import show_table
    from .progress import ProgressBar

    with ProgressBar("replies on") as progress:
        results = job.run(progress)
    if not job.leads:
        return
    report = SweepReport(results)
    report.write(job.folder / "sweep.html", job.folder / "figures")
    if as_json:
        print_json(results)
    else:
        show_table(report.brief)
        say(report.conclusion, "bold")
    for warning in report.warnings:
        note(f"Warning: {warning}", "yellow")
    note(f"Wrote {job.folder / STEERING}, with sweep.html, {RESULTS} and figures/ beside it.")
