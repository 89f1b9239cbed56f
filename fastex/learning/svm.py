"""RBF support vector machines, one against one. Whatever is fitted here sees training rows only."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import numpy as np
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from fastex.engine.threads import thread_count
from fastex.learning.splits import Split, at_most, class_sizes, folds

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")
Predictor = Callable[[np.ndarray], np.ndarray]

# BLAS fills a kernel matrix many times faster than libsvm does, but must hold all of it: 200 MB at most.
MATRIX_ROWS = 5000
MATRICES_AT_ONCE = 8
QUERY_ROWS = 2048
TUNING_ROWS = 1500
TUNING_CLASSES = 64  # The cost grows with the pairs of classes, and some pairs can speak for all.
# The first of equally good candidates wins, so the usual best come first. γ is per column.
GAMMAS = (1 / 4, 1, 1 / 16, 4)
PENALTIES = (100, 10, 1000, 1)


def tuned_svm(values: np.ndarray, labels: np.ndarray, groups: np.ndarray, threads: int | None) -> Predictor:
    """Standardise, choose C and γ by three-fold cross-validation, and fit."""
    scaler = StandardScaler().fit(values)
    values = scaler.transform(values)
    rows = _tuning_rows(labels, groups)
    limited = threadpool_limits.wrap(thread_count(threads), "blas")
    with warnings.catch_warnings():
        # With few rows to a class, scikit-learn suspects at each fit that the labels are measurements.
        warnings.filterwarnings("ignore", "The number of unique classes")
        penalty, gamma = _best_parameters(values[rows], labels[rows], groups[rows], threads)
        predict = limited(limited(_fit)(values, labels, penalty, gamma))
    return lambda queries: predict(scaler.transform(queries))


def standardised_search(
    values: np.ndarray, threads: int | None
) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    """Find nearest rows as the SVM's kernel sees them: by Euclidean distance over standardised columns."""
    scaler = StandardScaler().fit(values)
    rows = NearestNeighbors(n_neighbors=1, algorithm="brute").fit(scaler.transform(values))
    return threadpool_limits.wrap(thread_count(threads))(
        lambda queries: rows.kneighbors(scaler.transform(queries))
    )


def plain_svm(values: np.ndarray, labels: np.ndarray, pca: bool) -> Predictor:
    """Hafiane's classifier: C = 1. Standardising, γ = 1/columns and PCA to 95% are our readings."""
    steps = [StandardScaler(), *([PCA(0.95, svd_solver="covariance_eigh")] if pca else [])]
    prepare = make_pipeline(*steps)
    values = prepare.fit_transform(values)
    predict = _fit(values, labels, 1, 1 / values.shape[1])
    return lambda queries: predict(prepare.transform(queries))


def side_by_side(
    work: Callable[[Job], Outcome], jobs: Iterable[Job], threads: int | None
) -> Iterator[Outcome]:
    """Map over threads, in order: libsvm uses one core, and releases the GIL."""
    with (
        threadpool_limits(1, "blas"),
        ThreadPoolExecutor(min(thread_count(threads), MATRICES_AT_ONCE)) as pool,
    ):
        yield from pool.map(work, jobs)


def _fit(values: np.ndarray, labels: np.ndarray, penalty: float, gamma: float) -> Predictor:
    kernel = partial(rbf_kernel, gamma=gamma) if len(values) <= MATRIX_ROWS else "rbf"
    model = SVC(C=penalty, kernel=kernel, gamma=gamma).fit(values, labels)
    return lambda queries: np.concatenate(
        [model.predict(queries[start : start + QUERY_ROWS]) for start in range(0, len(queries), QUERY_ROWS)]
    )


def _tuning_rows(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Rows of a few classes: any that can be in all three folds, then those that can be in two."""
    classes, first = np.unique(labels, return_index=True)
    sizes = np.minimum(class_sizes(labels, groups)[first], 3)
    order = np.lexsort((np.random.default_rng(0).random(len(classes)), -sizes))
    rows = np.flatnonzero(np.isin(labels, classes[order[:TUNING_CLASSES]]))
    return rows[at_most(TUNING_ROWS, labels[rows], groups[rows])]


def _best_parameters(
    values: np.ndarray, labels: np.ndarray, groups: np.ndarray, threads: int | None
) -> tuple[float, float]:
    distances = euclidean_distances(values, squared=True) / values.shape[1]
    splits = [split for split in folds(labels, groups, 3, seed=0) if len(np.unique(labels[split.train])) > 1]

    def hits(job: tuple[float, Split]) -> list[int]:
        gamma, (_, train, test) = job
        within, across = (np.exp(-gamma * distances[np.ix_(rows, train)]) for rows in (train, test))
        models = (SVC(C=penalty, kernel="precomputed").fit(within, labels[train]) for penalty in PENALTIES)
        return [np.sum(model.predict(across) == labels[test]) for model in models]

    counts = list(side_by_side(hits, [(gamma, split) for gamma in GAMMAS for split in splits], threads))
    totals = np.reshape(counts, (len(GAMMAS), len(splits), len(PENALTIES))).sum(axis=1)
    row, column = np.unravel_index(totals.argmax(), totals.shape)
    return PENALTIES[column], GAMMAS[row] / values.shape[1]
