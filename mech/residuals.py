"""Reading the residual stream of a loaded model, with no more computation than that needs."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

import torch
from transformers.cache_utils import DynamicCache

from ..runs.local.blocks import decoder_blocks, residual_of
from ..runs.local.prefixes import PrefixTree, can_share_prefixes, common_length, keep_nodes

# New tokens in one forward pass. Attention over a tree grows with their square, and a CPU gains
# nothing from more.
TREE_TOKENS = {"cpu": 256}
BATCH_TOKENS = 2048


class Reading(NamedTuple):
    tokens: Sequence[int]
    places: Sequence[int]
    """Indices into `tokens`, from 0. All readings of one call have equally many."""


class _DeepEnoughError(Exception):
    """Ends a forward pass after the last layer that is wanted."""


def read_residuals(
    model: Any, readings: Iterable[Reading], layers: Sequence[int], *, share: bool | None = None
) -> Iterator[torch.Tensor]:
    """Yield [layers, readings, places, width] for batch after batch of `readings`, in their order.

    Neighbours share their common prefix, by default wherever that is exact.
    """
    needed = (Reading(tokens[: max(places) + 1], places) for tokens, places in readings)
    share = sharing_is_exact(model) if share is None else share
    return (_read_trees if share else _read_padded)(model, needed, layers)


def sharing_is_exact(model: Any) -> bool:
    """A configuration cannot tell everything about a new family, so a small tree is tried too."""
    if not can_share_prefixes(model):
        return False
    tokens = list(range(10, 42))
    readings = [Reading(tokens, [31]), Reading(tokens[:2] + tokens[:-3:-1], [3])]
    layers = range(min(4, len(decoder_blocks(model))))
    try:
        shared = torch.cat(list(_read_trees(model, readings, layers)), dim=1).float()
    except (RuntimeError, TypeError, ValueError, AttributeError, IndexError):
        return False
    plain = torch.cat(list(_read_padded(model, readings, layers)), dim=1).float()
    error = (shared - plain).norm(dim=-1) / plain.norm(dim=-1)
    return bool(error.max() < max(1e-4, 8 * torch.finfo(model.dtype).eps))


def _read_trees(
    model: Any, readings: Iterable[Reading], layers: Sequence[int]
) -> Iterator[torch.Tensor]:
    cache = DynamicCache()
    last_tokens: Sequence[int] = []
    last_path: list[int] = []
    for batch in _tree_batches(readings, TREE_TOKENS.get(model.device.type, BATCH_TOKENS)):
        tree = PrefixTree([reading.tokens for reading in batch])
        nodes = torch.tensor(
            [[path[i] for i in row.places] for path, row in zip(tree.paths, batch, strict=True)]
        )
        # The cache holds no residuals, so a node that is read is computed again.
        cached = min(common_length(last_tokens, batch[0].tokens), int(nodes.min()))
        keep_nodes(cache, last_path[:cached])
        inputs = tree.inputs(model, cached) | {"cache": cache, "use_cache": True}
        yield _forward(model, inputs, layers, nodes - cached)
        last_tokens, last_path = batch[-1].tokens, tree.paths[-1]


def _tree_batches(readings: Iterable[Reading], limit: int) -> Iterator[list[Reading]]:
    batch: list[Reading] = []
    size = 0
    before: Sequence[int] = []
    for reading in readings:
        # A repeated sequence adds no token, but its residuals still take memory.
        new = max(1, len(reading.tokens) - common_length(before, reading.tokens))
        if batch and size + new > limit:
            yield batch
            batch, size = [], 0
        batch.append(reading)
        size, before = size + new, reading.tokens
    if batch:
        yield batch


def _read_padded(
    model: Any, readings: Iterable[Reading], layers: Sequence[int]
) -> Iterator[torch.Tensor]:
    """Padding on the right is exact for any causal model, as no real token can see it."""
    for batch in _padded_batches(readings):
        width = max(len(reading.tokens) for reading in batch)
        rows = [[*tokens, *[tokens[-1]] * (width - len(tokens))] for tokens, _ in batch]
        ids = torch.tensor(rows, device=model.device)
        inputs = {"input_ids": ids, "attention_mask": torch.ones_like(ids), "use_cache": False}
        places = torch.tensor([reading.places for reading in batch])
        yield _forward(model, inputs, layers, places + width * torch.arange(len(batch))[:, None])


def _padded_batches(readings: Iterable[Reading]) -> Iterator[list[Reading]]:
    batch: list[Reading] = []
    for reading in readings:
        width = max(len(row.tokens) for row in [*batch, reading])
        if batch and width * (len(batch) + 1) > BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(reading)
    if batch:
        yield batch


@torch.inference_mode()
def _forward(
    model: Any, inputs: dict[str, Any], layers: Sequence[int], picks: torch.Tensor
) -> torch.Tensor:
    """The residuals of the tokens `picks`, which are counted through all rows of the batch."""
    blocks = decoder_blocks(model)
    layer_of = {blocks[layer]: layer for layer in layers}
    found: dict[int, torch.Tensor] = {}

    def keep(block: torch.nn.Module, _: object, output: Any) -> None:
        residual = residual_of(output).flatten(0, 1)
        found[layer_of[block]] = residual[picks.to(residual.device)]
        if len(found) == len(layer_of):
            raise _DeepEnoughError

    with ExitStack() as hooks, suppress(_DeepEnoughError):
        for block in layer_of:
            hooks.enter_context(block.register_forward_hook(keep))
        model(**inputs)
    return torch.stack([found[layer].cpu() for layer in layers])
