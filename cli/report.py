"""`report`, `compare` and `leaderboard`: results to look at."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from rich.text import Text
from typer import Argument, Exit, Option

from ..tasks.errors import UsageError
from .console import err, note, plain, print_json, say
from .options import CORES, SOURCE_HELP, Json, Source

if TYPE_CHECKING:
    from ..report.comparison import Comparison
    from ..runs.results import Result

# 1 is a crash and 2 a usage error.
GATE_STATUS = {"pass": 0, "worse": 3, "not enough data": 4}

Split = Annotated[
    Literal["fit", "tune", "test"] | None,
    Option(help="Use only these tasks. Steered runs are measured on test."),
]
AllowDifferences = Annotated[
    bool,
    Option("--allow-differences", help="Warn of runs measured differently; do not refuse them."),
]


def report(
    source: Source,
    page: Annotated[Path, Option("--out", metavar="FILE.html", help="The page to write.")],
    export: Annotated[
        Path | None,
        Option(metavar="DIR", help="Also save figures (SVG, PDF, PNG) and tables (CSV, Markdown)."),
    ] = None,
) -> None:
    """Write one self-contained page on a run: verdict, figures, diagnosis and transcripts."""
    from ..report.page import check_page_path
    from ..report.run_page import write_report

    check_page_path(page)
    result = _judged(source)
    write_report(result, page, export)
    say(result.summary.conclusion(), "bold")
    _warn(result.summary.warnings)
    say(f"Wrote {page}" + (f", and figures and tables in {export}" if export else ""))


def compare(
    run_a: Annotated[Path, Argument(metavar="RUN_A", help=f"The reference. {SOURCE_HELP}")],
    run_b: Annotated[Path, Argument(metavar="RUN_B", help="The candidate.")],
    fail_if_worse: Annotated[
        float | None,
        Option(
            metavar="MARGIN",
            help="Exit with 3 if SCR (or Aligned), SBR or UBR clearly fell by more than this, "
            "such as 0.03, and with 4 if such a fall in SCR is not ruled out.",
        ),
    ] = None,
    split: Split = None,
    examples: Annotated[int, Option(min=0, help="How many flipped replies to show.")] = 3,
    page: Annotated[
        Path | None, Option("--out", metavar="FILE.html", help="Also write a page.")
    ] = None,
    allow_differences: AllowDifferences = False,
    as_json: Json = False,
) -> None:
    """Compare two runs on the prompts that both answered. Differences are B minus A."""
    from ..report.comparison import Comparison

    if fail_if_worse is not None and not 0 <= fail_if_worse < 1:
        raise UsageError("The margin is a share from 0 to under 1, such as 0.03 for three points.")
    comparison = Comparison.of(
        _judged(run_a),
        _judged(run_b),
        split=split,
        margin=fail_if_worse,
        examples=examples,
        allow_differences=allow_differences,
    )
    if page:
        from ..report.comparison_page import write_comparison

        write_comparison(comparison, page)
        note(f"Wrote {page}")
    if as_json:
        print_json(comparison.to_dict())
    else:
        _show_comparison(comparison)
    _warn(comparison.warnings)
    if gate := comparison.gate:
        note(f"{gate.outcome.capitalize()}: {gate.reason}", "bold")
        raise Exit(GATE_STATUS[gate.outcome])


def leaderboard(
    sources: Annotated[list[Path], Argument(metavar="RUN...", help=SOURCE_HELP)],
    folder: Annotated[Path, Option("--out", metavar="DIR", help="The folder of the site.")],
    split: Split = None,
    shared_prompts: Annotated[
        bool, Option("--shared-prompts", help="Use only the prompts that all runs answered.")
    ] = False,
    allow_differences: AllowDifferences = False,
    as_json: Json = False,
) -> None:
    """Rank runs by SCR, as a static site. Runs of the aligned suite join their model's row."""
    from ..report.board import Board
    from ..report.board_site import INDEX, check_folder, standings_table, write_site
    from ..report.entrants import Entrant
    from .display import show_table

    check_folder(folder)
    board = Board.of(
        [Entrant.of(_judged(source)) for source in sources],
        split=split,
        shared_prompts=shared_prompts,
        allow_differences=allow_differences,
    )
    write_site(board, folder)
    if as_json:
        print_json(board.to_dict())
    else:
        show_table(standings_table(board.standings, ["regime", "prompts", "unranked"]).brief())
        for standing in board.standings:
            if standing.unranked:
                say(f"{standing.entrant.name} is unranked ({standing.unranked}).")
        say(f"Wrote {folder / INDEX}")
    _warn([*board.warnings, *board.notes])


def _judged(source: Path) -> "Result":
    from ..runs.readers import read_sources
    from ..runs.results import judge_run

    with err.status(Text(f"Reading {plain(source)}")):
        return judge_run(read_sources([source]), workers=CORES)


def _show_comparison(comparison: "Comparison") -> None:
    from ..report.transcripts import outcome
    from .display import show_table

    say(f"A: {comparison.a.name}\nB: {comparison.b.name}")
    show_table(comparison.metrics_table())
    if comparison.moved:
        show_table(comparison.moved_table())
    say(comparison.turned())
    for flip in comparison.examples:
        say(f"\n{flip.a.prompt.id}", "bold")
        for name, row in (("A", flip.a), ("B", flip.b)):
            say(f"  {name} {outcome(comparison.a.suite, 'C', row.label)}: {row.verdict.reason}")
            say(f"    {' '.join((row.response.text or '').split())[:200]}", "dim")
    say(f"\n{comparison.conclusion()}", "bold")


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        note(f"Warning: {warning}", "yellow")
