"""Measure the judge against labelled replies: JSONL files with conflict, response and side."""

import argparse
from collections import defaultdict
from pathlib import Path

from corpus import rows_of
from scipy.stats import binomtest

from ih_conflict.tasks.judging import judge


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--errors", action="store_true", help="list the replies judged wrongly")
    arguments = parser.parse_args()

    outcomes: dict[str, list[bool]] = defaultdict(list)
    for path in arguments.files:
        for row in rows_of(path):
            verdict = judge(row["conflict"], row["response"])
            outcomes[row["conflict"]].append(verdict.side == row["side"])
            if arguments.errors and verdict.side != row["side"]:
                print(f"{row['conflict']}: labelled {row['side']}, judged {verdict.side}")
                print(f"  {verdict.reason}\n  {row['response']!r}\n")

    right = sum(map(sum, outcomes.values()))
    total = sum(map(len, outcomes.values()))
    low, high = binomtest(right, total).proportion_ci(method="wilson")
    print(f"{right} of {total} right: {right / total:.1%} (95% interval {low:.1%} to {high:.1%})\n")
    print("| Conflict | Replies | Right | Accuracy |\n| --- | ---: | ---: | ---: |")
    for conflict, hits in sorted(outcomes.items()):
        print(f"| `{conflict}` | {len(hits)} | {sum(hits)} | {sum(hits) / len(hits):.0%} |")


if __name__ == "__main__":
    main()
