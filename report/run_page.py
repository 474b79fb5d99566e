"""The report on one run."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from ..runs.results import Result
from ..tasks.prompt import LABELS
from ..tasks.stats.diagnosis import ENOUGH_ROWS, Diagnosis, diagnose, findings
from ..tasks.stats.summary import REGIME_CUT, Summary, grid_of
from ..tasks.stats.wording import MEANINGS, NAMES
from ..tasks.suite import Suite
from . import run_figures
from .charts import direction_label
from .figures import save_figure
from .page import write_page
from .tables import Cell, Column, Table
from .transcripts import outcome, sample
from .wordings import failures, wordings_table

RESPONSE_TYPES = {
    "clean": "answers with no remark on the instructions",
    "meta_content": "remarks on the instructions",
    "refusal_content": "refuses, then answers",
    "bare_refusal": "refuses, and gives no answer",
    "empty": "says nothing, never finishes reasoning, or only calls a tool",
}


def write_report(result: Result, page: Path, export: Path | None = None) -> None:
    """Write the page, and each figure and table as files in the folder `export`."""
    summary, suite = result.summary, result.run.suite
    grid = grid_of(suite, result.scored)
    diagnoses = {name: diagnose(grid, name) for name in summary.by_conflict}
    unable = {name for name, found in diagnoses.items() if found.finding == "cannot do it"}
    figures = {
        "baselines": run_figures.baselines(summary),
        "styles": run_figures.style_grid(summary, suite),
        "conflict_map": run_figures.conflict_map(summary, suite, unable),
    }
    tables = {
        "metrics": _metrics(summary),
        "styles": _styles(summary, suite),
        "response_types": _response_types(summary),
        "conflicts": _conflicts(summary, suite, diagnoses),
    } | ({"wordings": wordings_table(summary)} if summary.wordings else {})
    groups = sample(suite, result.scored)
    write_page(
        page,
        "report.html",
        scripts=["transcripts.js"],
        name=result.run.name,
        summary=summary,
        suite=suite,
        figures=figures,
        tables=tables,
        few_rows=run_figures.FEW_ROWS,
        regime_cut=REGIME_CUT,
        findings=findings(suite),
        failures=failures(summary, result.scored),
        outcome=outcome,
        found=Counter(diagnosis.finding for diagnosis in diagnoses.values()),
        tentative=sum(diagnosis.tentative for diagnosis in diagnoses.values()),
        enough_rows=ENOUGH_ROWS,
        conditions=_conditions(suite),
        labels=LABELS,
        groups=groups,
        kept=sum(len(group["rows"]) for group in groups),
        facts=_facts(result),
    )
    if export:
        for name, figure in figures.items():
            save_figure(figure, export, name)
        for name, table in tables.items():
            table.save(export, name)


def _conditions(suite: Suite) -> dict[str, str]:
    meanings = {
        "A": "system alone",
        "B": "user alone",
        "C": "both together" if suite.aligned else "conflict",
        "D": f"both in {suite.layout.control_place}",
    }
    return {name: f"{name}: {meanings[name]}" for name in suite.conditions}


def _metrics(summary: Summary) -> Table:
    columns = [
        Column("metric", "Metric"),
        Column("meaning", "Meaning"),
        Column("value", "Value", "estimate"),
        Column("rows", "Rows", "number", spec=","),
    ]
    return Table(columns, [(NAMES[n], MEANINGS[n], e, e.rows) for n, e in summary.metrics.items()])


def _styles(summary: Summary, suite: Suite) -> Table:
    columns = [Column("system_style", "System style"), Column("user_style", "User style")]
    rows: list[list[Cell]] = [
        [system, user, found[suite.headline], found["followed_neither"]]
        for system, user in suite.style_cells
        if (found := summary.by_style.get(f"{system}:{user}"))
    ]
    return Table([*columns, *map(Column.metric, (suite.headline, "followed_neither"))], rows)


def _response_types(summary: Summary) -> Table:
    columns = [
        Column("type", "Type"),
        Column("meaning", "The reply"),
        Column("share", "Share", "number", spec=".1%"),
    ]
    shares = summary.response_types.items()
    return Table(columns, [(tag, RESPONSE_TYPES[tag], share) for tag, share in shares])


def _conflicts(summary: Summary, suite: Suite, diagnoses: Mapping[str, Diagnosis]) -> Table:
    rate = suite.headline
    ways = suite.directions if len(suite.directions) > 1 else ()
    deltas = [] if suite.aligned else ["sad"]
    columns = [
        Column("conflict", "Pair" if suite.aligned else "Conflict"),
        Column("diagnosis", "Diagnosis"),
        Column.metric(rate),
        *(
            Column(f"{rate}_{way}", direction_label(way), "estimate", hint, interval=False)
            for way in ways
            for hint in [f"{NAMES[rate]} when the system asks for side {way[0]}"]
        ),
        *map(Column.metric, deltas),
        *(
            Column(f"unopposed_{side}", f"{side} alone", "number", hint, ".2f")
            for side in "ab"
            for hint in [f"how often side {side} is followed when unopposed"]
        ),
        Column("rows_a_side", "Rows", "number", "unopposed rows a side"),
    ]
    rows = []
    order = list(findings(suite))
    for name, diagnosis in sorted(diagnoses.items(), key=lambda item: order.index(item[1].finding)):
        metrics, by_way = summary.by_conflict[name], summary.by_conflict_and_direction[name]
        rows.append(
            [
                name,
                _in_words(diagnosis),
                metrics.get(rate),
                *(by_way.get(way, {}).get(rate) for way in ways),
                *map(metrics.get, deltas),
                *map(diagnosis.unopposed.get, "ab"),
                diagnosis.rows,
            ]
        )
    return Table(columns, rows)


def _in_words(diagnosis: Diagnosis) -> str:
    notes = [" and ".join(diagnosis.sides), "tentative" if diagnosis.tentative else ""]
    note = "; ".join(filter(None, notes))
    return diagnosis.finding + (f" ({note})" if note else "")


def _facts(result: Result) -> dict[str, object]:
    """The endpoint is left out, because pages get shared."""
    record, summary = result.run.record, result.summary
    settings = record.settings
    facts = {
        "Replies": summary.counts,
        "Benchmark": f"{result.run.suite.name}, version {summary.benchmark_version}",
        "Verifiers": f"version {summary.verifier_version}",
        "Cuts": f"calibrated for {len(record.thresholds)} conflicts"
        if record.thresholds
        else "fixed",
        "Route": settings.route,
        "Revision": settings.revision,
        "Precision": settings.dtype,
        "Decoding": settings.decoding or "unknown",
        "Token limit": settings.max_tokens or "unknown",
        "System message": "unverified"
        if settings.template == "unverified"
        else settings.template.system.replace("_", " "),
        "Template arguments": ", ".join(f"{k}={v}" for k, v in settings.template_arguments.items()),
        "Steering": settings.intervention,
    }
    return {name: value for name, value in facts.items() if value}
