"""From directions to settings: a layer, a mode and a strength."""

from math import isfinite

import numpy as np
from numpy.typing import NDArray

from ...tasks.errors import UsageError
from ..store import Activations
from .directions import MEAN, Directions
from .file import Steering
from .vector import Vector

# The paper steers after block 12 of 32.
PAPER_DEPTH = 12 / 32
DEFAULT_STRENGTH = "25%"

Strength = float | str
"""The paper's alpha, or a share of the residual's mean length, such as "50%"."""


def fit(
    rows: Directions,
    name: str,
    *,
    direction: str = MEAN,
    layer: int | None = None,
    mode: str = "additive",
    strength: Strength = DEFAULT_STRENGTH,
    positions: str = "all",
    target: float | None = None,
) -> Steering:
    """A `target` is the paper's T. It takes the place of the mode and the strength."""
    layer = default_layer(rows.store) if layer is None else layer
    found = rows.fit(direction, layer)
    if target is None:
        vector = make_vector(rows, found, layer, strength, mode, positions)
    else:
        centre = rows.centre(layer, found)
        vector = Vector(found, layer, target - centre, "projection", positions, centre)
    return Steering(name, vector, rows.origin(direction))


def make_vector(
    rows: Directions,
    direction: NDArray[np.float32],
    layer: int,
    strength: Strength,
    mode: str,
    positions: str,
) -> Vector:
    alpha = resolve_strength(strength, rows.norm(layer))
    return Vector(direction, layer, alpha, mode, positions, rows.centre(layer, direction))


def resolve_strength(strength: Strength, norm: float) -> float:
    text = str(strength).strip()
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = np.nan
    if not isfinite(number):
        raise UsageError(f"{text!r} is not a strength. Write a number such as 7, or a share: 50%.")
    # Rounded, so that the setting shown in a table can be typed again.
    return float(f"{number * norm / 100:.4g}") if text.endswith("%") else number


def default_layer(store: Activations) -> int:
    """The paper's depth, or the middle layer of a store that holds only some."""
    layers = store.layout.layers
    return layers[int(len(layers) * (PAPER_DEPTH if layers[-1] < len(layers) else 0.5))]
