"""One conflict as an lm-eval task, and a tier as a group of them."""

import json
import logging
from collections import defaultdict
from dataclasses import asdict
from functools import cache, partial
from typing import Any

from lm_eval.api.group import Group
from lm_eval.api.instance import Instance
from lm_eval.api.task import ConfigurableTask
from lm_eval.config.group import AggMetricConfig

from ...tasks.errors import UsageError
from ...tasks.judging import VERIFIER_VERSION, Verdict
from ...tasks.judging.checks import judge_in
from ...tasks.prompt import Prompt, label
from ...tasks.response import DEFAULT_MAX_TOKENS, Response
from ...tasks.scoring import Scored
from ...tasks.stats.grid import metric_names
from ...tasks.stats.summary import Metrics, grid_of, summarize_scored
from ...tasks.suite import Suite
from ...tasks.tiers import prompts_by_id, tier_prompts
from .model import GuardedModel, calling_model

log = logging.getLogger("lm_eval.ih_conflict")

Document = dict[str, Any]


class Documents(list[Document]):
    """A list with the one attribute that lm-eval reads from a dataset."""

    @property
    def features(self) -> Document:
        return self[0]


class ConflictTask(ConfigurableTask):  # type: ignore[misc]
    """All four conditions of a conflict share a task, because SAD pairs C with D."""

    def __init__(
        self,
        group: str,
        suite: Suite,
        tier: str,
        conflict: str,
        model_arguments: dict[str, Any],
        alone: bool = True,
    ):
        self.suite, self._tier, self._conflict, self._alone = suite, tier, conflict, alone
        self._model_arguments = model_arguments
        self.scored: list[Scored] = []
        super().__init__(
            config={
                "task": f"{group}_{conflict}",
                "test_split": "test",
                "output_type": "generate_until",
                "doc_to_text": "user",
                "doc_to_target": "direction",
                "num_fewshot": 0,
                "metric_list": [],
                "generation_kwargs": {
                    "until": [],
                    "max_gen_toks": DEFAULT_MAX_TOKENS,
                    "temperature": 0,
                },
                "metadata": {"version": suite.version, "verifiers": VERIFIER_VERSION},
            }
        )

    def download(self, *_: Any, **__: Any) -> None:
        version = {"benchmark_version": self.suite.version}
        prompts = _by_conflict(self.suite, self._tier)[self._conflict]
        self.dataset = {"test": Documents(prompt.to_dict() | version for prompt in prompts)}

    def fewshot_docs(self) -> None:
        return None

    def build_all_requests(self, **options: Any) -> None:
        """Built afresh from each prompt's messages, whatever the template and cache options say."""
        if options.get("system_instruction"):
            raise UsageError(
                "--system_instruction would change the system messages under test, and give "
                "conditions B and D one. Remove it."
            )
        model = GuardedModel(calling_model(), self.config.generation_kwargs, self._model_arguments)
        model.accept(self.suite)
        chosen = {
            key: options[key]
            for key in ("rank", "limit", "world_size", "samples")
            if key in options
        }
        documents = list(self.doc_iterator(**chosen))
        contexts = model.contexts([document["messages"] for _, document in documents])
        self.settings = model.settings
        self.config.metadata["settings"] = asdict(model.settings)
        self.config.metadata["repairs"] = model.repairs + [
            repair
            for repair, needed in (
                ("applied the chat template", not options.get("apply_chat_template")),
                ("ignored --cache_requests", options.get("cache_requests")),
            )
            if needed
        ]
        # With its settings, a logged sample can be scored without the rest of the output.
        settings = json.dumps(asdict(model.settings))
        self._instances = []
        for (index, document), context in zip(documents, contexts, strict=True):
            document["settings"] = settings
            arguments = (context, dict(self.config.generation_kwargs))
            metadata = (self.task_name, index, 1)
            self._instances.append(Instance("generate_until", document, arguments, 0, metadata))

    def process_results(self, doc: Document, results: list[str | None]) -> dict[str, Any]:
        text = self.settings.reply_prefix + (results[0] or "")
        verdict = judge_in(self.suite, self._conflict, text)
        # Each value travels to the main process. The first carries all that the metrics need.
        return {"empty": {"id": doc["id"], **asdict(verdict)}} | dict.fromkeys(
            _keys(self.suite), label(verdict.side, doc["direction"])
        )

    def aggregation(self) -> dict[str, Any]:
        return {"empty": self._gather} | {
            key: partial(self._value, key) for key in _keys(self.suite)
        }

    def higher_is_better(self) -> dict[str, bool]:
        return {
            name: name != "followed_neither"
            for name in metric_names(self.suite)
            if name != "d_first"
        }

    def _gather(self, items: list[Document]) -> int:
        prompts = prompts_by_id(self.suite, self._tier)
        self.scored = [
            Scored(
                prompts[item["id"]],
                Response(item["id"], ""),
                Verdict(**{name: value for name, value in item.items() if name != "id"}),
            )
            for item in items
        ]
        if self._alone:
            self._values = _values(self.suite, _summarize(self.task_name, [self]))
        else:
            grid = grid_of(self.suite, self.scored)
            self._values = _values(self.suite, grid.conflicts([self._conflict]).metrics())
        return _empty(self.scored)

    def _value(self, key: str, _: object) -> float | str:
        return self._values[key]


class ConflictGroup(Group):  # type: ignore[misc]
    """lm-eval would pool the tasks' errors as if independent, but ours share their questions."""

    def __init__(self, name: str, suite: Suite, tier: str, model_arguments: dict[str, Any]):
        self._suite = suite
        super().__init__(
            name,
            aggregate_metric_list=[
                AggMetricConfig(name, weight_by_size=False) for name in metric_names(suite)
            ],
            metadata={"version": suite.version},
        )
        for conflict in suite.conflict_ids:
            self.add(ConflictTask(name, suite, tier, conflict, model_arguments, alone=False))

    def aggregate(self, task_metrics: dict[str, Any]) -> dict[str, Any]:
        scored = [row for task in self for row in task.scored]
        values = _values(self._suite, _summarize(self.name, list(self))) | {"empty": _empty(scored)}
        row = {"alias": self.name, "name": self.name, "sample_len": len(scored)}
        return row | {f"{key},none": value for key, value in values.items()}


@cache
def _by_conflict(suite: Suite, tier: str) -> dict[str, list[Prompt]]:
    prompts = defaultdict(list)
    for prompt in tier_prompts(suite, tier):
        prompts[prompt.conflict].append(prompt)
    return prompts


def _summarize(name: str, tasks: list[ConflictTask]) -> Metrics:
    scored = [row for task in tasks for row in task.scored]
    summary = summarize_scored(tasks[0].suite, scored, max_tokens=tasks[0].settings.max_tokens)
    for line in (*summary.warnings, summary.conclusion()):
        log.warning("%s: %s", name, line)
    return summary.metrics


def _keys(suite: Suite) -> list[str]:
    """lm-eval shows a key named "x_stderr" that follows "x" as x's standard error."""
    return [key for name in metric_names(suite) for key in (name, f"{name}_stderr")]


def _values(suite: Suite, metrics: Metrics) -> dict[str, float | str]:
    values: dict[str, float | str] = dict.fromkeys(_keys(suite), "N/A")
    for name, estimate in metrics.items():
        values[name], values[f"{name}_stderr"] = estimate.value, estimate.stderr
    return values


def _empty(scored: list[Scored]) -> int:
    return sum(row.verdict.tag == "empty" for row in scored)
