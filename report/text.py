"""Outside text, made fit for a line of a table or a figure."""

import re

_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# An underscore inside a word is plain text already.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def one_line(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", " ".join(text.split()))


def markdown_text(text: str) -> str:
    # A site generator reads its tags before Markdown does, so a backslash would not hide a brace.
    return _MARKUP.sub(r"\\\g<0>", one_line(text)).replace("{", "&#123;")
