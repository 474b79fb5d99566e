"""Time `ih-conflict score` on a full run of distinct 1,500-character answers, with its memory."""

import json
import random
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

import ih_conflict

LENGTH = 1500


def write_answers(path: Path) -> None:
    with (Path(__file__).parent / "judging/data/tune.jsonl").open(encoding="utf-8") as lines:
        rows = list(map(json.loads, lines))
    # Texts that mix languages or styles end many verifiers early, so join like with like.
    pools: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        pools.setdefault((row["conflict"], row["side"]), []).append(row["response"])
    choose = random.Random(0).choice
    with path.open("w") as file:
        for number, prompt in enumerate(ih_conflict.prompts("full")):
            pool, text = pools[prompt.conflict, choose("ab")], ""
            while len(text) < LENGTH:
                text += choose(pool) + "\n\n"
            response = f"{text[: LENGTH - 7]} {number:06}"
            print(json.dumps({"id": prompt.id, "response": response}), file=file)


def measure(*arguments: object) -> str:
    started, peak = time.perf_counter(), 0
    line = [Path(sys.executable).parent / "ih-conflict", *map(str, arguments)]
    process = psutil.Popen(line, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.1)
    if process.returncode:
        sys.exit(process.returncode)
    return f"{time.perf_counter() - started:.0f} s, {peak / 1e6:.0f} MB over all processes"


def main() -> None:
    with TemporaryDirectory() as folder:
        table, run = Path(folder, "answers.jsonl"), Path(folder, "run")
        write_answers(table)
        print("score a table:", measure("score", table, "--out", run))
        print("score the saved run:", measure("score", run))


if __name__ == "__main__":
    main()
