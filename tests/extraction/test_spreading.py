import contextlib
import os
import signal
import subprocess
import sys
import threading
import time

import dask.array as da
import distributed
import h5py
import numpy as np
import psutil
import pytest
import xarray as xr
import zarr

import fastex as fx
from fastex.extraction.processes import Processes
from fastex.extraction.spreading import run_parcels
from fastex.inputs.sources.opening import open_source
from fastex.storing.journal import Journal
from tests.files import noise, photo_folder

LBP = fx.LBP()

# No __main__ guard. The run waits for its process and is slowed, so that the process gets a share.
SCRIPT = """
import multiprocessing, signal, time
import fastex as fx
from fastex.extraction import spreading
from fastex.extraction.processes import Processes
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job inherits it ignored.
spreading._PLANES_PER_PROCESS, spreading._MOST_FILES = 1, 2
ask, call = Processes._ask, Processes.__call__
Processes._ask = lambda *arguments: (ask(*arguments), print("answered", flush=True))[0]
Processes.__call__ = lambda self, *parcel: (self.warming[0].join(), time.sleep(0.01), call(self, *parcel))[2]
fx.extract("in", "lbp", out="f.h5", threads=2)
assert multiprocessing.get_start_method(allow_none=True) is None
"""


def start(folder):
    (folder / "script.py").write_text(SCRIPT)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "script.py"], cwd=folder, text=True, process_group=0, **pipes)


def test_kills_lose_nothing_and_leave_no_workers(tmp_path):
    stack, kept = photo_folder(tmp_path / "in", 400, 12), [0]
    for parcels in (7, 11):  # More than can be in hand at once, so some have been written.
        with start(tmp_path) as run:
            assert [run.stdout.readline() for _ in range(parcels)] == ["answered\n"] * parcels
            run.kill()
            run.communicate(timeout=30)  # the workers share these pipes, which close when the last has ended
        kept.append(Journal(tmp_path / "f.h5").progress().done)
    assert kept[0] < kept[1] < kept[2] < 400
    with start(tmp_path) as run:
        assert run.communicate(timeout=120)[1] == "" and run.returncode == 0
    assert np.array_equal(fx.load(tmp_path / "f.h5").values, LBP(stack))


def test_a_killed_worker_process_loses_nothing(tmp_path):
    stack = photo_folder(tmp_path / "in", 200, 12)
    with start(tmp_path) as run:
        assert [run.stdout.readline() for _ in range(4)] == ["answered\n"] * 4
        (worker,) = psutil.Process(run.pid).children()
        worker.kill()
        run.communicate(timeout=120)
    assert run.returncode == 0 and np.array_equal(fx.load(tmp_path / "f.h5").values, LBP(stack))


@pytest.mark.skipif(sys.platform == "win32", reason="signals a process group")
def test_ctrl_c_stops_only_the_parent_aloud(tmp_path):
    photo_folder(tmp_path / "in", 400, 12)
    with start(tmp_path) as run:
        run.stdout.readline(), run.stdout.readline()
        os.killpg(run.pid, signal.SIGINT)
        errors = run.communicate(timeout=30)[1]
    assert errors.count("KeyboardInterrupt") == 1


def test_a_call_that_fails_in_a_process_is_made_again_here():
    with contextlib.closing(Processes(eval)) as call:
        call.start(1, "print('chatter', flush=True)")
        call.warming[0].join()
        assert call("__import__('os').getpid()") == call.started[0].pid
        with pytest.raises(ZeroDivisionError):
            call("1 / 0")
        assert call("__import__('os').getpid()") == os.getpid()
    assert call.started[0].returncode is not None


@pytest.mark.parametrize(
    ("files", "threads", "started"), [(9_999, 4, []), (20_000, 4, [2]), (40_000, 2, [1]), (40_000, 1, [])]
)
def test_only_many_files_start_processes(tmp_path, monkeypatch, files, threads, started):
    photo_folder(tmp_path, 1)
    source, counts = open_source([tmp_path / "sand" / "0000.png"] * files), []
    monkeypatch.setattr(Processes, "start", lambda self, count, *_: counts.append(count))
    items = run_parcels(lambda parcel, _: parcel.items, source, None, files, threads, None)
    assert np.array_equal(np.sort(np.concatenate(list(items))), np.arange(files)) and counts == started


@pytest.mark.parametrize(("files", "shares"), [(1, [8]), (2, [4, 8]), (5, [4, 4, 4, 4, 8])])
def test_huge_files_share_all_the_threads(tmp_path, files, shares):
    photo_folder(tmp_path, files)
    source = open_source(tmp_path)
    source.pixels = 2**30
    assert sorted(run_parcels(lambda _, threads: threads, source, None, files, 8, None)) == shares


@contextlib.contextmanager
def local_client(**options):
    options |= {"host": "127.0.0.1", "dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


def test_work_in_flight_follows_the_cluster(monkeypatch):
    monkeypatch.setattr("fastex.extraction.spreading._RECOUNT_SECONDS", 0.01)
    source, cut, yielded = open_source(noise(200, 9, 9)), [], []
    parcels = source.parcels
    source.parcels = lambda *given: (cut.append(parcel) or parcel for parcel in parcels(*given))

    def in_flight_after(results, count):
        for _ in range(count):
            time.sleep(0.01)
            yielded.append(next(results))
        return len(cut) - len(yielded) + 1

    with local_client(n_workers=0, threads_per_worker=2, processes=False, protocol="tcp") as client:
        results = run_parcels(lambda parcel, _: int(parcel.items[0]), source, None, 1, None, client)
        threading.Timer(0.2, client.cluster.scale, [1]).start()
        assert in_flight_after(results, 3) == 4
        client.cluster.scale(3)
        client.wait_for_workers(3)
        assert in_flight_after(results, 3) == 12
        client.retire_workers(sorted(client.nthreads())[1:])
        assert in_flight_after(results, 12) == 4
        assert sorted([*yielded, *results]) == list(range(200))


@pytest.fixture(scope="module")
def client():
    with local_client(n_workers=2, threads_per_worker=1) as client:
        yield client


def test_workers_in_another_folder_read_a_zarr_store(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stack = noise(6, 12, 12)
    array = zarr.create_array("s.zarr", data=stack, chunks=(2, 12, 12))
    assert str(tmp_path) not in client.run(os.getcwd).values()
    for source in (array, da.from_zarr(array)):
        assert np.array_equal(fx.extract(source, LBP, client=client).values, LBP(stack))


def test_a_cluster_gives_the_same_file(client, tmp_path, monkeypatch):
    monkeypatch.setattr("fastex.extraction.run._PARCEL_VALUES", 50)
    stack = photo_folder(tmp_path / "in", 12)
    np.save(tmp_path / "in.npy", stack)
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file.create_dataset("images", data=stack, chunks=(4, 24, 24))
    with h5py.File(tmp_path / "in.h5") as file:
        lazy = da.from_array(stack, chunks=(4, 24, 24)).persist()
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
    table = fx.extract(xr.DataArray(stack).chunk(dim_0=2), LBP, masks=xr.DataArray(stack > 9), client=client)
    assert np.array_equal(table.values, LBP(stack, stack > 9))


def test_a_cluster_forgets_a_read_error(client, tmp_path):
    stack, outage = noise(70, 9, 9), tmp_path / "outage"

    def read(block, block_id):
        if block_id[0] == 69 and outage.exists():
            raise OSError("the drive is gone")
        return block

    lazy = da.from_array(stack, chunks=(1, 9, 9)).map_blocks(read, dtype=np.uint8)
    outage.touch()
    with pytest.raises(OSError, match="gone") as kept:  # Its traceback holds the run's futures.
        fx.extract(lazy, LBP, client=client)
    outage.unlink()
    assert np.array_equal(fx.extract(lazy, LBP, client=client).values, LBP(stack)) and kept.traceback


def test_a_stack_of_unknown_length_is_refused():
    lazy = da.from_array(noise(4, 9, 9))
    with pytest.raises(fx.FastexError, match="compute_chunk_sizes"):
        fx.extract(lazy[lazy.mean(axis=(1, 2)) > 127], LBP)
