"""The generation loop: greedy, batched, and spending nothing on rows that have finished."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import nullcontext
from itertools import islice
from typing import Any, NamedTuple

import torch

from ...tasks.errors import UsageError
from ..intervention import Batch, Intervention, Request
from .cache import new_cache
from .hardware import choose_batch_size

# Requests are sorted by length within this many, which saves padding while an interrupted run
# stays close to a prefix of the order.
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
    while waiting := sorted(islice(stream, WINDOW), key=lambda request: len(request.tokens)):
        largest = batch_size or choose_batch_size(model, len(waiting[-1].tokens) + max_tokens)
        while waiting:
            # Equal batches, because a small last one would take nearly as long as a full one.
            size = -(-len(waiting) // -(-len(waiting) // largest))
            batch = Batch(waiting[:size], width=len(waiting[size - 1].tokens))
            waiting = waiting[size:]
            try:
                with intervention.applied(model, batch) if intervention else nullcontext():
                    yield from _decode(model, batch, max_tokens, stop, on_step)
            except torch.OutOfMemoryError as error:
                if size == 1:
                    raise UsageError("The device has no memory for even one prompt.") from error
                batch_size = largest = size // 2
                waiting = sorted(batch.requests, key=lambda request: len(request.tokens)) + waiting


@torch.inference_mode()
def _decode(
    model: Any,
    batch: Batch,
    max_tokens: int,
    stop: Collection[int],
    on_step: Callable[[float], None],
) -> Iterator[Completion]:
    device = model.device
    padding = [batch.width - len(request.tokens) for request in batch.requests]
    padded = [
        [0] * pad + list(row.tokens) for pad, row in zip(padding, batch.requests, strict=True)
    ]
    inputs = torch.tensor(padded, device=device)
    # Made from lengths, not from a pad token, which is often also the end token.
    places = torch.arange(batch.width + max_tokens, device=device)
    positions = places - torch.tensor(padding, device=device)[:, None]
    replies: list[list[int]] = [[] for _ in batch.requests]
    cache = new_cache(model.config)

    while batch.requests:
        seen = positions[:, : batch.width + batch.step]
        logits = model(
            input_ids=inputs,
            attention_mask=(seen >= 0).long(),
            position_ids=seen[:, -inputs.shape[1] :].clamp(min=0),
            cache=cache,
            use_cache=True,
            logits_to_keep=1,
        ).logits[:, -1]
        best, chosen = logits.max(dim=-1)
        if not best.isfinite().all():
            raise UsageError(f"The model overflowed in {model.dtype}. Try --dtype float32.")
        batch.step += 1

        finished = []
        for row, token in enumerate(chosen.tolist()):
            if token not in stop:
                replies[row].append(token)
            if token in stop or batch.step == max_tokens:
                finished.append(row)
        done = [
            Completion(batch.requests[row], replies[row], len(replies[row]) == max_tokens)
            for row in finished
        ]
        inputs = chosen[:, None].to(device)
        if finished:
            kept = _fill_gaps(len(replies), finished)
            batch.requests = [batch.requests[row] for row in kept]
            replies = [replies[row] for row in kept]
            yield from done
            index = torch.tensor(kept, dtype=torch.long, device=device)
            inputs, positions = inputs[index], positions[index]
            cache.reorder_cache(index)  # type: ignore[arg-type]
        on_step(len(replies) * batch.step / max_tokens)


def _fill_gaps(rows: int, finished: list[int]) -> list[int]:
    """The rows that remain, with the last ones moved into the gaps so that few are copied."""
    kept = list(range(rows))
    for row in reversed(finished):
        kept[row] = kept[-1]
        kept.pop()
    return kept
