"""Reading a batch's prompts into a cache that is padded on the left."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from transformers.cache_utils import DynamicCache

from ..intervention import Batch, Request
from .cache import new_cache
from .prefixes import PrefixTree, can_share_prefixes, common_length

# A token with all else that can change its value: (token, setting, replying, system).
Marked = tuple[int, int, bool, bool]
PADDING: Marked = (0, 0, False, False)


def prefill(model: Any, requests: Sequence[Request], batch: Batch) -> tuple[torch.Tensor, Any]:
    """The logits [rows, vocabulary] of each reply's first token, and the cache."""
    rows = list(map(_marked, requests))
    padded = torch.tensor(_left_padded(rows, PADDING), device=model.device)
    if can_share_prefixes(model):
        logits, cache = _read_shared(model, rows, batch)
    else:
        logits, cache = _read_padded(model, padded, requests, batch)
    _describe(batch, padded)
    return logits, cache


def placement(requests: Sequence[Request], places: int, device: Any) -> torch.Tensor:
    """Each of the first `places` cache slots' position in its row; negative for padding."""
    # Made from lengths, not from a pad token, which is often also the end token.
    lengths = torch.tensor([len(request.tokens) for request in requests], device=device)
    return torch.arange(places, device=device) - (lengths.max() - lengths)[:, None]


def _read_padded(
    model: Any, padded: torch.Tensor, requests: Sequence[Request], batch: Batch
) -> tuple[torch.Tensor, Any]:
    positions, cache = placement(requests, padded.shape[1], model.device), new_cache(model.config)
    output = model(
        input_ids=_describe(batch, padded),
        attention_mask=(positions >= 0).long(),
        position_ids=positions.clamp(min=0),
        cache=cache,
        use_cache=True,
        logits_to_keep=1,
    )
    return output.logits[:, -1], cache


def _read_shared(model: Any, rows: list[list[Marked]], batch: Batch) -> tuple[torch.Tensor, Any]:
    logits, caches, paths, nodes = [], [], [], 0
    # Attention's share of the work grows with a tree's size over the model's width.
    for tree in _trees(rows, size=max(512, model.config.get_text_config().hidden_size)):
        inputs = tree.inputs(model)
        inputs["input_ids"] = _describe(batch, inputs["input_ids"])
        ends = torch.tensor([path[-1] for path in tree.paths])
        caches.append(DynamicCache())
        output = model(**inputs, cache=caches[-1], use_cache=True, logits_to_keep=ends)
        logits.append(output.logits[0])
        paths += [[nodes + node for node in path] for path in tree.paths]
        nodes += len(tree.tokens)

    cache, index = new_cache(model.config), torch.tensor(_left_padded(paths, 0))
    for layer in range(len(caches[0].layers)):
        parts: list[Any] = [one.layers.pop(0) for one in caches]
        keys, values = (
            torch.cat([getattr(part, name)[0] for part in parts], dim=1)[:, index].transpose(0, 1)
            for name in ("keys", "values")
        )
        cache.update(keys, values, layer)
    return torch.cat(logits), cache


def _trees(rows: list[Any], size: int) -> Iterator[PrefixTree]:
    start = nodes = 0
    for end, row in enumerate(rows):
        if nodes >= size:
            yield PrefixTree(rows[start:end])
            start, nodes = end, 0
        nodes += len(row) - (common_length(rows[end - 1], row) if nodes else 0)
    yield PrefixTree(rows[start:])


def _marked(request: Request) -> list[Marked]:
    system = {i for s in request.spans if s.role == "system" for i in range(s.start, s.end)}
    last = len(request.tokens) - 1
    return [(t, request.setting, i == last, i in system) for i, t in enumerate(request.tokens)]


def _describe(batch: Batch, marked: torch.Tensor) -> torch.Tensor:
    """Tell `batch` of marked tokens [rows, tokens, 4], and return the tokens alone."""
    tokens, batch.setting, replying, system = marked.unbind(dim=-1)
    batch.replying, batch.system = replying.bool(), system.bool()
    return tokens


def _left_padded(rows: list[list[Any]], padding: Any) -> list[list[Any]]:
    width = max(map(len, rows))
    return [[padding] * (width - len(row)) + row for row in rows]
