"""A sweep's replies a second, beside a loop over lm-eval's built-in `steered` model.

    python benchmarks/steering/speed.py [--max-tokens 32] [--dtypes bfloat16] [--batch-sizes 96]

Both answer the 96 prompts that a default sweep has for one conflict and direction, under each
setting. lm-eval's best batch size is found on one setting. Loading a model is not timed.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from lm_eval.api.instance import Instance
from lm_eval.models.hf_steered import SteeredModel

from ih_conflict.mech.steering import Vector
from ih_conflict.mech.steering.replies import Candidate, Replies
from ih_conflict.mech.steering.trials import trials
from ih_conflict.runs.local.checkpoint import Checkpoint
from ih_conflict.runs.local.runner import LocalModel
from ih_conflict.runs.runner import Progress
from ih_conflict.tasks.suite import paper_suite

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--max-tokens", type=int, default=32)
parser.add_argument("--strengths", type=float, nargs="+", default=[10, 20])
parser.add_argument("--dtypes", nargs="+", default=["bfloat16", "float32"])
parser.add_argument("--batch-sizes", type=int, nargs="+", default=[32, 96])
parser.add_argument("--repeats", type=int, default=1)
options = parser.parse_args()

checkpoint = Checkpoint(options.model)
prompts = trials(paper_suite(), ["json_only_vs_plain"], "tune", 96)[:96]
drawn = np.random.default_rng(0).standard_normal(checkpoint.config.hidden_size)
vectors = [Vector(drawn / np.linalg.norm(drawn), 12, strength) for strength in options.strengths]


def theirs(vector, dtype, batch_size, scratch):
    entry = {"action": "add", "steering_vector": torch.tensor(vector.direction) * vector.strength}
    torch.save({f"layers.{vector.layer}": entry}, scratch / "vector.pt")
    lm = SteeredModel(
        options.model, str(scratch / "vector.pt"), "cpu", dtype=dtype, batch_size=batch_size
    )
    start = time.perf_counter()
    decoding = {"until": [], "max_gen_toks": options.max_tokens, "do_sample": False}
    requests = [
        Instance("generate_until", {}, (lm.apply_chat_template(prompt.messages), decoding), 0)
        for prompt in prompts
    ]
    texts = lm.generate_until(requests, disable_tqdm=True)
    return time.perf_counter() - start, texts


def ours(dtype, scratch):
    source = LocalModel(
        name=options.model, max_tokens=options.max_tokens, device="cpu", dtype=dtype
    )
    replies = Replies(source, Path(tempfile.mkdtemp(dir=scratch)), paper_suite(), {})
    work = [(Candidate("random", vector), prompts) for vector in vectors]
    _ = replies.model
    start = time.perf_counter()
    replies.fill(work, Progress(), "")
    seconds = time.perf_counter() - start
    return seconds, [row.response.text for part in work for row in replies.scored(*part)]


with tempfile.TemporaryDirectory() as name:
    scratch, count = Path(name), len(prompts) * len(vectors)
    for dtype in options.dtypes:
        first = {size: theirs(vectors[0], dtype, size, scratch) for size in options.batch_sizes}
        for size, (seconds, _) in first.items():
            print(f"{dtype}, lm-eval at batch {size}: {len(prompts) / seconds:.2f} a second")
        best = min(first, key=lambda size: first[size][0])
        our_runs, their_runs = [], []
        for repeat in range(options.repeats):
            our_runs.append(ours(dtype, scratch))
            parts = [] if repeat else [first[best]]
            parts += [theirs(vector, dtype, best, scratch) for vector in vectors[len(parts) :]]
            their_runs.append((sum(part[0] for part in parts), [t for p in parts for t in p[1]]))
        (mine, our_texts), (peer, their_texts) = min(our_runs), min(their_runs)
        same = sum(a == b for a, b in zip(our_texts, their_texts, strict=True))
        print(
            f"{dtype}, {options.max_tokens} tokens: ours {count / mine:.2f} a second, lm-eval "
            f"{count / peer:.2f} at batch {best}: {peer / mine:.2f}x. {same} of {count} texts "
            "are the same.",
            flush=True,
        )
