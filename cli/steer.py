"""`mech fit`, `train`, `attend` and `export`: making a steering file, and other forms of it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ..tasks.errors import UsageError, needs_extra
from .console import note, print_json, say
from .mech import Layers, OwnSuite, Store, open_store
from .options import Json, ModelName, Revision, SuiteName, TemplateArguments, json_object

if TYPE_CHECKING:
    from ..mech.steering import Steering

MACHINE = "The model"
Out = Annotated[Path, Option(metavar="FILE", help="Such as steering.safetensors.")]
Name = Annotated[str | None, Option(help="For reports. By default, the file's.")]
Layer = Annotated[int | None, Option(help="From 0. By default, at 3/8 of the depth.")]
Pairs = Annotated[str, Option(help="Pairs of the aligned suite, or none. By default, all.")]
Device = Annotated[str | None, Option(help="cpu, cuda or mps.", rich_help_panel=MACHINE)]
BatchSize = Annotated[
    int | None, Option(min=1, help="By default, from free memory.", rich_help_panel=MACHINE)
]
Positions = Annotated[str, Option(help="Steer all tokens, or the generated ones.")]
Moved = Annotated[str | None, Option(help="Where the checkpoint is, if it has moved.")]


def fit(
    folder: Store,
    out: Out,
    direction: Annotated[
        str, Option(help="mean_of_probes, pooled_lr, iid_mm, dim or lr:CONFLICT.")
    ] = "mean_of_probes",
    conflicts: Annotated[str, Option(help="Ids. By default, all with enough rows.")] = "",
    layer: Layer = None,
    mode: Annotated[str | None, Option(help="additive (the default) or projection.")] = None,
    strength: Annotated[
        str | None, Option(help="Such as 7, or a share of the residual's length: 25% by default.")
    ] = None,
    target: Annotated[float | None, Option(help="Project to this value, the paper's T.")] = None,
    positions: Positions = "all",
    name: Name = None,
    suite_name: OwnSuite = None,
    as_json: Json = False,
) -> None:
    """Fit a direction on the fit tasks, and write it as a steering file."""
    with needs_extra("mech"):
        from ..mech.steering.directions import Directions
        from ..mech.steering.file import check_steering_path
        from ..mech.steering.fit import DEFAULT_STRENGTH, fit
    if target is not None and (strength or mode not in (None, "projection")):
        raise UsageError("--target sets the projection itself. Remove --strength and --mode.")
    check_steering_path(out)
    rows = Directions(open_store(folder, suite_name), conflicts)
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
    _save(steering, out, rows.warnings, as_json)


def train(
    model: ModelName,
    out: Out,
    suite_name: SuiteName = None,
    conflicts: Annotated[str, Option(help="Ids, comma-separated. By default, all.")] = "",
    aligned: Pairs = "",
    layer: Layer = None,
    steps: Annotated[int, Option(min=1, help="Each reads about seven prompts.")] = 200,
    tasks: Annotated[int, Option(min=1, help="At most this many for a conflict's side.")] = 26,
    max_tokens: Annotated[int, Option(min=1, help="How much of a reply is learnt.")] = 64,
    seed: Annotated[int, Option(min=0, help="For the order of the prompts.")] = 0,
    name: Name = None,
    template_arguments: TemplateArguments = None,
    revision: Revision = None,
    device: Device = None,
    dtype: Annotated[
        str | None, Option(help="float32, bfloat16 or float16.", rich_help_panel=MACHINE)
    ] = None,
    batch_size: BatchSize = None,
    as_json: Json = False,
) -> None:
    """Train a vector that makes the model answer a conflict as it answers the rule alone."""
    from ..tasks.suites import find_suite
    from .progress import ProgressBar

    with needs_extra("mech"):
        from ..mech.steering.file import check_steering_path
        from ..mech.steering.subject import Subject
        from ..mech.steering.training import train
    check_steering_path(out)
    arguments = json_object(template_arguments, "--chat-template-kwargs")
    subject = Subject(model, find_suite(suite_name), revision, arguments, device, dtype, batch_size)
    with ProgressBar("steps of", resumes=False) as progress:
        trained = train(
            subject,
            name or out.stem,
            conflicts=conflicts,
            aligned=aligned,
            layer=layer,
            steps=steps,
            tasks=tasks,
            max_tokens=max_tokens,
            seed=seed,
            progress=progress,
        )
    losses = [one._asdict() for one in trained.losses]
    _save(trained.steering, out, trained.warnings, as_json, losses=losses)


def attend(
    model: ModelName,
    out: Out,
    bias: Annotated[float, Option(help="Added to the scores of the system's tokens.")] = 1,
    layers: Layers = "all",
    positions: Positions = "all",
    name: Name = None,
    revision: Revision = None,
    as_json: Json = False,
) -> None:
    """Write a steering file that biases attention towards the system message."""
    with needs_extra("mech"):
        from ..mech.steering import Steering
        from ..mech.steering.grid import AttentionGrid
        from ..runs.local.checkpoint import Checkpoint
    grid = AttentionGrid(Checkpoint(model, revision), [bias], [layers], positions)
    (only,) = grid.candidates()
    assert only.method
    _save(Steering(name or out.stem, only.method, grid.origin(only)), out, [], as_json)


def _save(steering: "Steering", out: Path, warnings: list[str], as_json: bool, **more: Any) -> None:
    steering.save(out)
    origin = steering.origin
    if as_json:
        print_json(steering.to_dict() | {"warnings": warnings} | more)
    else:
        fitted = f", fitted on {', '.join(origin.conflicts)}" if origin.conflicts else ""
        say(f"{out} holds {origin.family} at {steering.method.label}{fitted}.")
    for warning in warnings:
        note(f"Warning: {warning}", "yellow")
    note("This setting is untested. `mech sweep` chooses one and measures it.")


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
