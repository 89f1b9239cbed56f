"""The regression gate.

Noise makes a row slow for a while; a regression makes it slow every time. So a row that looks slower is
measured again, for longer and in fresh processes, and fails only if none of its times comes near the base.
"""

from collections.abc import Callable
from pathlib import Path

import click

from benchmarks import revisions, runs
from benchmarks.report import markdown
from benchmarks.runs import FASTEX_ROWS, Timings

FIRST_LOOK_SECONDS = 0.2
SECOND_LOOK_SECONDS = (0.5, 0.5, 1, 1, 2, 2)

Measure = Callable[[list[str], float], Timings]


def verdicts(base: Timings, head: Timings, threshold: float) -> list[dict]:
    """A record for each row of the head. Its change is that of the time, so a positive one is a slowdown."""
    records = []
    for key, timing in head.items():
        now, then = timing.seconds_per_image, base[key].seconds_per_image if key in base else None
        change = None if then is None else now / then - 1
        verdict = "not in the base" if change is None else "slower" if change > threshold else "ok"
        records.append(
            {"row": key[0], "seconds": now, "base_seconds": then, "change": change, "verdict": verdict}
        )
    return records


def slower(records: list[dict]) -> list[str]:
    return [record["row"] for record in records if record["verdict"] == "slower"]


def compare(measure_base: Measure, measure_head: Measure, threshold: float) -> list[dict]:
    # A base that noise made slow would hide a regression, so it is measured on both sides of the head.
    before, head, after = (
        m([FASTEX_ROWS], FIRST_LOOK_SECONDS) for m in (measure_base, measure_head, measure_base)
    )
    base = runs.fastest([before, after])
    for seconds in SECOND_LOOK_SECONDS:
        if not (suspects := slower(verdicts(base, head, threshold))):
            break
        click.echo(f"measuring again: {'; '.join(suspects)}", err=True)
        head = runs.fastest([head, measure_head([f"{FASTEX_ROWS}[{row}]" for row in suspects], seconds)])
    return verdicts(base, head, threshold)


def table(records: list[dict]) -> str:
    lines = [
        [
            record["row"],
            f"{record['seconds'] * 1e6:,.1f}",
            "" if record["change"] is None else f"{record['change']:+.1%}",
            record["verdict"].replace("slower", "SLOWER"),
        ]
        for record in records
    ]
    return markdown(["row", "µs per image", "change", "verdict"], lines)


def failure(records: list[dict], threshold: float) -> str | None:
    if all(record["change"] is None for record in records):
        return "the base has none of these rows"
    if rows := slower(records):
        return f"more than {threshold:.0%} slower: {'; '.join(rows)}"
    return None


def base_measurer(base: str, select: str) -> Measure:
    if Path(base).is_file():
        saved = runs.load(Path(base))
        return lambda tests, seconds: saved
    tree = revisions.find(base).tree()
    return lambda tests, seconds: runs.measure(tests, select, seconds, tree)


def run(base: str, select: str, threshold: float, json_path: Path | None) -> None:
    """Print every row's change, and raise if one is too slow or none could be compared."""
    records = compare(
        base_measurer(base, select), lambda tests, seconds: runs.measure(tests, select, seconds), threshold
    )
    if not records:
        raise click.ClickException(f"no row matches {select!r}")
    click.echo(table(records))
    reason = failure(records, threshold)
    if json_path:
        runs.write_json(json_path, base=base, threshold=threshold, passed=reason is None, rows=records)
    if reason:
        raise click.ClickException(reason)
