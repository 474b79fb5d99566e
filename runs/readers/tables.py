"""Tables of `id` and `response`, as JSONL, CSV or Parquet."""

import csv
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ...tasks.errors import UsageError
from ..files import reading

Row = dict[str, Any]

DELIMITED = (".csv", ".tsv")
JSON_LINES = (".jsonl", ".ndjson")
SUFFIXES = (*DELIMITED, *JSON_LINES, ".parquet")
# Spreadsheets may put a title or a "sep=" line above the header.
HEADER_WITHIN = 20
LONGEST_FIELD = 2**26


def read_table(path: Path, required: Sequence[str]) -> Iterator[tuple[str, Row]]:
    """Each row that is not blank, with its place. Column names come in lower case."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise UsageError(f"Cannot read {path}. Tables must end in {', '.join(SUFFIXES)}.")
    if suffix in DELIMITED:
        rows = _delimited(path, required)
    else:
        rows = _json_lines(path) if suffix in JSON_LINES else _parquet(path)
    try:
        for place, row in rows:
            if any(value is not None and value != "" for value in row.values()):
                yield place, row
    except UnicodeDecodeError as error:
        raise UsageError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8" or UTF-8.') from error


def require(row: Mapping[str, Any], place: str, columns: Sequence[str]) -> None:
    if lacking := [column for column in columns if column not in row]:
        raise UsageError(f"{place} has no {lacking[0]!r}. It has: {', '.join(row)}.")


@lru_cache(maxsize=256)
def _column(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def _named(pairs: Sequence[tuple[str, Any]], place: str) -> Row:
    row: Row = {}
    for name, value in pairs:
        if _column(name) and row.setdefault(_column(name), value) != value:
            raise UsageError(f"{place} has two columns named {_column(name)!r}. Remove one.")
    return row


def _json_lines(path: Path) -> Iterator[tuple[str, Row]]:
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                place = f"{path}, line {number}"
                with reading(f"{place},", "JSON object"):
                    # A reply of 1.50 must stay as written. Joined files have a mark on each part.
                    data = json.loads(line.lstrip("\ufeff"), parse_int=str, parse_float=str)
                    row = _named(list(data.items()), place)
                yield place, row


def _parquet(path: Path) -> Iterator[tuple[str, Row]]:
    import pyarrow.parquet

    with reading(path, "Parquet file"):
        batches = pyarrow.parquet.ParquetFile(path).iter_batches(batch_size=2048)
        for number, data in enumerate(chain.from_iterable(b.to_pylist() for b in batches), 1):
            place = f"{path}, row {number}"
            yield place, _named(list(data.items()), place)


def _delimited(path: Path, required: Sequence[str]) -> Iterator[tuple[str, Row]]:
    csv.field_size_limit(LONGEST_FIELD)
    with path.open(encoding="utf-8-sig", newline="") as file:
        skipped, dialect, header = _find_header(file, path, required)
        reader = csv.reader(file, strict=True, **dialect)
        named = max(index for index, name in enumerate(header, 1) if name.strip())
        place = f"{path}, line {skipped + 1}"
        try:
            for cells in reader:
                if any(cell.strip() for cell in cells) and cells != header:
                    if len(cells) < named or any(cell.strip() for cell in cells[named:]):
                        raise UsageError(
                            f"{place} has {len(cells)} cells under {named} column names. Text "
                            "with a delimiter or a line break must be in double quotes."
                        )
                    yield place, _named(list(zip(header, cells, strict=False)), place)
                place = f"{path}, line {skipped + reader.line_num + 1}"
        except csv.Error as error:
            raise UsageError(f"{place} has a stray or unclosed double quote: {error}") from error


def _find_header(
    lines: Iterator[str], path: Path, required: Sequence[str]
) -> tuple[int, dict[str, Any], list[str]]:
    """The delimiter is the one that splits a line into the required names: no guessing."""
    for number, line in enumerate(islice(lines, HEADER_WITHIN), 1):
        for delimiter in ",;\t|":
            header = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if set(required) <= set(map(_column, header)):
                spaced = line.count(f"{delimiter} ") == len(header) - 1
                return number, {"delimiter": delimiter, "skipinitialspace": spaced}, header
    raise UsageError(f"{path} has no header line with the columns {' and '.join(required)}.")
