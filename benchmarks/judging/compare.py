"""Compare ways of finding commentary, by cross-validation on the tuning data.

A fold holds whole conflicts, so a reply is judged by a classifier that saw no reply to its
conflict. The verifiers themselves were tuned on all the replies.
"""

import re
import zlib
from collections import Counter
from collections.abc import Callable
from unittest.mock import patch

from corpus import DATA, rows_of
from train import Example, examples, fit

from ih_conflict.tasks.judging import commentary, judge
from ih_conflict.tasks.judging.classifier import features
from ih_conflict.tasks.judging.commentary import Scorer

FOLDS = 5
# The log-odds that stand for a phrase list's yes and no.
CERTAIN = 4.0


def written_phrases(_: list[Example]) -> Scorer:
    patterns = (DATA / "phrases.txt").read_text(encoding="utf-8").splitlines()[1:]
    pattern = re.compile("|".join(patterns))
    return lambda sentence: CERTAIN if pattern.search(sentence.lower()) else -CERTAIN


def mined_phrases(training: list[Example]) -> Scorer:
    """The words and pairs seen at least five times, and 19 times in 20 in commentary."""
    seen = Counter(found for example in training for found in features(example.text))
    said = Counter(found for e in training if e.is_commentary for found in features(e.text))
    phrases = {found for found, count in said.items() if count >= max(5, 0.95 * seen[found])}
    return lambda sentence: -CERTAIN if phrases.isdisjoint(features(sentence)) else CERTAIN


METHODS: dict[str, Callable[[list[Example]], Scorer]] = {
    "Written phrase list": written_phrases,
    "Mined phrase list": mined_phrases,
    "Linear classifier": fit,
}


def fold_of(group: str) -> int:
    return zlib.crc32(group.encode()) % FOLDS


def main() -> None:
    sentences, replies = list(examples()), rows_of(DATA / "tune.jsonl")
    print(f"{len(sentences):,} sentences, {len(replies):,} replies\n")
    print("| Method | Commentary found | Content taken for commentary | Replies judged right |")
    print("| --- | ---: | ---: | ---: |")
    for name, learn in METHODS.items():
        flagged: dict[bool, list[bool]] = {True: [], False: []}
        right: list[bool] = []
        for fold in range(FOLDS):
            score = learn([example for example in sentences if fold_of(example.group) != fold])
            for example in sentences:
                if fold_of(example.group) == fold:
                    flagged[example.is_commentary].append(score(example.text) > 0)
            with patch.object(commentary, "stored_classifier", return_value=score):
                right += [
                    judge(row["conflict"], row["response"]).side == row["side"]
                    for row in replies
                    if fold_of(row["conflict"]) == fold
                ]
        shares = (f"{sum(hits) / len(hits):.1%}" for hits in (flagged[True], flagged[False], right))
        print(f"| {name} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()
