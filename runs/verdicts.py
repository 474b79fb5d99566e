"""Verdicts kept beside a large run, so that reports need not judge it again.

The file is only a cache: it may be deleted, and any change to the judge voids it.
"""

import hashlib
import json
import re
from contextlib import suppress
from functools import cache
from importlib.metadata import requires, version
from pathlib import Path

from ..tasks import judging
from ..tasks.judging import Verdict
from ..tasks.suite import Suite
from .files import read_json, sealed, write_atomically

FORMAT = 1
VERDICTS = "verdicts.json"
# Fewer are judged in about a second.
WORTH_KEEPING = 2000


def read_verdicts(folder: Path) -> dict[str, Verdict]:
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        data = read_json(folder / VERDICTS, "verdict cache")
        if (data["format"], data["judge"]) == (FORMAT, _judge_digest()):
            return {key: Verdict(*fields) for key, fields in data["verdicts"].items()}
    return {}


def write_verdicts(folder: Path, suite: Suite, verdicts: dict[str, Verdict]) -> None:
    # With its verdicts kept, a run of a user's suite opens without running the suite's code.
    if len(verdicts) >= WORTH_KEEPING or suite.code_folder:
        rows = {key: list(vars(verdict).values()) for key, verdict in verdicts.items()}
        content = json.dumps(sealed({"format": FORMAT, "judge": _judge_digest(), "verdicts": rows}))
        # A read-only run must still open.
        with suppress(OSError):
            write_atomically(folder / VERDICTS, content)


@cache
def _judge_digest() -> str:
    """Of the judge's code and data, and the versions of the libraries that it may use."""
    needed = (line for line in requires("ih-conflict") or () if "extra" not in line)
    versions = (version(re.split(r"[^\w.-]", line)[0]) for line in needed)
    digest = hashlib.sha256(" ".join(versions).encode())
    for path in sorted(Path(judging.__file__).parent.rglob("*.*")):
        if path.suffix != ".pyc":
            digest.update(path.read_bytes())
    return digest.hexdigest()
