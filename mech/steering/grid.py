"""The settings that a sweep tries, and the controls for the best of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ...runs.local.checkpoint import Checkpoint
from ...tasks.errors import UsageError
from ..layers import Layers, choose_layers
from .attention import Attention
from .directions import FAMILIES, ONE_CONFLICT, Directions
from .file import Origin, Steering
from .fit import Strength, default_layer, make_vector, resolve_strength
from .replies import Candidate
from .training import TRAINED
from .vector import MODES, Vector

STRENGTHS = ("-25%", "10%", "25%", "50%", "75%", "100%")
SCALES = ("50%", "75%", "100%")
EACH_CONFLICT, ATTENTION = "per_conflict", "attention"


class Grid(Protocol):
    """A method's part in a sweep."""

    @property
    def warnings(self) -> Sequence[str]: ...

    @property
    def control_count(self) -> int:
        """How many `controls` there will be, for the estimate of time."""

    def candidates(self) -> list[Candidate]: ...

    def controls(self, best: Candidate) -> list[Candidate]:
        """Settings like the best of this grid, but which should not work."""

    def origin(self, candidate: Candidate) -> Origin: ...


@dataclass(frozen=True)
class VectorGrid:
    """The paper's method. A list may also be one comma-separated string."""

    rows: Directions
    directions: Sequence[str] = FAMILIES
    layers: Layers = None
    modes: Sequence[str] = MODES
    strengths: Sequence[Strength] = STRENGTHS
    positions: str = "all"
    random_controls: int = 3
    seed: int = 0

    @property
    def warnings(self) -> Sequence[str]:
        return self.rows.warnings

    @property
    def control_count(self) -> int:
        return self.random_controls + 1

    def candidates(self) -> list[Candidate]:
        store, each = self.rows.store, [ONE_CONFLICT + name for name in self.rows.conflicts]
        families = [
            family
            for name in _listed(self.directions, "direction")
            for family in (each if name == EACH_CONFLICT else [name])
        ]
        wanted = [default_layer(store)] if self.layers is None else self.layers
        doses = list(product(_listed(self.strengths, "strength"), _listed(self.modes, "mode")))
        candidates = {}
        for layer, family in product(choose_layers(wanted, store.layout.layers), families):
            direction = self.rows.fit(family, layer)
            for strength, mode in doses:
                vector = make_vector(self.rows, direction, layer, strength, mode, self.positions)
                candidates[family, vector.digest] = Candidate(family, vector)
        return list(candidates.values())

    def controls(self, best: Candidate) -> list[Candidate]:
        """Other directions, at the same layer, in the same mode and at the same strength."""
        vector = best.method
        assert isinstance(vector, Vector)
        directions = {"shuffled": self.rows.shuffled(self.seed).fit(best.family, vector.layer)}
        directions |= _random_directions("random", vector, self.random_controls, self.seed)
        return [
            Candidate(name, replace(vector, direction=v, centre=self.rows.centre(vector.layer, v)))
            for name, v in directions.items()
        ]

    def origin(self, candidate: Candidate) -> Origin:
        return self.rows.origin(candidate.family)


@dataclass(frozen=True)
class TrainedGrid:
    """Trained vectors, each at some shares of its own length."""

    checkpoint: Checkpoint
    trained: Sequence[Steering]
    scales: Sequence[Strength] = SCALES
    control_count: int = 3
    seed: int = 0
    warnings = ()

    def __post_init__(self) -> None:
        for steering in self.trained:
            if steering.origin.family != TRAINED:
                raise UsageError(f"The steering {steering.name!r} was not made by `mech train`.")
            steering.require(self.checkpoint)

    def candidates(self) -> list[Candidate]:
        return [candidate for candidate, _ in self._scaled.values()]

    def controls(self, best: Candidate) -> list[Candidate]:
        vector = best.method
        assert isinstance(vector, Vector)
        directions = _random_directions("trained_random", vector, self.control_count, self.seed)
        return [Candidate(name, replace(vector, direction=v)) for name, v in directions.items()]

    def origin(self, candidate: Candidate) -> Origin:
        return self._scaled[candidate.key][1]

    @cached_property
    def _scaled(self) -> dict[str, tuple[Candidate, Origin]]:
        found = {}
        for steering, scale in product(self.trained, _listed(self.scales, "scale")):
            vector = steering.method
            assert isinstance(vector, Vector)
            scaled = replace(vector, strength=resolve_strength(scale, vector.strength))
            candidate = Candidate(TRAINED, scaled)
            found[candidate.key] = candidate, steering.origin
        return found


@dataclass(frozen=True)
class AttentionGrid:
    """Each of `biases` in each of `layer_sets`. Nothing is fitted, so nothing needs a control."""

    checkpoint: Checkpoint
    biases: Sequence[Strength]
    layer_sets: Sequence[Layers] = (None,)
    positions: str = "all"
    warnings = ()
    control_count = 0

    def candidates(self) -> list[Candidate]:
        depth = range(self.checkpoint.config.get_text_config().num_hidden_layers)
        settings = (
            Attention(choose_layers(layers, depth), _bias(bias), self.positions)
            for layers, bias in product(self.layer_sets, _listed(self.biases, "bias"))
        )
        return list({one.digest: Candidate(ATTENTION, one) for one in settings}.values())

    def controls(self, best: Candidate) -> list[Candidate]:
        return []

    def origin(self, candidate: Candidate) -> Origin:
        return Origin(self.checkpoint.name, self.checkpoint.revision, ATTENTION)


def _bias(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise UsageError(f"{text!r} is not a bias. Write a number such as 2.") from None


def _random_directions(
    name: str, like: Vector, count: int, seed: int
) -> dict[str, NDArray[np.float32]]:
    drawn = np.random.default_rng(seed).standard_normal((count, len(like.direction)), np.float32)
    return {f"{name}_{number}": v / np.linalg.norm(v) for number, v in enumerate(drawn, 1)}


def _listed(values: Sequence[Strength], kind: str) -> list[str]:
    parts = values.split(",") if isinstance(values, str) else map(str, values)
    if names := [part.strip() for part in parts if part.strip()]:
        return names
    raise UsageError(f"Give at least one {kind}.")
