"""A model's decoder blocks. Layer L is the output of block L, from 0, before the final norm."""

from typing import Any

import torch

from ...tasks.errors import UsageError


def decoder_blocks(model: Any) -> list[torch.nn.Module]:
    """Families name the list differently, but it is the largest with one module for each layer."""
    count = model.config.get_text_config().num_hidden_layers
    lists = [
        module
        for module in model.get_decoder().modules()
        if isinstance(module, torch.nn.ModuleList) and len(module) == count
    ]
    if not lists:
        raise UsageError(f"{type(model).__name__} has no list of {count} decoder blocks.")
    return list(max(lists, key=lambda blocks: sum(p.numel() for p in blocks.parameters())))


def residual_of(output: Any) -> torch.Tensor:
    """The residual stream [rows, tokens, width] in a block's output, a tensor or a tuple."""
    residual: torch.Tensor = output if isinstance(output, torch.Tensor) else output[0]
    if residual.ndim != 3:
        raise UsageError("This model has several residual streams, which is not supported.")
    return residual
