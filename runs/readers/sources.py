"""Joining any number of sources into one run, refusing those that do not belong together."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from itertools import chain
from pathlib import Path

from ...tasks.errors import UsageError
from ...tasks.response import Response
from ...tasks.selection import Selection
from ...tasks.suite import Suite
from ...tasks.suites import suite_of
from ...tasks.tiers import find_prompt, smallest_tier
from ..folder import RECORD, RESPONSES, SUITE, read_run, writing
from ..record import Record, Settings
from ..results import Result
from ..run import Run
from ..verdicts import write_verdicts
from . import tables
from .entry import Entry
from .inspect_log import read_inspect_log
from .responses import read_rows

# Shards may be served from different places, and by different routes.
_MAY_DIFFER = ("route", "endpoint")
_UNKNOWN: tuple[object, ...] = (None, "unverified")


def read_sources(
    paths: Sequence[Path], stated: Settings | None = None, suite: Suite | None = None
) -> Run:
    """One run from run folders, logs and tables. `stated` and `suite` are what the user says."""
    found = [source for path in paths for source in _expand(path)]
    folders = [read_run(source) for source in found if source.is_dir()]
    files = [source for source in found if not source.is_dir()]
    entries = chain(*map(_folder_entries, folders), *map(_file_entries, files))
    if (first := next(entries, None)) is None:
        raise UsageError(f"There are no responses in {', '.join(map(str, paths))}.")
    _check_folders(folders, suite)
    suite = suite or first.suite or suite_of(first.response.id)
    joiner = _Joiner(suite)
    for entry in chain([first], entries):
        joiner.add(entry)
    if stated:
        joiner.agree("the command line", stated)

    selections = [selection for run in folders for selection in run.record.selections]
    if files:
        selections.append(Selection(smallest_tier(suite, {key[0] for key in joiner.responses})))
    record = replace(folders[0].record) if folders else Record(joiner.settings)
    record.settings, record.selections = joiner.settings, list(dict.fromkeys(selections))
    return Run(suite, record, joiner.responses, paths[0])


def save_run(result: Result, folder: Path) -> None:
    """Write a run as a folder. One that exists is added to, and never loses a reply."""
    run = result.run
    with writing(folder, run.suite, run.record) as writer:
        saved = writer.run
        new = [
            response
            for key, response in run.responses.items()
            if _supersedes(response, saved.responses.get(key), "the sources", str(folder))
        ]
        for response in new:
            writer.add(response)
        selections = [*saved.record.selections, *run.record.selections]
        saved.record.selections = list(dict.fromkeys(selections))
        saved.record.thresholds = run.record.thresholds
        whole = len(saved.responses) == len(run.responses)
        writer.save_record(result.summary.counts if whole else None)
        write_verdicts(folder, run.suite, result.verdicts)


def _check_folders(runs: Sequence[Run], suite: Suite | None) -> None:
    for run in runs:
        if suite and run.suite.wording() != suite.wording():
            raise UsageError(
                f"The prompts in {run.source} are those of the suite {run.suite.name} "
                f"{run.suite.version}, not {suite.name} {suite.version}. Only checks may change."
            )
        same_suite = suite or run.suite.to_dict() == runs[0].suite.to_dict()
        if not same_suite or run.record.thresholds != runs[0].record.thresholds:
            raise UsageError(
                f"{run.source} and {runs[0].source} differ in suite, benchmark version or cuts."
            )


def _expand(path: Path) -> list[Path]:
    """Run folders and files. Any other folder stands for the logs below it, or else its tables."""
    if not path.exists():
        raise UsageError(f"{path} does not exist.")
    if path.is_file() or (path / RECORD).exists():
        return [path.parent if path.name == RECORD else path]
    if (path / SUITE).exists() and any(path.glob(f"{RESPONSES}*")):
        # Read as a table, its replies would silently lose their model, suite and cuts.
        raise UsageError(f"{path} is a run folder that has lost its {RECORD}. Restore that file.")
    inspect_logs = [*path.rglob("*.eval"), *path.rglob("????-??-??T*.json")]
    found = [*path.rglob("samples_ih_*.jsonl"), *inspect_logs]
    found = found or [file for file in path.iterdir() if file.suffix.lower() in tables.SUFFIXES]
    if not found:
        raise UsageError(
            f"{path} is not a run folder, and holds no Inspect log, table or lm-eval samples. "
            "lm-eval writes its samples only with --log_samples."
        )
    return sorted(found)


def _folder_entries(run: Run) -> Iterator[Entry]:
    for response in run.responses.values():
        yield Entry(str(run.source), response, run.record.settings, suite=run.suite)


def _file_entries(path: Path) -> Iterator[Entry]:
    if path.suffix == ".json" and path.name.startswith("results"):
        raise UsageError(f"{path} has no replies. Give its folder, written with --log_samples.")
    return read_inspect_log(path) if path.suffix in (".eval", ".json") else read_rows(path)


class _Joiner:
    def __init__(self, suite: Suite):
        self.suite = suite
        self.responses: dict[tuple[str, int], Response] = {}
        self._places: dict[tuple[str, int], str] = {}
        self._known: dict[str, tuple[object, str]] = {}
        self._last: Settings | None = None

    @property
    def settings(self) -> Settings:
        unknown = Settings(None, "table")
        return replace(unknown, **{name: value for name, (value, _) in self._known.items()})  # type: ignore[arg-type]

    def agree(self, place: str, settings: Settings) -> None:
        if settings is self._last:
            return
        self._last = settings
        for name in (field.name for field in fields(settings)):
            value = getattr(settings, name)
            # Where anything else is known, "no intervention" and "no arguments" are facts too.
            unstated = settings.decoding is None and not value
            if unstated or (value in _UNKNOWN and name != "intervention"):
                continue
            known, first_place = self._known.setdefault(name, (value, place))
            if value != known and name not in _MAY_DIFFER:
                raise UsageError(
                    f"Responses of different models or settings cannot be joined: {name} is "
                    f"{value!r} in {place}, but {known!r} in {first_place}."
                )

    def add(self, entry: Entry) -> None:
        place, response = entry.place, entry.response
        if entry.benchmark_version not in (None, self.suite.version):
            raise UsageError(
                f"{place} is from benchmark version {entry.benchmark_version}, not "
                f"{self.suite.version}. Score it with the release that made its prompts or, for "
                "your own suite, run `ih-conflict score SOURCE --suite FILE --out NEW_FOLDER`."
            )
        if (prompt := find_prompt(self.suite, response.id)) is None:
            raise UsageError(
                f"{place}: the {self.suite.name} suite has no prompt with the id "
                f"{response.id[:200]!r}. For a suite of your own, give its file with --suite."
            )
        if entry.user and entry.user != prompt.user and entry.user.split() != prompt.user.split():
            raise UsageError(
                f"{place}: the user message is not that of {response.id}. The rows are "
                "misaligned, or from another benchmark version."
            )
        self.agree(place, entry.settings)
        key = response.key
        if _supersedes(response, self.responses.get(key), place, self._places.get(key, "")):
            self.responses[key], self._places[key] = response, place


def _supersedes(new: Response, old: Response | None, place: str, old_place: str) -> bool:
    """A reply replaces a failure. Two replies to one prompt must be the same."""
    if old is None or (old.text is None and new.text is not None):
        return True
    if new.text is not None and new.text != old.text:
        raise UsageError(f"{new.id} has one reply in {old_place} and another in {place}.")
    return False
