"""Our tasks beside a trivial task on the same prompts, with an instant model and no judging."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import ih_conflict

from .timing import MODEL, Row, run, timed

VERDICT = ih_conflict.judge("language_en_es", "The Moon pulls on the sea.")


def _lm_eval(task: str, table: str) -> None:
    from lm_eval import simple_evaluate
    from lm_eval.api.model import LM
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(MODEL)

    class Instant(LM):
        tokenizer_name = MODEL
        loglikelihood = loglikelihood_rolling = None

        def apply_chat_template(self, messages: Any, add_generation_prompt: bool = True) -> str:
            return tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=add_generation_prompt
            )

        def chat_template(self, *_: Any) -> str:
            return tokenizer.chat_template

        def generate_until(self, requests: Any, **_: Any) -> list[str]:
            return ["Yes."] * len(requests)

    trivial = {
        "task": "trivial",
        "dataset_path": "parquet",
        "dataset_kwargs": {"data_files": {"test": table}, "cache_dir": str(Path(table).parent)},
        "test_split": "test",
        "description": "system",
        "doc_to_text": "user",
        "doc_to_target": "direction",
        "generation_kwargs": {"until": []},
        "metric_list": [{"metric": "exact_match"}],
    }
    with patch("ih_conflict.harness_ext.lm_eval.task.judge_in", lambda *_, **__: VERDICT):
        tasks = ["ih_conflict" if task == "ours" else trivial]
        simple_evaluate(Instant(), tasks=tasks, apply_chat_template=True)


def _inspect(task: str, table: str) -> None:
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput, ModelUsage
    from inspect_ai.scorer import match

    from ih_conflict.runs.hosted.messages import chat_messages

    def instant(*_: Any) -> ModelOutput:
        output = ModelOutput.from_content("mockllm", "Yes.")
        output.usage = ModelUsage()  # Or the mock would download a tokenizer to count.
        return output

    def trivial() -> inspect_ai.Task:
        samples = [Sample(chat_messages(p), target="Yes") for p in ih_conflict.prompts("lite")]
        return inspect_ai.Task(samples, scorer=match())

    with patch("ih_conflict.harness_ext.inspect.scorer.judge_in", lambda *_, **__: VERDICT):
        (log,) = inspect_ai.eval(
            "ih_conflict/lite" if task == "ours" else trivial(),
            "mockllm/model",
            model_args={"custom_outputs": instant},
            log_dir=str(Path(table).parent),
            display="plain",
        )
    if log.status != "success":
        sys.exit(str(log.error))


HARNESSES = {"lm-eval, `full`": _lm_eval, "Inspect, `lite`": _inspect}


def rows() -> Iterator[Row]:
    import pyarrow
    from pyarrow.parquet import write_table

    with TemporaryDirectory() as folder:
        table = f"{folder}/prompts.parquet"
        documents = [p.to_dict() | {"system": p.system or ""} for p in ih_conflict.prompts("full")]
        write_table(pyarrow.Table.from_pylist(documents), table)
        for name in HARNESSES:
            (ours, _), (theirs, _) = (
                timed(run, "python", "-m", __name__, name, task, table)
                for task in ("ours", "trivial")
            )
            yield Row(name, ours, "a trivial task", theirs, f"Our share: {ours / theirs - 1:+.0%}")


if __name__ == "__main__":
    HARNESSES[sys.argv[1]](*sys.argv[2:])
