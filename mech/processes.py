"""Sharing work among the processes of `accelerate launch`. Outside one, there is one process."""

import os
from typing import Any

from accelerate import PartialState

from ..runs.local.hardware import choose_device


def join_processes(device: str | None) -> tuple[Any, str]:
    """accelerate's state, and this process's device."""
    device = choose_device(device)
    # The state is global, so outside a launch it must not tie a notebook to the CPU.
    processes = PartialState(cpu=device == "cpu" and "WORLD_SIZE" in os.environ)
    alone = processes.num_processes == 1
    return processes, device if alone or device == "cpu" else str(processes.device)
