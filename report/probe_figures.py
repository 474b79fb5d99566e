"""The figures of a probing study, from its stored findings."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..tasks.stats.wording import ABSENT
from .style import (
    BLUE,
    FULL_WIDTH,
    GREY,
    HALF_WIDTH,
    INK,
    RATES,
    VERMILION,
    ink_on,
    new_figure,
    short_label,
    styled,
)

Data = Mapping[str, Any]

METHODS = {"dim": "DiM", "iid_mm": "IID-MM", "lr": "LR"}
BASELINES = {"main_effects": "Metadata, main effects", "interactions": "Metadata, interactions"}
_SCORES = {"accuracy": "All rows", "within_cells": "Within conflict and direction"}


@styled()
def accuracy_by_layer(findings: Data) -> Figure:
    figure = new_figure(FULL_WIDTH, 2.9)
    scores = [name for name in _SCORES if findings["peaks"]["dim"][name]]
    panels = figure.subplots(1, len(scores), sharey=True, squeeze=False)[0]
    for axes, score in zip(panels, scores, strict=True):
        for method, name in METHODS.items():
            _curve(axes, findings, [at[score] for at in findings["by_layer"][method]], name)
        for (baseline, name), dashes in zip(BASELINES.items(), (":", "--"), strict=True):
            value = findings["baselines"][baseline][score]["value"]
            axes.axhline(value, color=INK, linestyle=dashes, linewidth=0.9, label=name)
        _frame(axes, findings)
        axes.set_title(_SCORES[score])
    panels[0].set_ylabel("Held-out balanced accuracy")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


@styled()
def accuracy_by_position(findings: Data) -> Figure:
    figure = new_figure(HALF_WIDTH, 3.0)
    axes = figure.subplots()
    for position, curve in findings["by_position"].items():
        _curve(axes, findings, curve, position)
    _frame(axes, findings)
    axes.set_ylabel("Held-out balanced accuracy")
    columns = 2 if len(findings["by_position"]) == 4 else 3
    figure.legend(loc="outside lower center", ncols=columns, columnspacing=0.8, handlelength=1)
    return figure


@styled()
def cosines(findings: Data) -> Figure:
    figure = new_figure(HALF_WIDTH, 3.0)
    axes = figure.subplots()
    for pair, values in findings["cosines"].items():
        label = " / ".join(METHODS[method] for method in pair.split("/"))
        axes.plot(findings["layers"], values, ".-", label=label)
    axes.set(ylabel="Absolute cosine", ylim=(0, 1))
    _over_layers(axes, findings)
    figure.legend(loc="outside lower center", ncols=3, columnspacing=0.8, handlelength=1)
    return figure


@styled()
def transfer(table: Data) -> Figure:
    figure = new_figure(HALF_WIDTH, 3.0)
    axes = figure.subplots()
    values = np.array([[at["value"] if at else np.nan for at in row] for row in table["accuracy"]])
    axes.pcolormesh(values, cmap=RATES, vmin=0, vmax=1, edgecolors="white")
    for (row, column), value in np.ndenumerate(values):
        text = ABSENT if np.isnan(value) else f"{value:.2f}"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=ink_on(value))
    names = [short_label(name, 18) for name in table["names"]]
    axes.set_xticks(np.arange(len(names)) + 0.5, names, rotation=35, ha="right")
    axes.set_yticks(np.arange(len(names)) + 0.5, names)
    axes.set(xlabel="Tested on", ylabel="Fitted on", ylim=(len(names), 0))
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    return figure


@styled()
def projections(findings: Data) -> Figure:
    figure = new_figure(FULL_WIDTH, 2.6)
    panels = figure.subplots(1, len(METHODS))
    for axes, (method, name) in zip(panels, METHODS.items(), strict=True):
        points = findings["peaks"][method]["projection"]
        x, y, system = (np.array(points[key]) for key in ("probe", "residual", "followed_system"))
        for rows, colour, side in ((~system, VERMILION, "user"), (system, BLUE, "system")):
            label = f"Followed the {side}"
            axes.scatter(x[rows], y[rows], 7, colour, alpha=0.55, linewidths=0, label=label)
        axes.axvline(0, color=GREY, linewidth=0.6)
        axes.set(title=f"{name}, layer {points['layer']}", xlabel="Distance from the boundary")
    panels[0].set_ylabel("Residual PC1")
    handles = panels[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=2, markerscale=2)
    return figure


def _curve(axes: Axes, findings: Data, estimates: Sequence[Data], label: str) -> None:
    value, low, high = ([at[key] for at in estimates] for key in ("value", "low", "high"))
    (line,) = axes.plot(findings["layers"], value, ".-", label=label)
    axes.fill_between(findings["layers"], low, high, color=line.get_color(), alpha=0.13, lw=0)


def _frame(axes: Axes, findings: Data) -> None:
    axes.axhline(0.5, color=GREY, linewidth=0.6)
    _over_layers(axes, findings)


def _over_layers(axes: Axes, findings: Data) -> None:
    # Wider margins would have a tick for a layer that the model lacks.
    axes.set(xlabel="Layer", xlim=(findings["layers"][0] - 0.6, findings["layers"][-1] + 0.6))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid(axis="y")
