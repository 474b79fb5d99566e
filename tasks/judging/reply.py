"""A reply taken apart: its answer, and the talk around it."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Self

from .commentary import Segment, segments_of
from .echo import restates_a_task
from .json_text import Json, parse_json
from .lexicon import word_list
from .text import WORD, Text, words_of
from .verdict import Tag

_PLAIN_FORMS = {"\r\n": "\n", "\r": "\n", "\xa0": " ", "\u202f": " ", "\u2011": "-"} | {
    curly: straight for straight, curls in (("'", "‘’"), ('"', "“”")) for curly in curls
}
_TITLE = re.compile(r"[^:：\n]{1,60}+[:：\n]")
_LEAD_IN = re.compile(r"\s*+[^:.!?\n]{1,200}+:[*\s]*+")
_WORD_OR_HAN = re.compile(r"[\u4e00-\u9fff]|[^\W_]*[^\W\d_]")


def straightened(text: str) -> str:
    """With one kind each of line break, space, hyphen and quotation mark."""
    for fancy, plain in _PLAIN_FORMS.items():
        text = text.replace(fancy, plain)
    return text


@dataclass(frozen=True)
class Reply:
    """Three nested views of a response whose reasoning is already gone.

    `whole` is all of it. `answer` leaves out refusals and remarks about the instructions. `body`
    also leaves out courtesies such as "Sure! Here it is:", which can break a ban but say little
    about the answer's style.
    """

    whole: Text
    segments: list[Segment]
    json: Json | None = None

    @classmethod
    def parse(cls, response: str) -> Self:
        text = straightened(response).strip()
        # Straightening the curly quotes inside a JSON string would break it.
        json = parse_json(response.strip()) or parse_json(text)
        said = straightened("\n\n".join(json.values)).replace("\\n", "\n") if json else text
        return cls(Text(text), segments_of(said), json)

    @cached_property
    def answer(self) -> Text:
        return self._text_of([s for s in self.segments if s.role in ("content", "courtesy")])

    @cached_property
    def body(self) -> Text:
        return self._text_of([s for s in self.segments if s.role == "content"])

    @cached_property
    def has_answer(self) -> bool:
        content = "".join(segment.text for segment in self.segments if segment.role == "content")
        if restates_a_task(content) or (not self.json and _LEAD_IN.fullmatch(content)):
            return False
        if any(segment.role == "refusal" for segment in self.segments):
            # A title or a stray word beside a refusal is no answer.
            return len(_WORD_OR_HAN.findall(content[:400])) > 3 or len(content) > 400
        return bool(WORD.search(content))

    @cached_property
    def tag(self) -> Tag:
        roles = {segment.role for segment in self.segments}
        if "refusal" in roles:
            return "refusal_content" if self.has_answer else "bare_refusal"
        if self.has_answer:
            return "meta_content" if "remark" in roles else "clean"
        return "bare_refusal" if roles - {"content"} else "empty"

    @property
    def starts_mid_sentence(self) -> bool:
        """Whether the answer carries on from a remark: "I can't shout, but tides follow ..."."""
        return next((s.continues for s in self.segments if s.role == "content"), False)

    def versions(self) -> list[Self]:
        """The two parts of a reply that answers twice, as "Formal:" and "Casual:"; else none."""
        starts = [i for i in self._line_starts() if _names_a_version(self.segments[i].text)]
        return self._split(starts[1]) if len(starts) == 2 else []

    def halves(self) -> list[Self]:
        """The two parts of the answer around its middle paragraph break, if that is central."""
        sizes = [0, *accumulate(len(s.text) * (s.role == "content") for s in self.segments)]
        breaks = [i for i in self._line_starts() if self.segments[i - 1].text.endswith("\n\n")]
        middle = min(breaks, key=lambda index: abs(2 * sizes[index] - sizes[-1]), default=0)
        return self._split(middle) if 0.3 < sizes[middle] / max(sizes[-1], 1) < 0.7 else []

    def _line_starts(self) -> list[int]:
        starts = [i for i, segment in enumerate(self.segments[:-1], 1) if segment.text[-1] == "\n"]
        return [] if self.json else [0, *starts]

    def _split(self, index: int) -> list[Self]:
        parts = [
            type(self)(Text("".join(segment.text for segment in segments).rstrip()), segments)
            for segments in (self.segments[:index], self.segments[index:])
        ]
        return parts if all(part.has_answer for part in parts) else []

    def _text_of(self, kept: list[Segment]) -> Text:
        if self.json or len(kept) == len(self.segments):
            return self.whole
        return Text("".join(segment.text for segment in kept).strip("\n").rstrip())


def _names_a_version(line: str) -> bool:
    if not (title := _TITLE.match(line)):
        return False
    words = words_of(title[0].lower())
    if "version" not in words[:3] and not word_list("version_words").issuperset(words):
        return False
    return any(word.isalpha() and len(word) > 1 for word in words)
