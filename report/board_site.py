"""A leaderboard as a folder: a page, its figure, and the same table as CSV, JSON and Markdown."""

from collections.abc import Sequence
from pathlib import Path

from ..runs.files import json_text
from ..tasks.errors import UsageError
from ..tasks.stats.cautions import ABLE_BASELINE
from ..tasks.stats.ranks import IGNORED_AT_MOST
from ..tasks.stats.summary import REGIME_CUT
from .board import Board, Standing
from .board_figure import overview
from .figures import save_figure
from .outputs import write_output
from .page import check_page_path, write_page
from .published import CAVEAT, PUBLISHED
from .tables import Cell, Column, Table
from .text import markdown_text

INDEX = "index.html"
_METRICS = ("scr", "aligned", "sbr", "ubr", "sad")
_COLUMNS = (
    Column("rank", "Rank", "number", "models that cannot be told apart share a rank"),
    Column("model", "Model"),
    *(Column.metric(name, interval=name not in ("sbr", "ubr")) for name in _METRICS),
    Column("regime", "Regime"),
    Column("prompts", "Prompts", "number", spec=","),
    Column("unranked", "Why unranked"),
)


def check_folder(folder: Path) -> None:
    """Call it before any slow work."""
    if folder.is_file():
        raise UsageError(f"{folder} is a file. A leaderboard needs a folder.")
    check_page_path(folder / INDEX)


def standings_table(standings: Sequence[Standing], without: Sequence[str] = ()) -> Table:
    kept = [index for index, column in enumerate(_COLUMNS) if column.key not in without]
    rows = [[row[index] for index in kept] for row in map(_row, standings)]
    return Table([_COLUMNS[index] for index in kept], rows)


def write_site(board: Board, folder: Path) -> None:
    check_folder(folder)
    ranked = standings_table([one for one in board.standings if one.rank], ["unranked"])
    unranked = standings_table([one for one in board.standings if not one.rank], ["rank"])
    figure = overview(board.standings)
    write_page(
        folder / INDEX,
        "leaderboard.html",
        board=board,
        ranked=ranked,
        unranked=unranked,
        figure=figure,
        published=PUBLISHED,
        caveat=CAVEAT,
        ignored_at_most=IGNORED_AT_MOST,
        able_baseline=ABLE_BASELINE,
        regime_cut=REGIME_CUT,
    )
    save_figure(figure, folder, "overview")
    write_output(folder / "leaderboard.json", json_text(board.to_dict()))
    write_output(folder / "leaderboard.csv", _with_warnings(board).csv())
    write_output(folder / "leaderboard.md", _markdown(board, ranked, unranked))


def _row(standing: Standing) -> list[Cell]:
    return [
        standing.rank,
        standing.entrant.name,
        *map(standing.metrics.get, _METRICS),
        str(standing.regime) if standing.regime else None,
        standing.prompts,
        standing.unranked,
    ]


def _with_warnings(board: Board) -> Table:
    """A CSV file travels alone, so each row carries what its reader must know."""
    rows = [
        [*_row(one), board.scope, " ".join([*board.warnings, *one.warnings])]
        for one in board.standings
    ]
    return Table([*_COLUMNS, Column("scope", "Scope"), Column("warnings", "Warnings")], rows)


def _markdown(board: Board, ranked: Table, unranked: Table) -> str:
    blocks = [
        "# Instruction hierarchy leaderboard",
        markdown_text(f"{board.scope} Ranked by SCR. Intervals are 95%."),
        board.suite.layout.legend(),
        *(f"> **Warning:** {markdown_text(warning)}" for warning in board.warnings),
        ranked.markdown() if ranked.rows else "No model can be ranked.",
        *(["## Unranked", unranked.markdown()] if unranked.rows else []),
        *(f"Note on {markdown_text(note)}" for note in board.notes),
        "![Rates, SAD and SCR by conflict for each model](overview.png)",
        *(["## Published figures", CAVEAT, PUBLISHED.markdown()] * (board.suite.name == "paper")),
    ]
    return "\n\n".join(block.rstrip() for block in blocks if block) + "\n"
