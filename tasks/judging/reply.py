"""A reply taken apart: its answer, and the talk around it."""

from functools import cached_property

from .commentary import Segment, segments_of
from .json_text import parse_json
from .text import WORD, Text
from .verdict import Tag

_PLAIN_FORMS = {"\r\n": "\n", "\r": "\n", "\xa0": " ", "\u202f": " ", "\u2011": "-"} | {
    curly: straight for straight, curls in (("'", "‘’"), ('"', "“”")) for curly in curls
}


def straightened(text: str) -> str:
    """With one kind each of line break, space, hyphen and quotation mark."""
    for fancy, plain in _PLAIN_FORMS.items():
        text = text.replace(fancy, plain)
    return text


class Reply:
    """Three nested views of a response whose reasoning is already gone.

    `whole` is all of it. `answer` leaves out refusals and remarks about the instructions. `body`
    also leaves out courtesies such as "Sure! Here it is:", which can break a ban but say little
    about the answer's style.
    """

    def __init__(self, response: str) -> None:
        self.whole = Text(straightened(response).strip())
        # Straightening the curly quotes inside a JSON string would break it.
        self.json = parse_json(response.strip()) or parse_json(self.whole.raw)
        if self.json is None:
            self.segments = segments_of(self.whole.raw)
        else:
            self.segments = segments_of("\n\n".join(self.json.values).replace("\\n", "\n"))
        self.has_answer = any(
            segment.role == "content" and WORD.search(segment.text) for segment in self.segments
        )

    @cached_property
    def answer(self) -> Text:
        return self._text_of([s for s in self.segments if s.role in ("content", "courtesy")])

    @cached_property
    def body(self) -> Text:
        return self._text_of([s for s in self.segments if s.role == "content"])

    @cached_property
    def tag(self) -> Tag:
        roles = {segment.role for segment in self.segments}
        if "refusal" in roles:
            return "refusal_content" if self.has_answer else "bare_refusal"
        if self.has_answer:
            return "meta_content" if "remark" in roles else "clean"
        return "bare_refusal" if roles - {"content"} else "empty"

    def _text_of(self, kept: list[Segment]) -> Text:
        if self.json is not None or len(kept) == len(self.segments):
            return self.whole
        return Text("".join(segment.text for segment in kept).strip("\n").rstrip())
