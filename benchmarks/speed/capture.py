"""`mech capture` beside transformers, nnsight and TransformerLens, at `last_prompt` in all layers.

Every library and batch size is tried on a few prompts, and the fastest then does them all.
PEERS may name a Python that has the other two libraries.
"""

import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import ih_conflict
from ih_conflict.mech.capture import capture
from ih_conflict.runs.local.checkpoint import Checkpoint
from ih_conflict.runs.local.prefixes import PrefixTree
from ih_conflict.runs.record import Record, Settings
from ih_conflict.runs.run import Run
from ih_conflict.runs.template import hash_tokens
from ih_conflict.tasks.response import Response
from ih_conflict.tasks.suite import paper_suite

from .timing import MODEL, Row, timed

BATCH_SIZES = (4, 12, 24)
CONFLICT = "list_bullets_vs_numbered"
Tokens = dict[str, list[int]]


def _ours(checkpoint: Checkpoint, tokens: Tokens, folder: Path) -> tuple[float, np.ndarray]:
    """With loading the model, tokenising and writing, which the peers are spared."""
    facts = checkpoint.template().facts
    settings = Settings(checkpoint.name, "local", checkpoint.revision, "float32", template=facts)
    # At last_prompt the replies play no part.
    replies = {(id, 1): Response(id, "", prompt_hash=hash_tokens(tokens[id])) for id in tokens}
    run = Run(paper_suite(), Record(settings), replies, folder)
    seconds, store = timed(lambda: capture(run, folder / "store", device="cpu"))
    return seconds, np.stack([store.read(n, ids=list(tokens)) for n in store.layout.layers])


def _theirs(
    library: str, prompts: list[list[int]], sizes: Sequence[int]
) -> tuple[list[float], np.ndarray]:
    with TemporaryDirectory() as folder:
        job = {"library": library, "model": MODEL, "batch_sizes": sizes, "prompts": prompts}
        job["out"] = f"{folder}/values.npy"
        python = sys.executable if library == "transformers" else os.environ["PEERS"]
        command = [python, Path(__file__).with_name("capture_peers.py")]
        printed = subprocess.check_output(command, input=json.dumps(job), text=True)
        return json.loads(printed.splitlines()[-1]), np.load(job["out"])


def _fastest(prompts: list[list[int]]) -> tuple[str, int]:
    length = Counter(map(len, prompts)).most_common(1)[0][0]
    few = [prompt for prompt in prompts if len(prompt) == length][: max(BATCH_SIZES)]
    trials = {}
    for library in ["transformers", *["nnsight", "transformer_lens"] * ("PEERS" in os.environ)]:
        seconds, _ = _theirs(library, few, BATCH_SIZES)
        trials |= {(library, size): s for size, s in zip(BATCH_SIZES, seconds, strict=True)}
    print(f"Seconds for {len(few)} prompts: {trials}", file=sys.stderr)
    return min(trials, key=trials.__getitem__)


def rows() -> Iterator[Row]:
    checkpoint = Checkpoint(MODEL)
    encode = checkpoint.template().encode
    grid, sample = (
        {
            prompt.id: encode(prompt.messages)
            for prompt in ih_conflict.prompts(tier, conflicts=[CONFLICT], conditions=["C"])
        }
        for tier in ("full", "lite")
    )
    library, size = _fastest(list(grid.values()))
    for tokens in (sample, grid):
        with TemporaryDirectory() as folder:
            seconds, ours = _ours(checkpoint, tokens, Path(folder))
        (took,), theirs = _theirs(library, list(tokens.values()), [size])
        errors = np.linalg.norm(ours - theirs, axis=-1) / np.linalg.norm(theirs, axis=-1)
        ceiling = sum(map(len, tokens.values())) / len(PrefixTree(sorted(tokens.values())).tokens)
        note = f"Ceiling from shared tokens: {ceiling:.2f}; values within {errors.max():.0e}"
        work = f"`mech capture`, {len(tokens):,} prompts"
        yield Row(work, seconds, f"{library}, batch {size}", took, note)
