"""The settings that a sweep tries, and the controls for the best of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Protocol

import numpy as np

from ...tasks.errors import UsageError
from ..layers import Layers, choose_layers
from .directions import FAMILIES, ONE_CONFLICT, Directions
from .file import Origin
from .fit import Strength, default_layer, make_vector
from .replies import Candidate
from .vector import MODES, Vector

STRENGTHS = ("-25%", "10%", "25%", "50%", "75%", "100%")
EACH_CONFLICT = "per_conflict"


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
        vector, random = best.method, np.random.default_rng(self.seed)
        assert isinstance(vector, Vector)
        directions = {"shuffled": self.rows.shuffled(self.seed).fit(best.family, vector.layer)}
        for number in range(1, self.random_controls + 1):
            drawn = random.standard_normal(len(vector.direction), np.float32)
            directions[f"random_{number}"] = drawn / np.linalg.norm(drawn)
        return [
            Candidate(name, replace(vector, direction=v, centre=self.rows.centre(vector.layer, v)))
            for name, v in directions.items()
        ]

    def origin(self, candidate: Candidate) -> Origin:
        return self.rows.origin(candidate.family)


def _listed(values: Sequence[Strength], kind: str) -> list[str]:
    parts = values.split(",") if isinstance(values, str) else map(str, values)
    if names := [part.strip() for part in parts if part.strip()]:
        return names
    raise UsageError(f"Give at least one {kind}.")
