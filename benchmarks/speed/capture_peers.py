"""Last-token activations with another library. `capture.py` runs this in that library's venv.

Each gets its best case: a loaded model, ready tokens, no padding, and no output head.
"""

import json
import sys
import time
from collections.abc import Callable
from itertools import groupby
from pathlib import Path

import numpy as np
import torch

Reader = Callable[[torch.Tensor], list[torch.Tensor]]


def with_transformers(name: str) -> Reader:
    from transformers import AutoModel

    model, found = AutoModel.from_pretrained(name, dtype=torch.float32), {}
    for block in model.layers:
        block.register_forward_hook(lambda block, _, out: found.update({block: out[:, -1].clone()}))

    def read(tokens: torch.Tensor) -> list[torch.Tensor]:
        model(tokens, use_cache=False)
        return list(found.values())

    return read


def with_nnsight(name: str) -> Reader:
    from nnsight import NNsight
    from transformers import AutoModel

    model = NNsight(AutoModel.from_pretrained(name, dtype=torch.float32))

    def read(tokens: torch.Tensor) -> list[torch.Tensor]:
        found = []
        with model.trace(tokens, use_cache=False):
            for block in model.layers:
                found.append(block.output[:, -1].clone())
        return found

    return read


def with_transformer_lens(name: str) -> Reader:
    from transformer_lens.model_bridge import TransformerBridge

    model = TransformerBridge.boot_transformers(name, device="cpu", dtype=torch.float32)
    # The output head cannot be skipped with stop_at_layer when the last layer is wanted.
    model.original_model.lm_head.forward = lambda hidden: hidden
    names = [f"blocks.{layer}.hook_out" for layer in range(model.cfg.n_layers)]

    def read(tokens: torch.Tensor) -> list[torch.Tensor]:
        _, cache = model.run_with_cache(tokens, names_filter=names, pos_slice=-1, return_type=None)
        return [cache[name].reshape(len(tokens), -1).clone() for name in names]

    return read


@torch.inference_mode()
def timed(read: Reader, prompts: list[list[int]], size: int) -> tuple[float, torch.Tensor]:
    started, found = time.process_time(), {}
    order = sorted(range(len(prompts)), key=lambda row: len(prompts[row]))
    for _, group in groupby(order, key=lambda row: len(prompts[row])):
        for rows in torch.tensor(list(group)).split(size):
            values = torch.stack(read(torch.tensor([prompts[row] for row in rows])), dim=1)
            found |= zip(rows.tolist(), values, strict=True)
    return time.process_time() - started, torch.stack([found[row] for row in sorted(found)], dim=1)


if __name__ == "__main__":
    job = json.load(sys.stdin)
    read = globals()[f"with_{job['library']}"](job["model"])
    timed(read, job["prompts"][:2], 2)
    seconds = []
    for size in job["batch_sizes"]:
        took, values = timed(read, job["prompts"], size)
        seconds.append(took)
    np.save(Path(job["out"]), values.float().numpy())
    print(json.dumps(seconds))
