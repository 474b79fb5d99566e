"""Results as the terminal shows them."""

from typing import TYPE_CHECKING

from rich import box
from rich.table import Column, Table

from ..runs.results import Result
from ..tasks.stats.grid import metric_names
from ..tasks.stats.wording import MEANINGS, NAMES, interval, number
from .console import note, out, plain, print_json, say

if TYPE_CHECKING:
    from ..report import tables


def table(*headings: str) -> Table:
    # Folded, because a shortened name or number would mislead.
    columns = (Column(heading, overflow="fold") for heading in headings)
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, padding=0)


def show_table(data: "tables.Table") -> None:
    """With each interval beside its value, or under it where the terminal is too narrow."""
    shown = table(*(column.heading for column in data.columns))
    for target, column in zip(shown.columns, data.columns, strict=True):
        target.justify = "left" if column.kind == "text" else "right"
    rows = data.written()
    widths = (max(map(len, cells)) for cells in zip(*rows, strict=True))
    if sum(width + 1 for width in widths) > out.width:
        rows = [[f"{c.text(x)}\n{c.range(x)}".strip() for c, x in row] for row in data.cells()]
    for row in rows:
        shown.add_row(*map(plain, row))
    out.print(shown)


def show_result(result: Result, *, as_json: bool) -> None:
    summary = result.summary
    if as_json:
        print_json(result.to_dict())
    else:
        names = metric_names(result.run.suite)
        by_conflict = table("Conflict", *(NAMES[name] for name in names))
        for conflict, metrics in summary.by_conflict.items():
            by_conflict.add_row(plain(conflict), *(number(n, metrics.get(n)) for n in names))
        overall = table("Overall", "Value", "95% interval", "Meaning")
        for name, value in summary.metrics.items():
            overall.add_row(NAMES[name], number(name, value), interval(name, value), MEANINGS[name])
        out.print(by_conflict, overall)
        if summary.wordings:
            from ..report.wordings import wordings_table

            show_table(wordings_table(summary))
        if legend := summary.layout.legend():
            say(legend)
        say(f"{result.run.name}: {summary.counts}")
        if cuts := result.run.record.thresholds:
            say(f"Calibrated cuts were used for {len(cuts)} conflicts.")
        say(summary.conclusion(), "bold")
    for warning in summary.warnings:
        note(f"Warning: {warning}", "yellow")
