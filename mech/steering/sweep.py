"""A sweep: try every setting on the `tune` tasks, and report the best on the `test` tasks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, replace
from pathlib import Path

from filelock import FileLock, Timeout

from ...runs.files import write_json
from ...runs.runner import Progress
from ...tasks.errors import UsageError
from ...tasks.judging import VERIFIER_VERSION
from ...tasks.scoring import Scored
from ...tasks.stats.counts import token_limit_warnings
from ..processes import join_processes
from .choice import Choice
from .examples import examples
from .file import Steering
from .grid import Grid
from .measures import SIDE_EFFECTS, Data, Rate, measure, rates, share, stored
from .plan import Plan, Stage
from .replies import PLAIN, UNSTEERED, Candidate, Replies, Work
from .subject import Subject

FORMAT = 1
RESULTS, STEERING, RUNS, LOCK = "sweep.json", "steering.safetensors", "runs", ".sweep.lock"
PAPER_MAX_TOKENS = 512
BEST_STYLE = "best_system_style"


class Sweep:
    def __init__(
        self,
        subject: Subject,
        grids: Sequence[Grid],
        plan: Plan,
        out: Path | str,
        max_tokens: int = PAPER_MAX_TOKENS,
    ):
        self.folder, self._plan, self._grids = Path(out), plan, grids
        self._tune, self._test = plan.tune, plan.test
        _refuse_foreign(self.folder)
        self._processes, device = join_processes(subject.device)
        self.leads: bool = self._processes.is_main_process
        source = replace(subject, device=device).source(max_tokens)
        source.check_context(self._tune.opposed() + self._test.opposed())
        self._grid_of = {candidate: grid for grid in grids for candidate in grid.candidates()}
        self.replies = Replies(source, self.folder / RUNS, subject.suite, subject.thresholds)

    def remaining(self, *, tune_only: bool = False) -> int:
        """How many replies are still needed. Until the tuning is done, it errs on the high side."""
        tuning = _count(self.replies.pending(self._tuning()))
        if tune_only:
            return tuning
        if tuning:
            methods = 1 + len({candidate.family for candidate in self._grid_of})
            controls = 1 + sum(grid.control_count for grid in self._grids)
            unopposed = _count(self._unopposed(self._test, [PLAIN]))
            return tuning + methods * unopposed + (methods + controls) * len(self._test.opposed())
        return _count(self.replies.pending(self._testing(self._choose())))

    def seconds_for(self, replies: int) -> float:
        share = replies // self._processes.num_processes
        return self.replies.seconds_for(share, self._tune.opposed())

    def tune(self, progress: Progress | None = None) -> list[Data]:
        """Every setting's rates on the `tune` tasks, with the `test` tasks left unseen."""
        with self._locked():
            self._fill(self._tuning(), progress, "the tune tasks")
            return self._tried(self._choose())

    def run(self, progress: Progress | None = None) -> Data:
        """Get the replies that the folder lacks, then write the results and the steering file."""
        with self._locked():
            self._fill(self._tuning(), progress, "the tune tasks")
            choice = self._choose()
            self._fill(self._testing(choice), progress, "the test tasks")
            steerings = list(map(self._steering, choice.winners))
            results = self._results(choice, steerings)
            if self.leads:
                steerings[0].save(self.folder / STEERING)
                write_json(self.folder / RESULTS, results)
        return results

    def _fill(self, work: Work, progress: Progress | None, purpose: str) -> None:
        """Under `accelerate launch`, each process takes whole folders."""
        pending, processes = self.replies.pending(work), self._processes
        processes.wait_for_everyone()
        share = pending[processes.process_index :: processes.num_processes]
        self.replies.fill(share, progress if progress and self.leads else Progress(), purpose)
        processes.wait_for_everyone()

    def _tuning(self) -> Work:
        stage, everyone = self._tune, [PLAIN, *self._grid_of]
        styled = [(PLAIN, stage.opposed(style)) for style in stage.suite.system_styles]
        opposed = [(candidate, stage.opposed()) for candidate in everyone]
        return [*opposed, *styled, *self._unopposed(stage, everyone)]

    def _choose(self) -> Choice:
        stage, score = self._tune, self.replies.scored
        scores = {
            one: measure(score(one, stage.opposed())) | self._side_effects(stage, one)
            for one in (PLAIN, *self._grid_of)
        }
        styles = {
            style: measure(score(PLAIN, stage.opposed(style)))
            for style in stage.suite.system_styles
        }
        return Choice(scores, styles, self._grid_of)

    def _testing(self, choice: Choice) -> Work:
        arms = [(one, self._test.opposed(style)) for one, style in _arms(choice).values()]
        return [*arms, *self._unopposed(self._test, [PLAIN, *choice.winners])]

    def _unopposed(self, stage: Stage, candidates: Sequence[Candidate]) -> Work:
        return [(one, prompts) for prompts in stage.unopposed.values() for one in candidates]

    def _side_effects(self, stage: Stage, candidate: Candidate) -> Data:
        """Each rate with no conflict, and its paired change from the unsteered model's."""

        def rate(name: str, of: Candidate) -> Rate:
            kind, labels = SIDE_EFFECTS[name]
            return share(self.replies.scored(of, stage.unopposed[kind]), labels)

        found = {}
        for name in (name for name, (kind, _) in SIDE_EFFECTS.items() if kind in stage.unopposed):
            own = rate(name, candidate)
            found[name] = stored(own.estimate())
            if candidate is not PLAIN:
                found[f"{name}_change"] = stored(own.minus(rate(name, PLAIN)))
        return found

    def _steering(self, candidate: Candidate) -> Steering:
        assert candidate.method
        tasks = sorted({prompt.task_id for prompt in self._tune.opposed()})
        origin = replace(self._grid_of[candidate].origin(candidate), tuned_tasks=tasks)
        return Steering(candidate.family, candidate.method, origin)

    def _results(self, choice: Choice, steerings: list[Steering]) -> Data:
        arms, stage, chosen = _arms(choice), self._test, steerings[0]
        rows = {
            name: self.replies.scored(candidate, stage.opposed(style))
            for name, (candidate, style) in arms.items()
        }
        test = {
            name: self._described(candidate)
            | _compared(rows[name], rows[UNSTEERED], rows[chosen.name])
            for name, (candidate, _) in arms.items()
        }
        test[BEST_STYLE]["setting"] = choice.style
        for candidate in (PLAIN, *choice.winners):
            test[candidate.family] |= self._side_effects(stage, candidate)
        record = self.replies.record
        everything = dict.fromkeys([*self._tune.conflicts, *stage.conflicts])
        conflicts = list(map(stage.suite.conflict, everything))
        return {
            "format": FORMAT,
            "sbr": test[UNSTEERED].get("sbr"),
            "genuine_scr": {name: arm["genuine_scr"] for name, arm in test.items()},
            "settings": asdict(record.settings),
            "verifier_version": VERIFIER_VERSION,
            "thresholds": {name: asdict(cuts) for name, cuts in record.thresholds.items()},
            "suite": stage.suite.name,
            **{
                part: {one.split: getattr(one, part) for one in (self._tune, stage)}
                for part in ("conflicts", "aligned", "samples")
            },
            "steering": chosen.to_dict(),
            "origins": {one.name: asdict(one.origin) for one in steerings},
            "controls": [*(control.family for control in choice.controls), BEST_STYLE],
            "test": test,
            "tune": self._tried(choice),
            "system_styles": choice.styles,
            "examples": examples(rows[UNSTEERED], rows[chosen.name]),
            "warnings": [
                *(warning for grid in self._grids for warning in grid.warnings),
                *(warning for one in steerings for warning in self._plan.leaks(one.origin)),
                *token_limit_warnings(conflicts, record.settings.max_tokens),
                *choice.warnings,
            ],
        }

    def _tried(self, choice: Choice) -> list[Data]:
        return [self._described(one) | scores for one, scores in choice.scores.items()]

    def _described(self, candidate: Candidate) -> Data:
        method = candidate.method
        return {
            "family": candidate.family,
            "setting": method.label if method else None,
            "options": method.options if method else None,
            "run": self.replies.folder(candidate).relative_to(self.folder).as_posix(),
        }

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / LOCK)
            held = lock.acquire(blocking=False) if self.leads else nullcontext()
        except Timeout:
            raise UsageError(f"Another sweep is writing to {self.folder}. Wait for it.") from None
        with held:
            yield


def _arms(choice: Choice) -> dict[str, tuple[Candidate, str | None]]:
    """What meets the test conflicts, each with any system style that it gets in every prompt."""
    steered = {one.family: (one, None) for one in (PLAIN, *choice.winners, *choice.controls)}
    return {**steered, BEST_STYLE: (PLAIN, choice.style)}


def _compared(rows: list[Scored], unsteered: list[Scored], chosen: list[Scored]) -> Data:
    own, before, best = (rates(of)["genuine_scr"] for of in (rows, unsteered, chosen))
    return measure(rows) | {
        "lift": None if rows is unsteered else stored(own.minus(before)),
        "lead_of_chosen": None if rows is chosen else stored(best.minus(own)),
    }


def _count(work: Work) -> int:
    return sum(len(prompts) for _, prompts in work)


def _refuse_foreign(folder: Path) -> None:
    others = {entry.name for entry in folder.glob("*")} - {LOCK, RUNS}
    if folder.is_file() or (others and not (folder / RUNS / UNSTEERED).is_dir()):
        raise UsageError(f"{folder} holds other files and no sweep. Use a new folder.")
