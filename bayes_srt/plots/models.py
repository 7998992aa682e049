"""Plots that set models side by side."""

from collections.abc import Mapping
from typing import Any, Literal

import arviz_plots
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayes_srt.plots import style
from bayes_srt.plots.style import BLUE, GREY, RED, panels, plain
from bayes_srt.results.result import Result, check_fit


def abilities(fits: Mapping[Any, Result], trait: str = "ability") -> Figure:
    """Plot the persons' estimates under each model against those under the first.

    Parameters
    ----------
    fits : mapping from name to Fit or MaximumLikelihood
        Two or more. Persons are matched by label.
    trait : {"ability", "speed"}

    Returns
    -------
    matplotlib.figure.Figure
    """
    if not isinstance(fits, Mapping) or len(fits) < 2:
        raise TypeError("Pass a dict of two fits or more, as in {'1D': fit_1d, '2D': fit_2d}.")
    (first, x), *others = (
        (
            name,
            pd.Series(check_fit(fit, trait).moments(trait)[0], fit.data.persons)[
                fit.data.responses_per_person > 0
            ],
        )
        for name, fit in fits.items()
    )
    pairs = {name: x.align(y, join="inner") for name, y in others}
    if few := [name for name, pair in pairs.items() if len(pair[0]) < 3]:
        raise ValueError(f"{first} and {few[0]} have hardly any persons in common.")
    figure, axes = panels(len(pairs), 2, (2.9, 2.7), sharex=True)
    for ax, (name, (own, other)) in zip(axes, pairs.items(), strict=True):
        ax.scatter(own, other, color=BLUE, **style.dots(len(own)))
        ax.axline((0, 0), slope=1, color=GREY, linewidth=0.7, linestyle="--")
        ax.text(0.04, 0.93, f"r = {own.corr(other):.3f}", transform=ax.transAxes)
        ax.set_ylabel(f"Under {plain(name)}")
    figure.supxlabel(f"{trait.capitalize()} under {plain(first)}", fontsize="medium")
    return figure


def comparison(table: pd.DataFrame, by: Literal["evidence", "elpd"] = "evidence") -> Figure:
    """Plot the models' log Bayes factors against the best, or with ArviZ their ELPD.

    Parameters
    ----------
    table : DataFrame
        From `compare`.
    by : {"evidence", "elpd"}

    Returns
    -------
    matplotlib.figure.Figure
    """
    column = {"evidence": "log_bf", "elpd": "elpd_diff"}.get(by)
    if not (isinstance(table, pd.DataFrame) and column in table):
        raise ValueError(
            "Pass a table from bayes_srt.compare, and by='evidence' or, for fits, by='elpd'."
        )
    size = style.SIZE[0], 1.2 + 0.35 * len(table)
    if by == "elpd":
        ranked = table.dropna(subset=column).sort_values(column, ascending=False)
        figure: Figure = (
            arviz_plots.plot_compare(
                ranked.rename(index=plain, columns={"elpd_diff_se": "dse"}),
                backend="matplotlib",
                visuals={"title": False, "point_estimate": {"color": BLUE}},
                figure_kwargs=style.figure_options(size),
            )
            .viz["figure"]
            .item()
        )
        [ax] = figure.axes
        ax.spines[["top", "right"]].set_visible(False)
        ax.set(xlabel="ELPD less the highest (± 1 SE)", ylim=(0.5, len(ranked) + 0.5))
    else:
        figure, [ax] = panels()
        at, sound = np.arange(len(table)), table["reliable"].to_numpy(bool)
        bars = ax.barh(at, table[column], 0.6, color=np.where(sound, BLUE, RED))
        words = [
            f"{v:z,.1f}" + " (not reliable)" * (not ok)
            for v, ok in zip(table[column], sound, strict=True)
        ]
        for bar, word in zip(bars, words, strict=True):
            ax.annotate(
                word,
                (max(bar.get_width(), 0), bar.get_center()[1]),
                (4, 0),
                textcoords="offset points",
                va="center",
            )
        ax.axvline(0, color=GREY, linewidth=0.8)
        ax.set_yticks(at, map(plain, table.index))
        ax.set(
            xlabel=f"Log Bayes factor against {plain(table.index[0])}", ylim=(len(at) - 0.5, -0.5)
        )
    ax.set_ylabel("Model")
    figure.set_size_inches(size)
    return figure
