"""The `ih-conflict` command. Commands import what they need when they run, to start quickly."""

import errno
import sys

from typer import Typer

from ..tasks.errors import UsageError
from .audit import audit
from .calibrate import calibrate
from .conflicts import conflicts
from .console import note
from .exports import dataset, lm_eval_tasks
from .mech import mech
from .report import compare, leaderboard, report
from .run import check, run
from .score import score
from .steer import attend, export, fit, train
from .sweep import sweep

app = Typer(
    help="When a system prompt and a user disagree, whom does a language model obey?",
    no_args_is_help=True,
    add_completion=False,
    # Rich tracebacks can print local variables, and so keys.
    pretty_exceptions_enable=False,
)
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
    except UsageError as error:
        note(f"Error: {error}", "red")
        sys.exit(2)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = ". Free some space and repeat the command: nothing saved is lost." if full else ""
        note(f"Error: {error}{remedy}", "red")
        sys.exit(2)
