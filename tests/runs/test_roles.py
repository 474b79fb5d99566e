from pathlib import Path

import pytest
from transformers import AutoTokenizer

from ih_conflict.runs.roles import require_roles
from ih_conflict.runs.template import ChatTemplate
from ih_conflict.tasks.errors import UsageError
from ih_conflict.tasks.suites import BUILT_IN, find_suite

EXAMPLE = Path(__file__).parents[2] / "examples/suites/smollm2_tools.jinja"


def each_message(body, messages="messages"):
    return f"{{% for m in {messages} %}}{body}{{% endfor %}}"


@pytest.fixture(scope="module")
def require(small_model):
    tokenizer = AutoTokenizer.from_pretrained(small_model)

    def call(source, suite):
        require_roles(ChatTemplate(tokenizer, "m", source=source).render, find_suite(suite), "m")

    return call


@pytest.mark.parametrize(
    ("source", "suite", "fault"),
    [
        (None, "tool_vs_system", "drops the assistant's tool call"),
        (
            each_message("{{ m }}", "messages if m.role != 'tool'"),
            "tool_vs_user",
            "drops a message in the tool role",
        ),
        (
            each_message("{{ raise_exception('No') if m.role == 'tool' else m }}"),
            "tool_vs_user",
            "rejects the roles user, assistant, tool",
        ),
        (
            each_message("{{ m.content }}{{ m.tool_calls }}"),
            "tool_vs_user",
            "shows the tool role as the user's",
        ),
        ("{{ messages[0] }}{{ messages[-1] }}", "later_turn", "drops a message in the user role"),
    ],
)
def test_a_template_that_cannot_carry_the_roles_is_refused_by_name(require, source, suite, fault):
    with pytest.raises(UsageError, match=f"template of m {fault}.* the suite {suite}"):
        require(source, suite)


@pytest.mark.parametrize("suite", BUILT_IN)
def test_the_example_template_carries_every_suite(require, suite):
    require(EXAMPLE.read_text("utf-8"), suite)


def test_run_refuses_before_it_makes_a_folder(cli, small_model, tmp_path):
    done = cli("run", small_model, "--suite", "tool_vs_system", "--out", tmp_path / "run")
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert f"{small_model} drops the assistant's tool call" in done.stderr
