"""The confusion matrix as a figure."""

from typing import Any

import numpy as np

from fastex.plotting.figures import new_figure

NAMED_CLASSES = 70  # more names than this would overlap
NUMBERED_CLASSES = 30


def confusion_figure(classes: np.ndarray, counts: np.ndarray, title: str) -> Any:
    """Rows are true classes, shaded by the share that got each answer."""
    side = min(4 + 0.22 * len(classes), 14)
    figure = new_figure(side + 1, side)
    axes = figure.subplots()
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure.colorbar(
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=100), label="% of the true class", shrink=0.7
    )
    if len(classes) <= NAMED_CLASSES:
        # A class name with dollar signs is text, not a formula.
        axes.set_xticks(range(len(classes)), classes, rotation=90, parse_math=False)
        axes.set_yticks(range(len(classes)), classes, parse_math=False)
    if len(classes) <= NUMBERED_CLASSES:
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 50 else "black"
            axes.text(column, row, counts[row, column], ha="center", va="center", color=colour, size=7)
    axes.set(xlabel="answer", ylabel="true class", title=title)
    return figure
