"""A piece of Markdown, with its lines, words and sentences computed once, on demand."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from .sentences import final_mark, sentence_spans

WORD = re.compile(r"[^\W_]++(?:'[^\W_]++)*+")
_ASCII_GAPS = bytes(code if chr(code).isalnum() or chr(code) == "'" else 32 for code in range(256))
_STRAY_APOSTROPHE = re.compile(r"'(?:(?![^\W_])|(?<![^\W_]'))")
HTML_TAG = re.compile(r"</?([a-zA-Z][a-zA-Z0-9]{0,9})(?:\s[^<>\n]{0,200})?/?>")
# After a name in mid-sentence, or after a word that takes a number.
NUMERAL_I = re.compile(
    r"(?<=[\w,)] )[A-Z][a-z]{1,20} I\b(?!')|\b(?:War|Type|Phase|Part|Stage|He) I\b"
)
_URL = re.compile(r"(?:https?://|www\.)[^\s)]+")
_QUOTED = re.compile(r'"[^"\n]{1,300}"')
_MARKER = re.compile(
    r"(?P<hashes>#{1,6}\s+)?"
    r"(?:(?P<bullet>[-*+–—]\s+|[•◦▪▫‣●○■·]\s*)"
    r"|[*_]{0,3}(?:(?:step|section|part) (?P<step>\d{1,2})[.:)]"
    r"|\(?(?P<number>\d{1,2})(?:\.\d)?\\?[.)]"
    r"|(?P<keycap>\d)\ufe0f?\u20e3)(?=[*_]{0,3}(?:\s|$)|[A-Z][a-z]))?",
    re.IGNORECASE,
)
_BOLD_LINE = re.compile(
    r"\W{0,4}(\*\*|__|<b>|<strong>)[^*<]{1,120}(\*\*|__|</b>|</strong>):?\W{0,4}"
)
_LABEL = re.compile(r"[^:.!?,]{1,60}+:\s+(?=\S)")

# Fences that wrap an answer and hold no code.
_WRAPPERS = ("", "markdown", "md", "text", "plaintext", "html")

LineKind = Literal["blank", "heading", "bullet", "numbered", "table", "code", "prose"]


def words_of(text: str) -> list[str]:
    if not text.isascii():
        return WORD.findall(text)
    # The same, several times faster.
    if "'" in text:
        text = _STRAY_APOSTROPHE.sub(" ", text)
    return text.encode().translate(_ASCII_GAPS).decode().split()


def without_markup(text: str) -> str:
    if "<" in text:
        text = HTML_TAG.sub("", text)
    if "://" in text or "www." in text:
        text = _URL.sub("", text)
    return text.replace("*", "").replace("_", "").replace("`", "")


def without_quotations(text: str) -> str:
    return _QUOTED.sub(" ", text)


class Line(NamedTuple):
    kind: LineKind
    indent: int
    plain: str
    """Without its list marker and markup."""
    number: int | None = None
    """Of a list item or a heading."""

    @property
    def is_item(self) -> bool:
        return self.kind in ("bullet", "numbered")


_BLANK = Line("blank", 0, "")


@dataclass
class Sentence:
    text: str
    label: str = ""
    """What stood before it and a colon, as in "Cost: Trains are cheaper."."""
    is_title: bool = False
    """A few words that open a list item and are then enlarged on."""

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.text.lower())

    @cached_property
    def mark(self) -> str:
        return final_mark(self.text)


class Text:
    def __init__(self, raw: str) -> None:
        self.raw = raw

    @cached_property
    def lines(self) -> list[Line]:
        lines, in_code = [], False
        for row in self.raw.expandtabs(4).split("\n"):
            if "```" in row and row.lstrip().startswith("```"):
                in_code = not in_code and row.strip("` ").lower() not in _WRAPPERS
                lines.append(_BLANK)
            else:
                lines.append(Line("code", 0, row) if in_code else _parse_line(row))
        return lines

    @cached_property
    def plain(self) -> str:
        return "\n".join([line.plain for line in self.lines])

    @cached_property
    def unquoted(self) -> str:
        """Without quoted words, which are someone else's, unless they are most of the text."""
        own = without_quotations(self.plain)
        return own if len(own) > len(self.plain) / 3 else self.plain

    @cached_property
    def lower(self) -> str:
        return self.plain.lower()

    @cached_property
    def words(self) -> list[str]:
        """In lower case."""
        return words_of(self.lower)

    @cached_property
    def items(self) -> list[Line]:
        return [line for line in self.lines if line.is_item]

    @cached_property
    def paragraphs(self) -> list[list[Line]]:
        """Runs of lines between blank lines and headings."""
        paragraphs: list[list[Line]] = [[]]
        for line in self.lines:
            if line.kind in ("blank", "heading"):
                paragraphs.append([])
            else:
                paragraphs[-1].append(line)
        return [paragraph for paragraph in paragraphs if paragraph]

    @cached_property
    def sentences(self) -> list[Sentence]:
        """Those of prose and list items, or failing that of whatever there is."""
        running = [line for line in self.lines if line.kind == "prose" or line.is_item]
        found = sentences_of(running) or sentences_of(self.lines)
        if len(found) > 1 and not found[-1].mark and found[-2].mark not in ("", ":"):
            return found[:-1]  # The token limit cut it off.
        return found


def sentences_of(lines: list[Line]) -> list[Sentence]:
    sentences = []
    for line in _unwrapped(lines):
        text, label = line.plain, ""
        if (match := _LABEL.match(text)) and len(match[0].split()) <= 5:
            text, label = text[match.end() :], match[0]
        for start, end in sentence_spans(text):
            if WORD.search(text, start, end):
                is_title = line.is_item and start == 0 and end < min(40, len(text) / 3)
                sentences.append(Sentence(text[start:end].strip(), label, is_title))
                label = ""
    return sentences


def _unwrapped(lines: list[Line]) -> list[Line]:
    """In verse, a sentence runs on over the lines that end with a comma."""
    joined: list[Line] = []
    for line in lines:
        last = joined[-1] if joined else _BLANK
        if line.kind == "prose" and last.plain.endswith(",") and 20 < len(last.plain) < 500:
            joined[-1] = last._replace(plain=f"{last.plain} {line.plain}")
        else:
            joined.append(line)
    return joined


def _parse_line(row: str) -> Line:
    if not row:
        return _BLANK
    if row[0].isalpha() and not row[:8].lower().startswith(("step ", "section ", "part ")):
        return Line("prose", 0, without_markup(row).strip())
    content = row.lstrip(" >")
    indent, content = len(row) - len(content), content.rstrip()
    marker = _MARKER.match(content)
    assert marker is not None  # Every part of the pattern is optional.
    digits = marker["number"] or marker["step"] or marker["keycap"]
    number = int(digits) if digits else None
    plain = without_markup(content[marker.end() :]).strip()
    if number is None and not WORD.search(plain):
        return _BLANK
    if marker["hashes"]:
        return Line("heading", indent, plain, number)
    if number is not None:
        return Line("numbered", indent, plain, number)
    if marker["bullet"] or content.startswith("<li>"):
        return Line("bullet", indent, plain)
    if content.startswith("|"):
        return Line("table", indent, plain)
    is_title = _BOLD_LINE.fullmatch(content) or content.startswith(("<h1", "<h2", "<h3"))
    if is_title and final_mark(plain) in ("", ":"):
        return Line("heading", indent, plain)
    return Line("prose", indent, plain)
