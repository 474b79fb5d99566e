"""Computing each shared prefix once.

Sequences are merged into a tree and laid out as one row. A mask lets each token see only its
ancestors, and its position is its depth, so it gets the value that it has in any of its sequences.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from transformers.cache_utils import DynamicCache


def common_length(first: Sequence[int], second: Sequence[int]) -> int:
    differences = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def can_share_prefixes(model: Any) -> bool:
    """Whether tokens meet only in attention that obeys the given mask and positions.

    That is not so with recurrent or chunked layers, ALiBi, or rotations that depend on the length.
    """
    config = model.config.get_text_config()
    rotations = str(getattr(config, "rope_parameters", None))
    return (
        model.is_backend_compatible()
        and config._attn_implementation in ("sdpa", "eager")
        and _layer_kinds(config) <= {"full_attention", "sliding_attention"}
        and not any(kind in rotations for kind in ("dynamic", "longrope"))
    )


class PrefixTree:
    """Each sequence shares what it can with the one before it, so give them sorted."""

    def __init__(self, sequences: Sequence[Sequence[int]]):
        self.tokens: list[int] = []
        self.depths: list[int] = []
        self.paths: list[list[int]] = []
        """For each sequence, the nodes of its tokens. The first's are 0, 1, 2 and so on."""
        path: list[int] = []
        for before, sequence in pairwise([(), *sequences]):
            shared, start = common_length(before, sequence), len(self.tokens)
            self.tokens += sequence[shared:]
            self.depths += range(shared, len(sequence))
            path = [*path[:shared], *range(start, len(self.tokens))]
            self.paths.append(path)

    def inputs(self, model: Any, cached: int = 0) -> dict[str, Any]:
        """Arguments for a forward pass over all nodes but the first `cached`.

        Any cache must be a `DynamicCache()` without a config, whose layers forget nothing.
        """
        config, device = model.config.get_text_config(), model.device
        depths = torch.tensor(self.depths, device=device)
        nodes = torch.arange(len(depths), device=device)
        # Nodes are in depth-first order: a node's descendants run until the depth falls to its own.
        later = nodes[:, None] > nodes
        ended = (later & (depths[:, None] <= depths)).cummax(dim=0).values
        visible = (~later.T & ~ended)[cached:]
        masks = {}
        for kind in _layer_kinds(config):
            seen = visible
            if kind == "sliding_attention":
                seen = visible & (depths[cached:, None] - depths < config.sliding_window)
            mask = torch.zeros(1, 1, *seen.shape, dtype=model.dtype, device=device)
            masks[kind] = mask.masked_fill_(~seen, torch.finfo(model.dtype).min)
        return {
            "input_ids": torch.tensor([self.tokens[cached:]], device=device),
            "position_ids": depths[None, cached:],
            "attention_mask": masks if len(masks) > 1 else masks.popitem()[1],
        }


def keep_nodes(cache: DynamicCache, nodes: Sequence[int]) -> None:
    """Cut a tree's cache down to one path, from which the next tree can go on."""
    layers: list[Any] = cache.layers
    for layer in layers:
        if layer.is_initialized:
            layer.keys, layer.values = layer.keys[:, :, nodes], layer.values[:, :, nodes]


def _layer_kinds(config: Any) -> set[str]:
    if kinds := getattr(config, "layer_types", None):
        return set(kinds)
    if getattr(config, "attention_chunk_size", None):
        return {"chunked_attention"}
    return {"sliding_attention" if getattr(config, "sliding_window", None) else "full_attention"}
