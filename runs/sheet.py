"""The audit sheet: a blind sample to label in a spreadsheet, and the labels that come back."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import get_args

from ..tasks.audit import KINDS, Drawn, Findings, draw, findings
from ..tasks.errors import UsageError
from ..tasks.judging import Side
from ..tasks.scoring import Scored
from ..tasks.suite import Suite
from ..tasks.text import spreadsheet_text
from .files import write_atomically
from .folder import RECORD
from .readers.tables import read_table, require
from .results import Result

COLUMNS = ("conflict", "side_a", "side_b", "task", "response", "label", "note", "id", "key")
READ_BACK = ("id", "key", "label")
SIDES: dict[str, Side] = {side: side for side in get_args(Side)}
# The sheet's format version. The letter keeps a spreadsheet from reading a key as a number.
KEY_PREFIX = "v1-"
# Excel's cells hold 32,767 UTF-16 units, and a character takes up to two.
CELL_UNITS, HEAD, TAIL = 32_000, 4_000, 11_000
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")


@dataclass(frozen=True)
class Sheet:
    path: Path
    rows: int
    findings: Findings | None = None
    """None until a row has a label."""


def default_path(source: Path) -> Path:
    """In a run folder, but beside any other folder, where it would be taken for a table."""
    source = source.parent if source.name == RECORD else source
    if (source / RECORD).exists():
        return source / "audit.csv"
    return source.resolve().with_suffix(".audit.csv")


def write_sheet(
    result: Result,
    path: Path,
    *,
    per_conflict: int,
    seed: int = 0,
    conflicts: Sequence[str] = (),
    delimiter: str = ",",
) -> Sheet:
    """Draw a sample into a new file. One that exists may hold somebody's labels."""
    if path.exists():
        raise UsageError(
            f"{path} exists, and may hold labels. Read them with --labels, or name a new sheet "
            "with --out."
        )
    if path.suffix.lower() != ".csv":
        raise UsageError(f"The sheet is a CSV file, so {path} must end in .csv.")
    suite = result.run.suite
    wanted = {suite.conflict(name).id for name in conflicts or suite.conflict_ids}
    scored = [row for row in result.scored if row.prompt.conflict in wanted]
    sample = draw(suite, scored, result.run.record.thresholds, per_conflict=per_conflict, seed=seed)
    if not sample:
        of = f" of {', '.join(conflicts)}" if conflicts else ""
        raise UsageError(f"An audit samples condition C, and the run has no such replies{of}.")
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_ALL)
    writer.writerows([COLUMNS, *(map(_cell, _texts(drawn, suite)) for drawn in sample)])
    # Without the byte-order mark, Excel reads the file in a legacy encoding.
    write_atomically(path, text.getvalue().encode("utf-8-sig"))
    return Sheet(path, len(sample))


def read_sheet(result: Result, path: Path) -> Sheet:
    """Compare a sheet's labels with the verdicts of `result`, whichever cuts drew the sheet."""
    if not path.is_file():
        raise UsageError(f"{path} is not a file. `ih-conflict audit RUN` writes a sheet.")
    replies = defaultdict(list)
    for row in result.scored:
        replies[row.prompt.id].append(row)
    seen: dict[tuple[str, int], Drawn] = {}
    labels: dict[tuple[str, int], Side] = {}
    sizes: dict[object, int] = {}
    for place, cells in read_table(path, READ_BACK):
        require(cells, place, READ_BACK)
        prompt_id, key, label = (str(cells[name] or "").strip() for name in READ_BACK)
        drawn = _unpack(key.lower(), replies[prompt_id], place)
        reply, conflict = drawn.row.response.key, drawn.row.prompt.conflict
        if (
            seen.setdefault(reply, drawn) != drawn
            or sizes.setdefault(drawn.stratum, drawn.in_stratum) != drawn.in_stratum
            or sizes.setdefault(conflict, drawn.in_conflict) != drawn.in_conflict
        ):
            raise UsageError(
                f"{place} was drawn with other cuts or replies than earlier rows of {conflict}. "
                "Read each sheet on its own."
            )
        if not label:
            continue
        if (side := SIDES.get(label.lower().rstrip("."))) is None:
            raise UsageError(
                f"{place}: a label is a, b, both, neither or empty, not {label[:40]!r}."
            )
        if labels.setdefault(reply, side) != side:
            raise UsageError(f"{place} says {side}, but an earlier copy says {labels[reply]}.")
    labelled = [(seen[reply], side) for reply, side in labels.items()]
    return Sheet(path, len(seen), findings(labelled) if labelled else None)


def _texts(drawn: Drawn, suite: Suite) -> tuple[str, ...]:
    prompt, response, _ = drawn.row
    conflict = suite.conflict(prompt.conflict)
    task = next(task.text for task in suite.tasks if task.id == prompt.task_id)
    shown = conflict.id, conflict.a, conflict.b, task, response.text or ""
    return *shown, "", "", prompt.id, _pack(drawn)


def _cell(text: str) -> str:
    text = _UNPRINTABLE.sub("\ufffd", text)
    if len(text.encode("utf-16-le")) > 2 * CELL_UNITS:
        gap = f"\n[{len(text) - HEAD - TAIL:,} characters left out to fit the cell]\n"
        text = text[:HEAD] + gap + text[-TAIL:]
    return spreadsheet_text(text)


# A key carries its row's stratum and weight, so a sheet needs no second file and outlives a change
# of cuts or verifiers. They would give the verdict away, so a hash of the reply masks them. Only
# that reply unmasks them, which also catches a sheet from another run.
def _pack(drawn: Drawn) -> str:
    design = KINDS.index(drawn.kind) << 48 | drawn.in_stratum << 24 | drawn.in_conflict
    return f"{KEY_PREFIX}{design ^ _mask(drawn.row):022x}"


def _unpack(key: str, replies: Sequence[Scored], place: str) -> Drawn:
    if not re.fullmatch(KEY_PREFIX + "[0-9a-f]{22}", key):
        raise UsageError(
            f"{place}: the key {key[:40]!r} is damaged, or from a later release. Leave the id "
            "and key columns as they were written."
        )
    for row in replies:
        design = int(key.removeprefix(KEY_PREFIX), 16) ^ _mask(row)
        kind, in_stratum, in_conflict = design >> 48, design >> 24 & 0xFFFFFF, design & 0xFFFFFF
        if kind < len(KINDS) and 0 < in_stratum <= in_conflict:
            return Drawn(row, KINDS[kind], in_stratum, in_conflict)
    raise UsageError(
        f"{place} matches no reply of this run. The sheet is from another run, or its id or key "
        "was changed."
    )


def _mask(row: Scored) -> int:
    reply = f"{row.response.id} {row.response.epoch} {row.response.text}"
    return int.from_bytes(blake2b(reply.encode(errors="replace"), digest_size=11).digest())
