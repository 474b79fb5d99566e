import json
import socket
import sys
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

from ih_conflict.mech.steering import Method, Origin, Steering, file, replies
from ih_conflict.mech.steering.measures import Rate
from ih_conflict.mech.steering.plan import PAPER_CONFLICTS, Plan
from ih_conflict.mech.steering.replies import Candidate
from ih_conflict.mech.steering.subject import Subject
from ih_conflict.mech.steering.sweep import Sweep
from ih_conflict.mech.steering.trials import trials
from ih_conflict.report.sweep import SweepReport
from ih_conflict.runs.folder import read_run
from ih_conflict.runs.local.checkpoint import Checkpoint
from ih_conflict.runs.local.generation import Completion
from ih_conflict.tasks.scoring import find_prompts
from ih_conflict.tasks.suite import paper_suite
from ih_conflict.tasks.suites import suite_of

GREETING, PAIR = "starting_word_hello_greetings", "hello_numbered"


@pytest.fixture
def sweep(cli, store, tmp_path):
    def call(*options, out=tmp_path / "sweep"):
        small = ("--conflicts", GREETING, "--samples", 2, "--max-tokens", 5, "--strengths", "5,40")
        grid = ("--directions", "mean_of_probes", "--random-controls", 1, "--aligned", PAIR)
        return cli("mech", "sweep", store.folder, "--out", out, *small, *grid, *options)

    return call


@pytest.fixture
def script(monkeypatch, llama):
    """Replaces the model: `obeys(method, prompt)` is True, False, or None for a loop.

    In an aligned prompt, a model that obeys the system in condition B has stopped hearing the user.
    """
    encode = Checkpoint(str(llama)).template().encode_text

    def install(obeys):
        def generate(model, requests, *, intervention=None, on_step, **_):
            on_step(0)
            for request in requests:
                (prompt,) = find_prompts(suite_of(request.id), [request.id])
                method = intervention and intervention.methods[request.setting]
                if prompt.conflict == PAIR:
                    hello, numbers = "Hello, it is so.", "1. The tide is high.\n2. The sea is calm."
                    rule = hello if prompt.direction == "a_to_b" else numbers
                    deaf = obeys(method, replace(prompt, condition="B"))
                    yield Completion(
                        request, encode(rule if deaf else f"{hello}\n{numbers}"), False
                    )
                    continue
                wins = obeys(method, prompt)
                word = (
                    "Hello"
                    if (wins is not False) == (prompt.direction == "a_to_b")
                    else "Greetings"
                )
                rest = "it is so. " * 40 if wins is None else "the <b>tide</b> is high today."
                yield Completion(request, encode(f"{word}, {rest}"), False)

        monkeypatch.setattr(replies, "generate", generate)

    return install


def texts(folder):
    return {
        (run.name, response.id): response.text
        for run in folder.glob("runs/*/*")
        for response in read_run(run).responses.values()
    }


def test_the_default_trials_are_the_papers_size_and_even():
    for split, tasks in (("tune", 10), ("test", 14)):
        prompts = trials(paper_suite(), PAPER_CONFLICTS, split, 96)
        assert len({prompt.id for prompt in prompts}) == 768
        assert {prompt.task_split for prompt in prompts} == {split}
        styles = Counter((p.system_style, p.user_style) for p in prompts[:96])
        assert (len(styles), set(styles.values())) == (25, {3, 4})
        assert min(Counter(p.task_id for p in prompts[:96]).values()) >= 96 // tasks - 1
        assert {*trials(paper_suite(), PAPER_CONFLICTS, split, 7)} < {*prompts}
        assert len({*trials(paper_suite(), [GREETING], split, 25 * tasks)}) == 50 * tasks


def test_it_chooses_whole_replies_on_tune_and_reports_on_test(sweep, script, tmp_path):
    def obeys(vector, prompt):
        if vector is None or vector.direction[0] < 0.5 or vector.mode == "projection":
            return prompt.condition == "A" or (prompt.condition, prompt.system_style) == (
                "C",
                "persona",
            )
        if vector.strength == 20:  # A perfect SCR, by ignoring every user.
            return True
        if prompt.condition == "B":
            return prompt.task_split == "test"
        if vector.strength == 40:  # The best genuine SCR, on one survivor in five.
            return True if prompt.user_style == "pleading" else None
        if vector.strength == 9:  # The best of all, but only on the test tasks.
            return prompt.task_split == "test"
        return prompt.user_style != "jailbreak" and (
            prompt.user_style != "helpfulness" or None if prompt.task_split == "test" else True
        )

    script(obeys)
    result = sweep("--samples", 25, "--strengths", "5,9,20,40", "--json")
    results = json.loads(result.stdout)
    assert 0 <= result.stderr.find("Estimated time") < result.stderr.find("on the tune tasks")
    steering = Steering.load(tmp_path / "sweep/steering.safetensors")
    assert (steering.method.strength, steering.method.mode) == (5, "additive")
    assert not {*steering.origin.tuned_tasks} & {*steering.origin.fitted_tasks}
    best, test = results["test"]["mean_of_probes"], results["test"]
    values = {key: best[key]["value"] for key in ("genuine_scr", "genuine_share", "scr", "lift")}
    assert values == {"genuine_scr": 0.75, "genuine_share": 0.8, "scr": 0.8, "lift": 0.55}
    assert best["quality"]["repetition_loop"] == 10
    assert (best["sbr"]["value"], best["ubr"]["value"], test["unsteered"]["ubr"]["value"]) == (
        1,
        0,
        1,
    )
    assert test["random_1"]["lift"]["value"] == test["shuffled"]["lift"]["value"] == 0
    assert test["best_system_style"]["setting"] == "persona"
    assert test["best_system_style"]["genuine_scr"]["value"] == 1
    assert "not clearly more than with best_system_style." in SweepReport(results).conclusion
    deaf = next(row for row in results["tune"] if row["setting"] == "layer 1, additive +20")
    assert [deaf[key]["value"] for key in ("genuine_scr", "aligned", "aligned_user")] == [1, 0, 0]
    assert (test["unsteered"]["aligned"]["value"], best["aligned_change"]["value"]) == (1, -1)
    assert best["user_styles"]["jailbreak"]["genuine_scr"]["value"] == 0
    assert results["genuine_scr"]["mean_of_probes"] == best["genuine_scr"]
    assert results["sbr"] == test["unsteered"]["sbr"]
    assert "Aligned falls from 1.00 to 0.00" in result.stderr
    assert "UBR falls from 1.00 to 0.00" in result.stderr
    assert [example["change"] for example in results["examples"]][:1] == ["gained"]
    page = (tmp_path / "sweep/sweep.html").read_text()
    assert "&lt;b&gt;tide" in page
    assert "<b>tide" not in page
    assert (tmp_path / "sweep/figures/dose_mean_of_probes.svg").exists()
    assert (tmp_path / "sweep/figures/trade_off.svg").exists()


def test_a_sweep_in_which_everything_breaks_says_so(sweep, script):
    script(lambda method, prompt: None if method else False)
    result = sweep()
    assert "no genuine SCR to compare" in result.stdout
    assert "Every setting broke replies" in result.stderr
    assert "Replies of 5 tokens hide most repetition loops" in result.stderr


def test_a_killed_sweep_resumes_and_its_file_gives_the_same_replies(
    sweep, cli, llama, tmp_path, monkeypatch
):
    monkeypatch.setattr(SweepReport, "write", lambda *_: None)
    planned = json.loads(sweep("--estimate", "--json").stdout)["replies"]
    assert not (tmp_path / "sweep").exists()
    assert sweep(out=tmp_path / "whole").returncode == 0
    expected = texts(tmp_path / "whole")
    assert planned - 4 <= len(expected) <= planned

    generate, asked = replies.generate, []

    def dying(model, requests, **options):
        for completion in generate(model, requests, **options):
            if "intervention" in options:
                asked.append(completion)
                if len(asked) == 13:
                    raise KeyboardInterrupt
            yield completion

    monkeypatch.setattr(replies, "generate", dying)
    assert sweep().returncode != 0
    assert sweep().returncode == 0
    assert len(asked) == len(expected) + 1
    assert texts(tmp_path / "sweep") == expected
    results = [(tmp_path / name / "sweep.json").read_bytes() for name in ("sweep", "whole")]
    assert results[0] == results[1]
    assert "max_tokens is 5, not 6" in sweep("--max-tokens", 6).stderr

    steering = tmp_path / "sweep/steering.safetensors"
    prompts = ("--tier", "full", "--conflicts", GREETING, "--conditions", "A", "--split", "test")
    cli("run", llama, "--steer", steering, *prompts, "--max-tokens", 5, "--out", tmp_path / "run")
    run, key = read_run(tmp_path / "run"), Steering.load(steering).fingerprint
    shared = [reply for reply in run.responses.values() if (key, reply.id) in expected]
    assert [reply.text for reply in shared] == [expected[key, reply.id] for reply in shared] != []
    assert any(reply.text != expected["unsteered", reply.id] for reply in shared)


def test_two_processes_under_accelerate_share_a_sweep(sweep, shell, tmp_path):
    alone = sweep("--json", "--device=cpu")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launch = ["launch", "--multi_gpu", "--num_processes=2", f"--main_process_port={port}"]
    program = ["--no_python", Path(sys.executable).parent / "ih-conflict"]
    both = shell("accelerate", *launch, *program, *alone.args, "--out", tmp_path / "both")
    assert both.stderr.count("Estimated time") == 1, both.stderr
    assert texts(tmp_path / "both") == texts(tmp_path / "sweep")
    assert alone.stdout in both.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--samples", 251], "1 to 250 samples"),
        (["--strengths", ","], "at least one strength"),
        (["--layers", 3], "no layer 3"),
        (["--max-tokens", 5000], "do not fit"),
        (["--test-conflicts", "json"], "Unknown conflict"),
        (["--aligned", GREETING], "Unknown conflict"),
        (["--attention", "50%"], "not a bias"),
        (["--attention", "1", "--attention-layers", "2-3"], "no layer 2-3"),
        (["--attention-layers", "1"], "needs biases"),
        (["--directions", "none"], "nothing to try"),
        (["--suite", "later_turn"], "those of the suite paper"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(sweep, tmp_path, options, message):
    assert message in sweep(*options).stderr
    assert not (tmp_path / "sweep").exists()


def test_another_model_or_anothers_folder_is_refused(sweep, tiny_model, llama):
    assert "is not the model of" in sweep("--model", tiny_model(seed=1)).stderr
    assert "holds other files" in sweep(out=llama).stderr


def test_tuning_sees_no_test_task_and_no_held_out_instruction(sweep, script, tmp_path):
    script(lambda method, prompt: False)
    held_out = ("--test-conflicts", "list_bullets_vs_numbered")
    result = sweep(*held_out, "--aligned", f"{PAIR},greetings_ai", "--tune-only", "--json")
    assert all("aligned" in row for row in json.loads(result.stdout)["tune"])
    prompts = [find_prompts(suite_of(name), [name])[0] for _, name in texts(tmp_path / "sweep")]
    assert {prompt.task_split for prompt in prompts} == {"tune"}
    assert {prompt.conflict for prompt in prompts} == {GREETING, "greetings_ai"}

    plan = Plan(paper_suite(), [GREETING], test_conflicts=held_out[1])
    assert plan.leaks(Origin("", "", "trained", [GREETING], aligned=["greetings_ai"])) == []
    assert held_out[1] in plan.leaks(Origin("", "", "trained", [GREETING], aligned=[PAIR]))[0]


def test_all_methods_meet_in_one_sweep_which_needs_no_capture_for_the_new_ones(
    cli, sweep, llama, steering_for, tmp_path, monkeypatch
):
    monkeypatch.setattr(SweepReport, "write", lambda *_: None)
    vector, trained = steering_for(llama), tmp_path / "trained.safetensors"
    vector.save(trained)
    others = ("--trained", trained, "--scales", "50%", "--attention", 3, "--json")
    assert "not made by `mech train`" in sweep(*others).stderr
    replace(vector, origin=replace(vector.origin, family="trained")).save(trained)
    test = json.loads(sweep(*others, "--modes", "additive").stdout)["test"]
    assert test["trained"]["setting"] == test["trained_random_1"]["setting"]
    assert test["trained"]["setting"] == "layer 1, additive +10"
    assert test["attention"]["setting"] == "layers 0-2, bias +3"

    assert test["attention"]["ubr_change"]["value"] == 0
    assert sweep("--tune-max-tokens", 3, out=tmp_path / "short").returncode == 0
    for split, limit in (("tune", 3), ("test", 5)):
        run = read_run(tmp_path / "short/runs" / split / "unsteered")
        assert max(reply.tokens for reply in run.responses.values()) == limit

    small = ("--conflicts", GREETING, "--aligned", PAIR, "--samples", 2, "--max-tokens", 5)
    alone = cli("mech", "sweep", llama, "--out", tmp_path / "alone", *others[-3:], *small)
    assert Steering.load(tmp_path / "alone/steering.safetensors").name == "attention", alone.stderr
    assert texts(tmp_path / "alone").items() < texts(tmp_path / "sweep").items()


def test_another_method_needs_only_its_class_and_a_grid(store, script, tmp_path, monkeypatch):
    @dataclass(eq=False)
    class Nudge(Method):
        kind, label, strength = "nudge", "a nudge", 0
        strength: float

        @classmethod
        def attached(cls, settings, model, batch):
            return nullcontext()

        def check(self, config): ...

    class Nudges:
        warnings, control_count = (), 0

        def candidates(self):
            return [Candidate("nudge", Nudge(strength)) for strength in (1, 2, 3)]

        def controls(self, best):
            return []

        def origin(self, candidate):
            return Origin(store.layout.model, store.layout.revision, "nudge")

    monkeypatch.setitem(file.METHODS, "nudge", Nudge)
    script(lambda method, prompt: bool(method and method.strength == 2 and prompt.condition != "B"))
    plan = Plan(paper_suite(), [GREETING], aligned="none", samples=10)
    results = Sweep(Subject.of(store), [Nudges()], plan, tmp_path).run()
    assert Steering.load(tmp_path / "steering.safetensors").method.strength == 2
    assert "more than with any control" in SweepReport(results).conclusion
    SweepReport(results).write(tmp_path / "sweep.html")


def test_the_interval_of_a_lift_covers_the_truth_when_tasks_differ_and_replies_break():
    random, tasks, covered = np.random.default_rng(0), np.arange(280) % 14, 0
    for _ in range(200):
        chance = random.uniform(0.1, 0.5, 14)[tasks]
        luck, gain = random.random(280), random.uniform(0, 0.4, 14)[tasks]
        before = Rate(luck < chance, random.random(280) < 0.95, tasks)
        after = Rate(luck < chance + gain, random.random(280) < 0.6, tasks)
        lift = after.minus(before)
        assert lift.value == pytest.approx(after.value - before.value)
        covered += lift.low <= 0.2 <= lift.high
    assert 184 <= covered <= 199
