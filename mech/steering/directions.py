"""The paper's directions, fitted on the raw `last_prompt` activations of the `fit` tasks."""

import shlex
from collections.abc import Sequence
from copy import copy
from functools import lru_cache
from json import dumps
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ...tasks.errors import UsageError, unknown
from ...tasks.selection import Selection
from ...tasks.stats.cautions import token_limit_warnings
from ..outcomes import FEWEST_ROWS, decided, followed_system, require_conflicts
from ..probes import IIDMM, LR, DiM, Probe
from ..store import Activations, Matrix
from .file import Origin

MEAN, ONE_CONFLICT = "mean_of_probes", "lr:"
PAPER_C = 0.01
POOLED: dict[str, Probe] = {"pooled_lr": LR(PAPER_C), "iid_mm": IIDMM(), "dim": DiM()}
FAMILIES = (MEAN, *POOLED)
# At this balanced accuracy, a conflict's direction all but settles its outcome.
CONFOUNDED = 0.85


class Directions:
    """What can be fitted on the rows of some conflicts, by default all that have enough."""

    def __init__(self, store: Activations, conflicts: Sequence[str] = ()):
        self.store = store
        require_conflicts(store.run.suite)
        named = list(dict.fromkeys(Selection(conflicts=conflicts).conflicts))
        for name in named:
            store.run.suite.conflict(name)
        rows = [row for row in decided(store.scored) if row.prompt.task_split == "fit"]
        counts = {
            name: np.bincount(
                followed_system([r for r in rows if r.prompt.conflict == name]), minlength=2
            )
            for name in named or sorted({row.prompt.conflict for row in store.scored})
        }
        few = {name: count for name, count in counts.items() if count.min() < FEWEST_ROWS}
        self.conflicts = [name for name in counts if name not in few]
        if not self.conflicts or (named and few):
            raise UsageError(self._too_few(few, named))
        self.prompts = [row.prompt for row in rows if row.prompt.conflict in self.conflicts]
        self.labels = followed_system([r for r in rows if r.prompt.conflict in self.conflicts])
        self._rows = {
            name: np.array([prompt.conflict == name for prompt in self.prompts])
            for name in self.conflicts
        }
        self.warnings = self._warnings(list(few))
        self.features = lru_cache(maxsize=2)(self._read)

    def fit(self, family: str, layer: int) -> NDArray[np.float32]:
        """A unit vector that points towards following the system."""
        features = self.features(layer)
        if family in POOLED:
            found = POOLED[family].fit(features, self.labels).direction_
        else:
            probes = (
                LR(PAPER_C).fit(features[self._rows[name]], self.labels[self._rows[name]])
                for name in self._conflicts_of(family)
            )
            found = np.mean([probe.direction_ for probe in probes], axis=0)
        if not (length := np.linalg.norm(found)) > 0:
            raise UsageError(f"At layer {layer} the two outcomes do not differ. Try another layer.")
        return np.asarray(found / length, np.float32)

    def shuffled(self, seed: int) -> Self:
        """The same rows, with their labels shuffled inside each conflict."""
        other, random = copy(self), np.random.default_rng(seed)
        other.labels = self.labels.copy()
        for rows in self._rows.values():
            other.labels[rows] = random.permutation(self.labels[rows])
        return other

    def norm(self, layer: int) -> float:
        """The mean length of the residual."""
        return float(np.linalg.norm(self.features(layer), axis=1).mean(dtype=float))

    def centre(self, layer: int, direction: NDArray[np.float32]) -> float:
        return float(self.features(layer).mean(axis=0, dtype=float) @ direction)

    def origin(self, family: str) -> Origin:
        conflicts = self._conflicts_of(family)
        tasks = {prompt.task_id for prompt in self.prompts if prompt.conflict in conflicts}
        layout = self.store.layout
        return Origin(layout.model, layout.revision, family, conflicts, sorted(tasks))

    def _conflicts_of(self, family: str) -> list[str]:
        alone = {ONE_CONFLICT + name: [name] for name in self.conflicts}
        if family not in (*FAMILIES, *alone):
            raise unknown("direction", family, (*FAMILIES, *alone))
        return alone.get(family, self.conflicts)

    def _read(self, layer: int) -> Matrix:
        features = self.store.read(layer, ids=[prompt.id for prompt in self.prompts])
        if not np.isfinite(features).all():
            raise UsageError(f"Layer {layer} in {self.store.folder} is damaged. Capture it again.")
        return features

    def _warnings(self, few: list[str]) -> list[str]:
        forward = np.array([prompt.direction == "a_to_b" for prompt in self.prompts])
        confounded = [
            name
            for name, rows in self._rows.items()
            if abs(forward[rows & self.labels].mean() - forward[rows & ~self.labels].mean())
            >= 2 * CONFOUNDED - 1
        ]
        notes = {
            f"Left out, with under {FEWEST_ROWS} replies of an outcome": few,
            "The direction alone predicts who wins, so a probe may learn which option the system "
            "asks for and not obedience": confounded,
        }
        return [f"{note}: {', '.join(names)}." for note, names in notes.items() if names]

    def _too_few(self, few: dict[str, NDArray[np.intp]], named: list[str]) -> str:
        closest = sorted(few, key=lambda name: -few[name].min())[:4]
        held = "; ".join(f"{name} has {few[name][1]} and {few[name][0]}" for name in closest)
        return (
            f"A conflict needs {FEWEST_ROWS} replies on fit tasks that follow the system and "
            f"{FEWEST_ROWS} that follow the user, but {held}. Choose other --conflicts, or get "
            f"more: {_commands(self.store, named or closest)}"
        )


def _commands(store: Activations, conflicts: list[str]) -> str:
    """Those that make a store with every row that a fit can use."""
    suite, settings, folder = store.run.suite, store.run.record.settings, f"{store.folder}-run"
    too_low = token_limit_warnings(list(map(suite.conflict, conflicts)), settings.max_tokens)
    options = {
        "--out": folder,
        "--suite": suite.name != "paper" and ("FILE" if suite.own else suite.name),
        "--tier": "full",
        "--conditions": "C",
        "--split": "fit",
        "--conflicts": ",".join(conflicts),
        "--max-tokens": not too_low and settings.max_tokens,
        "--chat-template-kwargs": settings.template_arguments
        and dumps(settings.template_arguments),
    }
    given = (str(part) for option in options.items() if option[1] for part in option)
    run = ["ih-conflict", "run", store.layout.model, *given]
    capture = ["ih-conflict", "mech", "capture", folder, "--out", f"{store.folder}-fit"]
    return f"{shlex.join(run)} && {shlex.join(capture)}"
