"""Draw docs/choosing.png from a saved run and the first table of docs/accuracy.md.

Run as `python -m benchmarks.choosing .benchmarks/speed.json`.
"""

import re
import sys
from pathlib import Path

from benchmarks import runs
from fastex.plotting.figures import new_figure

DOCS = runs.ROOT / "docs"
ROW = re.compile(r"^\| (\w+) \| (?:nn|svm) \| ([\d.]+) \| [\d.]+ \| ([\d.]+)", re.MULTILINE)
TITLES = "Outex TC10: trained upright, tested rotated", "KTH-TIPS: five-fold cross-validation"
# In points, for the labels that would run into a neighbour.
RISES = {
    "LETRIST": 3,
    "MRELBP": -8,
    "LBPVAR": -9,
    "CDP": -9,
    "Autocovariance": -10,
    "LBP": 1,
    "LocalExtrema": -8,
    "CurvilinearIntegral": 1,
}


def main(saved: Path) -> None:
    timings = runs.load(saved)
    scores = ROW.findall((DOCS / "accuracy.md").read_text(encoding="utf-8"))
    figure = new_figure(12, 5.5)
    for column, (axes, title) in enumerate(zip(figure.subplots(1, 2), TITLES, strict=True), 1):
        for score in scores:
            place = timings[score[0], "fastex"].seconds_per_image * 1e6, float(score[column])
            axes.scatter(*place, color="tab:blue")
            rise = RISES.get(score[0], -3)
            axes.annotate(score[0], place, (4, rise), textcoords="offset points", fontsize=8)
        axes.set(title=title, xscale="log", xlim=(4, 170), ylabel="per cent correct")
        axes.set(xlabel="µs per 128×128 image, one thread")
        axes.set_xticks([5, 10, 20, 50, 100], ["5", "10", "20", "50", "100"])
        axes.grid(alpha=0.3)
    figure.savefig(DOCS / "choosing.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
