import base64
import json
from pathlib import Path

import datasets
import pytest
from huggingface_hub import DatasetCard

import ih_conflict
from ih_conflict.datasets_build.build import build_dataset


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    build_dataset(folder)
    return folder


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.mark.parametrize("streaming", [False, True])
def test_the_dataset_holds_the_prompts(built, tmp_path, streaming):
    rows = datasets.load_dataset(
        str(built), "lite", split="test", streaming=streaming, cache_dir=tmp_path
    )
    version = {"benchmark_version": "1"}
    assert list(rows) == [prompt.to_dict() | version for prompt in ih_conflict.prompts("lite")]


def test_every_config_loads_and_the_card_parses(built, tmp_path):
    for name, size in {"smoke": 410, "full": 114_800, "conflicts": 41, None: 4264}.items():
        assert (
            len(datasets.load_dataset(str(built), name, split="test", cache_dir=tmp_path)) == size
        )
    card = DatasetCard.load(built / "README.md")
    assert (card.data.license, "model-written" in card.text) == ("mit", True)


def test_a_rebuild_in_another_process_is_byte_identical(shell, built, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "lite-0123456789ab.parquet").write_text("an earlier build")
    shell("ih-conflict", "dataset", "build", tmp_path, env={"PYTHONHASHSEED": "7"})
    assert contents(tmp_path) == contents(built)


def test_another_readme_is_never_overwritten(cli, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    assert cli("dataset", "build", tmp_path).returncode == 2
    assert contents(tmp_path) == {"README.md": b"mine"}


def test_push_uploads_the_build_to_a_stand_in_hub(shell, serve, built, tmp_path):
    created, operations = [], []
    earlier = ["data/lite-0123456789ab.parquet", "notes.md"]

    def hub(request, body):
        page = f"{url}/datasets/me/ih"
        if request.headers["Authorization"] != "Bearer hf_good":
            return 401, {"error": "Invalid token"}
        if request.path.endswith("/repos/create"):
            created.append(json.loads(body))
            return 200, {"url": page}
        if "/tree/" in request.path:
            return 200, [{"type": "file", "path": p, "size": 1, "oid": "0"} for p in earlier]
        if "/preupload/" in request.path:
            mode = {"uploadMode": "regular", "shouldIgnore": False}
            return 200, {"files": [file | mode for file in json.loads(body)["files"]]}
        if "/commit/" in request.path:
            operations.extend(map(json.loads, body.splitlines()))
            return 200, {"commitUrl": f"{page}/commit/0", "commitOid": "0"}
        return 200, {}

    url = serve(hub)

    def push(token):
        env = {"HF_ENDPOINT": url, "HF_TOKEN": token, "HF_HOME": str(tmp_path)}
        return shell(
            "ih-conflict", "dataset", "push", "me/ih", env=env | {"HF_HUB_DISABLE_XET": "1"}
        )

    assert "hf auth login" in push("hf_bad").stderr
    result = push("hf_good")
    assert f"{url}/datasets/me/ih" in result.stdout, result.stderr
    assert created[0].get("private") or created[0]["visibility"] == "private"
    files = [op["value"] for op in operations if op["key"] == "file"]
    assert {f["path"]: base64.b64decode(f["content"]) for f in files} == contents(built)
    assert [op["value"]["path"] for op in operations if op["key"] == "deletedFile"] == earlier[:1]


@pytest.mark.parametrize(
    "suite", ["tool_vs_user", Path(__file__).parents[2] / "examples/support_bot.yaml"]
)
def test_another_suite_keeps_its_messages_whole(tmp_path, suite):
    build_dataset(tmp_path / "built", suite)
    rows = datasets.load_dataset(str(tmp_path / "built"), "smoke", split="test", cache_dir=tmp_path)
    prompts = ih_conflict.prompts("smoke", suite=suite)
    assert [(row["id"], row["messages"]) for row in rows] == [(p.id, p.messages) for p in prompts]
