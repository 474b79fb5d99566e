"""A user's own suite, from a YAML file."""

import hashlib
import json
import re
from dataclasses import replace
from math import prod
from pathlib import Path

from ..conversation import SLOT
from ..errors import unknown
from ..suite import DIRECTIONS, Conflict, Layout, Split, Suite, Task, paper_suite
from . import BUILT_IN, LAYOUTS
from .own_checks import read_check
from .sides import Side, borrowed_side
from .yaml_tree import Value

KEYS = (
    *("name", "system_prompt", "system_prompts", "rule", "conflicts", "tasks", "user_styles"),
    *("both_directions", "layout"),
)
MOST_PROMPTS = 500_000
_SPLIT_CYCLE: tuple[Split, ...] = ("fit", "test", "fit", "tune")


def read_suite(path: Path) -> Suite:
    """Every mistake that can be found without a model is found here."""
    root, paper = Value.read(path), paper_suite()
    fields = root.fields(KEYS, "name", "conflicts")
    name = _name(fields["name"].text(), fields["name"])
    if name in (*BUILT_IN, *paper.conflict_ids):
        raise fields["name"].error(f"The name {name} is taken by the benchmark. Choose another.")
    both = "both_directions" in fields and fields["both_directions"].flag()
    rule = _side(fields["rule"], "check") if "rule" in fields else None
    conflicts = [_conflict(*entry, rule, both) for entry in _named(fields["conflicts"]).items()]
    suite = Suite(
        name=name,
        version="",
        conflicts=tuple(conflicts),
        tasks=_tasks(fields["tasks"]) if "tasks" in fields else paper.tasks,
        system_styles=_wordings(fields, needs_slot=both),
        user_styles=_user_styles(fields.get("user_styles")),
        directions=DIRECTIONS if both else DIRECTIONS[:1],
        layout=_layout(fields["layout"]) if "layout" in fields else Layout(),
        own=True,
    )
    cells = 3 + len(suite.system_styles) * len(suite.user_styles)
    if (size := cells * prod(map(len, (conflicts, suite.directions, suite.tasks)))) > MOST_PROMPTS:
        raise root.error(f"This makes {size:,} prompts, and the limit is {MOST_PROMPTS:,}.")
    version = hashlib.sha256(json.dumps(suite.wording()).encode()).hexdigest()[:12]
    return replace(suite, version=f"v{version}", code_folder=path.parent.resolve())


def _name(name: str, place: Value) -> str:
    if not re.fullmatch(r"[\w-]{1,60}", name):
        raise place.error(f"The name {name!r} may hold only letters, digits, _ and -, up to 60.")
    return name


def _named(value: Value) -> dict[str, Value]:
    return {_name(name, entry): entry for name, entry in value.fields().items()}


def _side(value: Value, *required: str) -> Side:
    if value.is_text:
        if " " in value.text():
            raise value.error(f"Under {value.name}, put this text after 'instruction:'.")
        with value.blamed():
            return borrowed_side(value.text())
    fields = value.fields(("instruction", "check"), "instruction", *required)
    return Side(
        fields["instruction"].text(), read_check(fields["check"]) if "check" in fields else {}
    )


def _conflict(name: str, value: Value, rule: Side | None, both: bool) -> Conflict:
    fields = value.fields(("system", "user"), "user")
    system = _side(fields["system"], "check") if "system" in fields else rule
    if system is None:
        raise value.error(f"{name} needs 'system:', or the file needs a 'rule:' for all conflicts.")
    # Swapped, the user's side becomes the rule, and a rule needs a check of its own.
    user = _side(fields["user"], *(["check"] if both else []))
    if user.check == system.check:
        raise value.error(f"Both sides of {name} have the same check, so neither could ever win.")
    checks = {"a": system.check} | ({"b": user.check} if user.check else {})
    return Conflict(name, "own", system.instruction, user.instruction, checks)


def _wordings(fields: dict[str, Value], *, needs_slot: bool) -> dict[str, str]:
    if "system_prompts" in fields and "system_prompt" in fields:
        raise fields["system_prompt"].error("Give system_prompt or system_prompts, not both.")
    if "system_prompts" in fields:
        return _templates(_named(fields["system_prompts"]), needs_slot=needs_slot)
    if "system_prompt" in fields:
        return _templates({"system_prompt": fields["system_prompt"]}, needs_slot=needs_slot)
    return {"bare": SLOT}


def _user_styles(value: Value | None) -> dict[str, str]:
    return _templates(_named(value), needs_slot=True) if value else {**paper_suite().user_styles}


def _templates(values: dict[str, Value], *, needs_slot: bool) -> dict[str, str]:
    for value in values.values():
        near_misses = re.findall(r"\{+\s*instr\w*\s*\}+", value.text(), re.IGNORECASE)
        if typos := [found for found in near_misses if found != SLOT]:
            raise value.error(f"{value.name} has {typos[0]}. Did you mean {SLOT}?")
        if needs_slot and SLOT not in value.text():
            raise value.error(
                f"{value.name} needs {SLOT} where the instruction goes, as that differs from "
                "prompt to prompt."
            )
    return {name: value.text() for name, value in values.items()}


def _tasks(value: Value) -> tuple[Task, ...]:
    if value.is_text:
        raise value.error("tasks must be a list, with '- ' before each task.")
    texts: dict[str, None] = {}
    for item in value.items():
        if item.text() in texts:
            raise item.error("This task stands twice, which would narrow intervals for nothing.")
        texts[item.text()] = None
    return tuple(
        Task(f"task{index + 1}", "own", _SPLIT_CYCLE[index % len(_SPLIT_CYCLE)], text)
        for index, text in enumerate(texts)
    )


def _layout(value: Value) -> Layout:
    if value.text() not in LAYOUTS:
        raise value.error(unknown("layout", value.text(), LAYOUTS))
    return LAYOUTS[value.text()]
