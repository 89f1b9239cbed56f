"""The three classifiers of the command line."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastex.engine.distance import nearest
from fastex.errors import FastexError
from fastex.learning.fusing import FusedIndex
from fastex.learning.samples import Samples
from fastex.wording import first_few

Search = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Gives, for each query, the distance to the nearest sample and that sample's index, each as a column."""


class Model(NamedTuple):
    """What was learnt from samples. Queries have the samples' columns."""

    search: Search
    labels: np.ndarray
    svm: Callable[[np.ndarray], np.ndarray] | None = None

    def label(self, queries: np.ndarray, indices: np.ndarray | None = None) -> np.ndarray:
        """`indices` spares a second search."""
        if self.svm:
            return self.svm(queries)
        return self.labels[self.search(queries)[1][:, 0] if indices is None else indices]


def choose_classifier(samples: Samples, wanted: str | None) -> str:
    """The wanted classifier, if it suits; by default nn for one histogram, fused for several, else svm."""
    others = [block.spec for block in samples.blocks if not block.is_histogram]
    way_out = "use --classifier svm, or choose histograms with -d"
    if wanted == "fused" and others:
        raise FastexError(f"fused takes histograms, and not {first_few(dict.fromkeys(others))}: {way_out}")
    if wanted == "nn" and len(negative := np.flatnonzero(samples.values.min(axis=0) < 0)):
        names = first_few(samples.names[column] for column in negative)
        raise FastexError(f"nn uses chi-square, which cannot take the negative values in {names}: {way_out}")
    return wanted or ("svm" if others else "fused" if len(samples.blocks) > 1 else "nn")


def train(classifier: str, samples: Samples, threads: int | None) -> Model:
    search = make_search(classifier, samples, threads)
    if classifier != "svm" or len(samples.classes) == 1:
        return Model(search, samples.labels)
    from fastex.learning.svm import tuned_svm  # only now: scikit-learn takes a second to load

    svm = tuned_svm(_rooted(samples.values, samples), samples.labels, samples.groups, threads)
    return Model(search, samples.labels, lambda queries: svm(_rooted(queries, samples)))


def make_search(classifier: str, samples: Samples, threads: int | None) -> Search:
    """Search the samples under the distance that the classifier works with."""
    if classifier == "nn":
        return lambda queries: nearest(queries, samples.values, 1, threads)
    if classifier == "fused":
        index = FusedIndex(samples.values, samples.labels, samples.blocks, threads)
        return lambda queries: index.nearest(queries, 1, threads)
    from fastex.learning.svm import standardised_search

    search = standardised_search(_rooted(samples.values, samples), threads)
    return lambda queries: search(_rooted(queries, samples))


def _rooted(values: np.ndarray, samples: Samples) -> np.ndarray:
    """Square roots make Euclidean distance suit histograms."""
    parts = [(values[:, block.columns], block.is_histogram) for block in samples.blocks]
    return np.hstack([np.sqrt(part) if is_histogram else part for part, is_histogram in parts])
