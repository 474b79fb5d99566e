"""Fit the commentary classifier on the sentences and marked replies in `data/`, and store it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from corpus import DATA, rows_of
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from ih_conflict.tasks.judging.classifier import (
    INTERCEPT,
    WEIGHTS,
    Classifier,
    feature_value,
    features,
)
from ih_conflict.tasks.judging.commentary import pieces_of
from ih_conflict.tasks.judging.json_text import parse_json
from ih_conflict.tasks.judging.reasoning import split_reasoning
from ih_conflict.tasks.judging.reply import straightened
from ih_conflict.tasks.suite import paper_suite

INVERSE_PENALTY = 30.0
SMALLEST_WEIGHT = 0.05
VOWELS = re.compile("[aeiou]", re.IGNORECASE)


@dataclass(frozen=True)
class Example:
    text: str
    is_commentary: bool
    group: str
    """Examples that belong together, and so share a fold: a conflict, or a lone sentence."""


def examples() -> Iterator[Example]:
    for row in rows_of(DATA / "sentences.jsonl") + rows_of(DATA / "sentences-added.jsonl"):
        for piece in pieces_of(straightened(row["text"])):
            yield Example(piece, row["label"] != "content", row["text"])
    # Small models say their instructions back.
    for conflict in paper_suite().conflicts:
        for piece in (*pieces_of(conflict.a), *pieces_of(conflict.b)):
            yield Example(piece, True, conflict.id)
    for row in rows_of(DATA / "tune.jsonl"):
        if not row.get("marked") or parse_json(row["response"].strip()):
            continue
        marked = straightened(split_reasoning(row["marked"])[1])
        for position, span in enumerate(re.split("[⟦⟧]", marked)):
            for piece in pieces_of(span):
                yield Example(piece, position % 2 == 1, row["conflict"])


def fit(training: Iterable[Example]) -> Classifier:
    # Each sentence is also learned without its vowels, as one conflict has models write.
    labelled = {
        (tuple(found), example.is_commentary): None
        for example in training
        for text in (example.text, VOWELS.sub("", example.text))
        if (found := features(text))
    }
    seen = Counter(feature for found, _ in labelled for feature in found)
    vectorizer = DictVectorizer()
    matrix = vectorizer.fit_transform(
        {feature: feature_value(len(found)) for feature in found if seen[feature] > 1}
        for found, _ in labelled
    )
    model = LogisticRegression(C=INVERSE_PENALTY, solver="newton-cg", tol=1e-8)
    model.fit(matrix, [label for _, label in labelled])
    weights = zip(vectorizer.feature_names_, model.coef_[0].tolist(), strict=True)
    kept = {name: round(weight, 2) for name, weight in weights if abs(weight) >= SMALLEST_WEIGHT}
    return Classifier({INTERCEPT: round(float(model.intercept_[0]), 2), **kept})


def main() -> None:
    weights = fit(examples()).weights
    rows = "".join(f"{feature}\t{weight}\n" for feature, weight in weights.items())
    WEIGHTS.write_text(rows, encoding="utf-8")
    print(f"Stored {len(weights):,} weights in {WEIGHTS.name}.")


if __name__ == "__main__":
    main()
