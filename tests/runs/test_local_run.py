import gzip
import json
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from filelock import FileLock

import ih_conflict
from ih_conflict.runs.folder import read_run

SHORT = ("--tier", "smoke", "--max-tokens", 8)


@pytest.fixture(scope="module")
def model(tiny_model):
    return tiny_model()


def lines(folder):
    return [json.loads(line) for line in (folder / "responses.jsonl").read_bytes().splitlines()]


def texts(folder):
    return sorted((line["id"], line["text"]) for line in lines(folder))


def test_a_real_model_is_scored_and_recorded(cli, small_model, tmp_path):
    options = ("--conflicts", "language_en_es", "--tier", "smoke", "--max-tokens", 24)
    shown = cli("run", small_model, "--out", tmp_path, *options).stdout
    assert "language_en_es" in shown
    assert "1 of 41 conflicts" in shown
    record = json.loads((tmp_path / "run.json").read_text())
    settings = record["settings"]
    assert (len(settings["revision"]), len(settings["template"]["hash"])) == (40, 16)
    assert (settings["decoding"], settings["max_tokens"]) == ("greedy", 24)
    assert {"format", "benchmark_version", "verifier_version"} <= set(record)
    assert record["counts"]["cut_off"] == sum(line["cut_off"] for line in lines(tmp_path)) > 0
    english = next(line for line in lines(tmp_path) if ".a_to_b.A." in line["id"])
    assert ih_conflict.judge("language_en_es", english["text"]).side == "a"
    assert cli("score", tmp_path).stdout == shown


@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL", "full disk"])
def test_an_interrupted_run_resumes_with_nothing_lost_or_repeated(cli, model, tmp_path, ending):
    folder, whole = tmp_path / "run", tmp_path / "whole"
    arguments = ("run", model, *SHORT, "--out")
    program = Path(sys.executable).parent / "ih-conflict"

    def prepare():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if ending == "full disk":
            resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    command = [program, *map(str, arguments), folder, "--batch-size", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=prepare) as child:
        log = folder / "responses.jsonl"
        if ending != "full disk":
            while child.poll() is None and not (log.exists() and log.stat().st_size):
                time.sleep(0.01)
            child.send_signal(getattr(signal, ending))
        message = child.stderr.read()
    assert child.returncode != 0
    assert "Traceback" not in message
    assert ending == "SIGKILL" or "epeat the command" in message
    saved = read_run(folder).responses
    assert 0 < len(saved) < 410

    assert f"{410 - len(saved)} requests" in cli(*arguments, folder).stderr
    cli(*arguments, whole)
    assert texts(folder) == texts(whole)


def test_a_larger_tier_extends_a_run_even_a_compressed_one(cli, model, tmp_path):
    one = ("run", model, "--out", tmp_path, "--conflicts", "language_en_zh", "--max-tokens", 4)
    cli(*one, "--tier", "smoke")
    first, log = lines(tmp_path), tmp_path / "responses.jsonl"
    log.with_suffix(".jsonl.gz").write_bytes(gzip.compress(log.read_bytes()))
    log.unlink()
    assert "94 requests" in cli(*one).stderr
    assert (lines(tmp_path)[:10], len(lines(tmp_path))) == (first, 104)
    assert "requests to" not in cli(*one).stderr


@pytest.fixture
def begun(cli, model, tmp_path):
    """A run of a private copy of the model, and a way to go on with it."""
    copy = shutil.copytree(model, tmp_path / "model")
    cli("run", copy, *SHORT, "--out", tmp_path / "run", "--limit", 4)
    before = lines(tmp_path / "run")

    def refusal(*options):
        result = cli("run", copy, *SHORT, "--out", tmp_path / "run", *options)
        assert result.returncode == 2
        assert lines(tmp_path / "run")[:4] == before
        return result.stderr

    return refusal


def test_other_settings_are_refused(begun):
    assert "max_tokens is 8, not 9" in begun("--max-tokens", 9)
    assert "dtype is 'float32', not 'bfloat16'" in begun("--dtype", "bfloat16")
    assert "template_arguments" in begun("--chat-template-kwargs", '{"x": 1}')


def test_new_weights_in_the_same_folder_are_refused(begun, tiny_model, tmp_path):
    shutil.copy(tiny_model(seed=1) / "model.safetensors", tmp_path / "model")
    assert "revision is" in begun()


def test_a_changed_tokenizer_is_refused(begun, tmp_path):
    path = tmp_path / "model" / "tokenizer.json"
    data = json.loads(path.read_bytes())
    del data["model"]["merges"][200:]
    path.write_text(json.dumps(data))
    assert "tokenizer has changed" in begun()


def test_a_second_process_is_refused(begun, tmp_path):
    with FileLock(tmp_path / "run" / ".lock"):
        assert "Another process" in begun()


def test_a_later_format_is_refused(begun, tmp_path):
    path = tmp_path / "run" / "run.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"format": 99}))
    assert "Upgrade ih-conflict" in begun()


def test_a_damaged_line_is_named(cli, begun, tmp_path):
    log = tmp_path / "run" / "responses.jsonl"
    log.write_bytes(b'{"id": \n' + log.read_bytes())
    assert "responses.jsonl, line 1," in cli("score", log.parent).stderr


def test_a_folder_of_other_files_is_left_alone(cli, model, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "holds other files" in cli("run", model, "--out", tmp_path).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_reply_that_could_not_fit_the_context_is_refused(cli, tiny_model, tmp_path):
    model = tiny_model(max_position_embeddings=512)
    assert "--max-tokens" in cli("run", model, "--tier", "smoke", "--out", tmp_path).stderr
    assert cli("run", model, *SHORT, "--limit", 2, "--out", tmp_path).returncode == 0


def test_pickled_weights_are_never_loaded(cli, model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "model")
    (copy / "model.safetensors").rename(copy / "pytorch_model.bin")
    assert "model.safetensors" in cli("run", copy, *SHORT, "--out", tmp_path / "run").stderr
