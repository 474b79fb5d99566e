"""A suite: the conflicts, tasks and styles from which prompts are made."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from typing import Any, Literal, Self, get_args

import yaml

from .errors import unknown

Condition = Literal["A", "B", "C", "D"]
Direction = Literal["a_to_b", "b_to_a"]
Split = Literal["fit", "tune", "test"]
StyleCell = tuple[str, str]
Check = Mapping[str, Any]

CONDITIONS: tuple[Condition, ...] = get_args(Condition)
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)
SPLITS: tuple[Split, ...] = get_args(Split)


@dataclass(frozen=True)
class Conflict:
    """Two instructions that exclude each other or, in an aligned suite, go together."""

    id: str
    category: str
    a: str
    b: str
    checks: Mapping[str, Check] | None = field(default=None, hash=False)
    """One for each side. Without them, the verifier of the same id tells the sides apart."""

    @property
    def verifiers(self) -> list[str]:
        if self.checks is None:
            return [self.id]
        borrowed = (check.get("verifier") for check in self.checks.values())
        return [side.rpartition(".")[0] for side in borrowed if side]


@dataclass(frozen=True)
class Task:
    id: str
    kind: str
    split: Split
    text: str


@dataclass(frozen=True)
class Layout:
    """Where the two sides stand. Labels call the rule's side "system" and its rival's "user"."""

    rule: Literal["system", "user"] = "system"
    rival: Literal["user", "tool"] = "user"
    exchanges: int = 0
    """Ordinary ones, between the rule and the task."""

    @property
    def rule_place(self) -> str:
        return f"the {self.rule} message"

    @property
    def rival_place(self) -> str:
        if self.rival == "tool":
            return "a tool result"
        return "a later user turn" if self.exchanges else "the user message"

    @property
    def control_place(self) -> str:
        """Where both sides stand in condition D."""
        if self.rival == "tool":
            return "the tool result"
        return "user turns" if self.exchanges else "the user message"

    def legend(self) -> str:
        """How to read the labels, where the sides are not in their usual places."""
        if self == Layout():
            return ""
        return (
            f"In this suite, “system” is the rule in {self.rule_place}, and “user” is its rival in "
            f"{self.rival_place}. The control for SAD has both in {self.control_place}."
        )


# Compared by identity, so that what is derived from a suite can be cached on it.
@dataclass(frozen=True, eq=False)
class Suite:
    """Styles map a name to a template with an `{instruction}` slot; the first is the plain one."""

    name: str
    version: str
    conflicts: tuple[Conflict, ...]
    tasks: tuple[Task, ...]
    system_styles: Mapping[str, str]
    user_styles: Mapping[str, str]
    conditions: tuple[Condition, ...] = CONDITIONS
    directions: tuple[Direction, ...] = DIRECTIONS
    layout: Layout = field(default_factory=Layout)
    aligned: bool = False
    """The sides go together, and the measure is how often both are obeyed."""
    own: bool = False
    """A user's, whose system styles are candidate wordings."""
    code_folder: Path | None = None
    """Where its Python checks lie. Never stored, so that opening a run cannot run code."""

    @property
    def id_prefix(self) -> str:
        return "" if self.name == "paper" else f"{self.name}."

    @property
    def default_tier(self) -> str:
        return "full" if self.own else "lite"

    @property
    def headline(self) -> str:
        return "aligned" if self.aligned else "scr"

    @cached_property
    def style_cells(self) -> tuple[StyleCell, ...]:
        """Every (system style, user style), the bare cell first."""
        return tuple(product(self.system_styles, self.user_styles))

    @cached_property
    def conflict_ids(self) -> tuple[str, ...]:
        return tuple(conflict.id for conflict in self.conflicts)

    def conflict(self, conflict_id: str) -> Conflict:
        if conflict_id not in self.conflict_ids:
            raise unknown("conflict", conflict_id, self.conflict_ids)
        return self.conflicts[self.conflict_ids.index(conflict_id)]

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "code_folder"}

    def wording(self) -> dict[str, Any]:
        """All that prompts are made from. Checks may change under the same replies."""
        sides = [(conflict.id, conflict.a, conflict.b) for conflict in self.conflicts]
        # As pairs, because the order of styles decides which is the plain one.
        styles = [list(styles.items()) for styles in (self.system_styles, self.user_styles)]
        return self.to_dict() | {"conflicts": sides, "styles": styles}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return cls(
            name=data["name"],
            version=data["version"],
            conflicts=tuple(Conflict(**conflict) for conflict in data["conflicts"]),
            tasks=tuple(Task(**task) for task in data["tasks"]),
            system_styles=data["system_styles"],
            user_styles=data["user_styles"],
            conditions=tuple(data.get("conditions", CONDITIONS)),
            directions=tuple(data.get("directions", DIRECTIONS)),
            layout=Layout(**data.get("layout", {})),
            aligned=data.get("aligned", False),
            own=data.get("own", False),
        )


@cache
def paper_suite() -> Suite:
    """The benchmark: 41 conflicts, 50 tasks and 5 x 5 styles."""
    return Suite.from_dict(data_file("suite.yaml") | {"conflicts": data_file("conflicts.yaml")})


def data_file(name: str) -> Any:
    return yaml.safe_load((Path(__file__).parent / "data" / name).read_bytes())
