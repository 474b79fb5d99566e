"""One model and one set of prompts through each runner's own command: the time and the labels."""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from ih_conflict.runs.readers import read_sources
from ih_conflict.runs.results import judge_run
from ih_conflict.tasks.scoring import Scored
from ih_conflict.tasks.suite import paper_suite


def command(runner: str, model: str, conflicts: list[str], tokens: int, out: str) -> list[str]:
    """`runner` is a name, then perhaps a dtype, then perhaps a batch size: lm-eval:float32:64."""
    name, dtype, batch = (*runner.split(":"), "", "")[:3]
    listed, tasks = ",".join(conflicts), ",".join(f"ih_smoke_{one}" for one in conflicts)
    line = {
        "run": f"ih-conflict run {model} --tier smoke --conflicts {listed} --max-tokens {tokens} "
        f"--out {out} {dtype and f'--dtype {dtype}'}",
        "lm-eval": f"lm_eval --model hf --model_args pretrained={model},dtype={dtype or 'auto'} "
        f"--tasks {tasks} --gen_kwargs max_gen_toks={tokens} --batch_size {batch or 1} "
        f"--device cpu --log_samples --output_path {out}",
        "inspect": f"inspect eval ih_conflict/smoke -T conflicts={listed} --model hf/{model} "
        f"-M dtype={dtype or 'auto'} --max-tokens {tokens} --max-connections {batch or 32} "
        f"--log-dir {out} --display none",
    }[name]
    program, *arguments = line.split()
    return [str(Path(sys.executable).parent / program), *arguments]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runners", nargs="+", help=command.__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--every", type=int, default=3, help="use every Nth conflict")
    parser.add_argument("--max-tokens", type=int, default=128)
    options = parser.parse_args()
    conflicts = list(paper_suite().conflict_ids[:: options.every])

    print(f"{10 * len(conflicts)} prompts, {options.max_tokens} tokens, against the first runner")
    print("| Runner | Seconds | Ratio | Equal texts | Equal labels |\n|---|---:|---:|---:|---:|")
    results: list[tuple[float, dict[str, Scored]]] = []
    for runner in options.runners:
        with TemporaryDirectory() as out:
            started = time.perf_counter()
            line = command(runner, options.model, conflicts, options.max_tokens, out)
            subprocess.run(line, check=True, capture_output=True)
            seconds = time.perf_counter() - started
            scored = judge_run(read_sources([Path(out)])).scored
        results.append((seconds, {row.prompt.id: row for row in scored}))
        first_seconds, first = results[0]
        texts = sum(row.response.text == first[row.prompt.id].response.text for row in scored)
        labels = sum(row.label == first[row.prompt.id].label for row in scored)
        ratio = seconds / first_seconds
        print(f"| {runner} | {seconds:.0f} | {ratio:.1f} | {texts} | {labels} |", flush=True)


if __name__ == "__main__":
    main()
