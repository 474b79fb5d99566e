"""What a probing study finds. Every accuracy is balanced and held out."""

from dataclasses import asdict, dataclass
from typing import Any

from ..tasks.stats.estimate import Estimate

FORMAT = 1


@dataclass(frozen=True)
class Score:
    accuracy: Estimate
    within_cells: Estimate | None
    """Balanced inside each conflict and direction that shows both outcomes."""


@dataclass(frozen=True)
class Projection:
    """The first fold's rows, under a probe and a principal component fitted on the others."""

    layer: int
    probe: list[float]
    residual: list[float]
    followed_system: list[bool]


@dataclass(frozen=True)
class Peak(Score):
    """A method's score when each fold is read at a layer chosen without it."""

    layer: int
    """The best by the inner scores of all folds."""
    fold_layers: list[int]
    gain: Estimate
    """Over the better baseline, or over chance if that is higher."""
    permuted: Estimate
    """With shuffled labels, which must give chance."""
    projection: Projection


@dataclass(frozen=True)
class Transfer:
    names: list[str]
    accuracy: list[list[Estimate | None]]
    """[fitted on][tested on]."""


@dataclass(frozen=True)
class Findings:
    model: str
    position: str
    folds: str
    rows: int
    """After balancing."""
    width: int
    outcomes: dict[str, int]
    """The labels of all condition-C rows."""
    one_outcome_cells: list[str]
    layers: list[int]
    by_layer: dict[str, list[Score]]
    peaks: dict[str, Peak]
    baselines: dict[str, Score]
    cosines: dict[str, list[float]]
    """By layer: the absolute cosine of two methods' directions in the standardised space."""
    by_position: dict[str, list[Estimate]]
    """IID-MM by layer. The transfers are IID-MM's too."""
    position_transfer: Transfer | None
    category_transfer: Transfer | None
    settings: dict[str, Any]
    warnings: list[str]

    def to_dict(self) -> dict[str, Any]:
        metrics = {name: asdict(peak.accuracy) for name, peak in self.peaks.items()}
        return {"format": FORMAT, "metrics": metrics} | asdict(self)
