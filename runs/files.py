"""Reading and writing the small JSON files of stored formats."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..tasks.errors import UsageError


def write_atomically(path: Path, content: str | bytes) -> None:
    """A kill or a full disk leaves the old file whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    try:
        with temporary.open("wb") as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_json(path: Path, data: Any) -> None:
    write_atomically(path, json.dumps(data, indent=1, allow_nan=False) + "\n")


@contextmanager
def reading(place: object, kind: str) -> Iterator[None]:
    """Turn whatever a malformed file raises into one message that names the place."""
    try:
        yield
    except UsageError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, EOFError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise UsageError(f"{place} is not a valid {kind}: {cause}") from error


def read_versioned(path: Path, kind: str, version: int) -> dict[str, Any]:
    with reading(path, kind):
        data: dict[str, Any] = json.loads(path.read_bytes())
        if data["format"] != version:
            raise UsageError(
                f"{path} has format {data['format']!r}, and this release reads format {version}. "
                "Upgrade ih-conflict."
            )
    return data
