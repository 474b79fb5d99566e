"""Steering without hooks: a control vector for llama.cpp, or a checkpoint with a bias."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gguf
import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError

from ...runs.files import write_json
from ...runs.local.blocks import decoder_blocks
from ...runs.local.checkpoint import Checkpoint
from ...tasks.errors import UsageError
from ..provenance import is_of_folder
from .file import FORMAT, Steering
from .vector import Vector

# Their configuration can give the MLP biases, and a block adds its MLP's output to the residual
# as it is. Others lack the option, or scale or normalise that output first.
FOLDABLE = ("llama", "smollm3")
NOTE = "steering.json"


def export(
    steering: Steering, out: Path | str, *, model: str | None = None, any_model: bool = False
) -> None:
    """Write a control vector if `out` ends in .gguf, and otherwise a checkpoint's folder."""
    out, (layer, shift) = Path(out), _constant_shift(steering)
    if out.is_file() or any(out.glob("*")):
        raise UsageError(f"{out} exists. Remove it, or choose another name.")
    origin = steering.origin
    commit = None if any_model or is_of_folder(origin.revision) else origin.revision
    checkpoint = Checkpoint(model or origin.model, commit)
    steering.require(checkpoint, any_model=any_model)
    out.parent.mkdir(parents=True, exist_ok=True)
    # Moved into place when whole, so that a kill leaves nothing that could be served.
    with TemporaryDirectory(dir=out.parent) as scratch:
        draft = Path(scratch) / "draft"
        if out.suffix.lower() == ".gguf":
            _write_control_vector(draft, checkpoint.config, layer, shift)
        else:
            _write_checkpoint(draft, checkpoint, layer, shift)
            write_json(draft / NOTE, {"format": FORMAT, **steering.to_dict()})
        draft.replace(out)


def _constant_shift(steering: Steering) -> tuple[int, NDArray[np.float32]]:
    vector = steering.method
    if not isinstance(vector, Vector) or (vector.mode, vector.positions) != ("additive", "all"):
        raise UsageError(
            f"This steering ({vector.label}) does not add the same vector at every token, so no "
            "export would equal it. Only an additive vector at all positions can be exported."
        )
    return vector.layer, np.float32(vector.strength) * vector.direction


def _write_control_vector(path: Path, config: Any, layer: int, shift: NDArray[np.float32]) -> None:
    """llama.cpp adds `direction.L` to the output of block L, counted from 0 as ours are."""
    if layer == 0:
        raise UsageError("llama.cpp cannot steer after block 0. Choose a later layer.")
    writer = gguf.GGUFWriter(path, "controlvector")
    writer.add_string("controlvector.model_hint", config.model_type)
    writer.add_int32("controlvector.layer_count", 1)
    writer.add_tensor(f"direction.{layer}", shift)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _write_checkpoint(
    folder: Path, checkpoint: Checkpoint, layer: int, shift: NDArray[np.float32]
) -> None:
    config = checkpoint.config
    if config.model_type not in FOLDABLE or hasattr(config, "quantization_config"):
        raise UsageError(
            f"Only unquantized models of the types {' and '.join(FOLDABLE)} can hold a vector as a "
            f"bias exactly, and {checkpoint.name} ({config.model_type}) is not one. Export to a "
            ".gguf file."
        )
    model = checkpoint.load("cpu", "auto")
    blocks: list[Any] = decoder_blocks(model)
    # The option is all or nothing, so every other projection gets a bias of 0.
    model.config.mlp_bias = True
    for block in blocks:
        for linear in block.mlp.modules():
            if isinstance(linear, torch.nn.Linear) and linear.bias is None:
                linear.bias = torch.nn.Parameter(linear.weight.new_zeros(linear.out_features))
    output = blocks[layer].mlp.down_proj
    # In float32 whatever the weights are, so that only a 16-bit engine rounds it.
    output.bias = torch.nn.Parameter(output.bias.float() + torch.tensor(shift))
    try:
        model.save_pretrained(folder)
    except SafetensorError as error:
        raise UsageError(f"Cannot save the weights: {error}. Check the free space.") from error
    checkpoint.template().tokenizer.save_pretrained(folder)
