"""Throughput over a list of revisions: today's jobs, timed on the code of each."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import click

from benchmarks import runs
from benchmarks.report import figure, markdown
from benchmarks.revisions import Revision
from benchmarks.topics import ROWS

SECONDS_PER_ROW = 0.2
PANELS_ACROSS = 5
MOST_LABELS = 12

Rates = dict[str, list[float | None]]  # Images per second, by row and revision. None where a row fails.


def measure(revisions: Sequence[Revision], select: str, passes: int) -> Rates:
    """The revisions take turns, so that a machine's drift does not read as a trend."""
    trees = [revision.tree() for revision in revisions]
    best: list[runs.Timings] = [{} for _ in trees]
    for turn in range(passes):
        for index, tree in enumerate(trees):
            click.echo(f"pass {turn + 1} of {passes}: {revisions[index].name}", err=True)
            measured = runs.measure([runs.FASTEX_ROWS], select, SECONDS_PER_ROW, tree)
            best[index] = runs.fastest([best[index], measured])
    found = [{row: 1 / timing.seconds_per_image for (row, _), timing in one.items()} for one in best]
    rates = {row.name: [one.get(row.name) for one in found] for row in ROWS}
    return {name: series for name, series in rates.items() if any(series)}


def gain(series: Sequence[float | None]) -> str:
    """The last revision's rate against that of the first which has the row."""
    first = next(filter(None, series[:-1]), None)
    return f"{series[-1] / first:.2f}×" if first and series[-1] else ""


def label(revision: Revision) -> str:
    return revision.commit[:7] if revision.commit.startswith(revision.name) else revision.name


def tables(revisions: Sequence[Revision], rates: Rates) -> str:
    lines = [[name, *map(figure, series), gain(series)] for name, series in rates.items()]
    speeds = markdown(["images/s", *map(label, revisions), "gain"], lines)
    key = [[label(one), one.commit[:7], one.date, one.subject.replace("|", r"\|")] for one in revisions]
    return f"{speeds}\n\n{markdown(['revision', 'commit', 'date', 'subject'], key)}"


def chart(revisions: Sequence[Revision], rates: Rates, caption: str, path: Path) -> None:
    """A panel for each row. Each starts at zero, so that noise looks as small as it is."""
    from matplotlib.figure import Figure

    across = min(PANELS_ACROSS, len(rates))
    down = math.ceil(len(rates) / across)
    ticks = range(len(revisions))[:: -math.ceil(len(revisions) / MOST_LABELS)]
    canvas = Figure(figsize=(max(7, 2.7 * across), 1.4 + 1.7 * down), layout="constrained")
    for index, (name, series) in enumerate(rates.items()):
        axes = canvas.add_subplot(down, across, index + 1)
        axes.plot([rate or math.nan for rate in series], "o-", color="#0b62a4", markersize=4)
        axes.set(xlim=(-0.4, len(series) - 0.6), ylim=(0, 1.15 * max(filter(None, series))))
        axes.set_title(name, fontsize=9, loc="left")
        axes.text(0.97, 0.06, gain(series), transform=axes.transAxes, ha="right", color="#0b62a4")
        axes.set_xticks(ticks, [label(revisions[tick]) for tick in ticks], rotation=45, ha="right")
        axes.tick_params(labelsize=8, labelbottom=index + across >= len(rates))
        axes.yaxis.set_major_formatter(lambda rate, _: f"{rate:,g}")
        axes.locator_params(axis="y", nbins=4)
        axes.grid(axis="y", color="#eeeeee")
        axes.spines[["top", "right"]].set_visible(False)
    canvas.suptitle("Images per second on one thread, and the gain from first to last")
    canvas.supxlabel(caption, fontsize=8, color="#666666")
    canvas.savefig(path, dpi=110)


def run(revisions: Sequence[Revision], select: str, passes: int, out: Path) -> None:
    if not (rates := measure(revisions, select, passes)):
        raise click.ClickException(f"no row of these revisions matches {select!r}")
    text = f"{tables(revisions, rates)}\n\n{runs.caption()}\n"
    click.echo(text)
    runs.write_json(out / "history.json", revisions=list(map(asdict, revisions)), images_per_second=rates)
    (out / "history.md").write_text(text, encoding="utf-8")
    chart(revisions, rates, runs.caption(), out / "history.png")
    click.echo(f"saved in {out}", err=True)
