"""Keeping outside text as text."""

import re

# Spreadsheets ignore leading white space when they look for a formula.
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")


def spreadsheet_text(text: str) -> str:
    """A cell that starts like a formula gets the apostrophe that marks it as text."""
    return f"'{text}" if _FORMULA.match(text) else text
