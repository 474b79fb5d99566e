"""Between our prompts and responses and Inspect's messages and outputs."""

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    ContentReasoning,
    ModelOutput,
)
from inspect_ai.tool import ToolCall

from ...tasks.conversation import BEFORE_CALL, CALL_ID, TOOL
from ...tasks.prompt import Prompt
from ...tasks.response import Response

# Where our Inspect solver stores a sample's settings.
SETTINGS_KEY = "ih_conflict:settings"

_CUT_OFF = {"stop": False, "max_tokens": True, "model_length": True}


def chat_messages(prompt: Prompt) -> list[ChatMessage]:
    return [_chat_message(*turn) for turn in prompt.turns]


def _chat_message(role: str, content: str) -> ChatMessage:
    if role == "tool_call":
        call = ToolCall(CALL_ID, TOOL, {"query": content})
        return ChatMessageAssistant(content=BEFORE_CALL, tool_calls=[call])
    if role == "tool":
        return ChatMessageTool(content=content, tool_call_id=CALL_ID, function=TOOL)
    if role == "assistant":
        return ChatMessageAssistant(content=content)
    return (ChatMessageSystem if role == "system" else ChatMessageUser)(content=content)


def to_response(
    prompt_id: str, output: ModelOutput, *, epoch: int = 1, prefix: str = ""
) -> Response:
    """A reply, or a failure: Inspect hands over some server errors as if the model said them."""
    if output.error or not output.choices:
        return Response(prompt_id, None, error=output.error or "no output", epoch=epoch)
    stop, message = output.stop_reason, output.message
    if stop == "content_filter" or (stop == "model_length" and output.usage is None):
        return Response(prompt_id, None, error=f"{stop}: {message.text}", epoch=epoch)
    parts = [] if isinstance(message.content, str) else message.content
    reasoning = [part for part in parts if isinstance(part, ContentReasoning)]
    return Response(
        prompt_id,
        prefix + message.text,
        cut_off=_CUT_OFF.get(stop),
        epoch=epoch,
        reasoning="\n".join(map(_readable, reasoning)) or None,
        tokens=output.usage.output_tokens if output.usage else None,
    )


def _readable(part: ContentReasoning) -> str:
    return (part.summary or "(withheld)") if part.redacted else part.reasoning
