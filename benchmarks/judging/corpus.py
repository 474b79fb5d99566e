"""Where the labelled replies and sentences are, and how they are read."""

import json
from pathlib import Path
from typing import Any

DATA = Path(__file__).parent / "data"


def rows_of(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]
