"""The regression gate.

Noise makes a row slow for a while; a regression makes it slow every time. So a row that looks slower is
measured again, for longer and in fresh processes, and fails only if none of its times comes near the base.
"""

import io
import subprocess
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

import click

from benchmarks import runs
from benchmarks.report import markdown
from benchmarks.runs import FASTEX_ROWS, ROOT, Timings

FIRST_LOOK_SECONDS = 0.2
SECOND_LOOK_SECONDS = (0.5, 0.5, 1, 1, 2, 2)

Measure = Callable[[list[str], float], Timings]


def checkout(revision: str) -> Path:
    """The packages of a git revision, kept so that its kernels compile only once."""
    command = ["git", "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"]
    found = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if found.returncode:
        raise click.ClickException(f"{revision} is neither a saved run nor a git revision")
    tree = ROOT / ".benchmarks" / "revisions" / found.stdout.strip()
    if not tree.exists():
        tree.parent.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", tree.name, "fastex", "kernels"], cwd=ROOT)
        partial = Path(tempfile.mkdtemp(dir=tree.parent))
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(partial, filter="data")
        partial.rename(tree)
    return tree


def ratios(base: Timings, head: Timings) -> dict[str, float]:
    return {key[0]: head[key].seconds_per_image / base[key].seconds_per_image for key in head if key in base}


def compare(measure_base: Measure, measure_head: Measure, threshold: float) -> tuple[Timings, Timings]:
    # A base that noise made slow would hide a regression, so it is measured on both sides of the head.
    before, head, after = (
        m([FASTEX_ROWS], FIRST_LOOK_SECONDS) for m in (measure_base, measure_head, measure_base)
    )
    base = runs.fastest([before, after])
    for seconds in SECOND_LOOK_SECONDS:
        suspects = [row for row, ratio in ratios(base, head).items() if ratio > 1 + threshold]
        if not suspects:
            break
        click.echo(f"measuring again: {'; '.join(suspects)}", err=True)
        head = runs.fastest([head, measure_head([f"{FASTEX_ROWS}[{row}]" for row in suspects], seconds)])
    return base, head


def judge(base: Timings, head: Timings, threshold: float) -> None:
    """Print every row's change, and raise if one is too slow or none could be compared."""
    changes = ratios(base, head)
    slower = [row for row, ratio in changes.items() if ratio > 1 + threshold]
    lines = [
        [
            row,
            f"{timing.seconds_per_image * 1e6:,.1f}",
            f"{changes[row] - 1:+.1%}" if row in changes else "",
            "SLOWER" if row in slower else "ok" if row in changes else "not in the base",
        ]
        for (row, _), timing in head.items()
    ]
    click.echo(markdown(["row", "µs per image", "change", "verdict"], lines))
    if not changes:
        raise click.ClickException("the base has none of these rows")
    if slower:
        raise click.ClickException(f"more than {threshold:.0%} slower: {'; '.join(slower)}")


def run(base: str, select: str, threshold: float) -> None:
    saved = runs.load(Path(base)) if Path(base).is_file() else None
    tree = checkout(base) if saved is None else ROOT

    def measure_base(tests: list[str], seconds: float) -> Timings:
        return runs.measure(tests, select, seconds, tree) if saved is None else saved

    def measure_head(tests: list[str], seconds: float) -> Timings:
        return runs.measure(tests, select, seconds)

    judge(*compare(measure_base, measure_head, threshold), threshold)
