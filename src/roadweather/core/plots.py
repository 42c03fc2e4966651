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
    for number, (name, history) in enumerate(arms.items()):
        for key, style, label in (("val/accuracy", ".-", name), ("train/accuracy", ":", None)):
            points = [(row["epoch"] + 1, 100 * row[key]) for row in history if key in row]
            axes.plot(*np.reshape(points, (-1, 2)).T, style, color=f"C{number}", label=label)
    axes.set(xlabel="epoch", ylabel="accuracy, % (dotted: training)")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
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


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # glyphs the font lacks
        figure.savefig(buffer, format="png", dpi=100)
    return buffer.getvalue()
