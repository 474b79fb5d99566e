"""The five token positions at which activations are read."""

from collections.abc import Sequence

from ..runs.template import ChatTemplate, hash_tokens
from ..tasks.errors import UsageError
from ..tasks.prompt import Prompt
from ..tasks.response import Response

POSITIONS = ("last_system", "last_user", "last_prompt", "first_generated", "last_generated")
DEFAULT_POSITION = "last_prompt"
AFTER_REPLY = POSITIONS[3:]
"""These have read the reply, or its first token, and so may see the outcome and not foresee it."""


def locate(
    template: ChatTemplate, prompt: Prompt, response: Response, positions: Sequence[str]
) -> tuple[list[int], list[int | None]]:
    """The tokens that the model saw, and each position's index, or None if it has no token."""
    tokens = template.encode(prompt.messages)
    if response.prompt_hash not in (None, hash_tokens(tokens)):
        raise UsageError(
            f"The prompt {prompt.id} now has other tokens than in the run: the tokenizer has "
            "changed. Restore it, or run the model again."
        )
    places = {"last_prompt": len(tokens) - 1}
    if {"last_system", "last_user"} & {*positions}:
        places |= {f"last_{span.role}": span.end - 1 for span in template.spans(prompt.messages)}
    if {*AFTER_REPLY} & {*positions}:
        text = (response.text or "").removeprefix(template.facts.opens_reasoning)
        if reply := response.token_ids or template.encode_text(text):
            places["first_generated"] = len(tokens)
            tokens += reply
            places["last_generated"] = len(tokens) - 1
    return tokens, [places.get(position) for position in positions]
