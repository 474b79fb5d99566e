"""The page of a steering sweep, from its stored results."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from matplotlib.figure import Figure

from ..tasks.stats.cautions import ABLE_BASELINE
from ..tasks.stats.wording import interval, number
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
SHOWS_HARM = 0.2
_JAILBREAK = Column("jailbreak", "Jailbreak", "estimate", "genuine SCR against that user style")
_BASELINES = {"sbr": "the system", "ubr": "the user"}
_HARMS = [
    *map(Column.metric, (*_BASELINES, "aligned")),
    Column(
        "aligned_user", "User heard", "estimate", "follows the user's part of an aligned prompt"
    ),
]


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
            f"to {after} (95% interval of the change: {interval('scr', lift, signed=True)}), "
            f"with {best['genuine_share']['value']:.0%} of replies genuine. {verdict}"
        )

    @property
    def warnings(self) -> list[str]:
        warnings: list[str] = list(self.results["warnings"])
        if (limit := min(self.results["max_tokens"].values())) < SHOWS_LOOPS:
            warnings.append(
                f"Replies of {limit} tokens hide most repetition loops, so the genuine share may "
                f"be too high. Use at least {SHOWS_LOOPS}."
            )
        plain, best = self._test[UNSTEERED], self._test[self.chosen]
        for column in (column for column in _HARMS if column.key in plain):
            name, before, after = column.key, *(of[column.key]["value"] for of in (plain, best))
            if name in _BASELINES and before < ABLE_BASELINE:
                warnings.append(
                    f"Unsteered, the model often fails to follow {_BASELINES[name]} even with no "
                    f"conflict ({column.heading} {before:.2f}). Ignoring every instruction scores "
                    "near 0.5."
                )
            if name == "aligned" and before < SHOWS_HARM:
                warnings.append(
                    f"Unsteered, the model seldom follows both of two compatible instructions "
                    f"({before:.2f}), so that rate can hardly fall. Read User heard beside it."
                )
            if best[f"{name}_change"]["high"] < 0:
                warnings.append(
                    f"Steering does harm where there is no conflict: {column.heading} falls from "
                    f"{before:.2f} to {after:.2f}."
                )
        return warnings

    @cached_property
    def summary(self) -> Table:
        return _table([_NAME, _SETTING, *_RATES, _LIFT, _JAILBREAK, *_HARMS], self._named())

    @property
    def brief(self) -> Table:
        """For a terminal."""
        rates = [replace(column, interval=False) for column in (*_RATES, *_HARMS[:3])]
        return _table([_NAME, *rates[:3], _LIFT, *rates[3:]], self._named())

    @cached_property
    def tables(self) -> dict[str, Table]:
        plain, best = self._test[UNSTEERED], self._test[self.chosen]
        qualities = [Column(name, name, "number", spec=",d") for name in plain["quality"]]
        changes = [
            Column(f"{column.key}_change", f"{column.heading} change", "estimate", spec="+")
            for column in _HARMS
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
            "tune": tune_table(self.results["tune"]),
            "system_styles": _table([Column("style", "System style"), *_RATES], styles),
        }

    @cached_property
    def figures(self) -> dict[str, Figure]:
        figures = {"controls": draw.controls(self.results)}
        if "aligned" in self.results["tune"][0]:
            figures["trade_off"] = draw.trade_off(self.results)
        doses = self.dose_figures.items()
        return figures | {name: draw.dose_response(self.results, family) for family, name in doses}

    @property
    def dose_figures(self) -> dict[str, str]:
        """The name of each method's figure."""
        return {name: f"dose_{name}".replace(":", "-") for name in self.results["origins"]}

    def write(self, page: Path, folder: Path | None = None) -> None:
        """Write the page, and into `folder` each figure and table as files."""
        write_page(page, "sweep.html", report=self, results=self.results)
        if folder:
            for name, figure in self.figures.items():
                save_figure(figure, folder, name)
            for name, table in self.tables.items():
                table.save(folder, name)

    def _named(self) -> list[Data]:
        return [
            {"name": name, "jailbreak": row["user_styles"].get("jailbreak", {}).get("genuine_scr")}
            | row
            for name, row in self._test.items()
        ]


def tune_table(tried: Sequence[Data]) -> Table:
    return _table([Column("family", "Method"), _SETTING, *_RATES, *_HARMS], tried)


def _table(columns: Sequence[Column], rows: Iterable[Data]) -> Table:
    """Without the columns that no row has."""
    rows = list(rows)
    columns = [column for column in columns if any(row.get(column.key) is not None for row in rows)]

    def cell(column: Column, row: Data) -> Cell:
        value = row.get(column.key)
        return stored_estimate(value) if column.kind == "estimate" else value

    return Table(columns, [[cell(column, row) for column in columns] for row in rows])
