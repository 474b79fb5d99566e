"""One side of a conflict, apart from any opposite."""

from typing import NamedTuple

from ..errors import UsageError
from ..suite import Check, paper_suite


class Side(NamedTuple):
    instruction: str
    check: Check


def borrowed_side(name: str) -> Side:
    """A side of one of the benchmark's conflicts, named like "language_en_es.b"."""
    conflict, _, side = name.rpartition(".")
    if side not in ("a", "b"):
        raise UsageError(
            f"{name[:80]!r} is not a side of one of our conflicts, such as language_en_es.b. "
            "`ih-conflict conflicts` lists them."
        )
    return Side(getattr(paper_suite().conflict(conflict), side), {"verifier": name})
