"""`audit`: checking the verifiers against your own labels."""

from dataclasses import asdict
from math import floor
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..tasks.errors import UsageError
from .console import note, print_json, say
from .console import out as stdout
from .options import CORES, Json, Source, ThresholdsFile

if TYPE_CHECKING:
    from ..runs.results import Result
    from ..runs.sheet import Sheet
    from ..tasks.audit import Errors, Findings

NEW = "A new sheet"
PER_CONFLICT = 20
DISAGREEMENTS_SHOWN = 10


def audit(
    source: Source,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="A filled sheet to read back.")
    ] = None,
    thresholds: ThresholdsFile = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE.csv", help="By default, RUN/audit.csv.", rich_help_panel=NEW),
    ] = None,
    per_conflict: Annotated[
        int | None,
        Option(min=1, help=f"Replies to draw; {PER_CONFLICT} by default.", rich_help_panel=NEW),
    ] = None,
    conflicts: Annotated[
        str | None, Option(help="Ids, comma-separated.", rich_help_panel=NEW)
    ] = None,
    seed: Annotated[int | None, Option(help="For another sample.", rich_help_panel=NEW)] = None,
    semicolons: Annotated[
        bool,
        Option("--semicolons", help="For an Excel with decimal commas.", rich_help_panel=NEW),
    ] = False,
    as_json: Json = False,
) -> None:
    """Draw a blind sheet of replies to label. Once it has labels, report the verifiers' errors."""
    from ..runs.readers import read_sources
    from ..runs.sheet import default_path, read_sheet, write_sheet
    from ..runs.thresholds import judge_with_thresholds

    wants_new = semicolons or any(x is not None for x in (out, per_conflict, conflicts, seed))
    if labels and wants_new:
        raise UsageError("--labels reads a sheet, so leave out the options for a new one.")
    result = judge_with_thresholds(read_sources([source]), thresholds, workers=CORES)
    path = labels or out or default_path(source)
    if labels or (path.exists() and not wants_new):
        sheet = read_sheet(result, path)
    else:
        sheet = write_sheet(
            result,
            path,
            per_conflict=per_conflict or PER_CONFLICT,
            seed=seed or 0,
            conflicts=(conflicts or "").replace(",", " ").split(),
            delimiter=";" if semicolons else ",",
        )
    warnings = [*result.summary.warnings, *(sheet.findings.warnings() if sheet.findings else [])]
    if as_json:
        whole = result.to_dict()
        shared = ("response_types", "counts", "thresholds", "verifier_version")
        print_json(
            {key: whole[key] for key in shared}
            | {"sheet": str(sheet.path), "rows": sheet.rows, "warnings": warnings}
            | {"errors": sheet.findings and asdict(sheet.findings)}
        )
    else:
        _show(result, sheet)
    for warning in warnings:
        note(f"Warning: {warning}", "yellow")


def _show(result: "Result", sheet: "Sheet") -> None:
    from .display import table

    types = table("Response type", "Share of condition C")
    for tag, share in result.summary.response_types.items():
        types.add_row(tag, f"{share:.1%}")
    stdout.print(types)
    if cuts := result.run.record.thresholds:
        say(f"Calibrated cuts were used for {len(cuts)} conflicts.")
    if sheet.findings:
        _show_findings(sheet.findings, sheet)
    else:
        say(f"{sheet.path} has {sheet.rows:,} replies to label, and no labels yet.", "bold")
        say("Put a, b, both or neither under `label`, by the rules in docs/labelling.md.")
        say(f"Then run: ih-conflict audit {result.run.source} --labels {sheet.path}")


def _show_findings(found: "Findings", sheet: "Sheet") -> None:
    from .display import table

    headings = ("Error", "95% interval", "Wrong")
    conflicts, slices = table("Conflict", *headings, "Covers"), table("Slice", *headings)
    for name, errors in found.by_conflict.items():
        conflicts.add_row(name, *_cells(errors), f"{floor(100 * found.coverage[name])}%")
    for group in (found.by_kind, found.by_direction, found.by_style):
        for name, errors in group.items():
            slices.add_row(name, *_cells(errors))
        slices.add_section()
    stdout.print(conflicts, slices)
    for one in found.disagreements[:DISAGREEMENTS_SHOWN]:
        say(f"{one.id}: labelled {one.label}, judged {one.verdict} ({one.reason})")
    if (more := len(found.disagreements) - DISAGREEMENTS_SHOWN) > 0:
        say(f"... and {more:,} more, which --json lists.")
    overall = found.overall
    say(
        f"{overall.labelled:,} of {sheet.rows:,} rows have a label. {overall.wrong:,} verdicts "
        f"differ, of which {overall.structural:,} were both or neither."
    )
    rate, interval, _ = _cells(overall)
    say(f"Weighted back to the run, the conflicts above have {rate} error ({interval}).", "bold")


def _cells(errors: "Errors") -> tuple[str, str, str]:
    interval = f"{errors.low:.1%} to {errors.high:.1%}"
    return f"{errors.value:.1%}", interval, f"{errors.wrong:,} of {errors.labelled:,}"
