"""Plots of the scoring rule and of items."""

from itertools import batched
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from bayes_srt.data.bins import Cuts, TimeBins, time_bins
from bayes_srt.data.labels import positions_of
from bayes_srt.models.anchors import column_names
from bayes_srt.plots import style
from bayes_srt.plots.style import BLUE, GREY, LIGHT, RED, panels, plain
from bayes_srt.results.curves import trait_curves
from bayes_srt.results.result import Result, check_fit

_PANELS, _MOST_PANELS = 12, 60
_NAMED = 30  # items, beyond which only the outermost are named


def scoring_rule(
    deadline: float | None = None, *, bins: int | None = None, cuts: Cuts = None
) -> Figure:
    """Plot the signed residual time score, and its steps under time bins.

    Parameters
    ----------
    deadline : float, optional
        By default, time is shown as a share of it.
    bins, cuts : optional
        As for the binned models.

    Returns
    -------
    matplotlib.figure.Figure
    """
    times, limit = time_bins(bins, cuts), 1 if deadline is None else deadline
    if not 0 < limit < np.inf:
        raise ValueError(f"`deadline` must be a positive number; got {deadline!r}.")
    figure, [ax] = panels()
    edges, left = limit * np.array([0, *times.cuts, 1]), times.time_left[: times.count]
    for sign, name, colour in (1, "Right", BLUE), (-1, "Wrong", RED):
        ax.plot([0, limit], [sign, 0], color=colour)
        ax.stairs(sign * left, edges, baseline=None, color=colour, linestyle="--")
        ax.text(0.3 * limit, 0.92 * sign, f"{name} answer", color=colour, va="center")
    ax.plot([], color=GREY, label="Continuous time")
    ax.plot([], color=GREY, linestyle="--", label=f"{times.count} time bins")
    ax.axhline(0, color=LIGHT, linewidth=0.8, zorder=0)
    ax.set(xlabel="Time" + ", as a share of the deadline" * (deadline is None), ylabel="Score")
    style.legend(figure, ax)
    return figure


def categories(fit: Result, items: Any = None, *, trait: str | None = None) -> Figure:
    """Plot how each item's responses change along a trait, with any other at its mean.

    A binned model shows every score's probability. Others show that of a right answer along
    ability, and the mean time along speed.

    Parameters
    ----------
    fit : Fit or MaximumLikelihood
    items : labels or boolean mask, optional
        Up to 60. By default 12, evenly spaced over the test.
    trait : {"ability", "speed"}, optional
        By default the model's first.

    Returns
    -------
    matplotlib.figure.Figure
    """
    family, data = check_fit(fit).family, fit.data
    chosen = np.unique(np.linspace(0, data.n_items - 1, _PANELS).round().astype(np.intp))
    chosen = chosen if items is None else positions_of(data.items, items, "item")
    if not 0 < len(chosen) <= _MOST_PANELS:
        raise ValueError(f"Choose 1 to {_MOST_PANELS} items for one figure; got {len(chosen)}.")
    trait = trait or family.traits[0]
    levels, observed, probability, _ = trait_curves(fit, trait, chosen)

    figure, axes = panels(len(chosen), 4, (1.8, 1.7), sharex=True, sharey=True)
    looks: list[dict[str, Any]] = [{"color": BLUE}]
    if bins := family.outcome.bins:
        curves, quantity, looks = probability, "Probability", _score_looks(bins)
    else:
        correct, time = family.outcome.restore(
            observed.reshape(-1, *observed.shape[3:]), None, None
        )
        scored = time is None
        if correct is not None and not scored and trait != "speed":  # does it move the scores?
            limit = np.inf if data.deadline is None else data.deadline[chosen, None, None]
            finished = probability * (time.reshape(probability.shape) < limit)
            right = (finished * correct.reshape(finished.shape)).sum(-1) / finished.sum(-1)
            scored = bool(np.nanmax(np.ptp(right, axis=1)) > 1e-3)
        values = np.reshape(correct if scored else time, probability.shape)
        curves = (probability * values).sum(axis=-1, keepdims=True)
        quantity = "Probability of a right answer" if scored else "Mean time"
    for ax, label, own in zip(axes, data.items[chosen], curves, strict=True):
        for curve, look in zip(own.T, looks, strict=True):
            ax.plot(levels, curve, **look)
        ax.set_title(f"Item {plain(label, 18)}", fontsize="small")
    axes[0].set_ylim(0, 1.05 * curves.max() if quantity == "Mean time" else 1.02)
    figure.supxlabel(trait.capitalize(), fontsize="medium")
    figure.supylabel(quantity, fontsize="medium")
    if len(looks) > 1:
        style.legend(figure, axes[0], columns=4 if len(chosen) > 3 else 2)
    return figure


def _score_looks(bins: TimeBins) -> list[dict[str, Any]]:
    """Draw right answers solid and wrong ones dashed, the faster the darker."""
    shades = 0.95 - 0.45 * bins.bin / bins.bin.max()
    return [
        {
            "label": name,
            "color": GREY if name == "timeout" else colormaps["Blues" if x else "Oranges"](shade),
            "linestyle": ":" if name == "timeout" else "-" if x else "--",
        }
        for name, x, shade in zip(bins.score_names, bins.correct, shades, strict=True)
    ]


def information(fit: Result) -> Figure:
    """Plot the Fisher information on each trait, of each item and of an average person's test.

    Parameters
    ----------
    fit : Fit or MaximumLikelihood

    Returns
    -------
    matplotlib.figure.Figure
    """
    data = check_fit(fit).data
    added = [contrast.trait for contrast in fit.family.population.contrasts]
    traits = [trait for trait in (fit.family.plain or fit.family).traits if trait not in added]
    figure, axes = panels(2 * len(traits), len(traits), (3.4, 2.2), sharex="col")
    exposure = data.responses_per_item / np.count_nonzero(data.responses_per_person)
    for trait, test, each in zip(traits, axes, axes[len(traits) :], strict=False):
        parts = [
            trait_curves(fit, trait, np.array(own)) for own in batched(range(data.n_items), 100)
        ]
        levels, by_item = parts[0].levels, np.concatenate([part.information for part in parts])
        test.plot(levels, exposure @ by_item, color=BLUE)
        each.plot(
            levels, by_item.T, color=BLUE, linewidth=0.7, alpha=min(0.7, 4 / data.n_items**0.6)
        )
        for ax, name in (test, "Test"), (each, "Item"):
            ax.set(ylabel=f"{name} information", ylim=(0, 1.05 * ax.dataLim.y1))
        each.set_xlabel(trait.capitalize())
    return figure


def has_slopes(fit: Result) -> bool:
    """Say whether `slopes` applies to a fit."""
    return fit.family.population.has_rho and any(p.scales for p in fit.family.item_parameters)


def slopes(fit: Result, prob: float = 0.5) -> Figure:
    """Plot each item's slope on speed against its slope on ability.

    In the lognormal models, the time precision takes the place of the first.

    Parameters
    ----------
    fit : Fit or MaximumLikelihood
    prob : float
        The probability inside the intervals.

    Returns
    -------
    matplotlib.figure.Figure
    """
    family, table = check_fit(fit, "ability", "speed").family, fit.items(prob)
    if not has_slopes(fit):
        raise ValueError(f"{family.title} declares no slopes. Plot the columns of fit.items().")
    [ability] = [p for p in family.item_parameters if p.scales == "ability"]
    y = "speed_slope" if "speed_slope" in table else "time_precision"
    figure, [ax] = panels()
    names = column_names(family, ability)
    for k, x in enumerate(names):
        colour, marker = style.COLOURS[k % 6], style.MARKERS[k % 6]
        bars = {"color": colour, "linewidth": 0.7, "alpha": 0.5 if len(table) <= _NAMED else 0.2}
        ax.hlines(table[y], table[f"{x}_lower"], table[f"{x}_upper"], **bars)  # type: ignore[arg-type]
        ax.vlines(table[x], table[f"{y}_lower"], table[f"{y}_upper"], **bars)  # type: ignore[arg-type]
        label = f"In bin {k}" + " (fastest)" * (k == 0)
        ax.scatter(table[x], table[y], 14, colour, marker=marker, label=label, zorder=3)
    both = table[[names[0], y]]
    outermost = (((both - both.median()) / both.std()) ** 2).sum(axis=1).nlargest(_NAMED)
    named = both.loc[outermost.index[: _NAMED if len(table) <= _NAMED else 10]]
    style.label_points(ax, named[names[0]], named[y], named.index)
    ax.set(xlabel=f"Ability slope ({prob:.0%} interval)", ylabel=y.replace("_", " ").capitalize())
    if len(names) > 1:
        style.legend(figure, ax)
    return figure
