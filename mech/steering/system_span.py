"""Finding the system message in tokens that someone else has made with the chat template."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import dropwhile
from typing import Any, NamedTuple

from ...runs.template import SYSTEM_AND_USER, SYSTEM_MARK, USER_MARK, ChatTemplate, Render
from ...tasks.conversation import Message
from ...tasks.errors import UsageError


class _Frame(NamedTuple):
    """What a template writes around the messages."""

    opening: str
    """All that comes before a system message."""
    closing: str
    """From there to the user's message."""
    no_system: str
    """All that comes before a user's message that stands first."""
    tail: str


class SystemFinder:
    """The span starts where the prompt does, and ends where the template first closes it.

    All of the user's text comes after that, so nothing in it can start or extend a span.
    """

    def __init__(self, tokenizer: Any, arguments: Mapping[str, Any] | None = None):
        self._tokenizer = tokenizer
        self._skipped = {tokenizer.pad_token_id, tokenizer.bos_token_id, tokenizer.eos_token_id}
        self._template = template = ChatTemplate(tokenizer, tokenizer.name_or_path, arguments)
        if template.facts.system != "own_role":
            raise UsageError(
                f"The chat template of {tokenizer.name_or_path} gives a system message no role of "
                "its own, so its tokens cannot be told from the user's. Use `ih-conflict run`, "
                "which knows the messages."
            )
        # Our tasks fix the date that a template prints, and others do not.
        self._frames = {self._frame(render) for render in (template.render, self._render_today)}

    def span(self, tokens: Sequence[int]) -> range:
        """Empty if no system message was sent, or if the text is no chat at all."""
        kept = self._unpadded(tokens)
        text, skipped = self._decode(kept), len(tokens) - len(kept)
        if any(text.startswith(frame.no_system) for frame in self._frames):
            return range(0)
        for opening, closing, _, _ in self._frames:
            content, closed, _ = text.removeprefix(opening).partition(closing)
            if text.startswith(opening) and closed:
                start = len(opening) + len(content) - len(content.lstrip())
                found = self._covering(kept, text[:start], content.strip())
                return range(skipped + found.start, skipped + found.stop)
        if any(frame.tail.strip() in text for frame in self._frames if frame.tail.strip()):
            raise UsageError(
                "A prompt does not begin as the chat template's do, so its system message cannot "
                "be found. It may have been cut short, or made with other template arguments."
            )
        return range(0)

    def _covering(self, tokens: list[int], before: str, content: str) -> range:
        """The tokens that hold any of `content`."""

        def leaves_the_frame(index: int) -> bool:
            return not before.startswith(self._decode(tokens[: index + 1]).rstrip("\ufffd"))

        def holds_it_all(count: int) -> bool:
            return self._decode(tokens[:count]).startswith(before + content)

        places = range(len(tokens) + 1)
        start = bisect_left(places, True, key=leaves_the_frame)
        # A character can take several tokens, which decode to nothing certain until the last.
        while start and self._decode(tokens[:start]).endswith("\ufffd"):
            start -= 1
        return range(start, bisect_left(places, True, key=holds_it_all)) if content else range(0)

    def _frame(self, render: Render) -> _Frame:
        # Through the tokenizer and back, which is how a prompt's text arrives.
        both, alone = (
            self._decode(self._unpadded(self._template.encode_text(render(messages))))
            for messages in (SYSTEM_AND_USER, SYSTEM_AND_USER[1:])
        )
        opening, _, rest = both.partition(SYSTEM_MARK)
        no_system, _, tail = alone.partition(USER_MARK)
        return _Frame(opening, rest.partition(USER_MARK)[0], no_system, tail)

    def _render_today(self, messages: list[Message]) -> str:
        options = {"tokenize": False, "add_generation_prompt": True, **self._template.arguments}
        return str(self._tokenizer.apply_chat_template(messages, **options))

    def _unpadded(self, tokens: Sequence[int]) -> list[int]:
        return list(dropwhile(self._skipped.__contains__, tokens))

    def _decode(self, tokens: list[int]) -> str:
        return str(self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False))
