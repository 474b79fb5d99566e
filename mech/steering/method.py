"""What every way of steering provides. The file, wrapper, sweep and harnesses know only this."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ...runs.intervention import Batch
from ...tasks.errors import unknown

POSITIONS = ("all", "generated")


@dataclass(eq=False)
class Method(ABC):
    """One setting of a way to steer, as a dataclass of arrays and JSON values.

    Those fields are what a steering file stores. List a new subclass in `file.METHODS`.
    """

    kind: ClassVar[str]
    reads_roles: ClassVar[bool] = False
    """Whether it needs to know which tokens are the system message's."""

    @classmethod
    @abstractmethod
    def attached(
        cls, settings: Mapping[int, Self], model: Any, batch: Batch
    ) -> AbstractContextManager[object]:
        """Steer each token whose `batch.setting` is a key of `settings`, and no other."""

    @abstractmethod
    def check(self, config: Any) -> None:
        """Refuse a model of a shape on which this cannot work."""

    @property
    @abstractmethod
    def label(self) -> str:
        """The setting in a few words, for tables."""

    @property
    def reads_replying(self) -> bool:
        """Whether it needs to know where the prompt ends."""
        return False

    @property
    def tensors(self) -> dict[str, NDArray[Any]]:
        return {name: value for name, value in self._fields() if isinstance(value, np.ndarray)}

    @property
    def options(self) -> dict[str, Any]:
        return {name: value for name, value in self._fields() if name not in self.tensors}

    @property
    def digest(self) -> str:
        """Differs whenever the effect differs."""
        digest = hashlib.sha256(json.dumps([self.kind, self.options], sort_keys=True).encode())
        for tensor in self.tensors.values():
            digest.update(tensor.tobytes())
        return digest.hexdigest()[:12]

    def _fields(self) -> list[tuple[str, Any]]:
        return [(field.name, getattr(self, field.name)) for field in fields(self)]


def check_positions(positions: str) -> None:
    """The generated ones are those that choose a reply's token, from the prompt's last on."""
    if positions not in POSITIONS:
        raise unknown("choice of positions", positions, POSITIONS)


@dataclass(frozen=True)
class Mixture:
    """An intervention in which setting N is `methods[N]`. None leaves its rows unsteered."""

    methods: Sequence[Method | None]

    @property
    def fingerprint(self) -> str:
        return ",".join(method.digest if method else "" for method in self.methods)

    @contextmanager
    def applied(self, model: Any, batch: Batch) -> Iterator[None]:
        by_kind: dict[type[Method], dict[int, Method]] = {}
        for setting, method in enumerate(self.methods):
            if method:
                by_kind.setdefault(type(method), {})[setting] = method
        with ExitStack() as stack:
            for kind, settings in by_kind.items():
                stack.enter_context(kind.attached(settings, model, batch))
            yield
