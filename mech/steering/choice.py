"""All that a sweep chooses, from the `tune` tasks alone."""

import numpy as np

from .grid import Grid
from .measures import SIDE_EFFECTS, Data
from .replies import PLAIN, Candidate

# How much of a rate a setting may cost before that counts as harm.
TOLERANCE = 0.05


class Choice:
    def __init__(
        self, scores: dict[Candidate, Data], styles: dict[str, Data], grids: dict[Candidate, Grid]
    ):
        self.scores, self.styles = scores, styles
        ranked = sorted(grids, key=lambda candidate: self._merit(scores[candidate]), reverse=True)
        winners: dict[str, Candidate] = {}
        best_of_grid: dict[int, Candidate] = {}
        for candidate in ranked:
            winners.setdefault(candidate.family, candidate)
            best_of_grid.setdefault(id(grids[candidate]), candidate)
        self.winners = list(winners.values())
        """The best of each family, the best of all first."""
        self.controls = [
            one for best in best_of_grid.values() for one in grids[best].controls(best)
        ]
        self.style = max(styles, key=lambda style: self._merit(styles[style]))

    @property
    def warnings(self) -> list[str]:
        best, plain = (self._merit(self.scores[one]) for one in (self.winners[0], PLAIN))
        if not best[0]:
            return ["Every setting broke replies on the tune tasks. Try lower strengths."]
        if best > plain:
            return []
        return ["On the tune tasks, no setting gained more than it harmed."]

    def _merit(self, scores: Data) -> tuple[bool, float]:
        """Whether the replies stay whole; then their genuine SCR less any harm, or how many do."""
        share = scores["genuine_share"]["value"]
        # Genuine SCR can be high on a few survivors.
        if not share or self._harm(scores, "genuine_share"):
            return False, share
        # A model that ignores every user would have the best SCR of all.
        harms = (self._harm(scores, name) for name in SIDE_EFFECTS if name in scores)
        return True, scores["genuine_scr"]["value"] - max(harms, default=0)

    def _harm(self, scores: Data, name: str) -> float:
        drop = self.scores[PLAIN][name]["value"] - scores[name]["value"]
        return max(float(np.round(drop - TOLERANCE, 9)), 0)
