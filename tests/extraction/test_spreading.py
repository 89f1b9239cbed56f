import os
import subprocess
import sys
import time

import h5py
import numpy as np
import pytest

import fastex as fx
from fastex.storing.journal import Journal
from tests.files import noise, photo_folder

LBP = fx.LBP()

# No __main__ guard. Threads are held back, so that the processes are sure to get their share.
SCRIPT = """
import multiprocessing, sys, time
import fastex as fx
from fastex.extraction import processes
from fastex.extraction import spreading as workers
from fastex.extraction.processes import Processes
processes._WORTH_PROCESSES_FILES, workers._MOST_FILES = 1, 2
submit, ready = Processes.submit, Processes.ready
Processes.submit = lambda *arguments: (print("sent", flush=True), submit(*arguments))[1]
Processes.ready = lambda self: ([f.result() for f in self.warming], time.sleep(0.01), ready(self))[2]
fx.extract("in", "lbp", out="f.h5", threads=2)
assert multiprocessing.get_start_method(allow_none=True) is None
"""


def start(folder):
    (folder / "script.py").write_text(SCRIPT)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "script.py"], cwd=folder, text=True, **pipes)


def test_kills_lose_nothing_and_leave_no_workers(tmp_path):
    stack, kept = photo_folder(tmp_path / "in", 400, 12), [0]
    for parcels in (3, 11):
        with start(tmp_path) as run:
            assert [run.stdout.readline() for _ in range(parcels)] == ["sent\n"] * parcels
            run.kill()
            run.communicate(timeout=30)  # the workers share these pipes, which close when the last has ended
        kept.append(Journal(tmp_path / "f.h5").progress().done)
    assert kept[0] < kept[1] < kept[2] < 400
    with start(tmp_path) as run:
        assert run.communicate(timeout=120)[1] == "" and run.returncode == 0
    assert np.array_equal(fx.load(tmp_path / "f.h5").values, LBP(stack))


def test_a_killed_worker_process_loses_nothing(tmp_path):
    psutil = pytest.importorskip("psutil")
    stack = photo_folder(tmp_path / "in", 200, 12)
    with start(tmp_path) as run:
        assert [run.stdout.readline() for _ in range(4)] == ["sent\n"] * 4
        (worker,) = [c for c in psutil.Process(run.pid).children() if "LokyProcess" in " ".join(c.cmdline())]
        worker.kill()
        run.communicate(timeout=120)
    assert run.returncode == 0 and np.array_equal(fx.load(tmp_path / "f.h5").values, LBP(stack))


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


def test_a_cluster_gives_the_same_file(client, tmp_path, monkeypatch):
    monkeypatch.setattr("fastex.extraction.run._PARCEL_VALUES", 50)
    dask = pytest.importorskip("dask.array")
    stack = photo_folder(tmp_path / "in", 12)
    np.save(tmp_path / "in.npy", stack)
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file.create_dataset("images", data=stack, chunks=(4, 24, 24))
    with h5py.File(tmp_path / "in.h5") as file:
        lazy = dask.from_array(stack, chunks=(4, 24, 24)).persist()
        mapped = np.load(tmp_path / "in.npy", "r")
        sources = [tmp_path / "in", tmp_path / "in.npy", stack, list(stack), file["images"], lazy, mapped]
        for number, source in enumerate(sources):
            out = tmp_path / f"{number}.h5"
            table = fx.extract(source, LBP, out=out, client=client, value_range="auto")
            assert np.array_equal(table.values, LBP(stack, value_range="auto"))
            written = out.stat().st_ino
            fx.extract(source, LBP, out=out, value_range="auto")
            assert out.stat().st_ino == written


def test_a_killed_cluster_worker_loses_nothing(client, tmp_path, monkeypatch):
    monkeypatch.setattr("fastex.extraction.run._PARCEL_VALUES", 20)
    stack, victim = noise(40, 12, 12), min(client.run(os.getpid).values())

    def images():
        for number, image in enumerate(stack):
            if number == 36:  # past the images that are read ahead as a sample
                os.kill(victim, 9)
                time.sleep(0.05)
            yield image

    assert np.array_equal(fx.extract(images(), LBP, out=tmp_path / "f.h5", client=client).values, LBP(stack))


def test_the_scheduler_option(client, tmp_path):
    stack = photo_folder(tmp_path / "in")
    command = ["extract", "in", "-d", "lbp", "-o", "f.h5", "--scheduler", client.scheduler.address]
    subprocess.run([sys.executable, "-m", "fastex", *command], cwd=tmp_path, check=True)
    assert np.array_equal(fx.load(tmp_path / "f.h5").values, LBP(stack))


def test_a_cluster_takes_labelled_arrays_and_a_file_that_is_being_written(client, tmp_path):
    stack = noise(6, 12, 12)
    with h5py.File(tmp_path / "in.h5", "w") as file:
        images = file.create_dataset("images", data=stack, compression="gzip")
        assert np.array_equal(fx.extract(images, LBP, client=client).values, LBP(stack))
    labelled = pytest.importorskip("xarray").DataArray
    table = fx.extract(labelled(stack).chunk(dim_0=2), LBP, masks=labelled(stack > 9), client=client)
    assert np.array_equal(table.values, LBP(stack, stack > 9))


def test_a_cluster_forgets_a_read_error(client, tmp_path):
    dask = pytest.importorskip("dask.array")
    stack, outage = noise(70, 9, 9), tmp_path / "outage"

    def read(block, block_id):
        if block_id[0] == 69 and outage.exists():
            raise OSError("the drive is gone")
        return block

    lazy = dask.from_array(stack, chunks=(1, 9, 9)).map_blocks(read, dtype=np.uint8)
    outage.touch()
    with pytest.raises(OSError, match="gone") as kept:  # Its traceback holds the run's futures.
        fx.extract(lazy, LBP, client=client)
    outage.unlink()
    assert np.array_equal(fx.extract(lazy, LBP, client=client).values, LBP(stack)) and kept.traceback


def test_a_stack_of_unknown_length_is_refused():
    lazy = pytest.importorskip("dask.array").from_array(noise(4, 9, 9))
    with pytest.raises(fx.FastexError, match="compute_chunk_sizes"):
        fx.extract(lazy[lazy.mean(axis=(1, 2)) > 127], LBP)
