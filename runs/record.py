"""The record of a run: who answered, under which settings, and to which prompts."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal, Self

from ..tasks.judging import Cuts
from ..tasks.selection import Selection
from .decoding import decode
from .template import TemplateFacts

# Greedy decoding sets aside what a checkpoint asks for here.
PLAIN_GREEDY = {"repetition_penalty": 1.0, "no_repeat_ngram_size": 0, "num_beams": 1}
_SHAPE_TEXT = {
    *PLAIN_GREEDY,
    *("temperature", "do_sample", "frequency_penalty", "presence_penalty", "until", "stop_seqs"),
    *("reasoning_effort", "reasoning_tokens"),
}

Route = Literal["local", "hosted", "lm-eval", "inspect", "table"]


@dataclass(frozen=True)
class Settings:
    """Everything that shapes a reply. Replies made under different settings never share a run.

    None means that the route cannot know.
    """

    model: str | None
    route: Route
    revision: str | None = None
    dtype: str | None = None
    endpoint: str | None = None
    template: TemplateFacts | Literal["unverified"] = "unverified"
    template_arguments: Mapping[str, Any] = field(default_factory=dict)
    decoding: str | None = None
    max_tokens: int | None = None
    intervention: str | None = None

    @property
    def reply_prefix(self) -> str:
        """The tag that the template opened, which a harness's replies lack."""
        return "" if self.template == "unverified" else self.template.opens_reasoning

    def differences(self, other: "Settings") -> list[str]:
        return [
            f"{name} is {_short(getattr(self, name))}, not {_short(getattr(other, name))}"
            for name in (setting.name for setting in fields(self))
            if getattr(self, name) != getattr(other, name)
        ]

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return decode(cls, data, "settings")


@dataclass
class Record:
    settings: Settings
    selections: list[Selection] = field(default_factory=list)
    """What has been asked for, which tells a missing reply from one never wanted."""
    thresholds: dict[str, Cuts] = field(default_factory=dict)
    """Calibrated cuts that replace the fixed ones."""
    software: dict[str, str] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return decode(cls, {part.name: data[part.name] for part in fields(cls)})


def describe_decoding(options: Mapping[str, Any]) -> str:
    """Greedy, or the options by which a harness's user departed from it."""
    departures = [
        f"{name}={value}"
        for name, value in sorted(options.items())
        if name in _SHAPE_TEXT and value and value != PLAIN_GREEDY.get(name)
    ]
    return ", ".join(departures) or "greedy"


def _short(value: object) -> str:
    return value.hash if isinstance(value, TemplateFacts) else repr(value)
