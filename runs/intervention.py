"""The seam through which something can change a model while it generates."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from .template import RoleSpan


@dataclass(frozen=True)
class Request:
    id: str
    tokens: Sequence[int]
    spans: Sequence[RoleSpan] = ()
    setting: int = 0
    """Which of an intervention's settings applies to this row."""


@dataclass
class Batch:
    """The rows of the coming forward pass. The loop updates it as rows finish."""

    requests: list[Request]
    width: int
    """Every prompt is padded on the left to this many tokens."""
    step: int = 0
    """0 while the prompts are read, then the number of tokens generated."""


class Intervention(Protocol):
    @property
    def fingerprint(self) -> str:
        """Differs whenever the effect differs. It is stored with the run."""

    def applied(self, model: Any, batch: Batch) -> AbstractContextManager[object]:
        """Change the model for one batch, and leave it as it was afterwards."""
