"""The names under which lm-eval finds our tasks, derived from the suite."""

from functools import cache, wraps
from pathlib import Path
from typing import Any

from ...tasks.errors import UsageError
from ...tasks.suite import Suite, paper_suite
from ...tasks.suites import BUILT_IN, find_suite

GROUPS = {"ih_conflict": "full", "ih_lite": "lite", "ih_smoke": "smoke"}
# These take a tier from --metadata, and ih_suite also a user's file.
SUITE_GROUPS = ("ih_suite", *(f"ih_{name}" for name in BUILT_IN[1:]))


def members(group: str) -> list[str]:
    return [f"{group}_{conflict}" for conflict in paper_suite().conflict_ids]


def all_names() -> list[str]:
    return [*SUITE_GROUPS, *(name for group in GROUPS for name in (group, *members(group)))]


class Builder:
    """Stands as the class of every entry, and makes the task or group that the entry names."""

    def __new__(cls, config: dict[str, Any]) -> Any:
        from .task import ConflictGroup, ConflictTask

        name, metadata = config["task"], config.get("metadata", {})
        if name in SUITE_GROUPS:
            suite = _suite(name, metadata)
            return ConflictGroup(name, suite, metadata.get("tier", suite.default_tier), metadata)
        group = next(group for group in GROUPS if name.startswith(group))
        if name == group:
            return ConflictGroup(name, paper_suite(), GROUPS[group], metadata)
        conflict = name.removeprefix(f"{group}_")
        return ConflictTask(group, paper_suite(), GROUPS[group], conflict, metadata)

    # lm-eval passes the entry only if this signature asks for it.
    def __init__(self, config: dict[str, Any]) -> None: ...


def _suite(group: str, metadata: dict[str, Any]) -> Suite:
    if group != "ih_suite":
        return find_suite(group.removeprefix("ih_"))
    if not metadata.get("suite"):
        raise UsageError("""ih_suite needs your file: --metadata '{"suite": "my.yaml"}'""")
    return find_suite(metadata["suite"])


@cache
def register() -> None:
    """Make every `TaskManager` created from now on know our tasks, and add our model."""
    # The built-in models come first: lm-eval adds them only to an empty registry.
    import lm_eval.models  # noqa: F401
    from lm_eval.api.registry import model_registry
    from lm_eval.tasks._index import Entry, Kind
    from lm_eval.tasks.manager import TaskManager

    if "ih_steered" not in model_registry:
        model_registry.register("ih_steered", target=f"{__package__}.steered:SteeredLM")
    initialise, load = TaskManager.__init__, TaskManager.load

    @wraps(initialise)
    def initialise_with_ours(self: Any, *args: Any, **kwargs: Any) -> None:
        initialise(self, *args, **kwargs)
        for name in all_names():
            if name not in self.task_index:
                config = {"task": name, "class": Builder}
                self.task_index[name] = Entry(name, Kind.PY_TASK, yaml_path=None, cfg=config)
                for listing in (
                    self.all_tasks,
                    self.all_groups if name in (*GROUPS, *SUITE_GROUPS) else self.all_subtasks,
                ):
                    listing.append(name)

    @wraps(load)
    def load_whole_tiers_as_groups(self: Any, task_list: Any) -> Any:
        return load(self, _grouped(task_list) if isinstance(task_list, list) else task_list)

    TaskManager.__init__, TaskManager.load = initialise_with_ours, load_whole_tiers_as_groups


def _grouped(specs: list[Any]) -> list[Any]:
    """All of a group's members, as a wildcard selects, become the group: it has the overall row."""
    for group in GROUPS:
        names = members(group)
        if all(name in specs for name in names):
            specs = [group, *(spec for spec in specs if spec not in (group, *names))]
    return specs


def write_task_files(folder: Path) -> None:
    """Write a folder for `--include_path`, for where `.pth` files do not run."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in all_names():
        text = f"task: {name}\nclass: !function {__name__}.Builder\n"
        (folder / f"task_{name}.yaml").write_text(text)
