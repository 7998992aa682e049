"""Plots of speed shifts."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayes_srt.data import DataError
from bayes_srt.data.labels import locate, positions_of
from bayes_srt.data.suspect import suspect_mask
from bayes_srt.detection.contrast import Contrast
from bayes_srt.detection.items import known_items
from bayes_srt.detection.screening import Screen
from bayes_srt.detection.speeds import Speeds
from bayes_srt.plots import style
from bayes_srt.plots.style import BLUE, GREY, LIGHT, RED, panels, plain
from bayes_srt.results.result import Result, check_fit

_LEAST, _MOST = 8, 40  # persons shown unasked


def person_times(source: Screen | Result, person: Any, suspect: Any = None) -> Figure:
    """Plot a person's times against those expected at their speed on the secure items.

    Parameters
    ----------
    source : Screen, or a fit of a lognormal model
    person : label
    suspect : labels or boolean mask, optional
        The items to mark. By default, those of the screen or model.

    Returns
    -------
    matplotlib.figure.Figure
    """
    fit = check_fit(source.fit if isinstance(source, Screen) else source)
    if "lognormal times" not in fit.family.features or fit.family.parts:
        raise ValueError(
            f"This plot needs a lognormal model without parts, and this is {fit.family.title}."
        )
    [position] = locate(fit.data.persons, [person], "person")
    if not fit.data.responses_per_person[position]:
        raise DataError(f"Person {person!r} has no responses.")
    data, mask = (
        fit.data.select(persons=[person]),
        fit.likelihood.graph.description.constants.get("suspect"),
    )
    if suspect is not None:
        mask = suspect_mask(data.items, suspect)
    known = known_items(data, fit)
    contrast = Contrast(Speeds(known), np.zeros(data.n_items, bool) if mask is None else mask)
    [speed] = np.nan_to_num(contrast.secure.speed)
    beta, alpha = (
        known.items[f"time_{name}"][data.item_index] for name in ("intensity", "precision")
    )
    expected, listed = np.exp(beta - speed), contrast.listed

    figure, [ax] = panels()
    ends = expected / np.exp(1.96 / alpha), expected * np.exp(1.96 / alpha)
    ax.vlines(expected, *ends, LIGHT, linewidth=1, label="Expected (95%)")
    ax.plot(*[[expected.min(), expected.max()]] * 2, color=GREY, linewidth=0.8)
    ax.scatter(expected[~listed], data.times[~listed], 14, BLUE, label="Secure item", zorder=3)
    if listed.any():
        ax.scatter(
            expected[listed],
            data.times[listed],
            22,
            RED,
            marker="^",
            label="Suspect item",
            zorder=4,
        )
    ax.set(xscale="log", yscale="log", xlabel="Expected time", ylabel="Observed time")
    ax.set_title(f"Person {plain(person)}", loc="left", fontsize="medium")
    style.plain_ticks(ax)
    style.legend(figure, ax)
    return figure


def speeds(source: Screen | pd.DataFrame, persons: Any = None) -> Figure:
    """Plot persons' speeds on the secure items, on the suspect items, and on all.

    Parameters
    ----------
    source : Screen, or a table from `speed_shift_test`
    persons : labels or boolean mask, optional
        By default those with the strongest evidence: the flagged or, in a table, those with a
        significant SLR, but at least 8 and at most 40.

    Returns
    -------
    matplotlib.figure.Figure
    """
    table = _table(source.persons() if isinstance(source, Screen) else source, "speed_suspect")
    strength, flag = ("probability", "flagged") if "flagged" in table else ("slr", "slr_flag")
    if persons is None:
        ranked = table.assign(gap=table["speed_suspect"] - table["speed_secure"])
        shown = ranked.nlargest(int(np.clip(table[flag].sum(), _LEAST, _MOST)), [strength, "gap"])
    else:
        shown = table.iloc[positions_of(table.index, persons, "person")]
    figure, [ax] = panels(size=(style.SIZE[0], 1.2 + 0.2 * len(shown)))
    at = np.arange(len(shown))
    ax.hlines(at, shown["speed_secure"], shown["speed_suspect"], LIGHT)
    for name, colour, marker in ("secure", BLUE, "o"), ("all", GREY, "|"), ("suspect", RED, "^"):
        label = f"{name.capitalize()} items"
        ax.scatter(shown[f"speed_{name}"], at, 26, colour, marker=marker, label=label, zorder=3)
    key = ("* " if shown[flag].any() else "none ") + (
        "flagged" if flag == "flagged" else "significant"
    )
    marks = np.where(shown[flag].fillna(False), " *", "")
    ax.set_yticks(at, [plain(p) + mark for p, mark in zip(shown.index, marks, strict=True)])
    ax.tick_params("y", labelsize="small")
    ax.set(xlabel="Speed, in log time", ylabel=f"Person ({key})", ylim=(len(at) - 0.5, -0.5))
    style.legend(figure, ax)
    return figure


def p_against_pp(table: pd.DataFrame) -> Figure:
    """Plot each person's 1 - p from the SLR test against their posterior probability of a shift.

    Parameters
    ----------
    table : DataFrame
        From `speed_shift_test`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    judged = _table(table, "pp").dropna(subset="pp")
    figure, [ax] = panels()
    ax.axline((0, 0), slope=1, color=LIGHT, linewidth=0.8, zorder=0)
    for line in ax.axhline, ax.axvline:
        line(
            0.95,
            color=GREY,
            linewidth=0.8,
            linestyle="--",
            label="0.95" if line == ax.axhline else None,
        )
    look = style.dots(len(judged))
    ax.scatter(
        judged["pp"], 1 - judged["p_value"], color=BLUE, label=f"{len(judged):,} persons", **look
    )
    ax.set(
        xlabel="PP, the posterior probability of a positive shift", ylabel="1 − p of the SLR test"
    )
    style.legend(figure, ax)
    return figure


def _table(table: Any, column: str) -> pd.DataFrame:
    if not (isinstance(table, pd.DataFrame) and column in table):
        raise TypeError(f"Expected a table with {column!r}, as from bayes_srt.speed_shift_test.")
    return table
