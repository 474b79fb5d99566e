"""The model that is to be steered, and the suite on which that is learnt or measured."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from ...runs.local.checkpoint import Checkpoint
from ...runs.local.runner import LocalModel
from ...tasks.errors import UsageError
from ...tasks.scoring import Thresholds
from ...tasks.suite import Suite, paper_suite
from ..outcomes import require_conflicts
from ..provenance import is_of_folder
from ..store import Activations


@dataclass(frozen=True)
class Subject:
    """None lets the machine choose."""

    model: str
    suite: Suite = field(default_factory=paper_suite)
    revision: str | None = None
    template_arguments: Mapping[str, Any] = field(default_factory=dict)
    device: str | None = None
    dtype: str | None = None
    batch_size: int | None = None
    thresholds: Thresholds = field(default_factory=dict)
    store: Activations | None = None
    """Activations that must be this very model's."""

    def __post_init__(self) -> None:
        require_conflicts(self.suite)

    @classmethod
    def of(cls, store: Activations) -> Self:
        layout, record = store.layout, store.run.record
        return cls(
            model=layout.model,
            suite=store.run.suite,
            revision=None if is_of_folder(layout.revision) else layout.revision,
            template_arguments=record.settings.template_arguments,
            dtype=layout.dtype,
            thresholds=record.thresholds,
            store=store,
        )

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.model, self.revision)

    def source(self, max_tokens: int) -> LocalModel:
        source = LocalModel(
            name=self.model,
            revision=self.revision,
            max_tokens=max_tokens,
            template_arguments=self.template_arguments,
            device=self.device,
            dtype=self.dtype,
            batch_size=self.batch_size,
        )
        source.accept(self.suite)
        checkpoint = source.checkpoint
        if self.store and checkpoint.revision != self.store.layout.revision:
            raise UsageError(
                f"{checkpoint.name} is not the model of {self.store.folder}: its revision is "
                f"{checkpoint.revision}, not {self.store.layout.revision}. Give it with --model."
            )
        return source
