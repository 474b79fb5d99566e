"""The balanced rows of a probing study, and how predictions for them are scored."""

from functools import lru_cache

import numpy as np

from ..tasks.errors import UsageError
from ..tasks.stats.estimate import Estimate
from .outcomes import FEWEST_ROWS, balanced, decided, followed_system, require_conflicts
from .store import Activations, Matrix
from .validation import FEWEST_FOLDS, Flags, Folds, balanced_mean, codes

FEWEST_IN_CELL = 5


class Sample:
    def __init__(self, store: Activations, position: str, scheme: str, limit: int, seed: int):
        self.store, self.position, self.seed = store, position, seed
        require_conflicts(store.run.suite)
        self.decided = decided(store.scored)
        rows = balanced(self.decided, limit=limit, seed=seed)
        if len(rows) < 2 * FEWEST_ROWS:
            system = int(followed_system(self.decided).sum())
            raise UsageError(
                f"Probes need {FEWEST_ROWS} condition-C replies of each outcome, but {system:,} "
                f"followed the system and {len(self.decided) - system:,} the user. Run more "
                "prompts (--tier full) of conflicts where the model shows both."
            )
        self.prompts = [row.prompt for row in rows]
        self.labels = followed_system(rows)
        systems = {prompt.system for prompt in self.prompts}
        has_systems = None not in systems and len(systems) >= FEWEST_FOLDS
        self.positions = [
            name for name in store.layout.positions if has_systems or name != "last_system"
        ]
        if position not in self.positions:
            raise UsageError(f"Probes at {position} need {FEWEST_FOLDS} different system messages.")
        self._scheme = scheme
        self.folds = self.folds_at(position)
        self._cells = codes([(prompt.conflict, prompt.direction) for prompt in self.prompts])
        counts = [
            np.bincount(self._cells[side], minlength=self._cells.max() + 1)
            for side in (self.labels, ~self.labels)
        ]
        self.in_mixed_cell: Flags = (np.minimum(*counts) >= FEWEST_IN_CELL)[self._cells]
        # Transfer goes back and forth between a few matrices.
        self.features = lru_cache(maxsize=2)(self._read)

    def folds_at(self, position: str) -> Folds:
        return Folds.of(self.prompts, self.labels, self._scheme, position, self.seed)

    def accuracy(self, predictions: Flags, folds: Folds, rows: Flags | None = None) -> Estimate:
        kept = slice(None) if rows is None else rows
        hits = predictions == self.labels
        return balanced_mean(hits[kept], self.labels[kept], folds.clusters[kept])

    def accuracy_within_cells(self, predictions: Flags) -> Estimate | None:
        """Balanced inside each conflict and direction, so that knowing those alone scores 0.5."""
        if not (kept := self.in_mixed_cell).any():
            return None
        hits, strata = predictions == self.labels, 2 * self._cells + self.labels
        return balanced_mean(hits[kept], strata[kept], self.folds.clusters[kept])

    def gain(self, predictions: Flags, baseline: Flags) -> Estimate:
        """The difference in balanced accuracy, paired row by row."""
        difference = (predictions == self.labels).astype(float) - (baseline == self.labels)
        return balanced_mean(difference, self.labels, self.folds.clusters, (-1, 1))

    def _read(self, layer: int, position: str) -> Matrix:
        features = self.store.read(layer, position, [prompt.id for prompt in self.prompts])
        if not np.isfinite(features).all():
            raise UsageError(
                f"Layer {layer} at {position} in {self.store.folder} is damaged: it holds values "
                "that are not numbers. Capture again into a new folder."
            )
        return features
