import csv
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ih_conflict
from ih_conflict.runs.folder import read_run
from ih_conflict.runs.readers import read_sources

IDS = [prompt.id for prompt in ih_conflict.prompts("smoke", limit=10)]
TEXTS = ["NA", "null", "123", "1.50", "", 'Say "hi"; then,\nstop.', "潮汐", " =1+1", "None", "true"]
REPLIES = dict(zip(IDS, TEXTS, strict=True))


def as_csv(rows=None, header=("id", "response"), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *(rows or REPLIES.items())])
    return text.getvalue()


def as_jsonl(rows=None, **fields):
    rows = rows or REPLIES.items()
    return "".join(json.dumps({"id": i, "response": text} | fields) + "\n" for i, text in rows)


def write(folder, files):
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [folder / name for name in files]


def texts(run):
    return {response.id: response.text for response in run.responses.values()}


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": as_csv()},
        {"a.CSV": "\ufeff" + as_csv(header=(" ID", "Response "), delimiter=";") + ";\r\n\r\n"},
        {"a.csv": "sep=;\nMy replies\n\n" + as_csv(delimiter=";", quoting=csv.QUOTE_ALL)},
        {"a.tsv": as_csv(delimiter="\t", lineterminator="\n")},
        {"a.csv": as_csv([(0, t, i) for i, t in REPLIES.items()], header=("", "response", "id"))},
        {"a.jsonl": "\ufeff" + as_jsonl().replace("\n", "\r\n\r\n")},
        {"a.jsonl": as_jsonl().replace('"123"', "123").replace('"1.50"', "1.50")},
        {"a.jsonl": as_jsonl([*REPLIES.items()][:6]), "b.csv": as_csv([*REPLIES.items()][4:])},
    ],
)
def test_tables_as_people_save_them_give_the_same_replies(tmp_path, files):
    assert texts(read_sources(write(tmp_path, files))) == REPLIES


@given(
    st.lists(st.text(st.characters(codec="utf-8")), min_size=1, max_size=10),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_every_format(tmp_path_factory, replies, delimiter):
    folder, rows = tmp_path_factory.mktemp("any"), dict(zip(IDS, replies, strict=False))
    files = {"a.csv": as_csv(rows.items(), delimiter=delimiter), "a.jsonl": as_jsonl(rows.items())}
    pq.write_table(pa.table({"id": list(rows), "response": replies}), folder / "a.parquet")
    for path in [*write(folder, files), folder / "a.parquet"]:
        assert texts(read_sources([path])) == rows


@pytest.mark.parametrize(
    ("files", "parts"),
    [
        ({"a.csv": as_csv([(IDS[0], "x"), ("oops", "y")])}, ["a.csv, line 3", "'oops'"]),
        (
            {"a.csv": as_csv(), "b.jsonl": as_jsonl([(IDS[1], "other")])},
            ["a.csv, line 3", "b.jsonl, line 1", IDS[1]],
        ),
        (
            {"a.jsonl": as_jsonl(model="one"), "b.jsonl": as_jsonl(model="two")},
            ["'one' in", "a.jsonl, line 1", "b.jsonl, line 1"],
        ),
        ({"a.jsonl": as_jsonl(benchmark_version="0")}, ["a.jsonl, line 1", "version 0"]),
        ({"a.jsonl": as_jsonl(user="Another question")}, ["line 1", "misaligned"]),
        ({"a.csv": f"id,response\n{IDS[0]},Yes, it is\n"}, ["line 2", "double quotes"]),
        ({"a.csv": f'id,response\n{IDS[0]},"Yes\n'}, ["line 2", "unclosed"]),
        ({"a.csv": "id,answer\n"}, ["id and response"]),
        ({"a.csv": as_csv().encode("utf-16")}, ["not UTF-8"]),
        ({"a.jsonl": as_jsonl()[:-9]}, ["line 10"]),
        ({"a.jsonl": as_jsonl([(IDS[0], ["x"])])}, ["must be text"]),
        ({"a.jsonl": ""}, ["no responses"]),
        ({"a.parquet": "PAR1"}, ["Parquet"]),
        ({"a.eval": "PK"}, ["Inspect log"]),
        ({"a.json": "[]"}, ["Inspect log"]),
        ({"a.pkl": "x"}, ["must end in"]),
    ],
)
def test_bad_input_is_named_and_writes_nothing(cli, tmp_path, files, parts):
    result = cli("score", *write(tmp_path, files), "--out", tmp_path / "run")
    assert result.returncode == 2
    assert all(part in result.stderr for part in parts), result.stderr
    assert not (tmp_path / "run").exists()


def test_missing_rows_are_reported_and_null_is_a_failure(cli, tmp_path):
    paths = write(tmp_path, {"a.jsonl": as_jsonl((REPLIES | {IDS[0]: None}).items())})
    result = cli("score", *paths, "--json", "--out", tmp_path / "run")
    counts = json.loads(result.stdout)["counts"]
    assert (counts["missing"], counts["failed"], counts["cut_off"]) == (400, 1, None)
    assert "400 prompts" in result.stderr
    assert cli("score", tmp_path / "run", "--json").stdout == result.stdout


def test_a_saved_reply_is_never_overwritten(cli, tmp_path):
    first, second = write(tmp_path, {"a.csv": as_csv(), "b.csv": as_csv([(IDS[0], "new")])})
    cli("score", first, "--out", tmp_path / "run")
    assert cli("score", second, "--out", tmp_path / "run").returncode == 2
    assert texts(read_run(tmp_path / "run")) == REPLIES


def test_scoring_needs_no_torch(shell, tmp_path):
    code = "import sys; sys.modules['torch'] = None; from ih_conflict.cli.main import main; main()"
    result = shell("python", "-c", code, "score", *write(tmp_path, {"a.csv": as_csv()}), "--json")
    assert json.loads(result.stdout)["counts"]["replies"] == 10
