"""Kernels run rightly from any thread or process, and leave the process as they found it."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from fastex.engine import threads as running
from tests.engine import concurrent_use

# Only a hang should reach this, even when every kernel has to be compiled.
PATIENCE_SECONDS = 280
LIMITS = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS")
PREAMBLE = """
import multiprocessing, numba, numpy as np, fastex as fx
stack = np.zeros((64, 128, 128), np.uint8)
def runtime_started():
    try:
        return bool(numba.threading_layer())
    except ValueError:
        return False
"""


def output_of(*arguments, **variables):
    environment = {name: value for name, value in os.environ.items() if name not in LIMITS} | variables
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *arguments], env=environment, process_group=0, **pipes) as process:
        try:
            output, errors = process.communicate(timeout=PATIENCE_SECONDS)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == 0, output + errors
    return output.splitlines()


@pytest.fixture
def two_cores():
    if len(os.sched_getaffinity(0)) < 2 if hasattr(os, "sched_getaffinity") else os.cpu_count() < 2:
        pytest.skip("the parallel runtime needs two cores")


@pytest.mark.parametrize("layer", ["omp", "workqueue"])
def test_threads_forks_and_worker_pools(layer, two_cores):
    pytest.importorskip("dask.array")
    if layer == "omp":
        pytest.importorskip("numba.np.ufunc.omppool", exc_type=ImportError)
    finished = output_of(concurrent_use.__file__, NUMBA_THREADING_LAYER=layer)
    assert finished == [*concurrent_use.SCENARIOS, "grid search", layer]


def test_one_thread_starts_no_runtime_and_two_leave_the_start_method_open(two_cores):
    program = """
fx.LBP()(stack, threads=1)
fx.GLCM()(stack.reshape(1024, 1024), threads=1)
fx.chi_square(np.ones((900, 50)), threads=1)
print(runtime_started(), multiprocessing.get_start_method(allow_none=True))
fx.LBP()(stack, threads=2)
print(runtime_started(), multiprocessing.get_start_method(allow_none=True))
"""
    assert output_of("-c", PREAMBLE + program) == ["False None", "True None"]


def test_a_chosen_start_method_is_kept(two_cores):
    program = """
multiprocessing.set_start_method("forkserver")
fx.LBP()(stack, threads=2)
print(runtime_started(), multiprocessing.get_start_method())
"""
    assert output_of("-c", PREAMBLE + program) == ["True forkserver"]


@pytest.mark.parametrize("variable", LIMITS)
def test_a_limit_of_one_thread_is_honoured(variable):
    program = "fx.LBP()(stack)\nprint(runtime_started())"
    assert output_of("-c", PREAMBLE + program, **{variable: "1"}) == ["False"]


def test_shared_out_results_keep_their_order_and_an_error_stops_the_rest():
    assert running.share_out(lambda number: number**2, range(50), 3) == [number**2 for number in range(50)]
    begun = []

    def fail_off_this_thread(number):
        begun.append(number)
        if threading.current_thread() is not threading.main_thread():
            raise ZeroDivisionError
        time.sleep(0.01)

    with pytest.raises(ZeroDivisionError):
        running.share_out(fail_off_this_thread, range(1000), 2)
    assert len(begun) < 1000
