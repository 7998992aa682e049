"""Plots of the persons and their population."""

import arviz_plots
import numpy as np
from matplotlib.figure import Figure

from bayes_srt.plots import style
from bayes_srt.plots.style import BLUE, panels
from bayes_srt.results.fit import Fit
from bayes_srt.results.result import Result, check_fit

_WITH_BARS = 15  # persons


def persons(fit: Result, prob: float = 0.95) -> Figure:
    """Plot speed against ability, with intervals for some persons who are spread over the cloud.

    With one trait, the plot is of its SD against its estimate.

    Parameters
    ----------
    fit : Fit or MaximumLikelihood
    prob : float
        The probability inside the intervals.

    Returns
    -------
    matplotlib.figure.Figure
    """
    table = check_fit(fit).persons(prob).query("n_responses > 0")
    figure, [ax] = panels()
    trait, both = fit.family.traits[0], fit.family.population.has_rho
    x, y = table[trait], table["speed" if both else f"{trait}_sd"]
    ax.scatter(x, y, color=BLUE, label=f"{len(table):,} persons", **style.dots(len(table)))
    ax.set(xlabel=trait.capitalize(), ylabel="Speed" if both else f"Posterior SD of {trait}")
    if both:
        some = table.iloc[_far_apart(np.c_[x / x.std(), y / y.std()])]
        bars = {"color": "black", "linewidth": 0.6}
        ax.hlines(some["speed"], some["ability_lower"], some["ability_upper"], **bars)  # type: ignore[arg-type]
        ax.vlines(some["ability"], some["speed_lower"], some["speed_upper"], **bars)  # type: ignore[arg-type]
        label = f"{prob:.0%} intervals of {len(some)} of them"
        ax.scatter(some["ability"], some["speed"], 14, "black", marker="s", label=label)
        style.legend(figure, ax)
    return figure


def _far_apart(points: np.ndarray) -> list[int]:
    """Start in the middle, and add the point that is farthest from those chosen."""
    distance = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    chosen = [int(distance.argmin())]
    while len(chosen) < min(_WITH_BARS, len(points)):
        distance = np.minimum(distance, np.linalg.norm(points - points[chosen[-1]], axis=1))
        chosen.append(int(distance.argmax()))
    return chosen


def rho(fit: Fit, prob: float = 0.95) -> Figure:
    """Plot the posterior of the correlation of ability and speed, with ArviZ.

    Parameters
    ----------
    fit : Fit
    prob : float
        The probability inside the equal-tailed interval.

    Returns
    -------
    matplotlib.figure.Figure
    """
    check_fit(fit, "ability", "speed")
    if not (isinstance(fit, Fit) and "rho" in fit.idata["posterior"]):
        raise ValueError("This fit has no draws of ρ. Use bayes_srt.sample, and leave ρ free.")
    figure: Figure = (
        arviz_plots.plot_dist(
            fit.idata,
            var_names=["rho"],
            kind="kde",
            point_estimate="mean",
            ci_kind="eti",
            ci_prob=prob,
            backend="matplotlib",
            visuals={"dist": {"color": BLUE}, "title": False, "remove_axis": False},
            figure_kwargs=style.figure_options(style.SIZE),
        )
        .viz["figure"]
        .item()
    )
    [ax] = figure.axes
    ax.spines[["top", "right"]].set_visible(False)
    ax.locator_params("x", nbins=6)
    ax.set(xlabel=f"ρ of ability and speed (mean, and {prob:.0%} interval)", ylabel="Density")
    return figure
