"""Time `mech capture` beside transformers, nnsight and TransformerLens on one conflict's grid.

Every library and batch size is tried on a few prompts, and the fastest then does all 2,500.
"""

import argparse
import json
import subprocess
import sys
import time
from collections import Counter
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

LIBRARIES = ("transformers", "nnsight", "transformer_lens")
BATCH_SIZES = (4, 16, 48)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default=sys.executable, help="a Python with the other libraries")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--conflict", default="list_bullets_vs_numbered")
    parser.add_argument("--dtype", default="bfloat16")
    options = parser.parse_args()

    checkpoint = Checkpoint(options.model)
    template = checkpoint.template()
    prompts = ih_conflict.prompts("full", conflicts=[options.conflict], conditions=["C"])
    tokens = {prompt.id: template.encode(prompt.messages) for prompt in prompts}
    total, distinct = (
        sum(map(len, tokens.values())),
        len(PrefixTree(sorted(tokens.values())).tokens),
    )
    print(f"{len(tokens):,} prompts, {total:,} tokens, {distinct:,} once prefixes are shared")

    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        settings = Settings(
            checkpoint.name, "local", checkpoint.revision, options.dtype, template=template.facts
        )
        # At last_prompt the replies play no part.
        replies = {(id, 1): Response(id, "", prompt_hash=hash_tokens(tokens[id])) for id in tokens}
        run = Run(paper_suite(), Record(settings), replies, folder)

        def ours(name: str) -> tuple[float, np.ndarray]:
            started = time.perf_counter()
            store = capture(run, folder / name, device="cpu")
            seconds = time.perf_counter() - started
            return seconds, np.stack([store.read(n, ids=list(tokens)) for n in store.layout.layers])

        def theirs(
            library: str, ids: list[str], sizes: tuple[int, ...], dtype: str = options.dtype
        ) -> tuple[list[float], np.ndarray]:
            job = {"library": library, "model": options.model, "dtype": dtype, "batch_sizes": sizes}
            job |= {"prompts": [tokens[id] for id in ids], "out": str(folder / "peer.npy")}
            python = sys.executable if library == "transformers" else options.peers
            command = [python, Path(__file__).with_name("peers.py")]
            printed = subprocess.check_output(command, input=json.dumps(job), text=True)
            return json.loads(printed.splitlines()[-1]), np.load(job["out"])

        first, values = ours("first")
        length = Counter(map(len, tokens.values())).most_common(1)[0][0]
        few = [id for id in tokens if len(tokens[id]) == length][: max(BATCH_SIZES)]
        ours_of_few = values[:, [list(tokens).index(id) for id in few]]
        trials = {}
        for library in LIBRARIES:
            seconds, found = theirs(library, few, BATCH_SIZES)
            trials |= {(library, size): s for size, s in zip(BATCH_SIZES, seconds, strict=True)}
            rates = ", ".join(f"{len(few) / took:.1f}" for took in seconds)
            print(f"{library} at batch {BATCH_SIZES}: {rates} prompts/s;", gap(ours_of_few, found))
        _, exact = theirs("transformers", few, BATCH_SIZES[1:2], "float32")
        print(f"From float32: ours has {gap(ours_of_few, exact)}, {library} {gap(found, exact)}")

        library, size = min(trials, key=trials.__getitem__)
        (baseline,), found = theirs(library, list(tokens), (size,))
        second, _ = ours("second")

    print(f"{library} at batch {size}, forward passes alone: {baseline:.1f} s;", gap(values, found))
    print(f"mech capture, with loading, tokenising and writing: {first:.1f} s and {second:.1f} s")
    print(f"Ratio: {baseline / min(first, second):.2f}; ceiling in tokens: {total / distinct:.2f}")


def gap(found: np.ndarray, expected: np.ndarray) -> str:
    errors = np.linalg.norm(found - expected, axis=-1) / np.linalg.norm(expected, axis=-1)
    return f"a relative difference of {errors.mean():.1e} (at most {errors.max():.1e})"


if __name__ == "__main__":
    main()
