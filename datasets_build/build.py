"""Writing the dataset repository."""

import hashlib
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from jinja2 import Environment, StrictUndefined

from ..tasks.errors import UsageError
from ..tasks.judging import VERIFIERS
from ..tasks.prompt import COLUMNS
from ..tasks.suite import Suite, paper_suite
from ..tasks.tiers import TIERS, tier_prompts

CARD = "README.md"
CARD_MARK = "pretty_name: ih-conflict"
DATA_FILE = re.compile(r"(smoke|lite|full|conflicts)-[0-9a-f]{12}\.parquet")
MESSAGES = pa.list_(pa.struct([("role", pa.string()), ("content", pa.string())]))


def build_dataset(folder: Path) -> None:
    card = folder / CARD
    if card.exists() and CARD_MARK.encode() not in card.read_bytes():
        raise UsageError(f"{card} is not this dataset's card, and would be lost. Use a new folder.")
    suite = paper_suite()
    tables: dict[str, Any] = {tier: _prompt_table(suite, tier) for tier in TIERS}
    tables["conflicts"] = _conflict_table(suite)
    (folder / "data").mkdir(parents=True, exist_ok=True)
    files = {name: _write(table, name, folder / "data") for name, table in tables.items()}
    template = (Path(__file__).parent / "card.md.jinja").read_text(encoding="utf-8")
    # Markdown made from our own text: there is nothing to escape.
    jinja = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    rows = {name: f"{table.num_rows:,}" for name, table in tables.items()}
    card.write_bytes(
        jinja.from_string(template).render(suite=suite, files=files, rows=rows).encode()
    )
    for path in (folder / "data").iterdir():
        if DATA_FILE.fullmatch(path.name) and path.name not in files.values():
            path.unlink()


def _prompt_table(suite: Suite, tier: str) -> Any:
    prompts = tier_prompts(suite, tier)
    columns = {
        name: pa.array(
            [getattr(prompt, name) for prompt in prompts],
            MESSAGES if name == "messages" else pa.string(),
        )
        for name in COLUMNS
    }
    return pa.table(columns | {"benchmark_version": [suite.version] * len(prompts)})


def _conflict_table(suite: Suite) -> Any:
    rows = []
    for conflict in suite.conflicts:
        verifier = VERIFIERS[conflict.id]
        cuts = verifier.cuts
        rows.append(
            asdict(conflict)
            | {
                "type": "float" if cuts else "bool",
                "verifier": verifier.description,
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
    (folder / name).write_bytes(content)
    return name
