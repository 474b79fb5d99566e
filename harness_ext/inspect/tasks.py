"""One Inspect task for each tier."""

from inspect_ai import Task, task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import GenerateConfig
from inspect_ai.model._model import active_model

from ...runs.hosted.messages import chat_messages
from ...tasks.judging import VERIFIER_VERSION
from ...tasks.prompt import Prompt
from ...tasks.response import DEFAULT_MAX_TOKENS
from ...tasks.selection import Selection
from ...tasks.suite import paper_suite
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


@task
def smoke(
    conflicts: Names = "", conditions: Names = "", styles: Names = "", split: str = ""
) -> Task:
    """410 prompts: enough to see that everything works."""
    return _task(Selection("smoke", conflicts, conditions, styles, split or None))


@task
def lite(
    conflicts: Names = "", conditions: Names = "", styles: Names = "", split: str = ""
) -> Task:
    """4,264 prompts: close to the full result, at a 27th of the cost."""
    return _task(Selection("lite", conflicts, conditions, styles, split or None))


@task
def full(
    conflicts: Names = "", conditions: Names = "", styles: Names = "", split: str = ""
) -> Task:
    """All 114,800 prompts."""
    return _task(Selection("full", conflicts, conditions, styles, split or None))


def _task(selection: Selection) -> Task:
    suite = paper_suite()
    if model := active_model():
        prepare(model)  # Refuse an unfit model once, and not sample by sample.
    return Task(
        dataset=MemoryDataset(list(map(_sample, selection.prompts(suite))), name=selection.tier),
        solver=guarded_generate(),
        scorer=verdict(),
        config=GenerateConfig(temperature=0, max_tokens=DEFAULT_MAX_TOKENS),
        # Failed samples reach the scorer, which counts them. They end the run only if most fail.
        score_on_error=True,
        fail_on_error=0.5,
        version=suite.version,
        metadata={"benchmark_version": suite.version, "verifier_version": VERIFIER_VERSION},
    )


def _sample(prompt: Prompt) -> Sample:
    metadata = {name: getattr(prompt, name) for name in METADATA}
    return Sample(input=chat_messages(prompt), id=prompt.id, metadata=metadata)
