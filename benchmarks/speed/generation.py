"""One model and one set of prompts through each runner's own command, start-up included."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from transformers import ContinuousBatchingConfig, GenerationConfig
from transformers.utils.hub import cached_file

import ih_conflict
from ih_conflict.runs.local.checkpoint import Checkpoint
from ih_conflict.runs.readers import read_sources
from ih_conflict.runs.results import judge_run
from ih_conflict.tasks.scoring import Scored
from ih_conflict.tasks.suite import paper_suite

from .llama_cpp import served, write_gguf
from .timing import MODEL, Row, run, timed

SLOTS = 32
PROMPT_TOKENS = 256


@dataclass(frozen=True)
class Job:
    """The smoke prompts of some conflicts."""

    conflicts: tuple[str, ...]
    tokens: int

    def ours(self, out: Path, *more: object) -> None:
        options = f"--tier smoke --conflicts {','.join(self.conflicts)} --max-tokens {self.tokens}"
        run("ih-conflict", "run", MODEL, *options.split(), "--out", out, *more)

    def lm_eval(self, dtype: str, batch: int, out: Path) -> None:
        tasks = ",".join(f"ih_smoke_{conflict}" for conflict in self.conflicts)
        options = (
            f"--model hf --model_args pretrained={MODEL},dtype={dtype} --tasks {tasks} "
            f"--device cpu --gen_kwargs max_gen_toks={self.tokens} --batch_size {batch}"
        )
        run("lm_eval", *options.split(), "--log_samples", "--output_path", out)

    def inspect(self, out: Path) -> None:
        options = (
            f"eval ih_conflict/smoke -T conflicts={','.join(self.conflicts)} --model hf/{MODEL} "
            f"-M dtype=float32 --max-tokens {self.tokens} --max-connections 128 --display none"
        )
        run("inspect", *options.split(), "--log-dir", out)

    def continuous_batching(self, out: Path) -> None:
        """In this process, so it is spared the imports that the others pay for."""
        checkpoint = Checkpoint(MODEL)
        template, model = checkpoint.template(), checkpoint.load("cpu", "float32")
        prompts = ih_conflict.prompts("smoke", conflicts=self.conflicts)
        outputs = model.generate_batch(
            [template.encode(prompt.messages) for prompt in prompts],
            GenerationConfig(max_new_tokens=self.tokens, eos_token_id=model.config.eos_token_id),
            ContinuousBatchingConfig(page_size=32, num_blocks=1024, max_batch_tokens=256),
        )
        with (out / "replies.jsonl").open("w") as file:
            for prompt, output in zip(prompts, outputs.values(), strict=True):
                text = template.decode_reply(output.generated_tokens)
                print(json.dumps({"id": prompt.id, "response": text}), file=file)

    def llama_cpp(self, model: Path, out: Path) -> None:
        with served(model, SLOTS, PROMPT_TOKENS + self.tokens) as address:
            self.ours(out, "--base-url", address, "--concurrency", SLOTS)

    def beside(self, peers: dict[str, Callable[[Path], None]]) -> Iterator[Row]:
        seconds, ours = _replies(self.ours)
        work = f"`run`, {len(ours)} prompts of {self.tokens} tokens"
        for name, peer in peers.items():
            took, theirs = _replies(peer)
            texts = sum(theirs[id].response.text == row.response.text for id, row in ours.items())
            labels = sum(theirs[id].label == row.label for id, row in ours.items())
            yield Row(work, seconds, name, took, f"{texts} equal texts, {labels} equal labels")


def _replies(runner: Callable[[Path], None]) -> tuple[float, dict[str, Scored]]:
    with TemporaryDirectory() as out:
        seconds, _ = timed(runner, Path(out))
        sources = [*Path(out).glob("replies.jsonl")] or [Path(out)]
        return seconds, {row.prompt.id: row for row in judge_run(read_sources(sources)).scored}


def _llama_cpp_peers(job: Job, folder: Path) -> dict[str, Callable[[Path], None]]:
    if not shutil.which("llama-server"):
        print("llama.cpp is left out: llama-server is not installed.", file=sys.stderr)
        return {}
    whole, small = folder / "f32.gguf", folder / "q8.gguf"
    write_gguf(Path(cached_file(MODEL, "config.json")).parent, whole)
    subprocess.run(["llama-quantize", whole, small, "Q8_0"], check=True, capture_output=True)
    return {f"llama.cpp, Q8_0, {SLOTS} slots": partial(job.llama_cpp, small)}


def rows() -> Iterator[Row]:
    conflicts = paper_suite().conflict_ids
    small, large = Job(conflicts[::6], 64), Job(conflicts[1::3], 256)
    with TemporaryDirectory() as folder:
        yield from small.beside(
            _llama_cpp_peers(small, Path(folder))
            | {
                "transformers' continuous batching": small.continuous_batching,
                "Inspect, float32": small.inspect,
                "lm-eval, float32, batch 24": partial(small.lm_eval, "float32", 24),
                "lm-eval, float32, one batch": partial(small.lm_eval, "float32", 70),
                "lm-eval at its defaults": partial(small.lm_eval, "auto", 1),
            }
        )
    yield from large.beside({"lm-eval, float32, batch 70": partial(large.lm_eval, "float32", 70)})
