"""Charts for run folders and reports."""

import io
import warnings
from collections.abc import Mapping, Sequence

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

matplotlib.rcParams["text.parse_math"] = False  # a `$` in a class name is a `$`
History = Sequence[Mapping[str, float]]


def curves(arms: Mapping[str, History]) -> bytes:
    """A PNG of each arm's validation accuracy (solid) and training accuracy (dotted)."""
    figure = Figure((6, 3.4))
    figure.subplots_adjust(0.1, 0.14, 0.98, 0.96)
    axes = figure.subplots()
    has_accuracy = any("val/accuracy" in row for history in arms.values() for row in history)
    shown = "val/accuracy" if has_accuracy else "val/score"
    for number, (name, history) in enumerate(arms.items()):
        for key, style, label in ((shown, ".-", name), ("train/accuracy", ":", None)):
            points = [(row["epoch"] + 1, 100 * row[key]) for row in history if key in row]
            axes.plot(*np.reshape(points, (-1, 2)).T, style, color=f"C{number}", label=label)
    axes.set(
        xlabel="epoch", ylabel="accuracy, % (dotted: training)" if has_accuracy else "score, %"
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(fontsize=8, frameon=False, loc="lower right")
    return _png(figure)


def confusion(matrix: Sequence[Sequence[int]], classes: Sequence[str]) -> bytes:
    counts = np.array(matrix)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure = Figure((4, 3.4))
    figure.subplots_adjust(0.22, 0.16, 0.98, 0.96)
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    if len(classes) <= 20:
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, str(count), ha="center", va="center", color=colour)
        axes.set_xticks(range(len(classes)), classes)
        axes.set_yticks(range(len(classes)), classes)
    axes.set(xlabel="predicted", ylabel="true")
    return _png(figure)


def agreement(truth: np.ndarray, estimates: np.ndarray, name: str, log: bool) -> bytes:
    """A PNG of a quantity's estimates against its true values."""
    figure = Figure((4, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.plot(truth, estimates, ".", alpha=0.5)
    axes.plot(*[[truth.min(), truth.max()]] * 2, color="grey", linewidth=1)
    scale = "log" if log else "linear"
    axes.set(xlabel=f"true {name}", ylabel="estimated", xscale=scale, yscale=scale)
    if log:  # the default labels are formulas
        for axis in (axes.xaxis, axes.yaxis):
            axis.set(major_formatter="{x:g}", minor_formatter="")
    axes.spines[["top", "right"]].set_visible(False)
    return _png(figure)


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # glyphs the font lacks
        figure.savefig(buffer, format="png", dpi=100)
    return buffer.getvalue()
