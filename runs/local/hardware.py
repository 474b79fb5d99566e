"""Choosing a device, a dtype and a batch size."""

from typing import Any

import psutil
import torch

from ...tasks.errors import UsageError, unknown

DTYPES = ("float32", "bfloat16", "float16")
# Past these, a larger batch is no faster.
LARGEST_BATCH = {"cpu": 192, "mps": 64, "cuda": 512}
MEMORY_SHARE = 0.5


def choose_device(wanted: str | None) -> str:
    if wanted is None:
        if torch.cuda.is_available():
            return "cuda"
        return "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        torch.empty(1, device=wanted)
    except (RuntimeError, AssertionError) as error:
        cause = str(error).splitlines()[0]
        raise UsageError(f"The device {wanted!r} cannot be used: {cause}") from error
    return wanted


def choose_dtype(wanted: str | None, device: str, config: Any) -> str:
    if wanted is not None:
        if wanted not in DTYPES:
            raise unknown("dtype", wanted, DTYPES)
        return wanted
    stored = str(config.dtype).removeprefix("torch.")
    half = stored if stored in DTYPES[1:] else "bfloat16"
    if device == "cpu":
        # Most CPUs emulate 16-bit arithmetic, several times slower, so it only saves memory.
        text = config.get_text_config()
        weights = text.hidden_size * (
            12 * text.num_hidden_layers * text.hidden_size + text.vocab_size
        )
        return "float32" if 4 * weights < 0.75 * psutil.virtual_memory().total else half
    if device.startswith("cuda") and not torch.cuda.is_bf16_supported(including_emulation=False):
        return "float16"
    return half


def choose_batch_size(model: Any, length: int) -> int:
    """As many rows of `length` tokens as have room for their keys and values."""
    config, device = model.config.get_text_config(), model.device
    heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
    head = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    row_bytes = 2 * config.num_hidden_layers * heads * head * length * model.dtype.itemsize
    if device.type == "cuda":
        free = torch.cuda.mem_get_info(device)[0]
    else:
        free = psutil.virtual_memory().available
    return max(1, min(LARGEST_BATCH.get(device.type, 64), int(MEMORY_SHARE * free / row_bytes)))
