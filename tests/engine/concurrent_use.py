"""A program that calls fastex in every concurrent way, and prints the name of each that gave right results.

It runs in a process of its own, because Numba picks its threading layer once and the faults are aborts.
"""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import fastex as fx

STACK = np.random.default_rng(0).integers(0, 256, (48, 128, 128), np.uint8)


def work(threads=None):
    """A stack, one large image and a distance matrix: each is big enough to run in parallel."""
    rows = fx.LBP()(STACK, threads=threads)
    large = fx.GLCM()(STACK.reshape(-1, 1024), threads=threads)
    distances = fx.chi_square(np.tile(rows, (20, 1)), threads=threads)
    return np.concatenate([rows.ravel(), large, distances[-1]])


def python_threads():
    with ThreadPoolExecutor(8) as pool:
        others = pool.map(work, [None, 2] * 12)
        return [work(2), work(2), *others]


def process_pool(method):
    with multiprocessing.get_context(method).Pool(2) as pool:
        return pool.map(work, [None, 2, None, 2])


def joblib_processes():
    from joblib import Parallel, delayed

    return Parallel(2)(delayed(work)(threads) for threads in (None, 2, None, 2))


def dask_threads():
    import dask
    import dask.array

    lazy = fx.LBP()(dask.array.from_array(STACK, chunks=(5, 128, 128)))
    np.testing.assert_array_equal(lazy.compute(scheduler="threads"), fx.LBP()(STACK))
    return dask.compute(*(dask.delayed(work)(threads) for threads in (None, 2) * 4), scheduler="threads")


def grid_search(jobs):
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline

    pipeline = make_pipeline(fx.TextureFeatures(["lbp"]), fx.ChiSquareNeighbors())
    grid = {"texturefeatures__descriptors": [["lbp"], ["lrs"]]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=jobs, error_score="raise")
    return search.fit(STACK, np.arange(len(STACK)) % 3).cv_results_["mean_test_score"]


SCENARIOS = {
    "main thread": lambda: [work(2), work()],
    "threads": python_threads,
    "fork after use": lambda: process_pool("fork"),
    "spawn": lambda: process_pool("spawn"),
    "joblib": joblib_processes,
    "dask": dask_threads,
}

if __name__ == "__main__":
    import numba

    expected = work(1)
    for name, scenario in SCENARIOS.items():
        for result in scenario():
            np.testing.assert_array_equal(result, expected, name)
        print(name, flush=True)
    np.testing.assert_array_equal(grid_search(2), grid_search(1))
    numba.get_num_threads()  # Starts the runtime, if fastex has not.
    print("grid search", numba.threading_layer(), sep="\n")
