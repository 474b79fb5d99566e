"""The error that users are meant to read."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class UsageError(ValueError):
    """Bad input or a refused request. The message names the cause and, if known, the remedy."""


def unknown(kind: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a name that is not among `known`, with the likely intended one."""
    names = list(known)
    if close := difflib.get_close_matches(name, names, n=1):
        return UsageError(f"Unknown {kind} {name!r}. Did you mean {close[0]!r}?")
    return UsageError(f"Unknown {kind} {name!r}. Choose from: {', '.join(names)}.")


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around imports: a missing optional dependency becomes one line with the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(
            f"This needs the {extra!r} extra ({error.name} is missing). In a clone of "
            f'ih-conflict, run: pip install ".[{extra}]"'
        ) from error
