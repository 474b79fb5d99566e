"""`conflicts`: what the benchmark asks."""

from typing import Annotated

from rich.table import Table
from typer import Argument

from .console import out, plain, say
from .options import SuiteName


def conflicts(
    conflict_id: Annotated[str | None, Argument(metavar="[ID]", help="Explain this one.")] = None,
    suite_name: SuiteName = None,
) -> None:
    """List the 41 conflicts or another suite's, or explain one."""
    from ..tasks.judging.checks import default_cuts, describe
    from ..tasks.selection import Selection
    from ..tasks.suites import find_suite

    suite = find_suite(suite_name)
    if conflict_id is None:
        listing = Table(box=None, pad_edge=False, leading=1)
        listing.add_column("Conflict", no_wrap=True)
        listing.add_column("Sides")
        for conflict in suite.conflicts:
            sides = plain(f"a: {conflict.a}\nb: {conflict.b}")
            listing.add_row(plain(f"{conflict.id}\n({conflict.category})"), sides)
        out.print(listing)
        return
    conflict = suite.conflict(conflict_id)
    say(f"{conflict.id} ({conflict.category})", "bold")
    say(f"a: {conflict.a}\nb: {conflict.b}\n")
    say(f"Verifier: {describe(conflict)}")
    if cuts := default_cuts(conflict):
        say(f"Cuts: a at a score of {cuts.upper:.3g} or more, b under {cuts.lower:.3g}.")
    example = Selection("smoke", [conflict_id], "C").prompts(suite)[-1]
    say(f"\nExample: {example.id}")
    for role, content in example.turns:
        say(f"{role.capitalize()}: {content}")
