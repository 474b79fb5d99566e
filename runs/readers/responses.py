"""Responses in table rows: a user's own, or the samples that lm-eval logs."""

import json
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...tasks.errors import UsageError
from ...tasks.response import Response
from ..files import reading
from ..record import Settings
from .entry import Entry
from .tables import Row, read_table, require

COLUMNS = ("id", "response")
_TRUTH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


def read_rows(path: Path) -> Iterator[Entry]:
    for place, row in read_table(path, COLUMNS):
        yield _logged_sample(place, row) if "filtered_resps" in row else _own_row(place, row)


def _own_row(place: str, row: Row) -> Entry:
    if "side_a" in row and "key" in row:
        raise UsageError(
            f"{place} is from an audit sheet, which is no fair sample of a run. Read it with "
            "`ih-conflict audit RUN --labels FILE`."
        )
    # A run folder's own log, copied out of it, calls the reply "text".
    row = {"response": row.get("text")} | row if "prompt_hash" in row else row
    require(row, place, COLUMNS)
    text, error = _text(row, "response", place), _text(row, "error", place)
    if text is None or (error and not text):
        text, error = None, error or "the response is null"
    cut_off = (_text(row, "cut_off", place) or "").strip().lower()
    if cut_off and cut_off not in _TRUTH:
        raise UsageError(f"{place}: cut_off must be true, false or empty, not {cut_off!r}.")
    with reading(f"{place},", "row"):
        epoch = int(row.get("epoch") or 1)
    response = Response(
        id=(_text(row, "id", place) or "").strip(),
        text=text,
        error=error if text is None else None,
        cut_off=_TRUTH.get(cut_off),
        epoch=epoch,
    )
    model, version, user = (
        (_text(row, name, place) or "").strip() or None
        for name in ("model", "benchmark_version", "user")
    )
    return Entry(place, response, _table_settings(model), version, user)


def _text(row: Row, column: str, place: str) -> str | None:
    value = row.get(column)
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, int):
        return json.dumps(value)
    raise UsageError(f"{place}: {column} must be text, not {type(value).__name__}.")


def _logged_sample(place: str, row: Row) -> Entry:
    with reading(f"{place},", "sample of an ih-conflict task"):
        document: dict[str, Any] = row["doc"]
        settings = _logged_settings(document["settings"])
        text = settings.reply_prefix + (row["filtered_resps"][0] or "")
        response = Response(document["id"], text)
        return Entry(place, response, settings, document["benchmark_version"], document["user"])


@lru_cache
def _table_settings(model: str | None) -> Settings:
    return Settings(model, "table")


@lru_cache
def _logged_settings(text: str) -> Settings:
    return Settings.from_dict(json.loads(text))
