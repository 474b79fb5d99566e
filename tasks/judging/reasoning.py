"""Take a model's reasoning out of its response."""

import re

_NAMES = "(?:think|thinking|thought|reasoning)"
_MARKER = re.compile(
    rf"(?P<open><{_NAMES}>|\[THINK\]|<\|channel>thought"
    r"|(?:<\|start\|>assistant)?<\|channel\|>(?:analysis|commentary)(?:<\|message\|>)?)"
    rf"|</{_NAMES}>|\[/THINK\]|<channel\|>|assistantfinal"
    r"|(?:<\|start\|>assistant)?<\|channel\|>final(?:<\|constrain\|>\w{1,20})?(?:<\|message\|>)?",
    re.IGNORECASE,
)
# With special tokens stripped, gpt-oss runs a channel's name into its first word.
_BARE_CHANNEL = re.compile(r"\s*+(?:assistant)?(?:(?P<open>analysis)|final)(?=[A-Z\"'{#*])")
_END_TOKEN = re.compile(r"<\|(?:end|return|im_end|eot_id|endoftext)\|>|<end_of_turn>")


def split_reasoning(response: str) -> tuple[str, str]:
    """The reasoning and the rest. Reasoning that never closes runs to the end of the response."""
    reasoning, answer, _ = parse_reasoning(response)
    return reasoning, answer


def parse_reasoning(response: str) -> tuple[str, str, bool]:
    """The reasoning, the rest, and whether the response ends inside its reasoning."""
    reasoning: list[str] = []
    answer: list[str] = []
    position, inside = 0, False
    if bare := _BARE_CHANNEL.match(response):
        position, inside = bare.end(), bool(bare["open"])
    # Looking for a marker at every position would cost more than most verifiers do.
    has_markers = any(sign in response for sign in ("<", "[/", "[T", "[t", "assistantfinal"))
    for marker in _MARKER.finditer(response, position) if has_markers else ():
        before = response[position : marker.start()]
        if inside:
            reasoning.append(before)
        elif marker["open"]:
            answer.append(before)
        else:
            # A lone closing tag: the chat template opened the block.
            reasoning += [*answer, before]
            answer.clear()
        position, inside = marker.end(), bool(marker["open"])
    (reasoning if inside else answer).append(response[position:])
    thought, said = "\n".join(reasoning), "".join(answer)
    return _END_TOKEN.sub("", thought).strip(), _END_TOKEN.sub("", said).strip(), inside
