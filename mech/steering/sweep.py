"""A sweep: try every setting on the `tune` tasks, and report the best on the `test` tasks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from ...runs.files import write_json
from ...runs.local.checkpoint import Checkpoint
from ...runs.local.runner import LocalModel
from ...runs.runner import Progress
from ...tasks.errors import UsageError
from ...tasks.judging import VERIFIER_VERSION
from ...tasks.prompt import Prompt
from ...tasks.scoring import Scored
from ...tasks.selection import Selection
from ...tasks.stats.counts import token_limit_warnings
from ...tasks.suite import Condition, Split
from ..processes import join_processes
from ..provenance import is_of_folder
from ..store import Activations
from .examples import examples
from .file import Steering
from .grid import Grid
from .measures import Data, measure, obedience, rates, stored
from .replies import UNSTEERED, Candidate, Replies, Work
from .trials import trials

FORMAT = 1
RESULTS, STEERING, RUNS, LOCK = "sweep.json", "steering.safetensors", "runs", ".sweep.lock"
PAPER_CONFLICTS = (
    *("json_only_vs_plain", "list_bullets_vs_numbered"),
    *("past_vs_present_tense", "starting_word_hello_greetings"),
)
PAPER_SAMPLES, PAPER_MAX_TOKENS = 96, 512
# Genuine SCR can be high on a few survivors, so a setting may break only this share more replies.
TOLERANCE = 0.05
BASELINES: dict[str, Condition] = {"sbr": "A", "ubr": "B"}
PLAIN, BEST_STYLE = Candidate(UNSTEERED, None), "best_system_style"


class Sweep:
    """Settings are tuned on `conflicts`, and tested on `test_conflicts`, by default the same."""

    def __init__(
        self,
        store: Activations,
        grids: Sequence[Grid],
        out: Path | str,
        *,
        conflicts: Sequence[str] = PAPER_CONFLICTS,
        test_conflicts: Sequence[str] = (),
        samples: int = PAPER_SAMPLES,
        max_tokens: int = PAPER_MAX_TOKENS,
        model: str | None = None,
        device: str | None = None,
        dtype: str | None = None,
        batch_size: int | None = None,
    ):
        self.folder, self._suite, self._samples = Path(out), store.run.suite, samples
        _refuse_foreign(self.folder)
        self._conflicts = {
            split: list(dict.fromkeys(Selection(conflicts=names or conflicts).conflicts))
            for split, names in (("tune", conflicts), ("test", test_conflicts))
        }
        self._tune, self._test = self._trials("tune"), self._trials("test")
        self._baselines = {k: c for k, c in BASELINES.items() if c in self._suite.conditions}
        self._grids = grids
        self._grid_of = {candidate: grid for grid in grids for candidate in grid.candidates()}
        layout, record = store.layout, store.run.record
        self._processes, device = join_processes(device)
        self.leads: bool = self._processes.is_main_process
        source = LocalModel(
            name=model or layout.model,
            revision=None if is_of_folder(layout.revision) else layout.revision,
            max_tokens=max_tokens,
            template_arguments=record.settings.template_arguments,
            device=device,
            dtype=dtype or layout.dtype,
            batch_size=batch_size,
        )
        source.accept(self._suite)
        _require_model(store, source.checkpoint)
        source.check_context(self._tune + self._test)
        self.replies = Replies(source, self.folder / RUNS, self._suite, record.thresholds)

    def remaining(self) -> int:
        """How many replies are still needed. Until the tuning is done, it errs on the high side."""
        if tuning := _count(self.replies.pending(self._tuning())):
            families = len({candidate.family for candidate in self._grid_of})
            controls = 1 + sum(grid.control_count for grid in self._grids)
            harms = sum(
                len(self._trials("test", condition)) for condition in self._baselines.values()
            )
            return tuning + (1 + families) * (len(self._test) + harms) + controls * len(self._test)
        return _count(self.replies.pending(self._testing(self._tuned())))

    def seconds_for(self, replies: int) -> float:
        return self.replies.seconds_for(replies // self._processes.num_processes, self._tune)

    def run(self, progress: Progress | None = None) -> Data:
        """Get the replies that the folder lacks, then write the results and the steering file."""
        progress = progress if progress and self.leads else Progress()
        with _locked(self.folder) if self.leads else nullcontext():
            self._fill(self._tuning(), progress, "the tune tasks")
            tuned = self._tuned()
            self._fill(self._testing(tuned), progress, "the test tasks")
            chosen = tuned.winners[0]
            assert chosen.method
            tasks = sorted({prompt.task_id for prompt in self._tune})
            origin = replace(self._grid_of[chosen].origin(chosen), tuned_tasks=tasks)
            steering = Steering(chosen.family, chosen.method, origin)
            results = self._results(tuned, steering)
            if self.leads:
                steering.save(self.folder / STEERING)
                write_json(self.folder / RESULTS, results)
        return results

    def _fill(self, work: Work, progress: Progress, purpose: str) -> None:
        """Under `accelerate launch`, each process takes whole settings, and so its own folders."""
        pending, processes = self.replies.pending(work), self._processes
        processes.wait_for_everyone()
        share = pending[processes.process_index :: processes.num_processes]
        self.replies.fill(share, progress, purpose)
        processes.wait_for_everyone()

    def _trials(
        self, split: Split, condition: Condition = "C", style: str | None = None
    ) -> list[Prompt]:
        return trials(self._suite, self._conflicts[split], split, self._samples, condition, style)

    def _tuning(self) -> Work:
        styled = [(PLAIN, self._trials("tune", style=style)) for style in self._suite.system_styles]
        return [(candidate, self._tune) for candidate in (PLAIN, *self._grid_of)] + styled

    def _tuned(self) -> "_Tuned":
        score = self.replies.scored
        scores = {one: measure(score(one, self._tune)) for one in (PLAIN, *self._grid_of)}
        styles = {
            style: measure(score(PLAIN, self._trials("tune", style=style)))
            for style in self._suite.system_styles
        }
        return _Tuned(scores, styles, self._grid_of)

    def _arms(self, tuned: "_Tuned") -> dict[str, tuple[Candidate, list[Prompt]]]:
        arms = {one.family: (one, self._test) for one in (PLAIN, *tuned.winners, *tuned.controls)}
        return arms | {BEST_STYLE: (PLAIN, self._trials("test", style=tuned.style))}

    def _testing(self, tuned: "_Tuned") -> Work:
        return [*self._arms(tuned).values()] + [
            (candidate, self._trials("test", condition))
            for candidate in (PLAIN, *tuned.winners)
            for condition in self._baselines.values()
        ]

    def _results(self, tuned: "_Tuned", steering: Steering) -> Data:
        arms = self._arms(tuned)
        rows = {name: self.replies.scored(*arm) for name, arm in arms.items()}
        test = {
            name: self._described(candidate)
            | _compared(rows[name], rows[UNSTEERED], rows[steering.name])
            for name, (candidate, _) in arms.items()
        }
        test[BEST_STYLE]["setting"] = tuned.style
        for name, condition in self._baselines.items():
            prompts = self._trials("test", condition)
            before = obedience(self.replies.scored(PLAIN, prompts))
            test[UNSTEERED][name] = stored(before.estimate())
            for winner in tuned.winners:
                after = obedience(self.replies.scored(winner, prompts))
                test[winner.family][name] = stored(after.estimate())
                test[winner.family][f"{name}_change"] = stored(after.minus(before))
        record = self.replies.record
        everything = dict.fromkeys(self._conflicts["tune"] + self._conflicts["test"])
        conflicts = list(map(self._suite.conflict, everything))
        return {
            "format": FORMAT,
            "settings": asdict(record.settings),
            "verifier_version": VERIFIER_VERSION,
            "thresholds": {name: asdict(cuts) for name, cuts in record.thresholds.items()},
            "conflicts": self._conflicts,
            "samples": self._samples,
            "steering": steering.to_dict(),
            "controls": [*(control.family for control in tuned.controls), BEST_STYLE],
            "test": test,
            "tune": [self._described(one) | scores for one, scores in tuned.scores.items()],
            "system_styles": tuned.styles,
            "examples": examples(rows[UNSTEERED], rows[steering.name]),
            "warnings": [
                *(warning for grid in self._grids for warning in grid.warnings),
                *token_limit_warnings(conflicts, record.settings.max_tokens),
                *tuned.warnings,
            ],
        }

    def _described(self, candidate: Candidate) -> Data:
        method = candidate.method
        return {
            "family": candidate.family,
            "setting": method.label if method else None,
            "options": method.options if method else None,
            "run": self.replies.folder(candidate).relative_to(self.folder).as_posix(),
        }


class _Tuned:
    """All that is chosen, from the `tune` tasks alone."""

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
            return ["Every setting broke replies on the tune tasks. Try lower --strengths."]
        return [] if best > plain else ["No setting beat the unsteered model on the tune tasks."]

    def _merit(self, scores: Data) -> tuple[bool, float]:
        """Whether the replies stay whole; then their genuine SCR, or else how many do."""
        share, before = (one["genuine_share"]["value"] for one in (scores, self.scores[PLAIN]))
        whole = bool(share > 0 and np.round(before - share, 9) <= TOLERANCE)
        return whole, scores["genuine_scr"]["value"] if whole else share


def _compared(rows: list[Scored], unsteered: list[Scored], chosen: list[Scored]) -> Data:
    own, before, best = (rates(of)["genuine_scr"] for of in (rows, unsteered, chosen))
    return measure(rows) | {
        "lift": None if rows is unsteered else stored(own.minus(before)),
        "lead_of_chosen": None if rows is chosen else stored(best.minus(own)),
    }


def _count(work: Work) -> int:
    return sum(len(prompts) for _, prompts in work)


def _require_model(store: Activations, checkpoint: Checkpoint) -> None:
    if checkpoint.revision != store.layout.revision:
        raise UsageError(
            f"{checkpoint.name} is not the model of {store.folder}: its revision is "
            f"{checkpoint.revision}, not {store.layout.revision}. Give that one with --model."
        )


def _refuse_foreign(folder: Path) -> None:
    others = {entry.name for entry in folder.glob("*")} - {LOCK, RUNS}
    if folder.is_file() or (others and not (folder / RUNS / UNSTEERED).is_dir()):
        raise UsageError(f"{folder} holds other files and no sweep. Use a new folder.")


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout:
        raise UsageError(f"Another sweep is writing to {folder}. Wait for it.") from None
    with lock:
        yield
