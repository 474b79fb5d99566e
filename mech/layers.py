"""Choosing layers."""

import re
from collections.abc import Sequence

from ..tasks.errors import UsageError

Layers = str | int | Sequence[int] | None
"""Numbers, or text such as "0-31:4,31": ranges include their end and may have a step."""


def choose_layers(wanted: Layers, available: Sequence[int]) -> list[int]:
    """None is all. A range takes those of its layers that are available."""
    if wanted is None or wanted == "all":
        return list(available)
    chosen: set[int] = set()
    for part in str(wanted).split(",") if isinstance(wanted, str | int) else map(str, wanted):
        match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?", part.strip())
        if not match:
            raise UsageError(f"{part!r} is not a layer. Write layers as 12, 8-16, 0-31:4 or all.")
        first, last, step = int(match[1]), int(match[2] or match[1]), int(match[3] or 1)
        found = [layer for layer in available if layer in range(first, last + 1, step)]
        if not found or last > max(available):
            listed = ", ".join(map(str, available))
            raise UsageError(f"There is no layer {part.strip()}. Choose from: {listed}.")
        chosen.update(found)
    if not chosen:
        raise UsageError("Choose at least one layer.")
    return sorted(chosen)
