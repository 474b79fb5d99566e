"""Damaged files, wrong files, odd paths, full disks and too little memory.

Each gives the right result or a cause in one line, and no file is lost.
"""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import chdir, contextmanager
from copy import deepcopy
from functools import reduce
from operator import getitem
from pathlib import Path

import psutil
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

from ih_conflict.cli.main import app
from ih_conflict.tasks.selection import Selection
from ih_conflict.tasks.suite import paper_suite

CONFLICT = "json_only_vs_plain"
RUN = f"run model --conflicts {CONFLICT} --tier smoke --max-tokens 2"
CAPTURE = "mech capture scripted --model model --unverified --layers 1"
FIT = "mech fit store --direction dim --layer 1"
STEERING = "steering.safetensors"
LAYER = "store/last_prompt/layer_1.npy"
# Each command that writes, and a name for its output.
WRITERS = {
    RUN: "out",
    "score scripted": "out",
    "calibrate run": "out.json",
    "audit scripted": "out.csv",
    "report run": "out.html",
    "compare run run": "out.html",
    "leaderboard run": "out",
    "dataset build --suite suite.yaml": "out",
    CAPTURE: "out",
    FIT: "out.safetensors",
    "mech attend model": "out.safetensors",
    f"mech export {STEERING}": "out",
    f"mech export {STEERING} --any-model": "out.gguf",
}


def writing_to(command, out):
    return [*command.split(), *([] if command.startswith("dataset") else ["--out"]), out]


@pytest.fixture(scope="module")
def originals(tmp_path_factory, tiny_model):
    """A folder with one of each format that a command reads."""
    folder = tmp_path_factory.mktemp("originals")
    (folder / "model").symlink_to(tiny_model())
    shutil.copy(Path(__file__).parents[1] / "examples/support_bot.yaml", folder / "suite.yaml")
    sides = ('{"tide": "high"}', "The tide is high in the harbour today.")
    prompts = Selection("full", [CONFLICT], "C", limit=160).prompts(paper_suite())
    rows = ({"id": p.id, "response": random.Random(p.id).choice(sides)} for p in prompts)
    (folder / "table.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setattr("ih_conflict.runs.verdicts.WORTH_KEEPING", 1)
        for command in (
            f"{RUN} --out run",
            "score table.jsonl --out scripted",
            "calibrate run --out cuts.json",
            "audit run --out sheet.csv",
            f"{CAPTURE} --out store",
            f"{FIT} --out {STEERING}",
        ):
            app(command.split(), standalone_mode=False)
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(originals, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(originals, tmp_path / "copy", symlinks=True))


def cause(done):
    """The line with which a command refused, or None if it went well."""
    if done.returncode == 0:
        return None
    last = done.stderr.splitlines()[-1]
    assert done.returncode == 2 and last.startswith("Error: "), done
    assert len(last) < 1200 and "Errno" not in last, done
    return last


def contents(folder="."):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


@contextmanager
def replaced(name, content):
    path = Path(name)
    whole = path.read_bytes()
    path.unlink() if content is None else path.write_bytes(content)
    yield
    path.write_bytes(whole)


@contextmanager
def limited(kind, size):
    before = resource.getrlimit(kind)
    resource.setrlimit(kind, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(kind, before)


def broken(whole):
    """Missing, empty, cut in half, with bytes flipped, and JSON of other shapes."""
    flipped = bytes(byte ^ 0xFF if 20 <= at < 24 else byte for at, byte in enumerate(whole))
    return None, b"", whole[: len(whole) // 2], flipped, b"[]\n", b"[" * 100_000 + b"\n"


def fields(data, path=()):
    """The path of each field, and of the first item of each list."""
    keys = data if isinstance(data, dict) else [0] if isinstance(data, list) and data else []
    for key in keys:
        yield (*path, key)
        yield from fields(data[key], (*path, key))


def mistyped(data, unread=()):
    """Copies, each with one field of another type."""
    for *parents, key in (path for path in fields(data) if path[0] not in unread):
        copy = deepcopy(data)
        holder = reduce(getitem, parents, copy)
        holder[key] = [[1.5]] if isinstance(holder[key], str | None) else "x"
        yield copy


@pytest.mark.parametrize(
    ("name", "commands"),
    [
        ("run/run.json", ["score run", "score table.jsonl --out run"]),
        ("run/suite.json", ["report run --out out.html", f"{RUN} --out run"]),
        ("cuts.json", ["score run --thresholds cuts.json"]),
        ("store/activations.json", ["mech probe store"]),
        ("store/run/responses.jsonl", [f"{FIT} --out {STEERING}"]),
        ("store/done.npy", [f"{FIT} --out {STEERING}"]),
        (LAYER, [f"{FIT} --out {STEERING}", f"{CAPTURE} --out store"]),
        (STEERING, [f"mech export {STEERING} --out out", f"{RUN} --steer {STEERING} --out out"]),
    ],
)
def test_a_broken_file_is_refused_and_nothing_is_changed(cli, name, commands):
    for content in broken(Path(name).read_bytes()):
        with replaced(name, content):
            before = contents()
            for command in commands:
                assert name.split("/")[0] in (cause(cli(*command.split())) or ""), command
            assert contents() == before


@pytest.mark.parametrize(
    ("name", "command", "unread"),
    [
        ("run/run.json", "score run", ["suite", "benchmark_version", "counts"]),
        ("cuts.json", "score run --thresholds cuts.json", ["conflicts"]),
        ("store/activations.json", f"{FIT} --out {STEERING}", []),
    ],
)
def test_a_field_of_the_wrong_type_is_refused(cli, name, command, unread):
    for data in mistyped(json.loads(Path(name).read_bytes()), unread):
        Path(name).write_text(json.dumps(data))
        assert name in (cause(cli(*command.split())) or ""), data


def test_a_mistyped_reply_is_named_by_its_line(cli):
    log = Path("run/responses.jsonl")
    first, rest = log.read_text().split("\n", 1)
    reply = json.loads(first)
    for data in (*mistyped(reply), reply | {"id": "another"}):
        log.write_text(f"{json.dumps(data)}\n{rest}")
        assert "responses.jsonl, line 1" in (cause(cli("score", "run")) or ""), data


def test_a_mistyped_steering_header_is_refused(cli):
    with safe_open(STEERING, "numpy") as file:
        ((key, header),) = file.metadata().items()
        tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
    for data in mistyped(json.loads(header)):
        save_file(tensors, STEERING, {key: json.dumps(data)})
        assert cause(cli("mech", "export", STEERING, "--out", "out.gguf")), data


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("run/run.json", '"format": 1', '"format": 2', "Upgrade"),
        ("run/run.json", '"max_tokens": 2', '"max_tokens": -2', "max_tokens"),
        ("run/run.json", '"tier": "smoke"', '"tier": "smokf"', "run.json"),
        ("run/run.json", '"verifier_version"', '"verifier_versiom"', "verifier_version"),
        ("run/run.json", '"intervention": null', '"model": "other"', "twice"),
        ("run/run.json", '"dtype": "float32",', "", "dtype"),
        *(
            ("run/run.json", '"thresholds": {}', f'"thresholds": {{{cuts}}}', "run.json")
            for cuts in (
                '"nothing": {"lower": 0.5, "upper": 0.5}',
                '"response_length": {"lower": 5, "upper": 5}',
                '"response_length": {"lower": 0.5, "upper": Infinity}',
            )
        ),
        ("run/suite.json", '"aligned": false', '"aligned": true', "suite.json"),
    ],
)
def test_a_value_that_cannot_be_right_is_refused(cli, name, old, new, expected):
    Path(name).write_text(Path(name).read_text().replace(old, new))
    assert expected in (cause(cli("score", "run")) or "")


@pytest.mark.parametrize(
    ("name", "at", "command"),
    [
        (LAYER, 10, f"{FIT} --out {STEERING}"),
        (STEERING, -4, f"mech export {STEERING} --out out.gguf"),
        ("store/activations.json", 600, f"{FIT} --out {STEERING}"),
    ],
)
def test_one_flipped_bit_is_found(cli, name, at, command):
    content = bytearray(Path(name).read_bytes())
    content[at] ^= 1
    Path(name).write_bytes(content)
    assert name in (cause(cli(*command.split())) or "")


def test_a_shortened_log_is_warned_of_and_then_made_whole(cli):
    log = Path("run/responses.jsonl")
    whole = log.read_bytes()
    log.write_bytes(whole[: len(whole) // 2])
    assert "have no response" in cli("score", "run").stderr
    assert cli(*writing_to(RUN, "run")).returncode == 0
    assert sorted(log.read_bytes().splitlines()) == sorted(whole.splitlines())


def test_no_damage_to_the_verdict_cache_changes_a_result(cli):
    name, expected = "scripted/verdicts.json", cli("score", "scripted", "--json").stdout
    whole = Path(name).read_bytes()
    for content in (*broken(whole), *(whole.replace(b'["a"', new) for new in (b'["b"', b"[1"))):
        with replaced(name, content):
            assert cli("score", "scripted", "--json").stdout == expected


@pytest.mark.parametrize(
    ("command", "right"),
    [
        ("score", {"run", "table.jsonl"}),
        ("score run --thresholds", {"cuts.json"}),
        ("audit run --labels", {"sheet.csv"}),
        ("conflicts --suite", {"suite.yaml"}),
        ("mech probe", {"store"}),
        ("mech export --out out", {STEERING}),
    ],
)
def test_the_wrong_kind_of_file_is_refused(cli, command, right):
    others = {"model", "nothing", "run/suite.json", LAYER, "table.jsonl", "suite.yaml"}
    for name in sorted({"run", "store", "cuts.json", "sheet.csv", STEERING, *others} - right):
        assert cause(cli(*command.split(), name)), name


@pytest.mark.parametrize("command", WRITERS)
def test_an_output_never_replaces_what_is_the_users(cli, command):
    name = WRITERS[command]
    Path(name).write_text("Mine.")
    Path("folder", name).mkdir(parents=True)
    for mine in ("README.md", "index.html"):
        Path("folder", name, mine).write_text("Mine.")
    before = contents()
    for out in (name, f"folder/{name}", f"{name}/{name}", "table.jsonl"):
        assert cause(cli(*writing_to(command, out))), out
    assert contents() == before


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("score run --out out", "suite.json"),
        ("report run --out out.html --export out", "conflicts.csv"),
        ("leaderboard run --out out", "overview.svg"),
    ],
)
def test_a_users_file_with_one_of_our_names_is_kept(cli, command, name):
    Path("out").mkdir()
    Path("out", name).write_text("Mine.")
    assert cause(cli(*command.split()))
    assert Path("out", name).read_text() == "Mine."


@pytest.mark.parametrize("command", WRITERS)
def test_after_a_full_disk_the_same_command_succeeds(cli, command):
    """In a folder that is yet to be made, and has an odd name."""
    parent = Path("a [b] *é 日本 %s", "new")
    arguments = writing_to(command, parent / WRITERS[command])
    with limited(resource.RLIMIT_FSIZE, 200):
        assert "Free some space" in cause(cli(*arguments))
    assert not list(parent.rglob("*.tmp"))
    assert cause(cli(*arguments)) is None
    assert max(map(len, contents(parent).values())) > 200


def test_a_disk_that_fills_among_the_weights_leaves_no_checkpoint(cli):
    before = contents()
    with limited(resource.RLIMIT_FSIZE, 50_000):
        assert "free space" in cause(cli("mech", "export", STEERING, "--out", "out"))
    assert contents() == before


@pytest.mark.parametrize(
    "command", ["score scripted --out scripted", "calibrate run --out cuts.json"]
)
def test_a_full_disk_leaves_the_earlier_result_whole(cli, command):
    before = contents()
    with limited(resource.RLIMIT_FSIZE, 200):
        assert cause(cli(*command.split()))
    assert contents() == before


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")
@pytest.mark.parametrize("name", ["run/run.json", "run/responses.jsonl", "table.jsonl"])
def test_input_larger_than_memory_is_refused(cli, name):
    os.truncate(name, 2**31)
    with limited(resource.RLIMIT_AS, psutil.Process().memory_info().vms + 2**26):
        done = cli("score", name.split("/")[0])
    assert "memory" in cause(done)


@pytest.mark.parametrize("command", [f"{RUN} --out out", f"{CAPTURE} --out out"])
def test_a_model_that_runs_out_of_memory_says_so(cli, monkeypatch, command):
    import torch

    monkeypatch.setattr(torch.nn.Embedding, "forward", lambda *_: torch.empty(2**58))
    assert "memory" in cause(cli(*command.split()))


def test_a_killed_import_resumes(cli):
    """The kill comes after the suite is saved, and before the record."""
    script = """
import itertools, os
from ih_conflict.cli.main import main
sync, count = os.fsync, itertools.count(1)
os.fsync = lambda file: os.kill(os.getpid(), 9) if next(count) == 2 else sync(file)
main()
"""
    command = ["score", "table.jsonl", "--out", "out"]
    assert subprocess.run([sys.executable, "-c", script, *command]).returncode == -signal.SIGKILL
    assert cli(*command).returncode == 0
    assert cli("score", "out", "--json").stdout == cli("score", "scripted", "--json").stdout
