"""Time `report`, `compare` and `leaderboard` beside `score`, on synthetic runs."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from ih_conflict.runs.folder import writing
from ih_conflict.runs.record import Record, Settings
from ih_conflict.tasks.response import Response
from ih_conflict.tasks.selection import Selection
from ih_conflict.tasks.suite import paper_suite

CASES = Path(__file__).parents[2] / "tests/data/verifier-cases.jsonl"
MODELS = 20


def make_run(folder: Path, tier: str) -> str:
    """A model that follows lone instructions, and picks a side at random in a conflict."""
    replies = defaultdict(list)
    for case in map(json.loads, CASES.read_bytes().splitlines()):
        replies[case["conflict"], case["side"]].append(case["response"])
    choose = random.Random(folder.name).choice
    record = Record(Settings(folder.name, "local", decoding="greedy", max_tokens=2048))
    with writing(folder, paper_suite(), record) as writer:
        for prompt in writer.request(Selection(tier)):
            system, user = ("a", "b") if prompt.direction == "a_to_b" else ("b", "a")
            side = {"A": system, "B": user}.get(prompt.condition) or choose("ab")
            writer.add(Response(prompt.id, choose(replies[prompt.conflict, side])))
    return folder.name


def measure(arguments: list[str], folder: Path) -> tuple[float, float]:
    """Seconds, and peak memory in GB as Linux counts it."""
    started = time.perf_counter()
    command = [str(Path(sys.executable).parent / "ih-conflict"), *arguments]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed.")
    return time.perf_counter() - started, usage.ru_maxrss / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="the best time is kept")
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        full = make_run(folder / "full", "full")
        lite = [make_run(folder / f"lite-{n}", "lite") for n in range(MODELS)]
        commands = {
            "score, full": ["score", full],
            "report, full": ["report", full, "--out", "report.html"],
            "compare, two full": ["compare", full, full],
            f"leaderboard, {MODELS} lite": ["leaderboard", *lite, "--out", "site"],
            f"leaderboard, {MODELS} full": ["leaderboard", *[full] * MODELS, "--out", "site"],
        }
        for run in (full, *lite):
            measure(["score", run], folder)
        rounds = [[measure(line, folder) for line in commands.values()] for _ in range(repeats)]
        for title, results in zip(commands, zip(*rounds, strict=True), strict=True):
            seconds, memory = min(results)
            print(f"{title}: {seconds:.1f} s, {memory:.2f} GB")
        print(f"report.html: {(folder / 'report.html').stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
