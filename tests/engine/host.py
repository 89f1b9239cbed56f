"""A program with parallel Numba code of its own. It plays the scene that is named, then prints its layer."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

import fastex as fx

STACK = np.random.default_rng(0).integers(0, 256, (64, 128, 128), np.uint8)


@numba.njit(parallel=True, nogil=True, cache=True)
def _total(values):
    total = 0
    for at in numba.prange(len(values)):
        total += values[at]
    return total


def own_prange():
    assert _total(STACK.ravel()) == STACK.sum()


def call_fastex():
    for threads in (None, 2):
        np.testing.assert_array_equal(fx.LBP()(STACK, threads=threads), fx.LBP()(STACK, threads=1))


def in_forked_child(task):
    if not (child := os.fork()):
        task()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0, f"{task.__name__} failed in the child"


def fastex_first():
    call_fastex()
    in_forked_child(own_prange)
    done = threading.Event()

    def keep_summing():
        own_prange()
        while not done.is_set():
            own_prange()

    own_prange()  # Loaded now, so that the two surely overlap.
    with ThreadPoolExecutor(1) as pool:
        summing = pool.submit(keep_summing)
        try:
            for _ in range(50):
                call_fastex()
        finally:
            done.set()
    summing.result()


def host_first():
    if numba.config.THREADING_LAYER == "tbb":
        from fastex.engine.runtime import _load_tbb

        _load_tbb()  # Numba alone does not find the wheel's library.
    own_prange()
    in_forked_child(call_fastex)
    call_fastex()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    print(numba.threading_layer())
