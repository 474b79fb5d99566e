"""Responses in an Inspect log."""

from collections.abc import Iterator
from pathlib import Path
from zipfile import BadZipFile

from ...tasks.errors import UsageError, needs_extra
from ...tasks.response import Response
from ...tasks.suite import Suite
from ..files import reading
from ..record import Settings
from ..secrets import redact
from .entry import Entry


def read_inspect_log(path: Path) -> Iterator[Entry]:
    with needs_extra("inspect"):
        from inspect_ai.log import read_eval_log

        from ..hosted.messages import SETTINGS_KEY, to_response

    try:
        with reading(path, "Inspect log"):
            # Events are most of a log, and repeat what the output holds.
            unread = {"events", "attachments"} if path.suffix == ".eval" else None
            log = read_eval_log(path.resolve(), exclude_fields=unread)
    except BadZipFile as error:
        raise UsageError(f"{path} is not a valid Inspect log: {error}") from error
    metadata = log.eval.metadata or {}
    version = metadata.get("benchmark_version")
    with reading(path, "Inspect log"):
        suite = Suite.from_dict(metadata["own_suite"]) if metadata.get("own_suite") else None
    for sample in log.samples or []:
        stored = sample.store.get(SETTINGS_KEY)
        settings = Settings.from_dict(stored) if stored else Settings(None, "inspect")
        if sample.error and not sample.output.choices:
            cause = redact(sample.error.message)[:500]
            response = Response(str(sample.id), None, error=cause, epoch=sample.epoch)
        else:
            prefix = settings.reply_prefix
            response = to_response(str(sample.id), sample.output, epoch=sample.epoch, prefix=prefix)
        yield Entry(f"{path}, sample {sample.id}", response, settings, version, suite=suite)
