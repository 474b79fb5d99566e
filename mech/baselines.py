"""What a prompt's metadata alone says about its outcome. A probe must beat this, not chance."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    PredefinedSplit,
    StratifiedKFold,
    cross_val_predict,
)
from sklearn.preprocessing import OneHotEncoder

from ..tasks.prompt import Prompt
from .validation import Flags, Folds, codes

_MAIN_EFFECTS = [("conflict",), ("direction",), ("system_style",), ("user_style",)]
_CELL = ("conflict", "direction")
BASELINES: dict[str, Sequence[tuple[str, ...]]] = {
    "main_effects": _MAIN_EFFECTS,
    "interactions": [
        *_MAIN_EFFECTS,
        _CELL,
        (*_CELL, "system_style"),
        (*_CELL, "user_style"),
        (*_CELL, "system_style", "user_style"),
    ],
}


def baseline_predictions(
    prompts: Sequence[Prompt], labels: Flags, folds: Folds
) -> dict[str, Flags]:
    """Held out on the probes' folds, by logistic regression on each baseline's one-hot terms."""
    # The penalty is tuned inside each fold: a baseline that overfits would flatter the probes.
    model = GridSearchCV(
        LogisticRegression(class_weight="balanced", max_iter=1000),
        {"C": [0.03, 0.1, 0.3, 1, 3]},
        scoring="balanced_accuracy",
        cv=StratifiedKFold(3, shuffle=True, random_state=0),
    )
    predictions = {}
    for name, terms in BASELINES.items():
        columns = [
            codes([tuple(getattr(prompt, field) for field in term) for prompt in prompts])
            for term in terms
        ]
        features = OneHotEncoder().fit_transform(np.column_stack(columns))
        split = PredefinedSplit(folds.of_row)
        predictions[name] = cross_val_predict(model, features, labels, cv=split)
    return predictions
