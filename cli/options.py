"""Arguments that several commands share."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..tasks.errors import UsageError

Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else on stdout.")]
ModelName = Annotated[str, Argument(metavar="MODEL", help="A Hub id, a folder, or a hosted name.")]
Revision = Annotated[str | None, Option(help="A Hub branch, tag or commit.")]
TemplateArguments = Annotated[
    str | None,
    Option(
        "--chat-template-kwargs",
        metavar="JSON",
        help="Arguments for the chat template, such as '{\"enable_thinking\": false}'.",
    ),
]

SuiteName = Annotated[
    str | None,
    Option(
        "--suite",
        metavar="FILE",
        help="Your own suite's YAML file, or one of: paper, aligned, later_turn, much_later_turn, "
        "tool_vs_system, tool_vs_user.",
    ),
]

SOURCE_HELP = "A run folder, lm-eval output, an Inspect log, or a table of id and response."
Source = Annotated[Path, Argument(metavar="RUN", help=SOURCE_HELP)]
ThresholdsFile = Annotated[
    Path | None, Option("--thresholds", metavar="FILE", help="Use the cuts that `calibrate` wrote.")
]

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def json_object(text: str | None, option: str) -> dict[str, Any]:
    try:
        value = json.loads(text or "{}")
    except ValueError as error:
        raise UsageError(f"{option} is not valid JSON: {error}") from error
    if not isinstance(value, dict):
        raise UsageError(f'{option} must be a JSON object, such as {{"name": false}}.')
    return value
