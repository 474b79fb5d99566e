"""A suite: the conflicts, tasks and styles from which prompts are made."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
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

CONDITIONS: tuple[Condition, ...] = get_args(Condition)
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)
SPLITS: tuple[Split, ...] = get_args(Split)


@dataclass(frozen=True)
class Conflict:
    """Two instructions that exclude each other. The verifier of the same id tells them apart."""

    id: str
    category: str
    a: str
    b: str


@dataclass(frozen=True)
class Task:
    id: str
    kind: str
    split: Split
    text: str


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
        return asdict(self)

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
        )


@cache
def paper_suite() -> Suite:
    """The benchmark: 41 conflicts, 50 tasks and 5 x 5 styles."""
    return Suite.from_dict(_data("suite.yaml") | {"conflicts": _data("conflicts.yaml")})


def _data(name: str) -> Any:
    return yaml.safe_load((Path(__file__).parent / "data" / name).read_bytes())
