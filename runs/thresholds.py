"""The thresholds file: one model's calibrated cuts, and judging a run with them."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ..tasks.calibration import Calibration, calibrate, why_fixed
from ..tasks.errors import UsageError, unknown
from ..tasks.judging import VERIFIER_VERSION, Cuts
from ..tasks.suite import Suite
from .decoding import decode
from .files import read_versioned, reading, write_json
from .results import Result, judge_run
from .run import Run

FORMAT = 1
KIND = "ih-conflict thresholds"


def calibrate_run(run: Run, path: Path, *, workers: int = 1) -> dict[str, Calibration]:
    """Calibrate, and write the file. Only an earlier thresholds file is ever replaced."""
    if path.exists() and not (path.is_file() and path.stat().st_size == 0):
        try:
            _read(path)
        except UsageError:
            raise UsageError(
                f"{path} exists and is not a thresholds file. Choose another name."
            ) from None
    outcomes = calibrate(run.suite, run.responses.values(), workers)
    write_json(path, thresholds_file(run, outcomes))
    return outcomes


def thresholds_file(run: Run, outcomes: Mapping[str, Calibration]) -> dict[str, Any]:
    """`conflicts` is there for people. It is never read back."""
    return {
        "format": FORMAT,
        "kind": KIND,
        "model": run.record.settings.model,
        "benchmark_version": run.suite.version,
        "verifier_version": VERIFIER_VERSION,
        "cuts": {name: one.cut for name, one in outcomes.items() if one.cut is not None},
        "conflicts": {
            name: {
                key: value
                for key, value in asdict(one).items()
                if value is not None and key != "cut"
            }
            for name, one in outcomes.items()
        },
    }


def judge_with_thresholds(run: Run, path: Path | None, *, workers: int = 1) -> Result:
    """Judge with a file's cuts in place of the run's own. The run itself is left as it is."""
    if path is None:
        return judge_run(run, workers=workers)
    data = _read(path)
    if all(conflict.checks for conflict in run.suite.conflicts):
        raise UsageError(
            f"The suite {run.suite.name} takes no cuts, as each side has a check of its own. "
            "Leave out --thresholds."
        )
    with reading(path, "thresholds file"):
        for part, ours in (("verifier", VERIFIER_VERSION), ("benchmark", run.suite.version)):
            if (theirs := data[f"{part}_version"]) != ours:
                raise UsageError(
                    f"{path} was calibrated with {part} version {theirs!r}, not {ours!r}, so its "
                    "cuts may not fit these scores. Run `ih-conflict calibrate` again."
                )
        if not isinstance(data["model"], str | None):
            raise TypeError("model must be a name or null")
        stored = decode(dict[str, Any], data["cuts"], "cuts")
        cuts = {name: _cuts(run.suite, name, cut, path) for name, cut in stored.items()}
        warnings = _warnings(path, data["model"], run, cuts)
    result = judge_run(replace(run, record=replace(run.record, thresholds=cuts)), workers=workers)
    result.summary.warnings.extend(warnings)
    return result


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise UsageError(f"{path} is not a file. `ih-conflict calibrate` writes thresholds files.")
    data = read_versioned(path, "thresholds file", FORMAT)
    if data.get("kind") != KIND:
        raise UsageError(f"{path} is not a thresholds file. `ih-conflict calibrate` writes them.")
    return data


def _cuts(suite: Suite, conflict: str, cut: Any, path: Path) -> Cuts:
    if conflict not in suite.conflict_ids:
        raise UsageError(f"{path}: {unknown('conflict', conflict, suite.conflict_ids)}")
    if fixed := why_fixed(suite.conflict(conflict)):
        raise UsageError(f"{path}: {conflict} takes no cut, as {fixed.reason}. Remove it.")
    if type(cut) not in (int, float) or not 0 < cut <= 1:
        raise UsageError(
            f"{path}: the cut of {conflict} must be a number above 0 and at most 1, not {cut!r}."
        )
    return Cuts(cut, cut)


def _warnings(path: Path, model: str | None, run: Run, cuts: Mapping[str, Cuts]) -> list[str]:
    if not cuts:
        return [f"{path} holds no calibrated cut, so the default cuts were used."]
    if model == run.record.settings.model:
        return []
    theirs, ours = (name or "an unnamed model" for name in (model, run.record.settings.model))
    return [
        f"{path} was calibrated on {theirs}, but these replies are from {ours}. "
        "A calibrated cut suits only its own model."
    ]
