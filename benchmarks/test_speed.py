"""The pytest-benchmark suite: the unit H, then every row, then every peer that is installed."""

import platform

import pytest
from threadpoolctl import threadpool_limits

import fastex
from benchmarks.rows import UNIT
from benchmarks.topics import ROWS


@pytest.fixture
def time_job(benchmark, tmp_path):
    def time(make, row, contender):
        job = make(tmp_path)
        benchmark.group = row
        benchmark.extra_info.update(
            contender=contender,
            images=job.images,
            pixels_per_image=job.pixels_per_image,
            code=fastex.__file__,
            python=platform.python_version(),
        )
        if benchmark.enabled:
            job.run()  # Compiling and importing must not decide the number of rounds.
        benchmark(job.run)

    return time


@pytest.fixture
def time_peer(time_job):
    def time(*arguments):
        try:
            with threadpool_limits(1):
                time_job(*arguments)
        except ImportError as error:
            pytest.skip(f"optional peer: {error}")

    return time


def test_unit(time_peer):
    time_peer(UNIT, "H", "cv2.calcHist")


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_fastex(row, time_job):
    time_job(row.make, row.name, "fastex")


@pytest.mark.parametrize(
    ("row", "peer"),
    [pytest.param(row, peer, id=f"{row.name}-{peer.name}") for row in ROWS for peer in row.peers],
)
def test_peer(row, peer, time_peer):
    time_peer(peer.make, row.name, peer.name)
