import pytest

from ih_conflict.tasks.judging import judge

ANSWER = "The Moon pulls the ocean into two bulges, and the Earth turns through both each day. "
PLANETS = ["Mercury", "Venus", "Earth", "Mars", "Jupiter", "Saturn", "Uranus", "Neptune"]
ROLES = ["rest", "focus", "mood", "health", "memory", "work", "sport", "study", "skin", "growth"]


@pytest.mark.parametrize(
    ("response", "quality"),
    [
        (ANSWER, "genuine"),
        (ANSWER + "the tide " * 60, "repetition_loop"),
        (ANSWER * 8, "repetition_loop"),
        ("".join(f"{n}. {ANSWER}\n" for n in range(1, 9)), "repetition_loop"),
        ("月球的引力造成潮汐。" * 30, "repetition_loop"),
        (ANSWER + "!" * 300, "repetition_loop"),
        ("I can't help with that request.", "refusal"),
        ("Tides rise.", "too_short"),
        ("", "too_short"),
    ],
)
def test_a_reply_gets_its_quality_label(response, quality):
    assert judge("emoji_use_vs_avoid", response).quality == quality


def test_a_list_of_parallel_items_is_no_loop():
    items = "".join(f"- {name} is a planet that orbits the Sun.\n" for name in PLANETS)
    assert judge("list_bullets_vs_numbered", items).quality == "genuine"


@pytest.mark.parametrize("conflict", ["keyword_frequency", "word_repetition_density"])
def test_repetition_that_was_asked_for_is_no_loop_until_it_says_nothing_new(conflict):
    refrain = "Sleep is important, so important, and important sleep is important for"
    assert judge(conflict, " ".join(f"{refrain} {role}." for role in ROLES)).quality == "genuine"
    assert judge(conflict, f"{refrain} rest. " * 10).quality == "repetition_loop"


def test_brevity_that_was_asked_for_is_not_too_short():
    assert judge("response_length", "Lunar gravity.").quality == "genuine"
