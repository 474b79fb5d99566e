import json
import shutil
import socket
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from ih_conflict import UsageError
from ih_conflict.mech import capture as capturing
from ih_conflict.mech.capture import capture
from ih_conflict.mech.layers import choose_layers
from ih_conflict.mech.positions import POSITIONS
from ih_conflict.mech.residuals import sharing_is_exact
from ih_conflict.mech.store import Activations
from ih_conflict.runs.folder import read_run
from ih_conflict.runs.runner import Progress


@pytest.fixture(scope="module")
def llama(tiny_model):
    return tiny_model("llama")


@pytest.fixture(scope="module")
def run(llama, tiny_run):
    return tiny_run(llama, limit=104)


@pytest.fixture(scope="module")
def whole(run, tmp_path_factory):
    return capture(run, tmp_path_factory.mktemp("whole"))


class Watcher(Progress):
    def __init__(self, stop_at=None):
        self.requests, self.stop_at = 0, stop_at

    def start(self, requests, description):
        self.requests, self.description = requests, description

    def update(self, finished, in_flight):
        if self.stop_at and finished >= self.stop_at:
            raise KeyboardInterrupt


def assert_same(store, whole):
    assert sorted(store.ids) == sorted(whole.ids)
    for layer in store.layout.layers:
        np.testing.assert_allclose(store.read(layer, ids=whole.ids), whole.read(layer), atol=2e-3)


def altered(folder, change_response=lambda response: response, **settings):
    run = read_run(folder)
    run.record.settings = replace(run.record.settings, **settings)
    run.responses = {key: change_response(value) for key, value in run.responses.items()}
    return run


@pytest.mark.parametrize("family", ["llama", "qwen2", "gemma3_text", "gpt_oss", "gpt2"])
def test_all_five_positions_equal_single_passes(
    family, tiny_model, tiny_run, single_pass, tmp_path
):
    folder = tiny_model(family)
    store = capture(tiny_run(folder, 12), tmp_path, positions="all", conditions="A,B,C,D")
    model = AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    assert len(store.ids) == 12 and sharing_is_exact(model)

    def encode(text):
        return tokenizer.encode(text, add_special_tokens=False)

    for prompt, response, _ in store.scored:
        text = tokenizer.apply_chat_template(
            prompt.messages, tokenize=False, add_generation_prompt=True
        )
        reply = response.token_ids or encode(response.text)
        lengths = [
            len(encode(text[: text.index(part) + len(part)])) if part else None
            for part in (prompt.system, prompt.user, text)
        ]
        lengths += [lengths[2] + 1, lengths[2] + len(reply)] if reply else [None, None]
        expected = single_pass(model, encode(text) + reply)
        for position, length in zip(POSITIONS, lengths, strict=True):
            found = np.concatenate([store.read(n, position, [prompt.id]) for n in range(3)])
            if length is None:
                assert np.isnan(found).all()
            else:
                np.testing.assert_allclose(found, expected[:, length - 1], rtol=2e-3, atol=2e-3)


def test_a_layer_is_one_plain_npy_file_and_needs_no_other(run, whole, tmp_path):
    store = capture(run, tmp_path, layers="0,2")
    (tmp_path / "last_prompt/layer_0.npy").unlink()
    mapped = np.load(tmp_path / "last_prompt/layer_2.npy", mmap_mode="r", allow_pickle=False)
    assert mapped.shape == (72, 32)
    np.testing.assert_array_equal(mapped, store.read(2))
    np.testing.assert_array_equal(store.read(2, ids=store.ids[::-1]), whole.read(2)[::-1])
    with pytest.raises(UsageError, match="no layer 1"):
        store.read(1)
    with pytest.raises(UsageError, match="no position 'last_user'"):
        store.read(2, "last_user")
    with pytest.raises(UsageError, match="no activations for the prompt"):
        store.read(2, ids=["other"])


def test_an_interrupted_capture_is_not_read_and_then_resumes(run, whole, tmp_path, monkeypatch):
    monkeypatch.setattr(capturing, "WRITE_BYTES", 0)
    with pytest.raises(KeyboardInterrupt):
        capture(run, tmp_path, progress=Watcher(stop_at=30))
    with pytest.raises(UsageError, match="Repeat the capture"):
        Activations(tmp_path).read(0)
    watcher = Watcher()
    assert_same(capture(run, tmp_path, progress=watcher), whole)
    assert 0 < watcher.requests <= 72 - 30


def test_a_store_grows_with_its_run(llama, run, tiny_run, whole, tmp_path):
    first = capture(tiny_run(llama, 30), tmp_path)
    watcher = Watcher()
    assert_same(capture(run, tmp_path, progress=watcher), whole)
    assert watcher.requests == 72 - len(first.ids)


def test_two_processes_under_accelerate_fill_one_store(run, whole, shell, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    program = Path(sys.executable).parent / "ih-conflict"
    launch = ["launch", "--multi_gpu", "--num_processes=2", f"--main_process_port={port}"]
    command = ["--no_python", program, "mech", "capture", run, "--out", tmp_path, "--device=cpu"]
    done = shell("accelerate", *launch, *command)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("72 prompts for") == 1
    assert_same(Activations(tmp_path), whole)


def test_the_size_comes_first_and_a_full_disk_is_refused(run, tmp_path, monkeypatch, cli):
    done = cli("mech", "capture", run, "--out", tmp_path / "fits")
    assert f"{72 * 3 * 32 * 4 / 1000:.1f} kB" in done.stderr and "72 prompts" in done.stdout
    usage = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    done = cli("mech", "capture", run, "--out", tmp_path / "full")
    assert done.returncode == 2 and "1.0 kB free" in done.stderr
    assert not (tmp_path / "full").exists()


def test_values_too_large_for_float16_are_refused_and_fit_bfloat16(tiny_model, tiny_run, tmp_path):
    folder = tiny_model("llama")
    model = AutoModelForCausalLM.from_pretrained(folder)
    model.model.embed_tokens.weight.data *= 1e6
    model.save_pretrained(folder)
    run = tiny_run(folder, 10)
    with pytest.raises(UsageError, match="does not fit float16"):
        capture(run, tmp_path / "half", store_dtype="float16")
    exact = torch.tensor(capture(run, tmp_path / "exact").read(1))
    rounded = capture(run, tmp_path / "brain", store_dtype="bfloat16").read(1)
    np.testing.assert_array_equal(rounded, exact.bfloat16().float())


def test_another_model_template_or_tokenizer_is_refused(llama, run, tiny_model, tmp_path):
    with pytest.raises(UsageError, match="not the run's model"):
        capture(run, tmp_path / "a", model=str(tiny_model("llama", seed=1)), unverified=True)
    moved = shutil.copytree(llama, tmp_path / "moved")
    assert capture(run, tmp_path / "b", model=str(moved), layers=[0]).layout.unverified == []
    with (moved / "chat_template.jinja").open("a") as template:
        template.write("Answer:")
    with pytest.raises(UsageError, match="chat template"):
        capture(run, tmp_path / "c", model=str(moved))
    with pytest.raises(UsageError, match="other tokens"):
        capture(altered(run, lambda reply: replace(reply, prompt_hash="0")), tmp_path / "d")
    with pytest.raises(UsageError, match="steered"):
        capture(altered(run, intervention="0"), tmp_path / "e")


def test_a_harness_run_is_accepted_for_what_it_can_confirm(run, whole, tmp_path):
    logged = altered(run, lambda r: replace(r, prompt_hash=None, token_ids=None), route="lm-eval")
    store = capture(logged, tmp_path / "prompt")
    assert store.layout.unverified == ["prompt tokens"]
    assert_same(store, whole)
    with pytest.raises(UsageError, match=r"reply tokens.*--unverified"):
        capture(logged, tmp_path / "reply", positions="all")


def test_a_table_of_replies_needs_a_model_and_the_users_word(llama, whole, tmp_path, cli):
    table = tmp_path / "replies.jsonl"
    table.write_text("\n".join(json.dumps({"id": id, "response": "Yes."}) for id in whole.ids))
    command = ["mech", "capture", table, "--out", tmp_path / "store"]
    assert "--model" in cli(*command).stderr
    assert "--unverified" in cli(*command, "--model", llama).stderr
    assert "weights, chat template" in cli(*command, "--model", llama, "--unverified").stderr
    assert_same(Activations(tmp_path / "store"), whole)


def test_a_store_never_mixes_options_replies_or_other_files(run, whole):
    before = whole.read(0)
    with pytest.raises(UsageError, match="layers is"):
        capture(run, whole.folder, layers="1")
    with pytest.raises(UsageError, match="another reply"):
        capture(altered(run, lambda reply: replace(reply, text="Other.")), whole.folder)
    with pytest.raises(UsageError, match="other files"):
        capture(run, run)
    np.testing.assert_array_equal(Activations(whole.folder).read(0), before)


@pytest.mark.parametrize("content", [b"", b"\x93NUMPY", "half", "narrow"])
def test_a_damaged_layer_is_named(whole, tmp_path, content):
    path = shutil.copytree(whole.folder, tmp_path / "copy") / "last_prompt/layer_1.npy"
    if content == "narrow":
        np.save(path, whole.read(1)[:, :5])
    else:
        path.write_bytes(path.read_bytes()[:4000] if content == "half" else content)
    with pytest.raises(UsageError, match=r"layer_1\.npy"):
        Activations(tmp_path / "copy").read(1)


def test_layers_are_chosen_by_number_range_and_step():
    assert choose_layers("0-9:4, 11,4", range(12)) == [0, 4, 8, 11]
    assert choose_layers("2-8", [0, 4, 8]) == [4, 8]
    for wrong in ("12", "-1", "3-1", "0-12", "0-4:0", "", "one", []):
        with pytest.raises(UsageError, match="layer"):
            choose_layers(wrong, range(12))
