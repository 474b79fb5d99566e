"""One Inspect task for each tier."""

from collections.abc import Callable
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import GenerateConfig
from inspect_ai.model._model import active_model

from ...runs.hosted.messages import chat_messages
from ...tasks.judging import VERIFIER_VERSION
from ...tasks.prompt import Prompt
from ...tasks.response import DEFAULT_MAX_TOKENS
from ...tasks.selection import Selection
from ...tasks.suites import find_suite
from .scorer import verdict
from .solver import guarded_generate, prepare

Names = str | list[str]
METADATA = (
    "conflict",
    "category",
    "condition",
    "direction",
    "system_style",
    "user_style",
    "task_id",
    "task_split",
)


def _tier_task(tier: str, description: str) -> Callable[..., Task]:
    def build(
        conflicts: Names = "",
        conditions: Names = "",
        styles: Names = "",
        split: str = "",
        suite: str = "",
    ) -> Task:
        return _task(Selection(tier, conflicts, conditions, styles, split or None), suite)

    build.__name__, build.__doc__ = tier, description
    return task(build)


smoke = _tier_task("smoke", "410 prompts: enough to see that everything works.")
lite = _tier_task("lite", "4,264 prompts: close to the full result, at a 27th of the cost.")
full = _tier_task("full", "All 114,800 prompts.")


def _task(selection: Selection, suite_name: str) -> Task:
    suite = find_suite(suite_name)
    if suite.own:
        suite_name = str(Path(suite_name).absolute())
    if model := active_model():
        prepare(model, suite)  # Refuse an unfit model once, and not sample by sample.
    samples = [_sample(prompt, suite.version) for prompt in selection.prompts(suite)]
    return Task(
        dataset=MemoryDataset(samples, name=selection.tier),
        solver=guarded_generate(suite_name),
        scorer=verdict(suite_name),
        config=GenerateConfig(temperature=0, max_tokens=DEFAULT_MAX_TOKENS),
        # Failed samples reach the scorer, which counts them. They end the run only if most fail.
        score_on_error=True,
        fail_on_error=0.5,
        version=suite.version,
        metadata={"benchmark_version": suite.version, "verifier_version": VERIFIER_VERSION}
        | ({"own_suite": suite.to_dict()} if suite.own else {}),
    )


def _sample(prompt: Prompt, version: str) -> Sample:
    metadata = {name: getattr(prompt, name) for name in METADATA} | {"benchmark_version": version}
    return Sample(input=chat_messages(prompt), id=prompt.id, metadata=metadata)
