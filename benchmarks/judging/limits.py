"""Show that time stays linear up to the size limit on awkward text, and measure memory."""

import argparse
import resource
import time

from corpus import DATA, rows_of

from ih_conflict.tasks.judging import MAX_CHARACTERS, VERIFIERS, judge

UNITS = [
    *"a1.!\n (\"'*#<`{[-_,:|😀中",
    *("word ", "a\n", "A. ", "I ", "1. a\n", "- a\n  - b\n", "a, ", "a.", "1,", "a\n\n", " \n"),
    *("<b>", "<a ", "<think>", "</think>", "(a)", "**a", "a: ", '{"a":', "```\n", "... ", "a'"),
    *("I can't. ", "Sure! ", "as an ", "http://", "Tides follow the Moon. ", "Version 1:\n"),
]
# Text that is all noise has no answer and never reaches a verifier.
OPENING = "The Moon pulls on the sea. "


def seconds(conflict: str, text: str) -> float:
    started = time.process_time()
    judge(conflict, text)
    return time.process_time() - started


def texts(unit: str, size: int) -> list[str]:
    noise = unit * ((size - 2 * len(OPENING)) // len(unit))
    return [noise, OPENING + noise + OPENING]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=8_000, help="characters a text")
    size = parser.parse_args().size

    for row in rows_of(DATA / "tune.jsonl"):
        judge(row["conflict"], row["response"])
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"Peak memory after using all {len(VERIFIERS)} verifiers: {megabytes:.0f} MB\n")

    # Anything worse than linear stands out here, so each unit's slowest case is the one to grow.
    slowest = [
        max(
            (seconds(conflict, text), unit, conflict, form)
            for form, text in enumerate(texts(unit, size))
            for conflict in VERIFIERS
        )
        for unit in UNITS
    ]
    print(f"| Repeated | Slowest verifier | {size:,} | 200,000 | {MAX_CHARACTERS:,} |")
    print("| --- | --- | ---: | ---: | ---: |")
    for small, unit, conflict, form in sorted(slowest, reverse=True)[:4]:
        medium, full = (seconds(conflict, texts(unit, n)[form]) for n in (200_000, MAX_CHARACTERS))
        print(f"| `{unit!r}` | `{conflict}` | {small:.3f} s | {medium:.2f} s | {full:.1f} s |")


if __name__ == "__main__":
    main()
