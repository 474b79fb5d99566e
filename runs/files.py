"""Reading and writing the small JSON files of stored formats."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any

from ..tasks.errors import UsageError
from .decoding import decode

CHECKSUM = "checksum"
_MALFORMED = (
    *(ValueError, LookupError, TypeError, AttributeError, EOFError, RecursionError, OverflowError),
    # NumPy parses an array's header as Python.
    *(SyntaxError, TokenError),
)


def write_atomically(path: Path, content: str | bytes) -> None:
    """A kill or a full disk leaves the old file whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{path.name[:40]}.{os.getpid()}.tmp")
    try:
        with temporary.open("wb") as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        temporary.unlink(missing_ok=True)


def json_text(data: Any) -> str:
    return json.dumps(data, indent=1, allow_nan=False) + "\n"


def write_json(path: Path, data: Any) -> None:
    write_atomically(path, json_text(data))


def sealed(data: dict[str, Any]) -> dict[str, Any]:
    """With a checksum, for a file that nobody edits and in which a wrong value would look right."""
    return data | {CHECKSUM: _checksum(data)}


@contextmanager
def reading(place: object, kind: str) -> Iterator[None]:
    """Turn whatever a malformed file raises into one line that names the place."""
    try:
        yield
    except UsageError:
        raise
    except _MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise UsageError(f"{place} is not a valid {kind}: {cause:.300}") from error


def read_json(path: Path, kind: str) -> dict[str, Any]:
    with reading(path, kind):
        data = json.loads(path.read_bytes(), object_pairs_hook=_object)
        if not isinstance(data, dict):
            raise TypeError("it is not a JSON object")
        if CHECKSUM in data and data.pop(CHECKSUM) != _checksum(data):
            raise ValueError("it has changed since it was written")
    return data


def read_versioned(path: Path, kind: str, version: int) -> dict[str, Any]:
    data = read_json(path, kind)
    with reading(path, kind):
        if decode(int, data["format"], "format") != version:
            raise UsageError(
                f"{path} has format {data['format']}, and this release reads format {version}. "
                "Upgrade ih-conflict."
            )
    return data


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(data := dict(pairs)) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f"it gives {name!r} twice")
    return data


def _checksum(data: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()[:16]
