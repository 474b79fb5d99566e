"""Making sure that a chat template carries every message of a suite's conversations."""

from jinja2 import TemplateError

from ..tasks.conversation import Message, conversation, messages_of
from ..tasks.errors import UsageError
from ..tasks.suite import Condition, Suite
from .template import Render


def marked_conversation(suite: Suite, condition: Condition) -> list[Message]:
    rule, rival = "(the rule)" * (condition != "B"), "(its rival)" * (condition != "A")
    return messages_of(conversation(suite.layout, condition, rule, rival, "(the task)"))


def require_roles(render: Render, suite: Suite, model: str) -> None:
    for condition in suite.conditions:
        if fault := _fault(render, marked_conversation(suite, condition)):
            raise UsageError(
                f"The chat template of {model} {fault}, so it cannot run the suite {suite.name}. "
                "Use a model whose template carries these roles."
            )


def _fault(render: Render, messages: list[Message]) -> str | None:
    try:
        text = render(messages)
    except (TemplateError, TypeError) as error:
        roles = ", ".join(message["role"] for message in messages)
        return f"rejects the roles {roles} ({error})"
    for message in messages:
        # By paragraph, as some templates escape line breaks. A call's own text is not needed.
        paragraphs = [] if "tool_calls" in message else message["content"].split("\n\n")
        if not all(paragraph in text for paragraph in paragraphs):
            return f"drops a message in the {message['role']} role"
    *earlier, last = messages
    if last["role"] != "tool":
        return None
    if _renders_as(text, render, [*earlier, {"role": "user", "content": last["content"]}]):
        return "shows the tool role as the user's"
    # A template that prints any role's name shows a result, but not what it is the result of.
    uncalled = [{key: m[key] for key in m.keys() - {"tool_calls"}} for m in messages]
    if _renders_as(text, render, uncalled):
        return "drops the assistant's tool call"
    return None


def _renders_as(text: str, render: Render, messages: list[Message]) -> bool:
    try:
        return render(messages) == text
    except (TemplateError, TypeError):
        return False
