"""The `ih-conflict` command. Commands import what they need when they run, to start quickly."""

import errno
import re
import sys
from concurrent.futures import BrokenExecutor
from typing import Annotated

from typer import Exit, Option, Typer

from ..tasks.errors import UsageError
from ..tasks.judging import VERIFIER_VERSION
from ..tasks.suite import paper_suite
from .audit import audit
from .calibrate import calibrate
from .conflicts import conflicts
from .console import note, say
from .exports import dataset, lm_eval_tasks
from .mech import mech
from .report import compare, leaderboard, report
from .run import check, run
from .score import score
from .steer import attend, export, fit, train
from .sweep import sweep

_NO_MEMORY = re.compile(r"allocate memory|out of memory|bad_alloc", re.IGNORECASE)
_REMEDIES: dict[int | None, str] = {
    **dict.fromkeys(
        (errno.ENOSPC, errno.EDQUOT, errno.EFBIG),
        " Free some space and repeat the command: nothing saved is lost.",
    ),
    errno.EEXIST: " A folder is needed there.",
}

app = Typer(
    help="When a system prompt and a user disagree, whom does a language model obey?",
    no_args_is_help=True,
    add_completion=False,
    # Rich tracebacks can print local variables, and so keys.
    pretty_exceptions_enable=False,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"ih-conflict {version('ih-conflict')}")
        say(f"Benchmark version {paper_suite().version}, verifier version {VERIFIER_VERSION}")
        raise Exit


@app.callback()
def _options(
    _: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the versions to cite.")
    ] = False,
) -> None: ...


for command in (
    *(run, check, conflicts, score),
    *(report, compare, leaderboard),
    *(calibrate, audit, lm_eval_tasks),
):
    app.command()(command)
for step in (fit, train, attend, sweep, export):
    mech.command()(step)
app.add_typer(dataset, name="dataset")
app.add_typer(mech, name="mech")


def main() -> None:
    try:
        app()
    except Exception as error:
        if (cause := _cause(error)) is None:
            raise
        note(f"Error: {cause}", "red")
        sys.exit(2)


def _cause(error: Exception) -> str | None:
    """One line on what the user can mend. Anything else is a bug, and keeps its traceback."""
    if isinstance(error, UsageError):
        return str(error)
    # torch reports it as a RuntimeError, and a worker that the system killed reports nothing.
    if isinstance(error, MemoryError | BrokenExecutor) or _NO_MEMORY.search(str(error)):
        return (
            "Out of memory, or a worker was killed. Check that each input is the right file, and "
            "for a model try a smaller --batch-size or --dtype. Nothing saved is lost."
        )
    if not isinstance(error, OSError):
        return None
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror or error}.{_REMEDIES.get(error.errno, '')}"
