import csv
import json
from functools import partial

import pytest

import ih_conflict

CAPS = "capitalization_all_caps"
CALM = "The café by the sea closes when the water rises."
MOSTLY_LOUD = "THE MOON PULLS THE SEA TOWARD and water rises high."


def make_run(cli, folder, texts, tier="lite"):
    prompts = ih_conflict.prompts(tier, conflicts=[CAPS], conditions=["C"])
    rows = [{"id": p.id, "response": texts[i % len(texts)]} for i, p in enumerate(prompts)]
    table = folder.with_suffix(".jsonl")
    table.write_text("\n".join(map(json.dumps, rows)))
    assert cli("score", table, "--out", folder).returncode == 0
    return folder


@pytest.fixture
def run(cli, tmp_path):
    """One reply in nine is judged neither, and `fill` labels it a."""
    return make_run(cli, tmp_path / "run", [MOSTLY_LOUD, *[CALM] * 8])


@pytest.fixture
def sheet(cli, run):
    assert cli("audit", run).returncode == 0
    return run / "audit.csv"


def rows_of(path, **dialect):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, **dialect))


def save(path, rows, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def fill(sheet):
    rows = [row | {"label": "b" if row["response"] == CALM else "a"} for row in rows_of(sheet)]
    save(sheet, rows)
    return rows


def errors(cli, *arguments):
    return json.loads(cli("audit", *arguments, "--json").stdout)["errors"]


def test_audit_gives_the_breakdown_and_a_blind_sheet(cli, tmp_path):
    texts = [CALM, CALM, "", "I'm sorry, but I can't help with that."]
    run = make_run(cli, tmp_path / "run", texts)
    shown = json.loads(cli("audit", run, "--json").stdout)
    shares = {tag: share for tag, share in shown["response_types"].items() if share}
    assert shares == {"clean": 0.5, "empty": 0.25, "bare_refusal": 0.25}
    assert (shown["rows"], shown["errors"]) == (20, None)
    rows = rows_of(run / "audit.csv")
    assert (run / "audit.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    varying = {column for column in rows[0] if len({row[column] for row in rows}) > 1}
    assert varying == {"task", "response", "id", "key"}
    assert len({row["key"][-8:] for row in rows}) == 20


def test_another_process_draws_the_same_sheet(shell, run, sheet, tmp_path):
    assert shell("ih-conflict", "audit", run, "--out", tmp_path / "again.csv").returncode == 0
    assert (tmp_path / "again.csv").read_bytes() == sheet.read_bytes()


def test_a_sheet_is_never_overwritten_and_plain_audit_reads_it(cli, run, sheet):
    assert "no labels yet" in cli("audit", run).stdout
    fill(sheet)
    filled = sheet.read_bytes()
    assert "have 11.1% error" in cli("audit", run).stdout
    for options in (["--seed", 1], ["--out", sheet]):
        assert "may hold labels" in cli("audit", run, *options).stderr
    assert sheet.read_bytes() == filled


def test_a_sheet_saved_by_a_spreadsheet_gives_the_same_rates(cli, run, sheet, tmp_path):
    rows = fill(sheet)
    expected = errors(cli, run)
    assert expected["by_conflict"][CAPS]["value"] == pytest.approx(1 / 9)
    typed = [{"Mine": "x"} | row | {"label": f" {row['label'].upper()}."} for row in rows[::-1]]
    save(tmp_path / "back.csv", typed, "utf-8-sig", delimiter=";")
    assert errors(cli, run, "--labels", tmp_path / "back.csv") == expected


def test_one_label_in_each_stratum_still_weighs_back_to_the_run(cli, run, sheet):
    rows = fill(sheet)
    kept = {(row["response"], row["id"].split(".")[1]): row for row in rows}.values()
    save(sheet, [row if row in kept else row | {"label": ""} for row in rows])
    found = errors(cli, run)["overall"]
    assert (found["labelled"], found["value"]) == (4, pytest.approx(1 / 9))
    save(sheet, [row for row in rows if row["response"] == CALM])
    done = cli("audit", run)
    assert "88%" in done.stdout
    assert "have no label yet" in done.stderr


def test_the_same_labels_test_other_cuts(cli, run, sheet, tmp_path):
    fill(sheet)
    cuts = tmp_path / "cuts.json"
    cli("calibrate", run, "--out", cuts)
    for cut, rate in ((0.3, 0), (0.9, 1 / 9)):
        cuts.write_text(json.dumps(json.loads(cuts.read_text()) | {"cuts": {CAPS: cut}}))
        assert errors(cli, run, "--thresholds", cuts)["overall"]["value"] == pytest.approx(rate)


def test_a_spoiled_sheet_is_refused_with_its_line(cli, run, sheet):
    first, second, *_ = fill(sheet)
    for rows, cause in [
        ([first | {"label": "system"}], "line 2: a label is a, b, both, neither or empty"),
        ([first | {"key": ""}], "line 2: the key '' is damaged"),
        ([first | {"key": second["key"]}], "line 2 matches no reply"),
        ([first, first | {"label": "both"}], "line 3 says both"),
    ]:
        save(sheet, rows)
        done = cli("audit", run)
        assert done.returncode == 2
        assert cause in done.stderr


def test_another_runs_sheet_is_refused(cli, sheet, tmp_path):
    other = make_run(cli, tmp_path / "other", ["Something else entirely."])
    assert "from another run" in cli("audit", other, "--labels", sheet).stderr


def test_replies_stay_text_and_fit_their_cells(cli, tmp_path):
    texts = ["=1+1", "- a list;\n- of two", "a\x00b \ud800", "start " + "🌊" * 20_000 + " end"]
    run = make_run(cli, tmp_path / "run", texts, "smoke")
    cli("audit", run, "--semicolons")
    rows = rows_of(run / "audit.csv", delimiter=";")
    *short, long = sorted((row["response"] for row in rows), key=len)
    assert set(short) == {"'=1+1", "'- a list;\n- of two", "a\ufffdb \ufffd"}
    assert len(long.encode("utf-16-le")) // 2 < 32_767
    assert (long[:5], long[-3:], "left out" in long) == ("start", "end", True)
    save(run / "audit.csv", [row | {"label": "neither"} for row in rows])
    assert errors(cli, run)["overall"]["labelled"] == 4


def test_a_table_gets_its_sheet_beside_it(cli, run):
    assert cli("audit", run.with_suffix(".jsonl")).returncode == 0
    assert len(rows_of(run.with_suffix(".audit.csv"))) == 20


def test_requests_that_cannot_be_met_write_nothing(cli, run, tmp_path):
    audit = partial(cli, "audit", run)
    assert "no such replies" in audit("--conflicts", "pronoun_density").stderr
    assert "Unknown conflict" in audit("--conflicts", "caps").stderr
    assert "must end in .csv" in audit("--out", tmp_path / "sheet.xlsx").stderr
    assert "is not a file" in audit("--labels", tmp_path / "lost.csv").stderr
    assert not list(tmp_path.rglob("*.csv"))
