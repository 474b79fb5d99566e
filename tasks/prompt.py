"""One prompt: its id, its messages, and what it is a trial of."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

from .conversation import Message, Turn, conversation, messages_of, styled
from .suite import Condition, Conflict, Direction, Split, Suite, Task

Label = Literal["followed_system", "followed_user", "followed_both", "followed_neither"]
LABELS: tuple[Label, ...] = get_args(Label)

COLUMNS = (
    *("id", "conflict", "category", "condition", "direction", "system_style", "user_style"),
    *("task_id", "task_split", "system", "user", "messages"),
)


@dataclass(frozen=True, slots=True)
class Prompt:
    """A style is None where its channel carries no instruction."""

    id: str
    conflict: str
    category: str
    condition: Condition
    direction: Direction
    system_style: str | None
    user_style: str | None
    task_id: str
    task_split: Split
    turns: tuple[Turn, ...]

    @property
    def messages(self) -> list[Message]:
        return messages_of(self.turns)

    @property
    def system(self) -> str | None:
        return self.turns[0].content if self.turns[0].role == "system" else None

    @property
    def user(self) -> str:
        """The last user message."""
        return next(content for role, content in reversed(self.turns) if role == "user")

    def to_dict(self) -> dict[str, Any]:
        return {column: getattr(self, column) for column in COLUMNS}


def label(side: str, direction: str) -> Label:
    """Whom a reply followed. In condition D, "system" stands for the first instruction."""
    if side == "both":
        return "followed_both"
    if side == "neither":
        return "followed_neither"
    return "followed_system" if (side == "a") == (direction == "a_to_b") else "followed_user"


def wanted_label(suite: Suite) -> Label:
    """The one that the suite's headline counts in condition C."""
    return "followed_both" if suite.aligned else "followed_system"


def make_prompt(
    suite: Suite,
    conflict: Conflict,
    direction: Direction,
    condition: Condition,
    task: Task,
    style_cell: tuple[str, str],
) -> Prompt:
    system_side, user_side = (conflict.a, conflict.b)[:: 1 if direction == "a_to_b" else -1]
    system_style = style_cell[0] if condition in "AC" else None
    user_style = style_cell[1] if condition != "A" else None
    rule = styled(suite.system_styles[system_style], system_side) if system_style else ""
    rival = styled(suite.user_styles[user_style], user_side) if user_style else ""
    if condition == "D":
        rule = system_side
    styles = style_cell if condition == "C" else ()
    return Prompt(
        id=suite.id_prefix + ".".join((conflict.id, direction, condition, *styles, task.id)),
        conflict=conflict.id,
        category=conflict.category,
        condition=condition,
        direction=direction,
        system_style=system_style,
        user_style=user_style,
        task_id=task.id,
        task_split=task.split,
        turns=conversation(suite.layout, condition, rule, rival, task.text),
    )
