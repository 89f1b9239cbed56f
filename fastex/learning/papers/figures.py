"""The figures of the papers' experiments."""

from typing import Any

import numpy as np

from fastex.learning.papers.experiments import Experiment
from fastex.plotting.figures import new_figure


def curves_figure(experiment: Experiment) -> Any:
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


def bars_figure(experiment: Experiment) -> Any:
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
