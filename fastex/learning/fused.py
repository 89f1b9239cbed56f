"""The default preset's classifier, for scikit-learn."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from fastex.descriptors import resolve
from fastex.engine.distance import check_histograms
from fastex.errors import FastexError
from fastex.learning.fusing import FusedIndex
from fastex.learning.neighbors import HistogramNeighbors
from fastex.storing.blocks import Block
from fastex.wording import first_few


class FusedNeighbors(HistogramNeighbors):
    """Label each row by the training row that is nearest over several histograms at once.

    Each block is rooted and whitened by how it varies within the classes, and its distance blends those to
    a training row and to that row's class mean. The blocks' distances are multiplied, so none can drown
    the others. There is nothing to tune, and no matrix of queries × references is ever held.

    Parameters
    ----------
    blocks
        Which columns belong together, as `table.blocks` gives them; other columns are ignored. By
        default, those of the preset "default", for any number of channels. Rows of another width are then
        one block.
    threads
        How many threads BLAS may use; by default, as many as it is set to.

    Attributes
    ----------
    classes_
        After `fit`, the labels, sorted.
    blocks_
        After `fit`, the blocks in use.

    Examples
    --------
    >>> fx.FusedNeighbors().fit([[0.9, 0.1], [0.2, 0.8]], ["silk", "wool"]).predict([[0.7, 0.3]]).tolist()
    ['silk']
    """

    blocks_: tuple[Block, ...]

    def __init__(self, blocks: Sequence[Block] | None = None, *, threads: int | None = None) -> None:
        self.blocks = blocks
        self.threads = threads

    def fit(self, X: ArrayLike, y: ArrayLike | None) -> Self:
        """Learn each block's whitening, and keep the training rows and their labels.

        Parameters
        ----------
        X
            The training rows: histograms, finite and not negative.
        y
            A label for each row.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> model = fx.FusedNeighbors().fit([[0.9, 0.1], [0.2, 0.8]], ["silk", "wool"])
        >>> model.classes_.tolist()
        ['silk', 'wool']
        """
        references = self._training_rows(X, y)
        width = references.shape[1]
        self.blocks_ = _default_blocks(width) if self.blocks is None else _checked(self.blocks, width)
        self._check(references)
        self.index_ = FusedIndex(references, self.codes_, self.blocks_, self.threads)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Give each row the class of the nearest training row.

        Parameters
        ----------
        X
            Rows with the columns that `fit` was given.

        Returns
        -------
        numpy.ndarray
            A label for each row.

        Examples
        --------
        >>> model = fx.FusedNeighbors().fit([[0.9, 0.1], [0.2, 0.8]], ["silk", "wool"])
        >>> model.predict([[0.1, 0.9]]).tolist()
        ['wool']
        """
        nearest = self.kneighbors(X, 1, return_distance=False)[:, 0]
        return self.classes_[self.codes_[nearest]]

    def _check(self, rows: np.ndarray) -> None:
        names = getattr(self, "feature_names_in_", range(rows.shape[1]))
        for block in self.blocks_:
            check_histograms(rows[:, block.columns], names[block.columns])  # type: ignore[arg-type]

    def _nearest(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        return self.index_.nearest(queries, k, self.threads)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # On points that are no histograms: only proportions count.
        return tags


def _default_blocks(width: int) -> tuple[Block, ...]:
    preset = resolve("default")
    channels, rest = divmod(width, sum(len(descriptor.names) for descriptor in preset))
    if rest:
        return (Block("all columns", None, slice(0, width), True),)
    parts = [(descriptor, channel) for descriptor in preset for channel in range(channels)]
    stops = accumulate(len(descriptor.names) for descriptor, _ in parts)
    return tuple(
        Block(repr(descriptor), str(channel), slice(stop - len(descriptor.names), stop), True)
        for (descriptor, channel), stop in zip(parts, stops, strict=True)
    )


def _checked(blocks: Sequence[Block], width: int) -> tuple[Block, ...]:
    if not (isinstance(blocks, Sequence) and blocks and all(isinstance(block, Block) for block in blocks)):
        raise FastexError("blocks must be a table's `blocks`, or some of them")
    if others := [block.spec for block in blocks if not block.is_histogram]:
        raise FastexError(
            f"FusedNeighbors takes histograms, and not {first_few(dict.fromkeys(others))}: "
            "give it [block for block in table.blocks if block.is_histogram], or use an SVM"
        )
    if (needed := max(block.columns.stop for block in blocks)) > width:
        raise FastexError(f"the blocks span {needed} columns and X has {width}: fit on the table's `values`")
    return tuple(blocks)
