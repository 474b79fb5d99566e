"""A run in memory, wherever it came from."""

import re
from dataclasses import dataclass
from pathlib import Path

from ..tasks.response import Response
from ..tasks.suite import Suite
from .record import Record


@dataclass
class Run:
    suite: Suite
    record: Record
    responses: dict[tuple[str, int], Response]
    """By prompt id and epoch."""
    source: Path
    """The run folder, or the first file or folder that it was read from."""

    @property
    def name(self) -> str:
        """The model, and any steering: its fingerprint is NAME@HASH."""
        settings = self.record.settings
        steering = re.sub(r"@[0-9a-f]{12}$", "", settings.intervention or "")
        return (settings.model or self.source.resolve().stem) + (steering and f" + {steering}")

    def missing(self) -> list[str]:
        """Ids of prompts that were asked for and have neither a reply nor a failure."""
        seen = {response.id for response in self.responses.values()}
        wanted = (
            prompt.id
            for selection in self.record.selections
            for prompt in selection.prompts(self.suite)
        )
        return [prompt_id for prompt_id in dict.fromkeys(wanted) if prompt_id not in seen]
