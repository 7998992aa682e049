"""What all plots share: the figure, colours that all readers can tell apart, and safe text."""

import re
from collections.abc import Sequence
from io import BytesIO
from math import ceil
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

# From Okabe and Ito's palette. No plot relies on colour alone.
BLUE, RED, GREEN, ORANGE, PINK, SKY = (
    "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9",
)  # fmt: skip
GREY, LIGHT = "#666666", "#C8C8C8"
COLOURS, MARKERS = (BLUE, RED, GREEN, PINK, ORANGE, SKY), "o^sDvP"
SIZE = (5.0, 3.6)
_BACKING = {"boxstyle": "square,pad=0.05", "color": "white", "alpha": 0.7, "linewidth": 0}


class Plot(Figure):
    """A figure that a notebook shows once, though it is both open and a cell's value."""

    def _ipython_display_(self) -> None:
        from IPython.display import display_png

        plt.close(self)
        self.savefig(picture := BytesIO(), format="png")
        display_png(picture.getvalue(), raw=True)


def figure_options(size: tuple[float, float]) -> dict[str, Any]:
    """Give the keywords that make a figure, here or in ArviZ."""
    return {"FigureClass": Plot, "layout": "constrained", "figsize": size}


def panels(
    count: int = 1, columns: int = 1, size: tuple[float, float] = SIZE, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """Make a figure of some panels, each of one size."""
    columns = min(columns, count)
    rows = ceil(count / columns)
    whole = max(size[0] * columns, SIZE[0]), max(size[1] * rows, 3.0)
    figure, axes = plt.subplots(rows, columns, squeeze=False, **figure_options(whole), **shared)
    for k, ax in enumerate(axes.flat):
        ax.spines[["top", "right"]].set_visible(False)
        if k >= count:
            ax.remove()
            axes.flat[k - columns].tick_params(labelbottom=True)
    return figure, list(axes.flat[:count])


def plain(label: Any, room: int = 24) -> str:
    """Write a user's label on one line, shortened, and never as mathematics."""
    text = re.sub(r"[\x00-\x1f\x7f]", " ", str(label))
    if len(text) > room:
        text = f"{text[: room // 2]}…{text[-(room // 2 - 1) :]}"
    return text.replace("$", r"\$")


def legend(figure: Figure, ax: Axes, columns: int = 3) -> None:
    """Put an Axes' legend above the panels, where it hides no data."""
    figure.legend(
        *ax.get_legend_handles_labels(),
        loc="outside upper center",
        ncols=columns,
        frameon=False,
        fontsize="small",
    )


def dots(count: int) -> dict[str, Any]:
    """Choose a look for a scatter of so many points."""
    size, alpha = (
        np.interp(np.log10(max(count, 1)), [2, 4], [16, 3]),
        np.interp(count, [100, 5000], [0.8, 0.25]),
    )
    return {"s": size, "alpha": alpha, "linewidths": 0, "rasterized": count > 300}


def label_points(ax: Axes, x: Any, y: Any, labels: Sequence[Any]) -> None:
    """Name points in the order given, and skip a name that would cover an earlier one."""
    ax.autoscale_view()
    shares = (ax.transScale + ax.transLimits).transform(np.c_[x, y])
    taken: list[tuple[float, float, float]] = []
    for at, (across, up), text in zip(np.c_[x, y], shares, map(plain, labels), strict=True):
        width, left = 0.018 * (len(text) + 1), across > 0.7
        start = across - width * left
        if any(abs(up - v) < 0.05 and start < b and a < start + width for a, b, v in taken):
            continue
        taken.append((start, start + width, up))
        place: dict[str, Any] = {
            "xytext": (-3 if left else 3, 3),
            "ha": "right" if left else "left",
        }
        ax.annotate(
            text,
            at,
            textcoords="offset points",
            fontsize="x-small",
            zorder=5,
            bbox=_BACKING,
            **place,
        )


def plain_ticks(ax: Axes) -> None:
    """Write 20 and not 2 × 10¹ on logarithmic axes."""
    for axis in ax.xaxis, ax.yaxis:
        if axis.get_scale() == "log":
            decades = np.ptp(np.log10(axis.get_view_interval()))
            steps = (1,) if decades > 2.5 else (1, 2, 5) if decades > 0.7 else (1, 1.5, 2, 3, 5, 7)
            axis.set(major_locator=LogLocator(subs=steps), major_formatter="{x:,g}")
            axis.set_minor_formatter("")
