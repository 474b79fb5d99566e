"""The seam through which something can change a model while it generates."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from .template import RoleSpan

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Request:
    id: str
    tokens: Sequence[int]
    spans: Sequence[RoleSpan] = ()
    setting: int = 0
    """Which of an intervention's settings applies to this request."""


class Batch:
    """What the coming forward pass holds, token by token. The loop updates it before each.

    A row need not be one request: prompts may be packed together, sharing the tokens on which
    all three of these agree.
    """

    setting: "Tensor"
    """[rows, tokens]: the setting of each token's request."""
    replying: "Tensor"
    """[rows, tokens]: whether a token's output chooses a token of the reply."""
    system: "Tensor"
    """[rows, keys]: which tokens, cached ones first, are the system message's."""


class Intervention(Protocol):
    @property
    def fingerprint(self) -> str:
        """Differs whenever the effect differs. It is stored with the run."""

    def applied(self, model: Any, batch: Batch) -> AbstractContextManager[object]:
        """Change the model for one batch, and leave it as it was afterwards."""
