"""A key/value cache that appends and drops rows in place.

transformers' own copies the whole cache at every token, which is a third of the time on a CPU.
"""

from typing import Any

import torch
from transformers.cache_utils import DynamicCache, DynamicLayer

GROWTH = 64


class InPlaceLayer(DynamicLayer):  # type: ignore[no-untyped-call]
    """`keys` and `values` are views [rows, heads, tokens, width] of buffers with room to spare."""

    keys: torch.Tensor
    values: torch.Tensor

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *args: Any, **kwargs: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        if not self.is_initialized:
            self.lazy_initialization(key_states, value_states)
            self._buffers = [key_states[:, :, :0], value_states[:, :, :0]]
        start = self.get_seq_length()
        end = start + key_states.shape[2]
        for index, states in enumerate((key_states, value_states)):
            buffer = self._buffers[index]
            if end > buffer.shape[2]:
                rows, heads, _, width = states.shape
                self._buffers[index] = states.new_empty(rows, heads, end + GROWTH, width)
                self._buffers[index][:, :, :start] = buffer[:, :, :start]
            self._buffers[index][:, :, start:end] = states
        self.keys, self.values = (buffer[:, :, :end] for buffer in self._buffers)
        return self.keys, self.values

    def reorder_cache(self, beam_idx: torch.Tensor) -> None:
        """Keep the rows `beam_idx`, copying only those that change place."""
        if not (length := self.get_seq_length()):
            return
        kept = beam_idx.to(self.keys.device)
        moved = (kept != torch.arange(len(kept), device=kept.device)).nonzero()[:, 0]
        for view in (self.keys, self.values):
            view[moved] = view[kept[moved]]
        self._buffers = [buffer[: len(kept)] for buffer in self._buffers]
        self.keys, self.values = (buffer[:, :, :length] for buffer in self._buffers)


def new_cache(config: Any) -> DynamicCache:
    """Sliding-window and other special layers keep transformers' own classes."""
    cache = DynamicCache(config=config)
    cache.layers = [
        InPlaceLayer() if type(layer) is DynamicLayer else layer  # type: ignore[no-untyped-call]
        for layer in cache.layers
    ]
    return cache
