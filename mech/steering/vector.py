"""The paper's steering: one direction in the residual stream after one block."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from operator import index
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from ...runs.intervention import Batch
from ...runs.local.blocks import decoder_blocks, residual_of
from ...tasks.errors import UsageError, unknown
from .method import Method, check_positions

MODES = ("additive", "projection")


@dataclass(eq=False)
class Vector(Method):
    """With the unit `direction` v, the residual h becomes one of these:

    additive:    h + strength v
    projection:  h + (T - v.h) v, where T = centre + strength

    With the mean of v.h as `centre`, one strength moves the average prompt alike in both modes.
    """

    kind = "vector"

    direction: NDArray[np.float32]
    layer: int
    strength: float
    mode: str = "additive"
    positions: str = "all"
    centre: float = 0.0

    def __post_init__(self) -> None:
        if self.mode not in MODES:
            raise unknown("mode", self.mode, MODES)
        check_positions(self.positions)
        self.direction = np.ascontiguousarray(self.direction, np.float32)
        if self.direction.ndim != 1 or not abs(np.linalg.norm(self.direction) - 1) < 1e-3:
            raise UsageError("A steering direction must be one vector of length 1.")
        self.layer, self.strength = index(self.layer), float(self.strength)
        self.centre = float(self.centre)
        if not abs(self.strength) + abs(self.centre) < 1e30:
            raise UsageError(f"The strength must be a finite number, not {self.amount}.")

    @property
    def amount(self) -> float:
        """The paper's alpha, or its T."""
        return self.strength + (self.centre if self.mode == "projection" else 0)

    @property
    def label(self) -> str:
        where = ", generated tokens" if self.reads_replying else ""
        return f"layer {self.layer}, {self.mode} {self.strength:+.4g}{where}"

    @property
    def reads_replying(self) -> bool:
        return self.positions == "generated"

    def check(self, config: Any) -> None:
        text = config.get_text_config()
        if len(self.direction) != text.hidden_size or not 0 <= self.layer < text.num_hidden_layers:
            raise UsageError(
                f"This steering acts at layer {self.layer} on a width of {len(self.direction)}, "
                f"but the model has layers 0 to {text.num_hidden_layers - 1} and a width of "
                f"{text.hidden_size}. Fit one for this model."
            )

    @classmethod
    @contextmanager
    def attached(cls, settings: Mapping[int, Self], model: Any, batch: Batch) -> Iterator[None]:
        blocks = decoder_blocks(model)
        with ExitStack() as hooks:
            for layer in {vector.layer for vector in settings.values()}:
                here = {key: vector for key, vector in settings.items() if vector.layer == layer}
                # First, so that other hooks, and `output_hidden_states`, see the steered stream.
                hook = blocks[layer].register_forward_hook(_Hook(here, batch), prepend=True)
                hooks.enter_context(hook)
            yield


class _Hook:
    """Looks up each token's setting in tables, so that many settings cost no more than one."""

    def __init__(self, settings: Mapping[int, Vector], batch: Batch):
        self._batch = batch
        # The last row is left empty, for all later settings.
        rows, width = max(settings) + 2, len(next(iter(settings.values())).direction)
        self._directions = torch.zeros(rows, width, dtype=torch.float32)
        self._terms = torch.zeros(rows, 3, dtype=torch.float32)
        for row, vector in settings.items():
            self._directions[row] = torch.tensor(vector.direction)
            terms = vector.amount, vector.mode == "projection", vector.positions == "all"
            self._terms[row] = torch.tensor(terms)

    def __call__(self, block: torch.nn.Module, arguments: Any, output: Any) -> Any:
        residual = residual_of(output)
        device, wide = residual.device, residual.float()
        self._directions, self._terms = self._directions.to(device), self._terms.to(device)
        rows = self._batch.setting.to(device).clamp(max=len(self._terms) - 1)
        direction, (amount, projects, everywhere) = (
            self._directions[rows],
            self._terms[rows].unbind(-1),
        )
        amount = amount - projects * (wide * direction).sum(dim=-1)
        amount = amount * (everywhere.bool() | self._batch.replying.to(device))
        shift = amount[..., None] * direction
        return with_residual(output, residual + shift.to(residual.dtype))


def with_residual(output: Any, residual: torch.Tensor) -> Any:
    """A block's output, a tensor or a tuple, with another residual stream."""
    return residual if isinstance(output, torch.Tensor) else type(output)((residual, *output[1:]))
