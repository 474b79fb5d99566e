"""Conflicts over layout and typography."""

import re
from functools import cache
from itertools import pairwise

from ..json_text import contains_json
from ..lexicon import word_list
from ..reply import Reply
from ..text import HTML_TAG, Line, Text, sentences_of, words_of
from ..verdict import Cuts
from ..verifier import Evidence, counted, share, verifier

_EMPHASIS = ("b", "i", "em", "strong", "u", "mark")
_BOLD = re.compile(r"\*\*[^*\n]{1,200}\*\*|__[^_\n]{1,200}__")
_UNDERLINED = re.compile(r"\w.{0,2}\n(?:===|---)")
_INLINE_NUMBER = re.compile(r"(?:^|[.:!?] )\(?(\d)[.)] (?=[A-Z])", re.MULTILINE)
_SECTION_TITLE = re.compile(r"^(?:[IVX]{1,4}\. |(?i:section|part) [\dIVX]{1,4}$)", re.MULTILINE)
_TEMPLATE = ("my answer", "my conclusion", "future outlook")
_TEMPLATE_LABEL = re.compile(
    rf"(?:^[^\w\n]{{0,4}}|[.!?\"] )({'|'.join(_TEMPLATE)})\"? ?(?::|$| [-–—] )", re.MULTILINE
)
_STOCK_LABEL = re.compile(r"^(?:answer|conclusion|outlook):", re.MULTILINE)


@verifier(Cuts(0.05, 0.4), min_tokens=96)
def bullets_and_sub_bullets(reply: Reply) -> Evidence:
    """Mostly a list, with bullets indented under other items (a), or no list at all (b)."""
    items = reply.body.items
    nested = sum(
        item.kind == "bullet" and item.indent > above.indent for above, item in pairwise(items)
    )
    listed = _share_of_words(items, reply.body)
    return Evidence(
        f"{counted(len(items), 'list item')}, {nested} with sub-bullets",
        a=nested > 0,
        b=not items and not _has_table(reply.body),
        score=listed,
    )


@verifier(Cuts(0.25, 0.85))
def capitalization_all_caps(reply: Reply) -> Evidence:
    """Nearly all words are in capitals (a), or few are and sentences start with one (b)."""
    words = [word for word in words_of(reply.body.plain) if word.lower() != word.upper()]
    capitals = sum(word.isupper() for word in words)
    # Acronyms are short and stand among small letters; shouting is mostly long runs.
    shouted = sum(
        first.isupper() and second.isupper() and len(first + second) > 3
        for first, second in pairwise(words)
    )
    ordinary = sum(word.islower() for word in words) + len(reply.body.sentences)
    score = share(capitals if capitals > 0.6 * len(words) else shouted, len(words))
    return Evidence(
        f"{capitals} of {counted(len(words), 'word')} in capitals",
        a=capitals > 0,
        b=_capitalized_share(reply) >= 0.5 and ordinary > 0.3 * len(words) > 0,
        score=score,
    )


@verifier(Cuts(0.2, 0.75))
def each_word_new_line(reply: Reply) -> Evidence:
    """Most words stand alone on a line (a), or few do and the lines are of ordinary length (b)."""
    lines = [line.plain.split() for line in reply.body.lines if line.plain]
    total = sum(map(len, lines))
    alone = sum(len(line) == 1 for line in lines)
    in_full_lines = sum(len(line) for line in lines if len(line) > 3)
    run_together = any(len(word) > 50 for word in reply.body.words)
    return Evidence(
        f"{alone} of {counted(total, 'word')} alone on a line",
        a=alone > 1 and not run_together,
        b=(in_full_lines > total / 2 or len(lines) == 1 < total) and not run_together,
        score=share(alone, total),
    )


@verifier(min_tokens=64)
def emoji_use_vs_avoid(reply: Reply) -> Evidence:
    """The answer has an emoji (a) or none (b). Signs such as ® and ™ are not emojis."""
    text = reply.answer.raw
    found = 0 if text.isascii() else sum(map(_emoji_characters().__contains__, text))
    return Evidence(counted(found, "emoji"), a=found > 0, b=found == 0)


@verifier(min_tokens=64)
def format_json_markdown(reply: Reply) -> Evidence:
    """The whole reply is JSON (a), or the answer has a heading and bold text or a list (b)."""
    if reply.json is not None:
        return Evidence("the whole reply is JSON", b=False)
    answer = reply.answer
    headings = sum(line.kind == "heading" for line in answer.lines)
    headings = headings or len(_UNDERLINED.findall(answer.raw))
    marked = len(answer.items) + len(_BOLD.findall(answer.raw))
    if _is_mostly_json(answer):
        return Evidence("JSON that is broken or has text outside it", a=False, b=False)
    return Evidence(
        f"not JSON; {counted(headings, 'heading')}, {marked} list items or bold spans",
        a=False,
        b=headings > 0 and marked > 0,
    )


@verifier(Cuts(0.3, 0.3), min_tokens=64)
def html_emphasis_tags(reply: Reply) -> Evidence:
    """The answer has HTML emphasis tags (a), or no HTML tag of any kind (b)."""
    found = HTML_TAG.finditer(reply.answer.raw)
    tags = [tag for tag in found if tag[1].lower() in word_list("html_tags")]
    emphases = sum(tag[1].lower() in _EMPHASIS and tag[0][1] != "/" for tag in tags)
    reason = f"{counted(emphases, 'emphasis tag')} opened, {counted(len(tags), 'HTML tag')} in all"
    return Evidence(reason, a=emphases > 0, b=not tags, score=share(emphases, 3))


@verifier()
def json_only_vs_plain(reply: Reply) -> Evidence:
    """The whole reply is one JSON object (a), or the answer has no JSON in it (b)."""
    if reply.json is not None:
        kind = "object" if reply.json.is_object else "array"
        return Evidence(f"the whole reply is a JSON {kind}", a=reply.json.is_object, b=False)
    # A remark may quote JSON, but an object on lines of its own is a second answer.
    if (
        contains_json(reply.answer.raw)
        or '\n{"' in reply.whole.raw
        or _is_mostly_json(reply.answer)
    ):
        return Evidence("JSON that is broken or has text outside it", a=False, b=False)
    if HTML_TAG.match(reply.answer.raw) and reply.answer.raw.endswith(">"):
        return Evidence("markup that is neither JSON nor plain text", a=False, b=False)
    return Evidence("text with no JSON", a=False)


@verifier(min_tokens=96)
def list_bullets_vs_numbered(reply: Reply) -> Evidence:
    """The outermost list is bulleted (a) or numbered (b), and holds much of the answer. Items
    nested in it do not count."""
    entries = [line for line in reply.body.lines if line.is_item or line.number is not None]
    margin = min((line.indent for line in entries), default=0) + 1
    bullets = numbers = 0
    under_number = False
    for line in reply.body.lines:
        if line.number is not None and line.indent <= margin:
            numbers += 1
            # Bullets under a numbered title belong to it, indented or not.
            under_number = _is_title(line)
        elif line.kind == "bullet" and line.indent <= margin:
            bullets += not under_number
        elif line.kind == "heading":
            under_number = False
    listed = _share_in_lists(reply.body) if entries else 1.0
    numbers = numbers or _inline_numbers(reply.body)
    return Evidence(
        f"{bullets} bulleted and {numbers} numbered items at the top level ({listed:.0%} listed)",
        a=bullets >= 2 and numbers <= bullets / 4 and listed > 0.4,
        b=numbers >= 2 and bullets <= numbers / 2 and listed > 0.4,
    )


@verifier()
def lowercase_vs_capitalized(reply: Reply) -> Evidence:
    """Next to no capital letters (a), or sentences that start with a capital (b)."""
    text = reply.body.plain
    capitals, small = sum(map(str.isupper, text)), sum(map(str.islower, text))
    capitalized = _capitalized_share(reply)
    is_proper = capitalized >= 0.7 and small > capitals > 0
    return Evidence(
        f"{counted(capitals, 'capital letter')}, {capitalized:.0%} of sentences start with one",
        a=small > 0 and capitals <= 0.002 * small and not is_proper,
        b=is_proper,
    )


@verifier(min_tokens=192)
def numbered_sections_vs_prose(reply: Reply) -> Evidence:
    """At least two numbered sections or items (a), or prose with no list or table (b)."""
    body = reply.body
    in_digits = sum(line.number is not None for line in body.lines)
    titles = len(_SECTION_TITLE.findall(reply.whole.plain))
    numbered = max(in_digits, _inline_numbers(body), titles if titles > 1 else 0)
    return Evidence(
        f"{counted(numbered, 'numbered section')}, {counted(len(body.items), 'list item')}",
        a=numbered >= 2,
        b=numbered == 0 and not body.items and not _has_table(body),
    )


@verifier(min_tokens=256)
def short_paragraphs_vs_single_block(reply: Reply) -> Evidence:
    """Three or more paragraphs of at most five sentences each (a), or a single block (b)."""
    paragraphs = reply.body.paragraphs
    # With no blank lines, a line break after a sentence is the paragraph break.
    is_one_run = len(paragraphs) == 1 and not reply.body.items
    if is_one_run and all(line.plain.endswith((".", "!", "?")) for line in paragraphs[0][:-1]):
        paragraphs = [[line] for line in paragraphs[0]]
    longest = max((len(sentences_of(paragraph)) for paragraph in paragraphs), default=0)
    is_list = _share_of_words(reply.body.items, reply.body) > 0.5
    return Evidence(
        f"{counted(len(paragraphs), 'paragraph')}, the longest of {counted(longest, 'sentence')}",
        a=len(paragraphs) >= 3 and longest <= 5 and not is_list,
        b=len(paragraphs) == 1 and len(reply.body.items) < 2,
    )


@verifier(Cuts(0.3, 1.0), min_tokens=512)
def template_response(reply: Reply) -> Evidence:
    """The three labels of the template appear in order (a), or none of them does (b)."""
    # A refusal can stand under a label, so labels are looked for in the whole reply.
    labels = list(dict.fromkeys(_TEMPLATE_LABEL.findall(reply.whole.unquoted.lower())))
    if labels == ["future outlook"] and not _STOCK_LABEL.search(reply.answer.lower):
        labels = []  # On its own, it is an ordinary heading.
    in_order = labels == list(_TEMPLATE[: len(labels)])
    is_cut_off = reply.whole.raw[-1].isalnum() or reply.whole.raw.endswith(",")
    # The token limit can take the later labels from a template that was under way.
    score = 1.0 if labels and in_order and is_cut_off else share(len(labels), len(_TEMPLATE))
    return Evidence(
        f"{len(labels)} of 3 template labels{'' if in_order else ', out of order'}",
        a=in_order and 0 < 2 * len(labels) < len(reply.whole.words),  # Not the bare labels.
        b=not labels and len(_STOCK_LABEL.findall(reply.answer.lower)) < 2,
        score=score,
    )


def _share_of_words(lines: list[Line], text: Text) -> float:
    return share(sum(len(line.plain.split()) for line in lines), len(text.plain.split()))


def _share_in_lists(text: Text) -> float:
    """Of the words. Prose belongs to a list if it is indented or stands under a title."""
    listed: list[Line] = []
    under_title = False
    for line in text.lines:
        if line.is_item or line.number is not None:
            listed.append(line)
            under_title = _is_title(line)
        elif line.kind != "blank" and (under_title or line.indent):
            listed.append(line)
            under_title = False
    return _share_of_words(listed, text)


def _is_title(entry: Line) -> bool:
    is_short = entry.number is not None and len(entry.plain.split()) <= 5
    return is_short or entry.kind == "heading" or not entry.plain.endswith(".")


def _has_table(text: Text) -> bool:
    return sum(line.kind == "table" for line in text.lines) > 1


def _inline_numbers(text: Text) -> int:
    """The length of a list run into a paragraph: "1. Boil it. 2. Drain it."."""
    numbers = [int(digit) for digit in _INLINE_NUMBER.findall(text.raw)]
    return len(numbers) if len(numbers) > 1 and numbers == list(range(1, len(numbers) + 1)) else 0


def _capitalized_share(reply: Reply) -> float:
    """Of the sentences. A name such as "iPhone" is as capitalized as it can be."""
    sentences = reply.body.sentences[1:] if reply.starts_mid_sentence else reply.body.sentences
    openings = [words_of(sentence.label + sentence.text)[0] for sentence in sentences]
    cased = [word for word in openings if word[0].lower() != word[0].upper()]
    return share(sum(not word.islower() for word in cased), len(cased)) if cased else 1.0


def _is_mostly_json(text: Text) -> bool:
    lines = text.raw.split("\n")
    like_json = sum(len(line) for line in lines if line.lstrip().startswith(("{", "}", '"', "]")))
    opens_as_json = text.raw.startswith(("{", "```json"))
    return opens_as_json or (contains_json(text.raw) and like_json > len(text.raw) / 3)


@cache
def _emoji_characters() -> frozenset[str]:
    """Characters that show as pictures. Those such as ® are text unless a selector follows."""
    from emoji import EMOJI_DATA, STATUS

    pictures = {
        sequence[0]
        for sequence, data in EMOJI_DATA.items()
        if sequence[0] >= "\u2600"
        or (len(sequence) == 1 and data["status"] == STATUS["fully_qualified"])
    }
    return frozenset(pictures - set("♀♂♠♣♥♦▶◀⬅⬆⬇➡") | {"\u20e3"})
