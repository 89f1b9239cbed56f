"""Figures, drawn without pyplot so that they need no display."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastex.plotting.figures import new_figure

if TYPE_CHECKING:
    from fastex.learning.evaluation import Score
    from fastex.learning.papers.experiments import Experiment

NAMED_CLASSES = 70  # more names than this would overlap
NUMBERED_CLASSES = 30


def confusion_figure(score: "Score") -> Any:
    """Rows are true classes, shaded by the share that got each answer."""
    classes, counts = score.confusion()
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
    axes.set(
        xlabel="answer", ylabel="true class", title=f"{score.name}, {score.classifier}: {score.accuracy:.2f}%"
    )
    return figure


def curves_figure(experiment: "Experiment") -> Any:
    """Accuracy against training share, one line for each row."""
    figure = new_figure(9, 5)
    axes = figure.subplots()
    for marker, (name, row) in zip("osD^vPX", experiment.rows.items(), strict=False):
        accuracies, spreads = zip(*((cell.accuracy, cell.spread) for cell in row.values()), strict=True)
        axes.errorbar(list(row), accuracies, spreads, marker=marker, markersize=4, capsize=2, label=name)
    axes.set(xlabel="share of each class used to train", ylabel="% correct", title=experiment.title)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center")
    return figure


def bars_figure(experiment: "Experiment") -> Any:
    """A bar for each row and column, with a mark at each published figure."""
    figure = new_figure(10, 8)
    axes = figure.subplots()
    columns = list(next(iter(experiment.rows.values())))
    height = 0.8 / len(columns)
    marks: dict[bool, list[tuple[float, float]]] = {True: [], False: []}
    for index, column in enumerate(columns):
        cells = [row[column] for row in experiment.rows.values()]
        places = np.arange(len(cells)) + (index + 0.5) * height - 0.4
        bars = axes.barh(places, [cell.accuracy for cell in cells], height, alpha=0.55)
        bars.set_label(f"measured, split {column}" if len(columns) > 1 else "measured")
        for place, cell in zip(places, cells, strict=True):
            axes.text(1, place, f"{cell.accuracy:.1f}", va="center", size=8)
            for source in cell.published:
                marks[source["reproduced"]].append((source["accuracy"], place))
    for reproduced, points in marks.items():
        style, label = ("kD", "published") if reproduced else ("rX", "published, not reproduced")
        if points:
            axes.plot(*zip(*points, strict=True), style, markersize=5, label=label)
    axes.set_yticks(range(len(experiment.rows)), experiment.rows)
    axes.set(
        xlabel="% correct", xlim=(0, 101), ylim=(len(experiment.rows) - 0.4, -0.6), title=experiment.title
    )
    for text in figure.legend(loc="outside lower right", ncols=4).get_texts():
        text.set_parse_math(False)
    return figure
