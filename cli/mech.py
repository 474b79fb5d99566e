"""`mech`: a model's activations, and what can be read from them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from ..tasks.errors import needs_extra
from .console import note, print_json, say
from .options import Json, Source

if TYPE_CHECKING:
    from ..mech.store import Activations

Store = Annotated[Path, Argument(metavar="DIR", help="A folder made by `mech capture`.")]
OwnSuite = Annotated[
    str | None,
    Option("--suite", metavar="FILE", help="Your suite's file, if it has checks in Python."),
]
Layers = Annotated[str, Option(help="Such as 12, 8-16 or 0-31:4, counted from 0.")]

mech = Typer(help="Look inside a model: activations, probes and steering.", no_args_is_help=True)


def open_store(folder: Path | str, suite_name: str | None) -> "Activations":
    from ..mech.store import Activations
    from ..tasks.suites import find_suite

    return Activations(folder, find_suite(suite_name) if suite_name else None)


@mech.command()
def capture(
    run: Source,
    out: Annotated[Path, Option(metavar="DIR", help="The store to make, resume or extend.")],
    layers: Layers = "all",
    positions: Annotated[
        str,
        Option(help="all, or of last_system,last_user,last_prompt,first_generated,last_generated."),
    ] = "last_prompt",
    conditions: Annotated[str, Option(help="Such as A,C.")] = "C",
    conflicts: Annotated[str, Option(help="Ids, comma-separated. By default, all.")] = "",
    model: Annotated[
        str | None, Option(help="Where the run's checkpoint is, if the run does not say.")
    ] = None,
    unverified: Annotated[
        bool, Option("--unverified", help="Accept a run that cannot confirm the model.")
    ] = False,
    device: Annotated[str | None, Option(help="cpu, cuda or mps.")] = None,
    dtype: Annotated[str | None, Option(help="Of the forward pass. By default, the run's.")] = None,
    store_dtype: Annotated[
        str | None, Option(help="float32, bfloat16 or float16. By default, the forward pass's.")
    ] = None,
) -> None:
    """Store the residual stream for a run's prompts. The same command resumes."""
    from .progress import ProgressBar

    with needs_extra("mech"):
        from ..mech.capture import capture
    with ProgressBar("prompts for") as progress:
        store = capture(
            run,
            out,
            layers=layers,
            positions=positions,
            conditions=conditions,
            conflicts=conflicts,
            model=model,
            device=device,
            dtype=dtype,
            store_dtype=store_dtype,
            unverified=unverified,
            progress=progress,
        )
    if store.layout.unverified:
        note(f"Warning: {store.layout.caveat}", "yellow")
    say(f"{out} holds {store.contents}.")


@mech.command()
def probe(
    folder: Store,
    page: Annotated[
        Path | None,
        Option("--out", metavar="FILE.html", help="By default DIR/probes.html. JSON goes beside."),
    ] = None,
    figures: Annotated[
        Path | None, Option(metavar="DIR", help="Also save figures and tables as files.")
    ] = None,
    position: Annotated[str, Option(help="Where the three methods are compared.")] = "last_prompt",
    layers: Layers = "all",
    folds: Annotated[
        str, Option(help="What is held out: task, conflict, or the paper's stratified.")
    ] = "task",
    rows: Annotated[int, Option(help="At most this many, half of each outcome.")] = 5000,
    ridge: Annotated[
        float | None, Option(help="Replaces IID-MM's shrinkage. The paper's is 1e-6.")
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="For the sample and the folds.")] = 0,
    suite_name: OwnSuite = None,
    as_json: Json = False,
) -> None:
    """Find how well each layer tells whom the model will follow, beside baselines and controls."""
    from ..report.page import check_page_path
    from ..report.probes import ProbeReport
    from ..runs.files import write_json
    from .display import show_table
    from .progress import ProgressBar

    with needs_extra("mech"):
        from ..mech import study
    page = page or folder / "probes.html"
    check_page_path(page)
    # Not plain .json, or `--out RUN/run.html` would replace a run's record.
    data_file = page.with_suffix(".findings.json")
    with ProgressBar("layers to probe, of") as progress:
        findings = study.probe(
            open_store(folder, suite_name),
            position=position,
            layers=layers,
            folds=folds,
            rows=rows,
            ridge=ridge,
            seed=seed,
            progress=progress,
        ).to_dict()
    write_json(data_file, findings)
    report = ProbeReport(findings)
    report.write(page, figures)
    if as_json:
        print_json(findings)
    else:
        show_table(report.summary)
        say(report.conclusion, "bold")
    for warning in findings["warnings"]:
        note(f"Warning: {warning}", "yellow")
    note(f"Wrote {page} and {data_file}.")
