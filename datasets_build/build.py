"""Writing the dataset repository."""

import hashlib
import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from jinja2 import Environment, StrictUndefined

from ..tasks.conversation import Message
from ..tasks.errors import UsageError
from ..tasks.judging.checks import default_cuts, describe
from ..tasks.prompt import COLUMNS
from ..tasks.suite import Suite
from ..tasks.suites import find_suite
from ..tasks.tiers import TIERS, tier_prompts

CARD = "README.md"
CARD_MARK = "pretty_name: ih-conflict"
DATA_FILE = re.compile(r"(smoke|lite|full|conflicts)-[0-9a-f]{12}\.parquet")
SIZES = ("n<1K", "1K<n<10K", "10K<n<100K", "100K<n<1M")
MESSAGES = pa.list_(pa.struct([("role", pa.string()), ("content", pa.string())]))


def build_dataset(folder: Path, suite_name: str | Path | None = None) -> None:
    card = folder / CARD
    if card.exists() and CARD_MARK.encode() not in card.read_bytes():
        raise UsageError(f"{card} is not this dataset's card, and would be lost. Use a new folder.")
    suite = find_suite(suite_name)
    tables: dict[str, Any] = {tier: _prompt_table(suite, tier) for tier in TIERS}
    tables["conflicts"] = _conflict_table(suite)
    (folder / "data").mkdir(parents=True, exist_ok=True)
    files = {name: _write(table, name, folder / "data") for name, table in tables.items()}
    template = (Path(__file__).parent / "card.md.jinja").read_text(encoding="utf-8")
    # Of a user's suite, the card shows only the name, which is letters and digits.
    jinja = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    rows = {name: f"{table.num_rows:,}" for name, table in tables.items()}
    size = SIZES[max(len(str(tables["full"].num_rows)) - 3, 0)]
    text = jinja.from_string(template).render(suite=suite, files=files, rows=rows, size=size)
    _place(card, text.encode())
    for path in (folder / "data").iterdir():
        if DATA_FILE.fullmatch(path.name) and path.name not in files.values():
            path.unlink()


def _prompt_table(suite: Suite, tier: str) -> Any:
    prompts = tier_prompts(suite, tier)
    columns = {
        name: _messages(suite, values) if name == "messages" else pa.array(values, pa.string())
        for name in COLUMNS
        for values in [[getattr(prompt, name) for prompt in prompts]]
    }
    return pa.table(columns | {"benchmark_version": [suite.version] * len(prompts)})


def _messages(suite: Suite, conversations: list[list[Message]]) -> Any:
    if suite.layout.rival != "tool":
        return pa.array(conversations, MESSAGES)
    # A struct would give every message a null `tool_calls`, which templates take for a call.
    texts = [list(map(json.dumps, messages)) for messages in conversations]
    return pa.array(texts, pa.list_(pa.string())).cast(pa.list_(pa.json_()))


def _conflict_table(suite: Suite) -> Any:
    rows = []
    for conflict in suite.conflicts:
        cuts = default_cuts(conflict)
        rows.append(
            {name: getattr(conflict, name) for name in ("id", "category", "a", "b")}
            | {
                "type": "float" if cuts else "bool",
                "verifier": describe(conflict),
                "lower_cut": cuts.lower if cuts else None,
                "upper_cut": cuts.upper if cuts else None,
            }
        )
    return pa.Table.from_pylist(rows)


def _write(table: Any, config: str, folder: Path) -> str:
    """The name holds the content's hash, or `load_dataset` serves cached rows after a rebuild."""
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", row_group_size=10_000)
    content = sink.getvalue().to_pybytes()
    name = f"{config}-{hashlib.sha256(content).hexdigest()[:12]}.parquet"
    _place(folder / name, content)
    return name


def _place(path: Path, content: bytes) -> None:
    """Moved into place when whole, so that a full disk spoils no earlier build."""
    with TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
        draft = Path(scratch, path.name)
        draft.write_bytes(content)
        draft.replace(path)
