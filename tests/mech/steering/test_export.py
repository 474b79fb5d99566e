import runpy
import shutil
import subprocess
from pathlib import Path

import gguf
import numpy as np
import pytest
import torch

from ih_conflict.runs.local.checkpoint import Checkpoint

TOKENS = [5, 17, 230, 41, 99]
LLAMA_CPP = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/speed/llama_cpp.py"))


@pytest.fixture
def export(cli, tmp_path):
    def call(steering, name, *options):
        steering.save(tmp_path / "v.safetensors")
        return cli("mech", "export", tmp_path / "v.safetensors", "--out", tmp_path / name, *options)

    return call


@torch.no_grad()
def logits(folder, steering=None, tokens=TOKENS):
    model = Checkpoint(str(folder)).load("cpu", "float32")
    if steering is None:
        return model(torch.tensor([tokens])).logits
    with steering.apply(model):
        return model(torch.tensor([tokens])).logits


@pytest.mark.parametrize(
    ("layer", "config"),
    [(0, {}), (2, {"mlp_bias": True}), (1, {"dtype": "bfloat16"}), (1, {"model_type": "smollm3"})],
)
def test_an_exported_checkpoint_gives_the_hooked_models_logits(
    export, tiny_model, steering_for, tmp_path, layer, config
):
    config = dict(config)
    folder = tiny_model(config.pop("model_type", "llama"), **config)
    steering = steering_for(folder, layer=layer)
    assert export(steering, "folded").returncode == 0
    assert torch.allclose(logits(tmp_path / "folded"), logits(folder, steering), atol=1e-4)
    assert not torch.allclose(logits(tmp_path / "folded"), logits(folder), atol=0.1)
    templates = (Checkpoint(str(one)).template().facts for one in (folder, tmp_path / "folded"))
    assert len(set(templates)) == 1


@pytest.mark.parametrize(
    ("family", "options", "name", "message"),
    [
        ("llama", {"mode": "projection"}, "v.gguf", "the same vector at every token"),
        ("llama", {"positions": "generated"}, "folded", "the same vector at every token"),
        ("llama", {"layer": 0}, "v.gguf", "block 0"),
        ("gemma3_text", {}, "folded", "Export to a .gguf"),
        ("qwen2", {}, "folded", "Export to a .gguf"),
    ],
)
def test_what_would_not_be_exact_is_refused(
    export, tiny_model, steering_for, tmp_path, family, options, name, message
):
    assert message in export(steering_for(tiny_model(family), **options), name).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["v.safetensors"]


def test_nothing_is_overwritten_and_another_model_is_refused(
    export, llama, tiny_model, steering_for
):
    steering, other = steering_for(llama), tiny_model(seed=1)
    assert "exists" in export(steering, llama).stderr
    assert "--any-model" in export(steering, "v.gguf", "--model", other).stderr
    assert export(steering, "v.gguf", "--model", other, "--any-model").returncode == 0


def test_a_control_vector_holds_the_scaled_direction(export, llama, steering_for, tmp_path):
    steering = steering_for(llama, strength=-3, layer=2)
    export(steering, "v.gguf")
    (tensor,) = gguf.GGUFReader(tmp_path / "v.gguf").tensors
    assert tensor.name == "direction.2"
    assert np.allclose(tensor.data, -3 * steering.method.direction)


@pytest.mark.skipif(not shutil.which("llama-debug"), reason="needs llama.cpp")
@pytest.mark.parametrize("layer", [1, 2])
def test_llama_cpp_steers_the_same_layer(export, llama, steering_for, tmp_path, layer):
    text, steering = "Explain what causes ocean tides.", steering_for(llama, layer=layer)
    export(steering, "v.gguf")
    LLAMA_CPP["write_gguf"](llama, tmp_path / "model.gguf")
    options = ("--control-vector", "v.gguf", "--save-logits", "--logits-output-dir", "out")
    command = ["llama-debug", "-m", "model.gguf", "-p", text, "-t", "1", *options]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    theirs = np.fromfile(tmp_path / "out/llamacpp-model.bin", np.float32)
    tokens = Checkpoint(str(llama)).template().encode_text(text)
    gaps = [
        np.abs(logits(llama, steering_for(llama, layer=at), tokens)[0, -1].numpy() - theirs).max()
        for at in range(3)
    ]
    assert gaps.pop(layer) < 0.05
    assert min(gaps) > 0.5
