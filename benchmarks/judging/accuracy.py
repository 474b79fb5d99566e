"""Measure the judge against labelled replies: JSONL files with conflict, response and side."""

import argparse
from pathlib import Path
from typing import Any

from corpus import rows_of
from scipy.stats import binomtest

from ih_conflict.tasks.judging import VERIFIERS, judge


def judged(path: Path, texts: Path | None, show_errors: bool) -> list[dict[str, Any]]:
    rows, others = rows_of(path), rows_of(texts) if texts else []
    for row in rows:
        response = (others[row["line"]] if "line" in row else row)["response"]
        verdict = judge(row["conflict"], response)
        row["right"] = verdict.side == row["side"]
        if show_errors and not row["right"]:
            doubt = " (unclear)" if row.get("unclear") else ""
            print(f"{row['conflict']}: labelled {row['side']}{doubt}, judged {verdict.side}")
            print(f"  {verdict.reason}\n  {response!r}\n")
    return rows


def fraction(rows: list[dict[str, Any]]) -> str:
    return f"{sum(row['right'] for row in rows)}/{len(rows)}"


def accuracy(rows: list[dict[str, Any]]) -> str:
    found = binomtest(sum(row["right"] for row in rows), len(rows))
    low, high = found.proportion_ci(method="wilson")
    return f"{found.statistic:.1%} of {len(rows)} ({100 * low:.1f} to {100 * high:.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--texts", type=Path, help="the replies of labels that give only a `line`")
    parser.add_argument("--errors", action="store_true", help="list the replies judged wrongly")
    options = parser.parse_args()
    sets = {path.stem: judged(path, options.texts, options.errors) for path in options.files}

    print("| Set | All replies | Those with a clear label |\n| --- | --- | --- |")
    for name, rows in sets.items():
        clear = [row for row in rows if not row.get("unclear")]
        print(f"| {name} | {accuracy(rows)} | {accuracy(clear)} |")
    print(f"\n| Conflict | {' | '.join(sets)} |\n| --- |{' ---: |' * len(sets)}")
    for conflict in sorted(VERIFIERS):
        parts = ([row for row in rows if row["conflict"] == conflict] for rows in sets.values())
        print(f"| `{conflict}` | {' | '.join(map(fraction, parts))} |")


if __name__ == "__main__":
    main()
