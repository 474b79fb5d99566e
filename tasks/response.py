"""What came back for a prompt."""

from dataclasses import dataclass

DEFAULT_MAX_TOKENS = 2048


@dataclass(frozen=True, slots=True)
class Response:
    """A reply, or a failed request: then `text` is None and `error` says why."""

    id: str
    text: str | None
    error: str | None = None
    cut_off: bool | None = None
    """Whether the token limit ended the reply; None where the route cannot see that."""
    epoch: int = 1
    reasoning: str | None = None
    """Reasoning that a server returned apart from the text."""
    prompt_hash: str | None = None
    """Of the prompt's tokens, on a local run."""
    tokens: int | None = None
    token_ids: list[int] | None = None
    """Kept only when encoding `text` would not give back the generated tokens."""

    @property
    def key(self) -> tuple[str, int]:
        return self.id, self.epoch
