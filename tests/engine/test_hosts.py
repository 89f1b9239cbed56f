"""fastex does no harm to the program that calls it, and leaves its settings as they were."""

import builtins
import io
import os
import sys

import numpy as np
import pytest

import fastex as fx
from fastex.engine import threads
from tests.engine import host
from tests.engine.programs import HAS_TBB, LAYERS, LIMITS, output_of

needs_tbb = pytest.mark.skipif(not HAS_TBB, reason="this platform has no TBB wheel")

PREAMBLE = """
import multiprocessing, numba, numpy as np, fastex as fx
stack = np.random.default_rng(0).integers(0, 256, (64, 128, 128), np.uint8)
def layer():
    try:
        return numba.threading_layer()
    except ValueError:
        return None
def call():
    assert np.array_equal(fx.LBP()(stack, threads=2), fx.LBP()(stack, threads=1))
"""
WITHOUT_TBB = """
import ctypes
class Unloadable(ctypes.CDLL):
    def __init__(self, name, *arguments, **options):
        super().__init__("absent" if "tbb" in str(name) else name, *arguments, **options)
ctypes.CDLL = Unloadable
"""


def printed(program, before="", **variables):
    return output_of("-W", "error", "-c", before + PREAMBLE + program, **variables)


@pytest.mark.skipif(sys.platform == "win32", reason="this platform cannot fork")
@pytest.mark.parametrize("scene", ["fastex_first", "host_first"])
@pytest.mark.parametrize("layer", [*LAYERS, "default"])
def test_the_hosts_prange_and_fastex_both_run_across_forks_and_threads(layer, scene):
    (used,) = output_of(host.__file__, scene, NUMBA_THREADING_LAYER=layer)
    assert used == layer or layer == "default"


@needs_tbb
def test_two_threads_run_the_prange_driver_on_tbb_and_change_no_setting():
    program = """
import sys
settings = lambda: (numba.config.THREADING_LAYER, multiprocessing.get_start_method(allow_none=True))
fx.LBP()(stack, threads=1)
fx.GLCM()(stack.reshape(1024, 1024), threads=1)
fx.chi_square(np.ones((900, 50)), threads=1)
print(layer(), *settings())
call()
print(layer(), *settings(), numba.get_num_threads(), "fastex_kernels.jit.parallel" in sys.modules)
"""
    assert printed(program, NUMBA_NUM_THREADS="3") == ["None default None", "tbb default None 3 True"]


@needs_tbb
def test_a_chosen_start_method_is_kept():
    program = """
multiprocessing.set_start_method("spawn")
call()
print(layer(), multiprocessing.get_start_method())
"""
    assert printed(program) == ["tbb spawn"]


@pytest.mark.parametrize(
    ("before", "choice"),
    [
        ("", "numba.config.THREADING_LAYER = 'workqueue'"),
        ("", "numba.config.THREADING_LAYER_PRIORITY = ['workqueue', 'tbb', 'omp']"),
        (WITHOUT_TBB, ""),
        ("import sys; sys.modules['numba.np.ufunc.tbbpool'] = None", ""),
    ],
    ids=["another layer", "another order", "no library", "Numba built without it"],
)
def test_without_tbb_no_runtime_is_started(before, choice):
    assert printed(f"{choice}\ncall(); print(layer())", before) == ["None"]


def test_the_command_uses_the_runtime_on_any_layer(tmp_path):
    program = f"""
import os
from fastex.cli import main
os.chdir({str(tmp_path)!r})
np.save("stack.npy", stack.reshape(1, 1024, 1024))
main("extract stack.npy -d lbp --threads 2 -o out.h5".split(), standalone_mode=False)
print(layer())
"""
    assert output_of("-c", PREAMBLE + program, NUMBA_THREADING_LAYER="workqueue")[-1] == "workqueue"


@pytest.fixture
def large_machine(monkeypatch):
    for variable in (*LIMITS, "LOKY_MAX_CPU_COUNT"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 48)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(48)), raising=False)
    monkeypatch.setattr(threads, "_cores", threads._cores.__wrapped__)

    def set_quota(text):
        path, exists, opener = "/sys/fs/cgroup/cpu.max", os.path.exists, open
        monkeypatch.setattr(os.path, "exists", lambda name: name == path or exists(name))
        monkeypatch.setattr(
            builtins,
            "open",
            lambda name, *a, **k: io.StringIO(text) if name == path else opener(name, *a, **k),
        )

    return set_quota


@pytest.mark.parametrize(("quota", "expected"), [("200000 100000", 2), ("max 100000", 48)])
def test_a_containers_quota_limits_the_threads(large_machine, quota, expected):
    large_machine(quota)
    assert threads.thread_count(None) == expected


@pytest.mark.parametrize("variable", LIMITS)
def test_a_variable_limits_the_threads(large_machine, monkeypatch, variable):
    large_machine("max 100000")
    monkeypatch.setenv(variable, "3")
    assert threads.slot_count(None, 1000, 2**30) == 3


def test_values_are_right_with_numbas_compiler_switched_off(tmp_path):
    program = "print(fx.LBP()(stack, threads=2)[5].tolist(), numba.config.DISABLE_JIT)"
    expected = fx.LBP()(np.random.default_rng(0).integers(0, 256, (64, 128, 128), np.uint8))[5].tolist()
    assert printed(program, NUMBA_DISABLE_JIT="1", NUMBA_CACHE_DIR=str(tmp_path)) == [f"{expected} 1"]
