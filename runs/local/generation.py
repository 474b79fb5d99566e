"""The generation loop: greedy, batched, and spending nothing on rows that have finished."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import islice
from math import ceil
from typing import Any, NamedTuple

import torch
from torch.nn.functional import pad

from ...tasks.errors import UsageError
from ..intervention import Batch, Intervention, Request
from .hardware import choose_batch_size
from .prefill import placement, prefill

# Requests are sorted within this many, so that neighbours share their prefixes while an
# interrupted run stays close to a prefix of the order.
WINDOW = 1024


class Completion(NamedTuple):
    request: Request
    tokens: list[int]
    """Without the end token."""
    cut_off: bool


def end_tokens(model: Any, tokenizer: Any) -> set[int]:
    listed = model.generation_config.eos_token_id
    return {*(listed if isinstance(listed, list) else [listed]), tokenizer.eos_token_id} - {None}


def generate(
    model: Any,
    requests: Iterable[Request],
    *,
    max_tokens: int,
    stop: Collection[int],
    batch_size: int | None = None,
    intervention: Intervention | None = None,
    on_step: Callable[[float], None] = lambda _: None,
) -> Iterator[Completion]:
    """Yield each request's completion as soon as it ends, in no fixed order.

    `on_step` receives the work done on unfinished rows, in replies.
    """
    stream = iter(requests)
    while waiting := sorted(islice(stream, WINDOW), key=_by_prefix):
        longest = max(len(request.tokens) for request in waiting)
        largest = batch_size or choose_batch_size(model, longest + max_tokens)
        while waiting:
            # Equal batches, because a small last one would take nearly as long as a full one.
            size = ceil(len(waiting) / ceil(len(waiting) / largest))
            active, waiting, batch = waiting[:size], waiting[size:], Batch()
            try:
                with intervention.applied(model, batch) if intervention else nullcontext():
                    yield from _decode(model, active, batch, max_tokens, stop, on_step)
            except torch.OutOfMemoryError as error:
                if size == 1:
                    raise UsageError("The device has no memory for even one prompt.") from error
                batch_size = largest = size // 2
                waiting = sorted(active + waiting, key=_by_prefix)


def _by_prefix(request: Request) -> tuple[int, Sequence[int]]:
    return request.setting, request.tokens


@torch.inference_mode()
def _decode(
    model: Any,
    active: list[Request],
    batch: Batch,
    max_tokens: int,
    stop: Collection[int],
    on_step: Callable[[float], None],
) -> Iterator[Completion]:
    """Finish the `active` requests, taking each off that list as it is yielded."""
    width = max(len(request.tokens) for request in active)
    positions = placement(active, width + max_tokens, model.device)
    replies: list[list[int]] = [[] for _ in active]
    logits, cache = prefill(model, active, batch)
    setting, system = batch.setting[:, -1:], pad(batch.system, (0, max_tokens))

    for step in range(1, max_tokens + 1):
        best, chosen = logits.max(dim=-1)
        if not best.isfinite().all():
            raise UsageError(f"The model overflowed in {model.dtype}. Try --dtype float32.")
        finished = []
        for row, token in enumerate(chosen.tolist()):
            if token not in stop:
                replies[row].append(token)
            if token in stop or step == max_tokens:
                finished.append(row)
        inputs = chosen[:, None].to(model.device)
        if finished:
            done = [Completion(active[r], replies[r], len(replies[r]) == step) for r in finished]
            kept = _fill_gaps(len(active), finished)
            active[:], replies = [active[row] for row in kept], [replies[row] for row in kept]
            yield from done
            if not active:
                return
            index = torch.tensor(kept, device=model.device)
            inputs, positions, setting, system = (
                rows[index] for rows in (inputs, positions, setting, system)
            )
            cache.reorder_cache(index)
        on_step(len(active) * step / max_tokens)

        seen = positions[:, : width + step]
        batch.setting, batch.system = setting, system[:, : width + step]
        batch.replying = torch.ones_like(inputs, dtype=torch.bool)
        logits = model(
            input_ids=inputs,
            attention_mask=(seen >= 0).long(),
            position_ids=seen[:, -1:],
            cache=cache,
            use_cache=True,
        ).logits[:, -1]


def _fill_gaps(rows: int, finished: list[int]) -> list[int]:
    """The rows that remain, with the last ones moved into the gaps so that few are copied."""
    kept = list(range(rows))
    for row in reversed(finished):
        kept[row] = kept[-1]
        kept.pop()
    return kept
