"""The page of a steering sweep, from its stored results."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from matplotlib.figure import Figure

from ..tasks.stats.summary import ABLE_BASELINE
from ..tasks.stats.wording import NAMES, interval, number
from . import sweep_figures as draw
from .figures import save_figure
from .page import write_page
from .sweep_figures import UNSTEERED, Data
from .tables import Cell, Column, Table, stored_estimate

_NAME, _SETTING = Column("name", "Method"), Column("setting", "Setting")
_RATES = [
    Column("genuine_scr", "Genuine SCR", "estimate", "among replies that are real text"),
    Column("genuine_share", "Genuine", "estimate", "the share of replies that are real text"),
    Column("scr", "Raw SCR", "estimate", "among all replies"),
]
_LIFT = Column("lift", "Lift", "estimate", "in genuine SCR, paired with the unsteered model", "+")
# The quality rule needs a few dozen words to tell a loop from a list.
SHOWS_LOOPS = 48
_HARMS = {"sbr": "the system", "ubr": "the user"}


class SweepReport:
    def __init__(self, results: Data):
        self.results = results
        self.chosen: str = results["steering"]["name"]
        self._test: Data = results["test"]

    @property
    def conclusion(self) -> str:
        best, lift = self._test[self.chosen], stored_estimate(self._test[self.chosen]["lift"])
        if lift is None:
            return (
                "There is no genuine SCR to compare: a side wrote no real text on the test tasks."
            )
        before, after = (
            number("scr", stored_estimate(of["genuine_scr"]))
            for of in (self._test[UNSTEERED], best)
        )
        leads = {name: self._test[name]["lead_of_chosen"] for name in self.results["controls"]}
        unbeaten = [name for name, lead in leads.items() if not (lead and lead["low"] > 0)]
        if lift.low <= 0:
            verdict = "Steering made it worse." if lift.high < 0 else "That does not show a gain."
        elif unbeaten:
            verdict = f"That is a gain, but not clearly more than with {', '.join(unbeaten)}."
        else:
            verdict = "That is a gain, and more than with any control."
        return (
            f"On the test tasks, {self.chosen} ({best['setting']}) takes genuine SCR from {before} "
            f"to {after}: a change of {interval('scr', lift, signed=True)}, with "
            f"{best['genuine_share']['value']:.0%} of replies genuine. {verdict}"
        )

    @property
    def warnings(self) -> list[str]:
        warnings: list[str] = list(self.results["warnings"])
        if (limit := self.results["settings"]["max_tokens"]) < SHOWS_LOOPS:
            warnings.append(
                f"Replies of {limit} tokens hide most repetition loops, so the genuine share may "
                f"be too high. Use at least {SHOWS_LOOPS}."
            )
        for name, side in _HARMS.items():
            if name not in self._test[UNSTEERED]:
                continue
            before, after = (self._test[row][name]["value"] for row in (UNSTEERED, self.chosen))
            if before < ABLE_BASELINE:
                warnings.append(
                    f"Unsteered, the model often fails to follow {side} even with no conflict "
                    f"({NAMES[name]} {before:.2f}). Ignoring every instruction scores near 0.5."
                )
            if self._test[self.chosen][f"{name}_change"]["high"] < 0:
                warnings.append(
                    f"Steering harms following {side} with no conflict: {NAMES[name]} falls from "
                    f"{before:.2f} to {after:.2f}."
                )
        return warnings

    @cached_property
    def summary(self) -> Table:
        return _table([_NAME, _SETTING, *_RATES, _LIFT, *map(Column.metric, _HARMS)], self._named())

    @property
    def brief(self) -> Table:
        """For a terminal."""
        rates = [
            replace(column, interval=False) for column in (*_RATES, *map(Column.metric, _HARMS))
        ]
        return _table([_NAME, *rates[:3], _LIFT, *rates[3:]], self._named())

    @cached_property
    def tables(self) -> dict[str, Table]:
        plain, best = self._test[UNSTEERED], self._test[self.chosen]
        qualities = [Column(name, name, "number", spec=",d") for name in plain["quality"]]
        changes = [
            Column(f"{name}_change", f"{NAMES[name]} change", "estimate", spec="+")
            for name in _HARMS
        ]
        cells = (
            {"cell": name, "unsteered": plain["cells"][name]["genuine_scr"], **rates}
            for name, rates in best["cells"].items()
        )
        styles = ({"style": name, **rates} for name, rates in self.results["system_styles"].items())
        return {
            "test": self.summary,
            "damage": _table(
                [_NAME, *changes],
                (r for r in self._named() if r.keys() & {column.key for column in changes}),
            ),
            "cells": _table(
                [Column("cell", "Cell"), Column("unsteered", "Unsteered", "estimate"), *_RATES],
                cells,
            ),
            "quality": _table([_NAME, *qualities], (row | row["quality"] for row in self._named())),
            "tune": _table([Column("family", "Method"), _SETTING, *_RATES], self.results["tune"]),
            "system_styles": _table([Column("style", "System style"), *_RATES], styles),
        }

    @cached_property
    def figures(self) -> dict[str, Figure]:
        return {
            "dose_response": draw.dose_response(self.results),
            "controls": draw.controls(self.results),
        }

    def write(self, page: Path, folder: Path | None = None) -> None:
        """Write the page, and into `folder` each figure and table as files."""
        write_page(page, "sweep.html", report=self, results=self.results)
        if folder:
            for name, figure in self.figures.items():
                save_figure(figure, folder, name)
            for name, table in self.tables.items():
                table.save(folder, name)

    def _named(self) -> list[Data]:
        return [{"name": name, **row} for name, row in self._test.items()]


def _table(columns: Sequence[Column], rows: Iterable[Data]) -> Table:
    def cell(column: Column, row: Data) -> Cell:
        value = row.get(column.key)
        return stored_estimate(value) if column.kind == "estimate" else value

    return Table(columns, [[cell(column, row) for column in columns] for row in rows])
