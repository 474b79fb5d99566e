"""What every reader yields."""

from typing import NamedTuple

from ...tasks.response import Response
from ...tasks.suite import Suite
from ..record import Settings


class Entry(NamedTuple):
    place: str
    """The file and row, for messages."""
    response: Response
    settings: Settings
    benchmark_version: str | None = None
    user: str | None = None
    """The user message that was sent, where the source kept it."""
    suite: Suite | None = None
