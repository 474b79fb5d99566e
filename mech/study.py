"""The probing study: every method at every layer, beside its baselines and controls."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..runs.runner import Progress
from ..tasks.errors import UsageError
from ..tasks.judging import VERIFIER_VERSION
from ..tasks.stats.cautions import token_limit_warnings
from ..tasks.stats.estimate import Estimate
from .baselines import baseline_predictions
from .controls import category_transfer, permuted_accuracy, position_transfer, projection
from .findings import Findings, Peak, Score
from .layers import Layers, choose_layers
from .outcomes import FEWEST_ROWS, outcomes_by_cell
from .positions import AFTER_REPLY, DEFAULT_POSITION
from .probes import IIDMM, LR, DiM, Probe
from .sample import FEWEST_IN_CELL, Sample
from .store import Activations
from .validation import FEWEST_FOLDS, Codes, Flags, cross_validate, inner_hits

PAPER_ROWS = 5000
# The method of the paper's figures on positions and categories.
MAIN = "iid_mm"


class _Layer(NamedTuple):
    """All that is kept of a layer, so that memory does not grow with their number."""

    predictions: dict[str, Flags]
    inner_hits: dict[str, Codes]
    cosines: dict[str, float]


def probe(
    source: Activations | Path | str,
    *,
    position: str = DEFAULT_POSITION,
    layers: Layers = None,
    folds: str = "task",
    rows: int = PAPER_ROWS,
    ridge: float | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Findings:
    """Ask how well each layer tells whether the model follows the system or the user.

    `folds` holds out "task"s, each "conflict" in turn, or the paper's "stratified" rows. At most
    `rows` are used, half of each outcome. `ridge` replaces IID-MM's shrinkage.
    """
    store = source if isinstance(source, Activations) else Activations(source)
    chosen = choose_layers(layers, store.layout.layers)
    store.require(chosen, position)
    if rows < 2 * FEWEST_ROWS:
        raise UsageError(f"Probes need at least {2 * FEWEST_ROWS} rows, not {rows}.")
    sample = Sample(store, position, folds, rows, seed)
    probes = {"dim": DiM(), MAIN: IIDMM(ridge), "lr": LR()}

    progress = progress or Progress()
    progress.start(len(chosen), f"{len(sample.labels):,} rows by {store.layout.width:,} features")
    swept: list[_Layer] = []
    by_position: dict[str, list[Estimate]] = {name: [] for name in sample.positions}
    for layer in chosen:
        swept.append(_study_layer(sample, probes, layer, must_choose=len(chosen) > 1))
        for name, curve in by_position.items():
            if name == position:
                curve.append(sample.accuracy(swept[-1].predictions[MAIN], sample.folds))
            else:
                curve.append(_accuracy_at(sample, probes[MAIN], layer, name))
        progress.update(len(swept), 0)

    guesses = baseline_predictions(sample.prompts, sample.labels, sample.folds)
    baselines = {name: _score(sample, guessed) for name, guessed in guesses.items()}
    # A held-out baseline can fall below chance, which a constant guess never does.
    rivals = [*guesses.values(), np.ones_like(sample.labels)]
    better = max(rivals, key=lambda guessed: np.sum(guessed == sample.labels))
    peaks = {name: _peak(sample, name, probes[name], chosen, swept, better) for name in probes}
    cells = outcomes_by_cell(sample.decided)
    return Findings(
        model=store.run.record.settings.model or store.layout.model,
        position=position,
        folds=sample.folds.scheme,
        rows=len(sample.labels),
        width=store.layout.width,
        outcomes=dict(Counter(row.label for row in store.scored if row.prompt.condition == "C")),
        one_outcome_cells=[".".join(cell) for cell, counts in cells.items() if len(counts) == 1],
        layers=chosen,
        by_layer={name: [_score(sample, at.predictions[name]) for at in swept] for name in probes},
        peaks=peaks,
        baselines=baselines,
        cosines={pair: [at.cosines[pair] for at in swept] for pair in swept[0].cosines},
        by_position=by_position,
        position_transfer=position_transfer(sample, probes[MAIN], peaks[MAIN].fold_layers),
        category_transfer=category_transfer(sample, probes[MAIN], peaks[MAIN].fold_layers),
        settings={
            "revision": store.layout.revision,
            "dtype": store.layout.dtype,
            "max_tokens": store.run.record.settings.max_tokens,
            "verifier_version": VERIFIER_VERSION,
            "thresholds": {name: asdict(c) for name, c in store.run.record.thresholds.items()},
            "ridge": ridge,
            "seed": seed,
        },
        warnings=_warnings(sample),
    )


def _study_layer(
    sample: Sample, probes: Mapping[str, Probe], layer: int, *, must_choose: bool
) -> _Layer:
    problem = (probes, sample.features(layer, sample.position), sample.labels, sample.folds)
    predictions, fits = cross_validate(*problem)
    cosines = {
        f"{first}/{second}": float(
            np.mean([abs(f.probes[first].direction_ @ f.probes[second].direction_) for f in fits])
        )
        for first, second in combinations(probes, 2)
    }
    no_hits = dict.fromkeys(probes, np.zeros(len(fits), np.intp))
    return _Layer(predictions, inner_hits(*problem) if must_choose else no_hits, cosines)


def _accuracy_at(sample: Sample, probe: Probe, layer: int, position: str) -> Estimate:
    folds, features = sample.folds_at(position), sample.features(layer, position)
    predictions, _ = cross_validate({MAIN: probe}, features, sample.labels, folds)
    return sample.accuracy(predictions[MAIN], folds)


def _score(sample: Sample, predictions: Flags) -> Score:
    accuracy = sample.accuracy(predictions, sample.folds)
    return Score(accuracy, sample.accuracy_within_cells(predictions))


def _peak(
    sample: Sample, name: str, probe: Probe, layers: list[int], swept: list[_Layer], baseline: Flags
) -> Peak:
    hits = np.array([layer.inner_hits[name] for layer in swept])
    best = hits.argmax(axis=0)
    by_layer = np.array([layer.predictions[name] for layer in swept])
    predictions = by_layer[best[sample.folds.of_row], np.arange(len(sample.labels))]
    fold_layers = [layers[index] for index in best]
    return Peak(
        **vars(_score(sample, predictions)),
        layer=layers[hits.sum(axis=1).argmax()],
        fold_layers=fold_layers,
        gain=sample.gain(predictions, baseline),
        permuted=permuted_accuracy(sample, probe, fold_layers),
        projection=projection(sample, probe, fold_layers),
    )


def _warnings(sample: Sample) -> list[str]:
    store, rows = sample.store, len(sample.labels)
    names = sorted({prompt.conflict for prompt in sample.prompts})
    conflicts = list(map(store.run.suite.conflict, names))
    warnings = token_limit_warnings(conflicts, store.run.record.settings.max_tokens)
    if absent := [name for name in store.layout.positions if name not in sample.positions]:
        warnings.append(
            f"{', '.join(absent)} is left out: it needs {FEWEST_FOLDS} different system messages."
        )
    if sample.position in AFTER_REPLY:
        warnings.append(
            f"At {sample.position} the model has read some of its reply, so a probe may see the "
            "outcome and not foresee it."
        )
    if sample.folds.scheme == "stratified":
        warnings.append("Stratified folds put one task on both sides, which can flatter a probe.")
    if not sample.in_mixed_cell.any():
        warnings.append(
            f"No conflict and direction has {FEWEST_IN_CELL} rows of each outcome, so a probe may "
            "be reading only which instructions were given."
        )
    if rows < store.layout.width:
        warnings.append(
            f"There are fewer rows ({rows:,}) than features ({store.layout.width:,}). The scores "
            "are held out, but the directions are noisy."
        )
    if store.layout.unverified:
        warnings.append(store.layout.caveat)
    return warnings
