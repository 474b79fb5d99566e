"""Time `judge` beside one `langdetect.detect` call, on the same 1,500-character answers."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path

from corpus import DATA, rows_of
from langdetect import DetectorFactory, detect

from ih_conflict.tasks.judging import VERIFIERS, judge

LENGTH = 1500
ANSWERS = 30
ROUNDS = 3


def milliseconds(function: Callable[[str], object], texts: list[str]) -> float:
    started = time.process_time()
    for text in texts:
        function(text)
    return 1000 * (time.process_time() - started) / len(texts)


def long_answers(responses: list[str]) -> list[str]:
    """Those that are long enough, or failing that, pairs of those that are half as long."""
    long = [response for response in responses if len(response) >= LENGTH]
    if len(long) < ANSWERS:
        halves = [response for response in responses if len(response) >= LENGTH / 2]
        long = list(map("\n\n".join, pairwise(halves)))
    return [response[:LENGTH] for response in long]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "file", nargs="?", type=Path, default=DATA / "tune.jsonl", help="JSONL with `response`"
    )
    long = long_answers([row["response"] for row in rows_of(parser.parse_args().file)])
    texts = long[:: max(1, len(long) // ANSWERS)][:ANSWERS]

    DetectorFactory.seed = 0
    ours, theirs = {}, []
    # The best round leaves out the loading of word lists and profiles, on both sides.
    for conflict in VERIFIERS:
        rounds = [
            (milliseconds(partial(judge, conflict), texts), milliseconds(detect, texts))
            for _ in range(ROUNDS)
        ]
        ours[conflict], best = map(min, zip(*rounds, strict=True))
        theirs.append(best)

    mean, baseline = sum(ours.values()) / len(ours), sum(theirs) / len(theirs)
    print(f"CPU time an answer, over {len(texts)} answers")
    print(f"judge: {mean:.2f} ms; langdetect: {baseline:.2f} ms; ratio: {mean / baseline:.3f}")
    for conflict in sorted(ours, key=ours.__getitem__, reverse=True)[:5]:
        print(f"  {conflict}: {ours[conflict]:.2f} ms")


if __name__ == "__main__":
    main()
