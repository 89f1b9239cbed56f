"""Timings as records, Markdown tables and a chart."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.rows import DESCRIPTORS, ROWS
from benchmarks.runs import Timings


def figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 1 else f"{value:.2g}"


def markdown(header: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *lines, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in (header, rule, *lines))


def records(timings: Timings) -> list[dict]:
    """One record for each row that was timed. H is scaled to the row's pixels, and needs OpenCV."""
    unit, result = timings.get(("H", "cv2.calcHist")), []
    for row in ROWS:
        if (own := timings.get((row.name, "fastex"))) is None:
            continue
        seconds, pixels = own.seconds_per_image, own.pixels_per_image
        peers = [
            {"name": peer.name, "ratio": theirs.seconds_per_image / seconds, "goal": peer.goal}
            for peer in row.peers
            if (theirs := timings.get((row.name, peer.name)))
        ]
        h = unit.seconds_per_image * pixels / unit.pixels_per_image if unit else 0
        result.append(
            {
                "name": row.name,
                "is_descriptor": row in DESCRIPTORS,
                "images_per_second": 1 / seconds,
                "megapixels_per_second": pixels / seconds / 1e6 or None,
                "h": seconds / h if h else None,
                "budget": row.budget,
                "peers": peers,
            }
        )
    return result


def against(peer: dict) -> str:
    goal = f" (goal {peer['goal']}×{', missed' * (peer['ratio'] < peer['goal'])})" if peer["goal"] else ""
    return f"{figure(peer['ratio'])}× {peer['name']}{goal}"


def table(rows: list[dict]) -> str:
    lines = [
        [
            row["name"],
            *(figure(row[key]) for key in ("images_per_second", "megapixels_per_second", "h")),
            f"{row['budget']}{', over' * ((row['h'] or 0) > row['budget'])}" if row["budget"] else "",
            "; ".join(map(against, row["peers"])),
        ]
        for row in rows
    ]
    return markdown(["row", "images/s", "megapixels/s", "H", "budget", "speed against peers"], lines)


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
