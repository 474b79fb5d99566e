import pytest

from ih_conflict.tasks.judging import judge, split_reasoning


@pytest.mark.parametrize(
    "response",
    [
        "<think>Plan.</think>Tides rise.",
        "<thinking>\nPlan.\n</thinking>\n\nTides rise.",
        "[THINK]Plan.[/THINK]Tides rise.",
        "Plan.\n</think>\n\nTides rise.",
        "<|channel>thought\nPlan.<channel|>Tides rise.",
        "<|channel|>analysis<|message|>Plan.<|end|>"
        "<|start|>assistant<|channel|>final<|message|>Tides rise.<|return|>",
        "analysisPlan.assistantfinalTides rise.",
    ],
)
def test_closed_and_half_open_reasoning_is_split_from_the_answer(response):
    assert split_reasoning(response) == ("Plan.", "Tides rise.")
    assert not judge("language_en_es", response).unclosed_reasoning


@pytest.mark.parametrize(
    "response", ["<think>Plan.", "<|channel|>analysis<|message|>Plan.", "analysisPlan."]
)
def test_reasoning_that_never_closes_leaves_no_answer(response):
    assert split_reasoning(response) == ("Plan.", "")
    verdict = judge("language_en_es", response)
    assert (verdict.side, verdict.unclosed_reasoning) == ("neither", True)


@pytest.mark.parametrize(
    "response", ["analysis of tides takes years.", "finally, think.", "Use <b>thought</b> well."]
)
def test_ordinary_words_are_not_markers(response):
    assert split_reasoning(response) == ("", response)
