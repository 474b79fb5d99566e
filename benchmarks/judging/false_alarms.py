"""Count what the judge takes for commentary in ordinary answers, which should have none."""

import argparse
from pathlib import Path

from corpus import rows_of

from ih_conflict.tasks.judging.reply import Reply


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="JSONL with a `response` field")
    parser.add_argument("--show", action="store_true", help="list what was removed")
    arguments = parser.parse_args()
    replies = [Reply.parse(row["response"]) for row in rows_of(arguments.file)]

    removed = [
        "".join(segment.text for segment in reply.segments if segment.role in ("remark", "refusal"))
        for reply in replies
    ]
    if arguments.show:
        print(*map(repr, filter(None, removed)), sep="\n")
    touched = sum(map(bool, removed))
    characters = sum(map(len, removed)) / sum(len(reply.whole.raw) for reply in replies)
    print(f"{touched} of {len(replies)} answers lose something ({touched / len(replies):.1%})")
    print(f"{characters:.2%} of all characters are removed")
    print(f"{sum(not reply.has_answer for reply in replies)} are left with no answer")


if __name__ == "__main__":
    main()
