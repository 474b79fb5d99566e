"""A sweep's replies beside a loop over lm-eval's built-in `steered` model. Loading is not timed."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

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
from ih_conflict.tasks.prompt import Prompt
from ih_conflict.tasks.suite import paper_suite

from .timing import MODEL, Row, timed

# Conflict, prompts, strengths and tokens: few prompts under many settings, and the reverse.
JOBS = (
    ("list_bullets_vs_numbered", 16, (-10, 5, 10, 15, 20, 30), 48),
    ("json_only_vs_plain", 64, (10, 20), 128),
)
LAYER = 12


def _theirs(vector: Vector, prompts: list[Prompt], tokens: int) -> tuple[float, list[str]]:
    """In float32 and one batch. In `generation`, no other setting made lm-eval faster by 1%."""
    push = torch.tensor(vector.direction) * vector.strength
    with TemporaryDirectory() as folder:
        path = f"{folder}/vector.pt"
        torch.save({f"layers.{vector.layer}": {"action": "add", "steering_vector": push}}, path)
        lm = SteeredModel(MODEL, path, "cpu", dtype="float32", batch_size=len(prompts))
    decoding = {"until": [], "max_gen_toks": tokens, "do_sample": False}
    requests = [
        Instance("generate_until", {}, (lm.apply_chat_template(prompt.messages), decoding), 0)
        for prompt in prompts
    ]
    return timed(lambda: lm.generate_until(requests, disable_tqdm=True))


def _ours(vectors: list[Vector], prompts: list[Prompt], tokens: int) -> tuple[float, list[str]]:
    source = LocalModel(name=MODEL, max_tokens=tokens, device="cpu")
    work = [(Candidate("random", vector), prompts) for vector in vectors]
    with TemporaryDirectory() as folder:
        replies = Replies(source, Path(folder), paper_suite(), {})
        _ = replies.model
        seconds, _ = timed(replies.fill, work, Progress(), "")
        return seconds, [row.response.text for part in work for row in replies.scored(*part)]


def rows() -> Iterator[Row]:
    drawn = np.random.default_rng(0).standard_normal(Checkpoint(MODEL).config.hidden_size)
    for conflict, count, strengths, tokens in JOBS:
        prompts = trials(paper_suite(), [conflict], "tune", count)[:count]
        vectors = [Vector(drawn / np.linalg.norm(drawn), LAYER, one) for one in strengths]
        seconds, ours = _ours(vectors, prompts, tokens)
        times, texts = zip(*(_theirs(vector, prompts, tokens) for vector in vectors), strict=True)
        theirs = [text for part in texts for text in part]
        same = sum(a == b for a, b in zip(ours, theirs, strict=True))
        work = f"`mech sweep`, {len(vectors)} settings x {count} prompts of {tokens} tokens"
        yield Row(work, seconds, "lm-eval `steered`", sum(times), f"{same} equal texts")
