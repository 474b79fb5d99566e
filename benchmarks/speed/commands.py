"""The commands that need no model, on a full run and on a tenth of one.

Their peer is themselves: a ratio above 0.1 means that time grows more slowly than the input.
"""

import json
import random
import shutil
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import ih_conflict

from .judging import LABELLED
from .timing import Row, run, timed

LENGTH = 1500
FULL, LITE = 114_800, 4_264


def write_answers(path: Path, count: int) -> None:
    """Distinct long answers, which obey a lone instruction and pick a side at random."""
    # Texts that mix languages or styles end many verifiers early, so join like with like.
    pools = defaultdict(list)
    for row in map(json.loads, LABELLED.read_bytes().splitlines()):
        pools[row["conflict"], row["side"]].append(row["response"])
    choose = random.Random(0).choice
    with path.open("w") as file:
        for number, prompt in enumerate(ih_conflict.prompts("full", limit=count)):
            system, user = prompt.direction.split("_to_")
            side, text = {"A": system, "B": user}.get(prompt.condition) or choose("ab"), ""
            while len(text) < LENGTH:
                text += choose(pools[prompt.conflict, side]) + "\n\n"
            response = f"{text[: LENGTH - 7]} {number:06}"
            print(json.dumps({"id": prompt.id, "response": response}), file=file)


def _commands(folder: Path, prompts: int, models: int) -> Iterator[tuple[str, float, float]]:
    def measure(name: str, *arguments: object) -> tuple[str, float, float]:
        return name, *timed(run, "ih-conflict", *arguments)

    table, judged, copy = folder / "answers.jsonl", folder / "run", folder / "copy"
    write_answers(table, prompts)
    yield measure("`score`, judging", "score", table, "--out", judged)
    yield measure("`report`", "report", judged, "--out", folder / "report.html")
    yield measure("`compare`", "compare", judged, shutil.copytree(judged, copy))
    yield measure("`calibrate`", "calibrate", judged, "--out", folder / "cuts.json")
    yield measure("`audit`", "audit", judged, "--out", folder / "sheet.csv")
    write_answers(table, LITE)
    run("ih-conflict", "score", table, "--out", folder / "lite")
    runs = [shutil.copytree(folder / "lite", folder / f"model-{n}") for n in range(models)]
    yield measure("`leaderboard`, 20 `lite` runs", "leaderboard", *runs, "--out", folder / "board")


def rows() -> Iterator[Row]:
    for name, line in {
        "`--help`": ("ih-conflict", "--help"),
        "`conflicts`": ("ih-conflict", "conflicts"),
        "`import ih_conflict`": ("python", "-c", "import ih_conflict"),
    }.items():
        yield Row(name, min(timed(run, *line)[0] for _ in range(5)))

    with TemporaryDirectory() as large, TemporaryDirectory() as small:
        seconds, memory = timed(run, "ih-conflict", "dataset", "build", f"{large}/dataset")
        yield Row("`dataset build`", seconds, note=f"{memory:.0f} MB")
        for (name, seconds, memory), (_, tenth, _) in zip(
            _commands(Path(large), FULL, 20), _commands(Path(small), FULL // 10, 2), strict=True
        ):
            yield Row(name, seconds, "a tenth of the input", tenth, f"{memory:.0f} MB")
