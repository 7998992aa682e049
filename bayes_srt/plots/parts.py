"""A plot for each part, of what it found."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor.tensor as pt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.stats import norm

from bayes_srt.arrays import Floats
from bayes_srt.graphs import interpret
from bayes_srt.models.distributions import LogTime
from bayes_srt.models.parts.hurrying import hurried
from bayes_srt.models.parts.time_floor import floored
from bayes_srt.plots import style
from bayes_srt.plots.style import BLUE, GREY, LIGHT, RED, panels, plain
from bayes_srt.results.result import Result, check_fit

_NAMED, _MARKED = 20, 3  # items on an axis, and curves


def part(fit: Result, name: str) -> Figure:
    """Plot what one of a model's parts found.

    Parameters
    ----------
    fit : Fit or MaximumLikelihood
    name : str
        The part, such as "skew". A factor goes by its own name too.

    Returns
    -------
    matplotlib.figure.Figure
    """
    own = check_fit(fit).family.parts
    found = [p for p in own if name in (p, p.arguments.get("name"))]
    found = found or [p for p in own if p.kind == name]
    if len(found) != 1:
        raise ValueError(
            f"Name one of the parts of {fit.family.title}, which are {[*map(str, own)]}; "
            f"got {name!r}."
        )
    figure, [ax] = panels()
    [chosen] = found
    if chosen.kind == "factor":
        trait = chosen.arguments["name"]
        _by_item(ax, fit, f"{trait}_loading", f"Loading on {plain(trait)}", 0)
    else:
        PLOTS[chosen.kind][0](ax, fit)
    if ax.get_legend_handles_labels()[0]:
        style.legend(figure, ax)
    return figure


def _by_item(ax: Axes, fit: Result, name: str, label: str, neutral: float) -> None:
    table = fit.items().sort_values(name)
    table = table[table[name] != 0]  # those that a factor leaves out
    at = np.arange(len(table))
    ax.hlines(at, table[f"{name}_lower"], table[f"{name}_upper"], LIGHT, linewidth=1.5)
    ax.scatter(table[name], at, color=BLUE, zorder=3, **style.dots(len(at)))
    ax.axvline(neutral, color=GREY, linestyle="--", linewidth=0.8)
    shown = np.unique(np.linspace(0, len(at) - 1, _NAMED).round().astype(int))
    ax.set_yticks(shown, map(plain, table.index[shown]), fontsize="x-small")
    ax.set(xlabel=f"{label} (95% interval)", ylabel="Item")


def _curves(ax: Axes, fit: Result, x: Floats, y: Floats, usual: Floats, label: str) -> None:
    """Draw a curve (item, x) for each item, and name those that lie furthest from the usual one."""
    ax.plot(x, y.T, color=LIGHT, linewidth=0.7)
    ax.plot(x, usual, color="black", linestyle="--", linewidth=1, label=label)
    furthest = np.argsort(-((y - usual) ** 2).sum(axis=1))[:_MARKED]
    for k, colour, marker in zip(furthest, style.COLOURS, style.MARKERS, strict=False):
        look: dict[str, Any] = {"marker": marker, "markevery": 20, "markersize": 4}
        ax.plot(x, y[k], color=colour, label=f"Item {plain(fit.data.items[k], 14)}", **look)
    ax.plot([], [], color=LIGHT, linewidth=0.7, label="Less unusual items")


def _skew(ax: Axes, fit: Result) -> None:
    """Centre and scale each item's density by its quartiles, so that only its shape differs."""
    skew, tail = (fit.parameters[name][:, None] for name in ("time_skew", "time_tail"))
    low, middle, high = np.sinh((np.arcsinh(norm.ppf([0.25, 0.5, 0.75])) + skew) / tail).T[
        ..., None
    ]
    x, unit = np.linspace(-4, 4, 161), (high - low) / (2 * norm.ppf(0.75))
    r = middle + unit * x
    inner = tail * np.arcsinh(r) - skew
    density = norm.pdf(np.sinh(inner)) * np.cosh(inner) * tail / np.hypot(1, r) * unit
    _curves(ax, fit, x, density, norm.pdf(x), "Normal")
    ax.set(xlabel="Residual of the log time, scaled by its quartiles", ylabel="Density")


def _dependence(ax: Axes, fit: Result) -> None:
    slope, curve = (fit.parameters[f"dependence_{name}"][:, None] for name in ("slope", "curve"))
    e = np.linspace(-2.5, 2.5, 101)
    _curves(ax, fit, e, slope * e + curve * (e**2 - 1), 0 * e, "No dependence")
    ax.set(
        xlabel="Residual of the time, from quick to slow",
        ylabel="Change in the log odds of right",
    )


def _spread(ax: Axes, fit: Result) -> None:
    table = fit.persons().query("n_responses > 0")
    ax.scatter(table["speed"], np.exp(table["spread"]), color=BLUE, **style.dots(len(table)))
    ax.axhline(1, color=GREY, linestyle="--", linewidth=0.8)
    ax.set(xlabel="Speed", ylabel="SD of a person's log times, over the usual")


def _drift(ax: Axes, fit: Result) -> None:
    drift = fit.persons().query("n_responses > 0")["drift"]
    ax.hist(
        drift,
        30,
        color=LIGHT,
        edgecolor=GREY,
        linewidth=0.3,
        density=True,
        label="Estimates, which are shrunk",
    )
    mean, sd = fit.parameters.get("drift_mean", 0), fit.parameters["drift_sd"]
    x = mean + sd * np.linspace(-3.5, 3.5, 141)
    ax.plot(x, norm.pdf(x, mean, sd), color=BLUE, label="Population")
    ax.axvline(0, color=GREY, linestyle="--", linewidth=0.8)
    relative = "" if "drift_mean" in fit.parameters else ", less the average"
    ax.set(xlabel=f"Gain in speed from the first item to the last{relative}", ylabel="Density")


def _guesses(ax: Axes, fit: Result) -> None:
    table = fit.guesses(draws=50).query("rt > 0")
    time, share = table["rt"].to_numpy(), table["probability"].to_numpy()
    ax.hist(
        [time, time],
        list(np.geomspace(time.min(), time.max(), 41)),
        weights=[share, 1 - share],
        stacked=True,
        color=[RED, LIGHT],
        label=[f"Guesses ({share.mean():.1%})", "Other answers"],
    )
    ax.set(xscale="log", xlabel="Time", ylabel="Responses")
    style.plain_ticks(ax)


def _with_and_without(ax: Axes, time: Floats, clocked: LogTime, edges: Any, mark: Any) -> None:
    """Set the times beside what they would have been without a part, and mark its parameter."""
    [without] = interpret([], [pt.exp(clocked.residual(pt.as_tensor(time))[0])])()
    ax.hist(time, edges, color=LIGHT, label="Observed")
    ax.hist(without, edges, color=BLUE, histtype="step", label="Without this part")
    ax.axvline(mark[1], color=RED, linestyle="--", linewidth=1, label=mark[0])
    ax.set_ylabel("Responses")


def _hurrying(ax: Axes, fit: Result) -> None:
    data, onset = fit.data, fit.parameters["hurry_onset"]
    share = (data.times / data.limits[data.item_index])[~data.timeout]
    clocked = hurried(LogTime(0.0, 1.0), onset, fit.parameters["hurry_rate"], 1.0)
    _with_and_without(ax, share[share > 0], clocked, np.linspace(0, 1.5, 46), ("Onset", onset))
    ax.set_xlabel("Time over the deadline, of the answers in time")


def _floor(ax: Axes, fit: Result) -> None:
    time, floor = fit.data.times[~fit.data.timeout], fit.parameters["floor_time"]
    edges = np.geomspace(np.minimum(time.min(), floor) / 3, time.max(), 46)
    _with_and_without(ax, time, floored(LogTime(0.0, 1.0), floor), edges, ("Floor", floor))
    ax.set(xscale="log", xlabel="Time")
    style.plain_ticks(ax)


def _forest(name: str, label: str, neutral: float) -> Callable[[Axes, Result], None]:
    return lambda ax, fit: _by_item(ax, fit, name, label, neutral)


# By part, what draws it and a caption.
PLOTS: dict[str, tuple[Any, str]] = {
    "speed_slopes": (
        _forest("speed_slope", "Slope of log time on speed", 1),
        "Items to the right separate quick persons from slow ones most.",
    ),
    "ability_in_time": (
        _forest("time_on_ability", "Slope of log time on ability", 0),
        "Able persons spend more of their time on the items to the right.",
    ),
    "spread": (_spread, "Persons above the line are erratic, and those below it steady."),
    "skew": (_skew, "The shape of each item's log times."),
    "hurrying": (_hurrying, "How much later the answers would have come without hurrying."),
    "time_floor": (_floor, "How much sooner the quickest answers would come without a floor."),
    "dependence": (_dependence, "How an answer's own time bears on its being right, by item."),
    "drift": (_drift, "How much the persons speed up in the course of the test."),
    "guessing": (
        _forest("guessing", "Floor of the probability of a right answer", 0),
        "How often the weakest persons are right.",
    ),
    "rapid_guessing": (_guesses, "The times, split by each one's probability of being a guess."),
    "factor": (None, "How much a factor counts on each of its items."),
}
