"""`calibrate`: cuts fitted to one model."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

from typer import Option

from .console import note, print_json, say
from .console import out as stdout
from .options import CORES, Json, Source


def calibrate(
    source: Source,
    out: Annotated[Path, Option(metavar="FILE", help="The thresholds file to write (JSON).")],
    as_json: Json = False,
) -> None:
    """Fit each scored conflict's cut to one model, for `score --thresholds`."""
    from ..runs.readers import read_sources
    from ..runs.thresholds import calibrate_run, thresholds_file
    from .display import table

    run = read_sources([source])
    outcomes = calibrate_run(run, out, workers=CORES)
    if as_json:
        print_json(thresholds_file(run, outcomes))
    else:
        fitted = table("Conflict", "Cut", "Baseline BA", "By default", "Relabelled in C")
        kept = defaultdict(list)
        for name, one in outcomes.items():
            if one.cut is None:
                kept[one.reason].append(name)
            else:
                figures = (f"{x:.3f}" for x in (one.cut, one.accuracy, one.default_accuracy))
                fitted.add_row(name, *figures, f"{one.relabelled:,} of {one.contested:,}")
        if fitted.rows:
            stdout.print(fitted)
        for reason, names in kept.items():
            say(f"Default kept ({reason}): {', '.join(names)}\n")
        say(f"Calibrated {len(fitted.rows)} of {len(outcomes)} conflicts. Wrote {out}.", "bold")
    if lacking := sum(one.status == "too_little_data" for one in outcomes.values()):
        note(
            f"Warning: too little data for {lacking} of the conflicts. A lite run has enough once "
            "you repeat its `run` command with `--tier full --conditions A,B`.",
            "yellow",
        )
