"""Plots of the predictive checks."""

from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_srt.checks.result import Checks
from bayes_srt.checks.verdicts import Checked
from bayes_srt.plots import style
from bayes_srt.plots.style import BLUE, GREY, LIGHT, RED, panels, plain

_NAMED = 5  # of the parts that are furthest off
_TICKS = 12


def check(checks: Checks, name: str) -> Figure:
    """Plot one predictive check. Red triangles lie beyond what their number would explain.

    Parameters
    ----------
    checks : Checks
        From `bayes_srt.check`.
    name : str
        A row of its table.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if not isinstance(checks, Checks):
        raise TypeError(f"Expected the result of bayes_srt.check; got {type(checks).__name__}.")
    own = checks.find(name)
    figure, [ax] = panels()
    {"number": _histogram, "curve": _curve, "items": _items, "pairs": _pairs, "persons": _persons}[
        own.kind
    ](ax, own)
    ax.set_title(f"{plain(name, 36)}: p = {own.verdict.p_value:.3f}", loc="left", fontsize="medium")
    if own.kind != "pairs":
        style.legend(figure, ax)
    return figure


def _quantity(own: Checked, width: int = 36) -> str:
    return fill(plain(own.quantity, 100), width)


def _histogram(ax: Axes, own: Checked) -> None:
    draws = own.draws.round(10)
    ax.hist(draws, 30, color=LIGHT, edgecolor=GREY, linewidth=0.3, label="Replicated")
    ax.axvline(own.verdict.observed, color=RED, linewidth=2, label="Observed")
    ax.set(xlabel=_quantity(own, 60), ylabel="Replicates")


def _observed(ax: Axes, own: Checked, x: Any, y: Any, what: str) -> pd.DataFrame:
    """Draw a point per part, and return those that are furthest off."""
    off = own.parts.index.isin(own.ranking[: own.n_off])
    x, y = np.asarray(x), np.asarray(y)
    ax.scatter(x[~off], y[~off], color=BLUE, label=what, zorder=3, **style.dots(len(x)))
    if off.any():
        ax.scatter(x[off], y[off], 22, RED, marker="^", label="Misfit", zorder=4, linewidths=0)
    worst = own.parts.assign(x=x, y=y).loc[own.ranking[:_NAMED]]
    usual = worst[~off[worst.index]]
    ax.scatter(usual["x"], usual["y"], 16, BLUE, zorder=3, linewidths=0)  # not faint, as in a crowd
    return worst


def _curve(ax: Axes, own: Checked) -> None:
    parts, at = own.parts, np.arange(len(own.parts))
    width = np.clip(150 / len(at), 1, 10)
    ax.vlines(at, parts["lower"], parts["upper"], LIGHT, linewidth=width, label="Replicated (95%)")
    _observed(ax, own, at, parts["observed"], "Observed")
    shown = at[:: -(-len(at) // _TICKS)]
    labels = [plain(label, 14) for label in parts["part"].iloc[shown]]
    ax.set_xticks(shown, labels, rotation=90 * (sum(map(len, labels)) > 38))
    ax.set(xlabel=own.axis, ylabel=_quantity(own), xlim=(-0.5, len(at) - 0.5))


def _items(ax: Axes, own: Checked) -> None:
    parts, mean = own.parts, own.parts["replicated"]
    relative = own.relative and mean.min() > 0
    y = (
        parts[["observed", "lower", "upper"]]
        .sub(mean, axis=0)
        .div(mean / 100 if relative else 1, axis=0)
    )
    width = 2 if len(parts) < 200 else 0.8
    ax.vlines(mean, y["lower"], y["upper"], LIGHT, linewidth=width, label="Replicated (95%)")
    worst = _observed(ax, own, mean, y["observed"], "Observed, by item")
    if relative:
        ax.set_xscale("log")
        style.plain_ticks(ax)
    names = worst[[key for key in ("item", "part") if key in worst]].astype(str)
    style.label_points(ax, worst["x"], worst["y"], [": ".join(row) for row in names.to_numpy()])
    ax.set(
        xlabel=fill(f"{own.quantity}, as replicated", 54),
        ylabel="Observed less replicated" + ", in %" * bool(relative),
    )


def _pairs(ax: Axes, own: Checked) -> None:
    parts, items = own.parts, own.items
    first, second = (items.get_indexer(parts[side]) for side in ("item", "other_item"))
    gaps = np.full((len(items), len(items)), np.nan)
    gaps[first, second] = gaps[second, first] = parts["gap"]
    limit = max(1.5 * own.verdict.upper, 1)
    picture = ax.imshow(gaps, cmap="PuOr_r", vmin=-limit, vmax=limit, interpolation="nearest")
    ax.figure.colorbar(picture, label="Observed less replicated, in SDs", extend="both")
    off = own.ranking[: min(own.n_off, 50)]
    ax.scatter(first[off], second[off], 14, "white", edgecolors="black", linewidths=0.8)
    shown = np.arange(len(items))[:: -(-len(items) // _TICKS)]
    labels = [plain(label, 16) for label in items[shown]]
    ax.set_xticks(shown, labels, rotation=90, fontsize="small")
    ax.set_yticks(shown, labels, fontsize="small")
    ax.set(xlabel="Item" + " (circles mark the worst misfits)" * bool(len(off)), ylabel="Item")


def _persons(ax: Axes, own: Checked) -> None:
    rank = own.parts["gap"].rank(method="first", ascending=False)
    ax.axhline(own.verdict.upper, color=GREY, linestyle="--", linewidth=0.8, label="Limit (95%)")
    worst = _observed(ax, own, rank, own.parts["gap"], "Persons")
    ax.set(xscale="log", xlabel="Persons, ranked from the worst", ylabel="Misfit, in SDs")
    style.plain_ticks(ax)
    style.label_points(ax, worst["x"], worst["y"], worst["person"].tolist())
