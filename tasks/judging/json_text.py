"""Recognise JSON, including JSON that the token limit cut off."""

import re
from dataclasses import dataclass

_FENCED = re.compile(r"```[a-zA-Z]*+\s*+(.*?)(?:`{1,3})?", re.DOTALL)
# Line breaks inside strings are let through: models write them, and lenient parsers read them.
_TOKEN = re.compile(
    r'\s*+(?:"(?P<string>(?:[^"\\]++|\\["\\/bfnrtu]|\\\Z)*+)(?:"|\Z)'
    r"|(?P<scalar>-?(?:0|[1-9]\d*+)(?:\.\d++)?(?:[eE][+-]?\d++)?(?:\.\Z)?|true|false|null"
    r"|(?:-|t|tr|tru|f|fa|fal|fals|n|nu|nul)\Z)"
    r"|(?P<mark>[{}\[\]:,]))"
)
_FRAGMENT = re.compile(r'\{\s*+"[^"\n]{1,80}"\s*+:')


@dataclass(frozen=True)
class Json:
    is_object: bool
    values: list[str]
    """Strings and scalars as written, without the keys."""


def contains_json(text: str) -> bool:
    return bool(_FRAGMENT.search(text))


def parse_json(text: str) -> Json | None:
    """The object or array that is the whole text, in at most one code fence, or a prefix of one."""
    may_be_cut = True
    if fenced := _FENCED.fullmatch(text):
        text, may_be_cut = fenced[1].rstrip(), not text.endswith("```")
    if not text.startswith(("{", "[")):
        return None
    values: list[str] = []
    closers: list[str] = []
    position, expected, may_close = 0, "value", False
    while position < len(text):
        token = _TOKEN.match(text, position)
        if token is None or (position and not closers):
            return None
        position, mark = token.end(), token["mark"]
        if may_close and mark == closers[-1]:
            closers.pop()
            expected = ","
        elif expected == "value" and mark in ("{", "["):
            closers.append("}" if mark == "{" else "]")
            expected = "key" if mark == "{" else "value"
        elif expected == "value" and mark is None:
            values.append(token["scalar"] or token["string"])
            expected = ","
        elif expected == "key" and token["string"] is not None:
            expected = ":"
        elif expected == mark:
            expected = "key" if mark == "," and closers[-1] == "}" else "value"
        else:
            return None
        may_close = expected == "," or mark in ("{", "[")
    return Json(text.startswith("{"), values) if may_be_cut or not closers else None
