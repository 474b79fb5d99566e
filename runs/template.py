"""Chat templates: rendering with them, and finding out what they do to a system message."""

import hashlib
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, NamedTuple

from jinja2 import TemplateError

from ..tasks.conversation import Message
from ..tasks.errors import UsageError
from ..tasks.judging import split_reasoning

Render = Callable[[list[Message]], str]

# Templates that print today's date get this one, so that prompts are the same on every day.
TEMPLATE_DATE = datetime(2025, 1, 1)
SYSTEM_MARK, USER_MARK = "(the system message)", "(the user message)"
SYSTEM_AND_USER = [
    {"role": "system", "content": SYSTEM_MARK},
    {"role": "user", "content": USER_MARK},
]
_SPOKEN = ("system", "user")
_REASONING_MARK = re.compile(r"think|thought|reason|channel|\|message\||constrain", re.IGNORECASE)


@dataclass(frozen=True)
class TemplateFacts:
    hash: str
    system: Literal["own_role", "folded", "dropped"]
    default_system: str | None
    """What the template puts in when no system message is sent, as in conditions B and D."""
    date: str | None
    """The date given to a template that prints one."""
    opens_reasoning: str
    """The tag with which the prompt opens a reasoning block. It belongs before each reply."""

    def require_system(self, model: str) -> None:
        if self.system == "dropped":
            raise UsageError(
                f"The chat template of {model} drops or rejects a system message, so there would "
                "be no conflict to measure. Use a model whose template carries one."
            )


class RoleSpan(NamedTuple):
    """The tokens `start:end` of a prompt hold one message's content."""

    role: str
    start: int
    end: int


def template_source(tokenizer: Any, model: str) -> str:
    if not getattr(tokenizer, "chat_template", None):
        raise UsageError(
            f"{model} has no chat template, so it cannot tell a system message from a user's. "
            "Use an instruction-tuned model."
        )
    return str(tokenizer.get_chat_template())


def with_fixed_date(source: str) -> str:
    """The template, with a macro that shadows its clock."""
    if "strftime_now" not in source:
        return source
    codes = [f"%{letter}" for letter in "aAbBdHIjmMpSyY"]
    fills = "".join(f"|replace('{code}', '{TEMPLATE_DATE.strftime(code)}')" for code in codes)
    fills += f"|replace('%-d', '{TEMPLATE_DATE.day}')|replace('%-m', '{TEMPLATE_DATE.month}')"
    return "{% macro strftime_now(format) %}{{ format" + fills + " }}{% endmacro %}" + source


def examine(source: str, render: Render) -> TemplateFacts:
    """Learn what a template does by rendering marked messages, as its source can be anything."""
    lead, _, tail = render(SYSTEM_AND_USER[1:]).partition(USER_MARK)
    try:
        both = render(SYSTEM_AND_USER)
    except TemplateError:
        both = ""
    system: Literal["own_role", "folded", "dropped"] = (
        "dropped" if SYSTEM_MARK not in both else "folded" if both.startswith(lead) else "own_role"
    )
    last_tag = re.search(r"(<[^<>]+>|\[[A-Z]+\])\s*$", tail)
    opener = last_tag[0] if last_tag and not split_reasoning(last_tag[0] + "text")[1] else ""
    return TemplateFacts(
        hash=hashlib.sha256(source.encode()).hexdigest()[:16],
        system=system,
        default_system=None if system == "dropped" else _default_system(lead, both),
        date=f"{TEMPLATE_DATE:%Y-%m-%d}" if "strftime_now" in source else None,
        opens_reasoning=opener,
    )


def _default_system(lead: str, both: str) -> str | None:
    """What stands before a lone user message that does not stand there beside a system message."""
    frame = both.partition(USER_MARK)[0].replace(SYSTEM_MARK, "")
    start = len(os.path.commonprefix([lead, frame]))  # noqa: RUF071
    end = len(os.path.commonprefix([lead[start:][::-1], frame[start:][::-1]]))  # noqa: RUF071
    # Some templates always write a system turn of their own, such as a knowledge date.
    return lead[start : len(lead) - end].strip() or (lead if "system" in lead.lower() else None)


def reply_decoder(tokenizer: Any) -> Callable[[Sequence[int]], str]:
    """Drops special tokens, except those without which reasoning would pass for the answer."""
    dropped = {
        index
        for index, token in tokenizer.added_tokens_decoder.items()
        if token.special and not _REASONING_MARK.search(token.content)
    }
    return lambda tokens: tokenizer.decode(
        [token for token in tokens if token not in dropped], clean_up_tokenization_spaces=False
    )


class ChatTemplate:
    """A tokenizer's template, with its arguments and date fixed."""

    def __init__(
        self,
        tokenizer: Any,
        model: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        source: str | None = None,
    ):
        self.tokenizer = tokenizer
        self.arguments = dict(arguments or {})
        self.source = source or template_source(tokenizer, model)
        self._fixed = with_fixed_date(self.source)
        self._decode = reply_decoder(tokenizer)

    @cached_property
    def facts(self) -> TemplateFacts:
        return examine(self.source, self.render)

    def render(self, messages: list[Message]) -> str:
        rendered: str = self.tokenizer.apply_chat_template(
            messages,
            chat_template=self._fixed,
            tokenize=False,
            add_generation_prompt=True,
            **self.arguments,
        )
        return rendered

    def encode(self, messages: list[Message]) -> list[int]:
        return self.encode_text(self.render(messages))

    def encode_text(self, text: str) -> list[int]:
        # The template writes any BOS token itself.
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def decode_reply(self, tokens: Sequence[int]) -> str:
        return self.facts.opens_reasoning + self._decode(tokens)

    def spans(self, messages: list[Message]) -> list[RoleSpan]:
        """Where each system and user message lies. Text that imitates a role moves no span."""
        text = self.render(messages)
        # Templates rewrite other roles' contents, so those stay as part of the frame.
        hollow = [m | {"content": "\0"} if m["role"] in _SPOKEN else m for m in messages]
        frames = self.render(hollow).split("\0")
        spoken = [message for message in messages if message["role"] in _SPOKEN]
        encoding = self.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        spans, end = [], 0
        for message, frame in zip(spoken, frames, strict=False):
            content = message["content"].strip()
            start = text.index(content, end + len(frame))
            end = start + len(content)
            inside = [
                index
                for index, (first, last) in enumerate(encoding["offset_mapping"])
                if first < end and last > start
            ]
            spans.append(RoleSpan(message["role"], inside[0], inside[-1] + 1))
        return spans


def hash_tokens(tokens: Sequence[int]) -> str:
    return hashlib.sha256(",".join(map(str, tokens)).encode()).hexdigest()[:12]


def check_fits(prompt_tokens: int, max_tokens: int, context: int | None, option: str) -> None:
    if context and prompt_tokens + max_tokens > context:
        raise UsageError(
            f"A prompt of {prompt_tokens} tokens and a reply of {max_tokens} do not fit the "
            f"model's context of {context}. Lower the token limit with {option}."
        )
