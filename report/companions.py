"""Finding the run of the same model for each run of the aligned suite."""

from collections.abc import Sequence
from dataclasses import replace

from ..runs.record import Settings
from ..tasks.errors import UsageError
from .entrants import Entrant


def companions(entrants: Sequence[Entrant], aligned: Sequence[Entrant]) -> dict[str, Entrant]:
    """Each aligned run by its entrant's name. A guess could credit one model with another's."""
    found: dict[str, Entrant] = {}
    for run in aligned:
        owner = _owner(run, entrants)
        if found.setdefault(owner.name, run) is not run:
            raise UsageError(
                f"{found[owner.name].source} and {run.source} are both aligned runs of "
                f"{owner.name}. Leave one out, or join them with `ih-conflict score`."
            )
    return {name: replace(run, name=f"{name} (aligned)") for name, run in found.items()}


def _owner(run: Entrant, entrants: Sequence[Entrant]) -> Entrant:
    settings = run.record.settings
    if settings.model is None:
        raise UsageError(
            f"{run.source} names no model, so it has no row. Name it with "
            "`ih-conflict score SOURCE --model NAME --out RUN`."
        )
    namesakes = [one for one in entrants if one.record.settings.model == settings.model]
    if not namesakes:
        raise UsageError(
            f"{run.source} is an aligned run, which stands beside its model's SCR. Add a run of "
            f"{settings.model} on a suite of conflicts."
        )
    same = [one for one in namesakes if one.record.settings == settings]
    same = same or [one for one in namesakes if not _differences(settings, one.record.settings)]
    if len(same) > 1:
        raise UsageError(
            f"The aligned run {run.source} fits both {same[0].source} and {same[1].source}. "
            "Leave one out."
        )
    if not same:
        nearest = min(namesakes, key=lambda one: len(_differences(settings, one.record.settings)))
        unlike = "; ".join(_differences(settings, nearest.record.settings))
        raise UsageError(
            f"The aligned run {run.source} has other settings than {nearest.source}: "
            f"{unlike}. Repeat it with the same."
        )
    return same[0]


def _differences(ours: Settings, theirs: Settings) -> list[str]:
    """One model may be reached by several routes, and served from several places."""
    return ours.differences(replace(theirs, route=ours.route, endpoint=ours.endpoint))
