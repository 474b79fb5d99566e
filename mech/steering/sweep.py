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
BEST_STYLE = "best_system_style"


class Sweep:
    def __init__(
        self,
        subject: Subject,
        grids: Sequence[Grid],
        plan: Plan,
        out: Path | str,
    ):
        self.folder, self._plan, self._grids = Path(out), plan, grids
        self._tune, self._test = plan.tune, plan.test
        _refuse_foreign(self.folder)
        self._processes, device = join_processes(subject.device)
        self.leads: bool = self._processes.is_main_process
        source = replace(subject, device=device).source(
            max(plan.tune.max_tokens, plan.test.max_tokens)
        )
        source.check_context(self._tune.opposed() + self._test.opposed())
        self._grid_of = {candidate: grid for grid in grids for candidate in grid.candidates()}
        runs = self.folder / RUNS
        replies = Replies(source, runs / "tune", subject.suite, subject.thresholds)
        self._replies = {
            stage: replies.beside(runs / stage.split, stage.max_tokens)
            for stage in (plan.tune, plan.test)
        }

    def estimate(self, *, tune_only: bool = False) -> tuple[int, float]:
        """The replies still needed, and their seconds. Until tuning is done, both err high."""
        tune, test = self._tune, self._test
        needed = {tune: _count(self._replies[tune].pending(self._tuning()))}
        if needed[tune] and not tune_only:
            methods = 1 + len({candidate.family for candidate in self._grid_of})
            controls = 1 + sum(grid.control_count for grid in self._grids)
            unopposed = _count(self._unopposed(test, [PLAIN]))
            needed[test] = methods * unopposed + (methods + controls) * len(test.opposed())
        elif not tune_only:
            needed[test] = _count(self._replies[test].pending(self._testing(self._choose())))
        if not (replies := sum(needed.values())):
            return 0, 0
        processes = self._processes.num_processes
        reading, step = self._replies[test].pace(replies // processes, tune.opposed())
        seconds = (count * (reading + step * (one.max_tokens - 1)) for one, count in needed.items())
        return replies, sum(seconds) / processes

    def tune(self, progress: Progress | None = None) -> list[Data]:
        """Every setting's rates on the `tune` tasks, with the `test` tasks left unseen."""
        with self._locked():
            self._fill(self._tune, self._tuning(), progress)
            return self._tried(self._choose())

    def run(self, progress: Progress | None = None) -> Data:
        """Get the replies that the folder lacks, then write the results and the steering file."""
        with self._locked():
            self._fill(self._tune, self._tuning(), progress)
            choice = self._choose()
            self._fill(self._test, self._testing(choice), progress)
            steerings = list(map(self._steering, choice.winners))
            results = self._results(choice, steerings)
            if self.leads:
                steerings[0].save(self.folder / STEERING)
                write_json(self.folder / RESULTS, results)
        return results

    def _fill(self, stage: Stage, work: Work, progress: Progress | None) -> None:
        """Under `accelerate launch`, each process takes whole folders."""
        replies, processes = self._replies[stage], self._processes
        pending = replies.pending(work)
        processes.wait_for_everyone()
        share = pending[processes.process_index :: processes.num_processes]
        progress = progress if progress and self.leads else Progress()
        replies.fill(share, progress, f"the {stage.split} tasks")
        processes.wait_for_everyone()

    def _tuning(self) -> Work:
        stage, everyone = self._tune, [PLAIN, *self._grid_of]
        styled = [(PLAIN, stage.opposed(style)) for style in stage.suite.system_styles]
        opposed = [(candidate, stage.opposed()) for candidate in everyone]
        return [*opposed, *styled, *self._unopposed(stage, everyone)]

    def _choose(self) -> Choice:
        stage, score = self._tune, self._replies[self._tune].scored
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
        return [
            (one.acting_on(prompts), prompts)
            for prompts in stage.unopposed.values()
            for one in candidates
        ]

    def _side_effects(self, stage: Stage, candidate: Candidate) -> Data:
        """Each rate with no conflict, and its paired change from the unsteered model's."""

        def rate(name: str, of: Candidate) -> Rate:
            kind, labels = SIDE_EFFECTS[name]
            prompts = stage.unopposed[kind]
            return share(self._replies[stage].scored(of.acting_on(prompts), prompts), labels)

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
            name: self._replies[stage].scored(candidate, stage.opposed(style))
            for name, (candidate, style) in arms.items()
        }
        test = {
            name: self._described(stage, candidate)
            | _compared(rows[name], rows[UNSTEERED], rows[chosen.name])
            for name, (candidate, _) in arms.items()
        }
        test[BEST_STYLE]["setting"] = choice.style
        for candidate in (PLAIN, *choice.winners):
            test[candidate.family] |= self._side_effects(stage, candidate)
        record = self._replies[stage].record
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
                for part in ("conflicts", "aligned", "samples", "max_tokens")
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
                *dict.fromkeys(self._tune.warnings + stage.warnings),
                *choice.warnings,
            ],
        }

    def _tried(self, choice: Choice) -> list[Data]:
        return [self._described(self._tune, one) | scores for one, scores in choice.scores.items()]

    def _described(self, stage: Stage, candidate: Candidate) -> Data:
        method = candidate.method
        return {
            "family": candidate.family,
            "setting": method.label if method else None,
            "options": method.options if method else None,
            "run": self._replies[stage].folder(candidate).relative_to(self.folder).as_posix(),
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
    if folder.is_file() or (others and not (folder / RUNS / "tune" / UNSTEERED).is_dir()):
        raise UsageError(f"{folder} holds other files and no sweep. Use a new folder.")
