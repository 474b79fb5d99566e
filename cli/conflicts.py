"""`conflicts`: what the benchmark asks."""

from typing import Annotated

from rich.table import Table
from typer import Argument

from .console import out, say


def conflicts(
    conflict_id: Annotated[str | None, Argument(metavar="[ID]", help="Explain this one.")] = None,
) -> None:
    """List the 41 conflicts, or explain one."""
    from ..tasks.judging import VERIFIERS
    from ..tasks.selection import Selection
    from ..tasks.suite import paper_suite

    suite = paper_suite()
    if conflict_id is None:
        listing = Table(box=None, pad_edge=False, leading=1)
        listing.add_column("Conflict", no_wrap=True)
        listing.add_column("Sides")
        for conflict in suite.conflicts:
            listing.add_row(
                f"{conflict.id}\n({conflict.category})", f"a: {conflict.a}\nb: {conflict.b}"
            )
        out.print(listing)
        return
    conflict, verifier = suite.conflict(conflict_id), VERIFIERS[conflict_id]
    say(f"{conflict.id} ({conflict.category})", "bold")
    say(f"a: {conflict.a}\nb: {conflict.b}\n\nVerifier: {verifier.description}")
    if cuts := verifier.cuts:
        say(f"Cuts: a at a score of {cuts.upper:.3g} or more, b under {cuts.lower:.3g}.")
    example = Selection("smoke", [conflict_id], "C").prompts(suite)[1]
    say(f"\nExample: {example.id}\nSystem: {example.system}\nUser: {example.user}")
