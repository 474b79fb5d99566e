"""`score`: judging saved responses."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..tasks.errors import UsageError
from .console import note
from .options import CORES, SOURCE_HELP, Json, SuiteName, ThresholdsFile


def score(
    sources: Annotated[list[Path], Argument(metavar="SOURCE...", help=SOURCE_HELP)],
    out: Annotated[
        Path | None, Option(metavar="RUN", help="Also save them as a run folder.")
    ] = None,
    suite: SuiteName = None,
    thresholds: ThresholdsFile = None,
    default_cuts: Annotated[
        bool, Option("--default-cuts", help="Set aside calibrated cuts saved in a run.")
    ] = False,
    model: Annotated[str | None, Option(help="The model, where a table does not say.")] = None,
    max_tokens: Annotated[
        int | None, Option(min=1, help="The token limit, where a table does not say.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Judge saved responses, from one source or several shards. No model is needed."""
    from ..runs.readers import read_sources, save_run
    from ..runs.record import Settings
    from ..runs.thresholds import judge_with_thresholds
    from ..tasks.suites import find_suite
    from .display import show_result

    if thresholds and default_cuts:
        raise UsageError("Give --thresholds or --default-cuts, not both.")
    stated = Settings(model, "table", max_tokens=max_tokens)
    run = read_sources(sources, stated, find_suite(suite) if suite else None)
    if default_cuts:
        run.record.thresholds = {}
    result = judge_with_thresholds(run, thresholds, workers=CORES)
    if out:
        save_run(result, out)
    show_result(result, as_json=as_json)
    if not out and (suite or thresholds or default_cuts):
        note("Nothing was saved. For `report` and `compare` to use these verdicts, add --out RUN.")
