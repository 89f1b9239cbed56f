"""The two classifiers of the command line, over blocks of features."""

from collections.abc import Callable, Sequence

import numpy as np

from fastex.engine.distance import nearest
from fastex.errors import FastexError
from fastex.learning.samples import Block
from fastex.wording import first_few


def choose_classifier(blocks: Sequence[Block], wanted: str | None) -> str:
    """The wanted classifier, if it suits the blocks; by default nn for histograms and svm otherwise."""
    if wanted == "nn":
        for block in blocks:
            if len(negative := np.flatnonzero((block.values < 0).any(axis=0))):
                raise FastexError(
                    f"nn uses chi-square, which cannot take the negative values in {block.spec} "
                    f"({first_few(block.names[column] for column in negative)}): "
                    "use --classifier svm, or choose histograms with -d"
                )
    return wanted or ("nn" if all(block.is_histogram for block in blocks) else "svm")


def matrix(blocks: Sequence[Block], classifier: str) -> np.ndarray:
    """The blocks side by side. For the SVM, square roots make Euclidean distance suit histograms."""
    rooted = classifier == "svm"
    parts = [np.sqrt(block.values) if rooted and block.is_histogram else block.values for block in blocks]
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def train(
    classifier: str, values: np.ndarray, labels: np.ndarray, images: np.ndarray, threads: int | None
) -> Callable[[np.ndarray], np.ndarray]:
    """Learn from the rows of a `matrix`, and give the function that labels more of them."""
    if classifier == "nn":
        return lambda queries: labels[nearest(queries, values, 1, threads)[1][:, 0]]
    from fastex.learning.svm import tuned_svm  # only now: scikit-learn takes a second to load

    return tuned_svm(values, labels, images, threads)
