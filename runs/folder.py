"""The run folder: a record, the suite, and a log of responses that only grows."""

import gzip
import json
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields, replace
from importlib.metadata import version
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from ..tasks.errors import UsageError
from ..tasks.judging import VERIFIER_VERSION
from ..tasks.prompt import Prompt
from ..tasks.response import Response
from ..tasks.selection import Selection
from ..tasks.stats.counts import Counts
from ..tasks.suite import Suite
from ..tasks.suites import suite_of
from ..tasks.tiers import find_prompt
from .decoding import decode
from .files import (
    json_text,
    read_json,
    read_versioned,
    reading,
    sealed,
    write_atomically,
    write_json,
)
from .record import Record
from .run import Run

FORMAT = 1
RECORD, SUITE, RESPONSES, LOCK = "run.json", "suite.json", "responses.jsonl", ".lock"
SYNC_SECONDS = 1.0
# What a line of the log may leave out.
_UNSTATED = {name: value for name, value in asdict(Response("", None)).items() if name != "id"}


def read_record(folder: Path) -> Record | None:
    if not (folder / RECORD).exists():
        return None
    with reading(folder / RECORD, "run record"):
        data = read_versioned(folder / RECORD, "run record", FORMAT)
        if decode(str, data["verifier_version"], "verifier_version") != VERIFIER_VERSION:
            data["thresholds"] = {}  # Cuts belong to the scale they were calibrated on.
        return Record.from_dict(data)


def read_run(folder: Path) -> Run:
    record = read_record(folder)
    if record is None:
        raise UsageError(f"{folder} is not a run folder: it has no {RECORD}.")
    with reading(folder / SUITE, "suite"):
        suite = Suite.from_dict(read_json(folder / SUITE, "suite"))
    # The shared object has its prompts cached.
    built_in = suite_of(suite.id_prefix)
    suite = built_in if suite.to_dict() == built_in.to_dict() else suite
    try:
        _check_record(record, suite)
    except UsageError as error:
        raise UsageError(f"{folder / RECORD} is not a valid run record: {error}") from error
    return Run(suite, record, _read_responses(folder, suite), folder)


def _check_record(record: Record, suite: Suite) -> None:
    for selection in record.selections:
        selection.prompts(suite)
    for conflict, cuts in record.thresholds.items():
        suite.conflict(conflict)
        if cuts.lower < 0 or cuts.upper > 1:
            raise UsageError(f"the cuts of {conflict} must be from 0 to 1")
    if (limit := record.settings.max_tokens) is not None and limit < 1:
        raise UsageError(f"max_tokens cannot be {limit}")


def _read_responses(folder: Path, suite: Suite) -> dict[tuple[str, int], Response]:
    responses: dict[tuple[str, int], Response] = {}
    log = folder / RESPONSES
    for number, line in enumerate(_lines(folder), 1):
        if not line.strip() or _is_torn(line):
            continue
        with reading(f"{log}, line {number},", "response"):
            response = decode(Response, _UNSTATED | json.loads(line))
            if response.text is None and response.error is None:
                raise ValueError("it has neither a text nor an error")
            if not find_prompt(suite, response.id):
                raise ValueError(f"the {suite.name} suite has no prompt {response.id!r}")
            earlier = responses.get(response.key)
            if earlier and earlier.text not in (None, response.text):
                raise ValueError(f"{response.id} already has a different reply")
        responses[response.key] = response
    return responses


def _lines(folder: Path) -> Iterator[bytes]:
    plain, packed = folder / RESPONSES, folder / f"{RESPONSES}.gz"
    if plain.exists():
        with plain.open("rb") as file:
            yield from file
    elif packed.exists():
        try:
            with gzip.open(packed) as unpacked:
                yield from unpacked
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise UsageError(f"{packed} is damaged: {error}") from error


def _is_torn(line: bytes) -> bool:
    """Whether this is a last line that a kill or a full disk left unfinished."""
    if line.endswith(b"\n"):
        return False
    try:
        json.loads(line)
    except ValueError:
        return True
    return False


class RunWriter:
    """Adds responses to a run. Get one from `writing`."""

    def __init__(self, run: Run, folder: Path, log: IO[bytes]):
        self.run = run
        self._folder = folder
        self._log = log
        self._synced = time.monotonic()

    def request(self, selection: Selection) -> list[Prompt]:
        """Record what is wanted, and return the prompts that still need a reply."""
        prompts = selection.prompts(self.run.suite)
        selections = self.run.record.selections
        if selection not in selections:
            selections.append(selection)
            self.save_record()
        answered = {reply.id for reply in self.run.responses.values() if reply.text is not None}
        return [prompt for prompt in prompts if prompt.id not in answered]

    def add(self, response: Response) -> None:
        values = ((field.name, getattr(response, field.name)) for field in fields(response))
        line = json.dumps({name: value for name, value in values if value is not None})
        self._log.write(line.encode() + b"\n")
        self._log.flush()
        self.run.responses[response.key] = response
        if time.monotonic() - self._synced > SYNC_SECONDS:
            self.sync()

    def sync(self) -> None:
        os.fsync(self._log.fileno())
        self._synced = time.monotonic()

    def save_record(self, counts: Counts | None = None) -> None:
        """The counts are there for people. They are never read back."""
        suite = self.run.suite
        versions = {"benchmark_version": suite.version, "verifier_version": VERIFIER_VERSION}
        head = {"format": FORMAT, "suite": suite.name, **versions}
        write_json(
            self._folder / RECORD,
            head | self.run.record.to_dict() | {"counts": counts and asdict(counts)},
        )


@contextmanager
def writing(folder: Path, suite: Suite, record: Record) -> Iterator[RunWriter]:
    """Start a run in `folder`, or go on with the one there, as its only writer."""
    stored_suite = json_text(sealed(suite.to_dict())).encode()
    _refuse_foreign(folder, stored_suite)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout:
        raise UsageError(
            f"Another process is writing to {folder}. Wait for it, or choose another folder."
        ) from None
    with lock:
        run = _resumed(folder, suite, record) or Run(suite, record, {}, folder)
        run.record.software |= record.software | {"ih-conflict": version("ih-conflict")}
        write_atomically(folder / SUITE, stored_suite)
        _mend_log(folder)
        with (folder / RESPONSES).open("ab") as log:
            writer = RunWriter(run, folder, log)
            writer.save_record()
            yield writer
            writer.sync()


def _refuse_foreign(folder: Path, stored_suite: bytes) -> None:
    if folder.is_file():
        raise UsageError(f"{folder} is a file. A run needs a folder.")
    if folder.exists() and not (folder / RECORD).exists():
        # A kill during set-up can leave these behind.
        left = {RESPONSES: b"", SUITE: stored_suite}
        for entry in folder.iterdir():
            ours = entry.name in left and entry.read_bytes() == left[entry.name]
            if not ours and entry.name != LOCK and entry.suffix != ".tmp":
                raise UsageError(f"{folder} holds other files and no {RECORD}. Use a new folder.")


def _resumed(folder: Path, suite: Suite, record: Record) -> Run | None:
    if read_record(folder) is None:
        return None
    run = read_run(folder)
    differences = run.record.settings.differences(record.settings)
    if run.suite.wording() != suite.wording():
        differences.append(
            f"its prompts are those of the suite {run.suite.name} {run.suite.version}, not "
            f"{suite.name} {suite.version}"
        )
    if not differences:
        return replace(run, suite=suite)
    if any(response.text is not None for response in run.responses.values()):
        raise UsageError(
            f"{folder} holds a run with other settings: {'; '.join(differences)}. "
            "Repeat its settings, or choose another folder."
        )
    # Only failures: a mistyped model or address should not cost the user the folder's name.
    (folder / RESPONSES).unlink(missing_ok=True)
    return None


def _mend_log(folder: Path) -> None:
    """Leave the log unpacked and ending in a whole line."""
    plain, packed = folder / RESPONSES, folder / f"{RESPONSES}.gz"
    if packed.exists() and not plain.exists():
        write_atomically(plain, b"".join(_lines(folder)))
        packed.unlink()
    last = b"\n"
    for last in _lines(folder):  # noqa: B007
        pass
    if _is_torn(last):
        os.truncate(plain, plain.stat().st_size - len(last))
    elif not last.endswith(b"\n"):
        with plain.open("ab") as log:
            log.write(b"\n")
