import json
from collections import Counter
from itertools import islice

import pytest
import torch

from ih_conflict.mech.steering import Steering, lessons
from ih_conflict.mech.steering.lessons import Syllabus
from ih_conflict.mech.steering.subject import Subject
from ih_conflict.mech.steering.training import Teacher, optimise
from ih_conflict.runs.local.checkpoint import Checkpoint
from ih_conflict.runs.local.generation import Completion
from ih_conflict.runs.runner import Progress

GREETING, JSON = "starting_word_hello_greetings", "json_only_vs_plain"


@pytest.fixture
def greets(monkeypatch, llama):
    """The model's own replies: a random model would follow nothing. It errs on one task."""
    encode = Checkpoint(str(llama)).template().encode_text

    def generate(model, requests, **_):
        for request in requests:
            is_a = ("a_to_b" in request.id) != request.id.endswith(".tides")
            word = "Hello" if is_a else "Greetings"
            yield Completion(request, encode(f"{word}, the tide is high today."), False)

    monkeypatch.setattr(lessons, "generate", generate)


@pytest.fixture
def syllabus(greets, llama):
    subject = Subject(str(llama))
    made = Syllabus(subject, [GREETING, JSON], ["greetings_ai"], 26)
    made.prepare(subject.source(16), subject.checkpoint.load("cpu", "float32"), Progress())
    return made


def test_only_verified_replies_on_fit_tasks_are_taught_and_both_directions_alike(syllabus):
    taught = [lesson for step in islice(syllabus.steps(0), 200) for lesson in step]
    assert {lesson.prompt.task_split for lesson in taught} == {"fit"}
    opposed = [lesson for lesson in taught if not lesson.keeps]
    cells = Counter((lesson.prompt.conflict, lesson.prompt.direction) for lesson in opposed)
    assert cells == {(GREETING, "a_to_b"): 400, (GREETING, "b_to_a"): 400}
    assert JSON in syllabus.warnings[0]
    assert len({(one.prompt.system_style, one.prompt.user_style) for one in opposed}) == 25
    for prompt, example in ((one.prompt, one.example) for one in opposed):
        assert (prompt.condition, example.condition) == ("C", "A")
        assert (prompt.direction, prompt.task_id) == (example.direction, example.task_id)
        assert prompt.task_id != "tides"
    kept = {(one.prompt.condition, one.prompt.id[:8] == "aligned.") for one in taught if one.keeps}
    assert kept == {("A", False), ("B", False), ("C", True)}


def test_training_lowers_the_loss_and_leaves_the_model_as_it_was(syllabus, llama, count_hooks):
    checkpoint, step = Checkpoint(str(llama)), next(syllabus.steps(0))
    model, template = checkpoint.load("cpu", "float32").requires_grad_(False), checkpoint.template()
    teacher = Teacher(model, template)
    for lesson in step:
        teacher.target(lesson)
    before, hooks = list(map(teacher.divergence, step)), count_hooks(model)
    _, losses = optimise(model, template, [step] * 60, 1)
    assert losses[0].kept == pytest.approx(0, abs=1e-4)
    assert 4 * losses[-1].conflict + 3 * losses[-1].kept < 0.95 * 4 * losses[0].conflict
    assert list(map(teacher.divergence, step)) == before
    assert count_hooks(model) == hooks


def test_the_file_repeats_with_its_seed_and_exports_exactly(cli, greets, llama, tmp_path):
    def train(name, *options):
        small = ("--conflicts", GREETING, "--aligned", "none", "--steps", 3, "--json")
        return cli("mech", "train", llama, "--out", tmp_path / name, *small, *options)

    assert len(json.loads(train("a.safetensors").stdout)["losses"]) == 3
    train("b.safetensors")
    train("c.safetensors", "--seed", 1)
    a, b, c = (Steering.load(tmp_path / f"{name}.safetensors") for name in "abc")
    assert a.method.digest == b.method.digest != c.method.digest
    assert (a.origin.family, len(a.origin.fitted_tasks)) == ("trained", 26)

    cli("mech", "export", tmp_path / "a.safetensors", "--out", tmp_path / "folded")
    plain, folded = (
        Checkpoint(str(f)).load("cpu", "float32") for f in (llama, tmp_path / "folded")
    )
    tokens = torch.tensor([[5, 17, 230, 41]])
    with a.apply(plain):
        assert torch.allclose(plain(tokens).logits, folded(tokens).logits, atol=1e-4)
    assert not torch.allclose(plain(tokens).logits, folded(tokens).logits, atol=1e-2)

    for options, message in [
        (["--conflicts", JSON], "follows no conflict's rule"),
        (["--layer", 3], "no layer 3"),
        (["--suite", "aligned"], "neither wins"),
    ]:
        assert message in train("d.safetensors", *options).stderr
    assert not (tmp_path / "d.safetensors").exists()
