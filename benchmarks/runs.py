"""Running the suite in a fresh process, and keeping its results."""

import json
import os
import platform
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

import click
from cpuinfo import get_cpu_info
from pytest import ExitCode

from benchmarks.images import SOURCE

ROOT = Path(__file__).resolve().parents[1]
SUITE = "benchmarks/test_speed.py"
FASTEX_ROWS, PEER_ROWS, UNIT_ROW = (f"{SUITE}::test_{name}" for name in ("fastex", "peer", "unit"))
# glibc adapts these limits to past allocations, which would make a row's time depend on the rows before it.
STEADY_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**30)}
ONE_THREAD = {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"}  # For peers that take no such argument.


@dataclass(frozen=True)
class Timing:
    """The least time seen. Noise only ever adds time, so the least is the steadiest figure."""

    seconds_per_image: float
    pixels_per_image: int
    python: str = ""  # The version that gave this time.


Timings = dict[tuple[str, str], Timing]  # By row and contender.


def measure(
    tests: list[str], select: str, seconds: float, tree: Path = ROOT, python: str = sys.executable
) -> Timings:
    """Time today's jobs on the fastex in `tree`. Another tree may lack a feature, so only ours must pass."""
    paths = [str(path) for path in (tree, tree / "kernels", ROOT)]
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        command = [python, "-P", "-m", "pytest", *tests, "-k", select, "-q", "--tb=short"]
        command += ["-o", f"pythonpath={shlex.join(paths)}", "-p", "no:cacheprovider", "--benchmark-quiet"]
        command += [
            f"--benchmark-json={report}",
            f"--benchmark-max-time={seconds}",
            "--benchmark-min-rounds=2",
        ]
        environment = os.environ | STEADY_MALLOC | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(paths)}
        result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
        written = report.read_text() if report.exists() else ""
    ended_well = result.returncode in (ExitCode.OK, ExitCode.NO_TESTS_COLLECTED)
    if not ended_well and (tree == ROOT or result.returncode != ExitCode.TESTS_FAILED):
        raise click.ClickException(
            f"the suite failed on {tree} with {python}:\n{result.stdout}{result.stderr}"
        )
    timings = {}
    for entry in json.loads(written)["benchmarks"] if written else ():
        info = entry["extra_info"]
        if Path(info["code"]).parents[1] != tree:
            raise click.ClickException(f"meant to time the fastex in {tree}, but got {info['code']}")
        timing = Timing(entry["stats"]["min"] / info["images"], info["pixels_per_image"], info["python"])
        timings[entry["group"], info["contender"]] = timing
    return timings


def fastest(runs: Iterable[Timings]) -> Timings:
    best: Timings = {}
    for run in runs:
        for key, timing in run.items():
            best[key] = min(timing, best.get(key, timing), key=lambda one: one.seconds_per_image)
    return best


def vectors() -> str:
    """The widest instructions that kernels are compiled with here. Budgets depend on them."""
    from fastex_kernels.simd import LANES

    return {64: "AVX-512", 32: "AVX2"}.get(LANES, "128-bit vectors")


@cache
def conditions() -> dict[str, str]:
    """What must be alike for two runs to compare, and what a published figure should state."""
    return {
        "images": SOURCE,
        "processor": get_cpu_info().get("brand_raw", platform.machine()),
        "target": os.environ.get("NUMBA_CPU_NAME", "host"),
        "vectors": vectors(),
        "python": platform.python_version(),
        "numba": version("numba"),
    }


def caption() -> str:
    return "{images} images; {processor} ({vectors}); Python {python}, Numba {numba}".format(**conditions())


def write_json(path: Path, **contents: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"conditions": conditions(), **contents}, indent=1))


def save(path: Path, timings: Timings, rows: list[dict]) -> None:
    entries = [{"row": row, "contender": who, **asdict(timing)} for (row, who), timing in timings.items()]
    write_json(path, rows=rows, timings=entries)


def load(path: Path) -> Timings:
    try:
        saved = json.loads(path.read_bytes())
        then = saved["conditions"]
        timings = {(entry.pop("row"), entry.pop("contender")): Timing(**entry) for entry in saved["timings"]}
    except (ValueError, KeyError, TypeError) as error:
        raise click.ClickException(f"{path} is not a run saved by `python -m benchmarks`") from error
    now = conditions()
    for key in ("images", "processor", "target"):
        if then[key] != now[key]:
            raise click.ClickException(f"{path} does not compare: its {key} is {then[key]}, here {now[key]}")
    return timings
