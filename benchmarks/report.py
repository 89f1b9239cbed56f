"""Timings as records, Markdown tables and a chart."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from benchmarks.row import Row
from benchmarks.runs import Timing, Timings
from benchmarks.topics import ROWS, TOPIC_OF

UNIT_KEY = "H", "cv2.calcHist"


def figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 1 else f"{value:.2g}"


def markdown(header: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *lines, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in (header, rule, *lines))


def seconds_per_pixel(timing: Timing | None) -> float | None:
    return timing.seconds_per_image / timing.pixels_per_image if timing and timing.pixels_per_image else None


def ratio(own: Timing, other: Timing | None) -> float | None:
    """Of the times per pixel, where both were measured and have pixels."""
    ours, theirs = seconds_per_pixel(own), seconds_per_pixel(other)
    return ours / theirs if ours and theirs else None


def record(row: Row, timings: Timings, vectors: str) -> dict:
    own = timings[row.name, "fastex"]
    peers = [
        {
            "name": peer.name,
            "ratio": theirs.seconds_per_image / own.seconds_per_image,
            "goal": (vectors == "AVX2" and peer.avx2_goal) or peer.goal,
            "python": None if theirs.python == own.python else theirs.python,
        }
        for peer in row.peers
        if (theirs := timings.get((row.name, peer.name)))
    ]
    return {
        "name": row.name,
        "topic": TOPIC_OF[row.name],
        "images_per_second": 1 / own.seconds_per_image,
        "megapixels_per_second": own.pixels_per_image / own.seconds_per_image / 1e6 or None,
        "h": ratio(own, timings.get(UNIT_KEY)),
        "base": row.base,
        "against_base": ratio(own, timings.get((row.base, "fastex"))) if row.base else None,
        "budget": row.budget if row.base else {"AVX-512": row.budget, "AVX2": row.avx2_budget}.get(vectors),
        "peers": peers,
    }


def records(timings: Timings, vectors: str) -> list[dict]:
    """One record for each row that was timed, with the budget and goals that hold for these `vectors`."""
    return [record(row, timings, vectors) for row in ROWS if (row.name, "fastex") in timings]


def absent_peers(timings: Timings) -> list[str]:
    timed = [row for row in ROWS if (row.name, "fastex") in timings]
    return sorted({peer.name for row in timed for peer in row.peers if (row.name, peer.name) not in timings})


def against(peer: dict) -> str:
    notes = [f"Python {peer['python'].rpartition('.')[0]}"] if peer["python"] else []
    if peer["goal"]:
        notes.append(f"goal {peer['goal']}×{', missed' * (peer['ratio'] < peer['goal'])}")
    times = f"{peer['ratio']:.2f}" if peer["ratio"] < 2 else figure(peer["ratio"])
    return f"{times}× {peer['name']}" + (f" ({', '.join(notes)})" if notes else "")


def budget(row: dict) -> str:
    if not row["budget"]:
        return ""
    cost, unit = (row["against_base"], "×") if row["base"] else (row["h"], "")
    return f"{row['budget']}{unit}{', over' * ((cost or 0) > row['budget'])}"


def table(topic: str, rows: list[dict]) -> str:
    """Columns that are empty for this topic are left out."""
    columns = {
        topic: [row["name"] for row in rows],
        "images/s": [figure(row["images_per_second"]) for row in rows],
        "megapixels/s": [figure(row["megapixels_per_second"]) for row in rows],
        "H": [figure(row["h"]) for row in rows],
        "time per pixel against the base": [
            f"{row['against_base']:.2f}×" if row["against_base"] else "" for row in rows
        ],
        "budget": list(map(budget, rows)),
        "speed against peers": ["; ".join(map(against, row["peers"])) for row in rows],
    }
    filled = {title: cells for title, cells in columns.items() if any(cells)}
    return markdown(list(filled), list(zip(*filled.values(), strict=True)))


def tables(rows: list[dict]) -> str:
    return "\n\n".join(table(topic, list(group)) for topic, group in groupby(rows, lambda row: row["topic"]))


def chart(rows: list[dict], caption: str, path: Path) -> None:
    """Each descriptor's rate beside that of its fastest peer."""
    from matplotlib.figure import Figure

    rows = sorted(rows, key=lambda row: row["images_per_second"])
    canvas = Figure(figsize=(9, 1.5 + 0.27 * len(rows)), layout="constrained")
    axes = canvas.subplots()
    rates = [row["images_per_second"] for row in rows]
    axes.plot(rates, range(len(rows)), "o", color="#0b62a4", label="fastex", zorder=3)
    label = "fastest peer"
    for y, (row, rate) in enumerate(zip(rows, rates, strict=True)):
        if peer := min(row["peers"], key=lambda peer: peer["ratio"], default=None):
            theirs = rate / peer["ratio"]
            axes.plot([theirs, rate], [y, y], color="#cccccc")
            axes.plot(theirs, y, "s", color="#888888", markersize=5, label=label)
            note = f"{figure(peer['ratio'])}× {peer['name']}"
            axes.annotate(note, (1.01, y), xycoords=("axes fraction", "data"), va="center", fontsize=9)
            label = ""
    axes.set(xscale="log", xlabel="128×128 images per second on one thread", ylim=(-0.7, len(rows) - 0.3))
    axes.set_yticks(range(len(rows)), [row["name"] for row in rows], fontsize=9)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid(axis="x", color="#eeeeee")
    axes.spines[["top", "right"]].set_visible(False)
    canvas.legend(loc="outside upper center", ncols=2, frameon=False)
    canvas.supxlabel(caption, fontsize=8, color="#666666")
    canvas.savefig(path, dpi=130)
