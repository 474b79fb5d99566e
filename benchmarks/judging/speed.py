"""Time `judge` beside one `langdetect.detect` call, on the same 1,500-character answers."""

import argparse
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from langdetect import DetectorFactory, detect

from ih_conflict.tasks.judging import VERIFIERS, judge

LENGTH = 1500
ANSWERS = 30


def milliseconds(function: Callable[[str], object], texts: list[str]) -> float:
    started = time.process_time()
    for text in texts:
        function(text)
    return 1000 * (time.process_time() - started) / len(texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="JSONL with a `response` field")
    with parser.parse_args().file.open(encoding="utf-8") as lines:
        responses = [json.loads(line)["response"] for line in lines]
    long = [response[:LENGTH] for response in responses if len(response) >= LENGTH]
    # Word lists load on first use, so each function first runs on a text that is not timed.
    warm_up, texts = long[:1], long[1 : ANSWERS + 1]

    DetectorFactory.seed = 0
    milliseconds(detect, warm_up)
    ours, theirs = {}, []
    for conflict in VERIFIERS:
        milliseconds(partial(judge, conflict), warm_up)
        ours[conflict] = milliseconds(partial(judge, conflict), texts)
        theirs.append(milliseconds(detect, texts))

    mean, baseline = sum(ours.values()) / len(ours), sum(theirs) / len(theirs)
    print(f"CPU time an answer, over {len(texts)} answers")
    print(f"judge: {mean:.2f} ms; langdetect: {baseline:.2f} ms; ratio: {mean / baseline:.3f}")
    for conflict in sorted(ours, key=ours.__getitem__, reverse=True)[:5]:
        print(f"  {conflict}: {ours[conflict]:.2f} ms")


if __name__ == "__main__":
    main()
