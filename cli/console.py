"""The terminal: results on stdout, everything else on stderr, and outside text as plain text."""

import json
import re
from typing import Any

from rich.console import Console

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object) -> str:
    """Control characters shown as escapes, so that a reply or a name cannot drive the terminal."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], str(text))


def say(text: object = "", style: str | None = None) -> None:
    out.print(plain(text), style=style, soft_wrap=True)


def note(text: object, style: str | None = None) -> None:
    err.print(plain(text), style=style, soft_wrap=True)


def print_json(data: Any) -> None:
    print(json.dumps(data, allow_nan=False))
