"""Nearest neighbours among histograms, as scikit-learn classifiers."""

from numbers import Integral
from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import mode
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fastex.engine.distance import check_histograms, nearest
from fastex.errors import FastexError


class HistogramNeighbors(ClassifierMixin, BaseEstimator):
    """What both classifiers share. A subclass supplies `_nearest`."""

    classes_: np.ndarray
    codes_: np.ndarray  # each reference's place in classes_

    @overload
    def kneighbors(
        self, X: ArrayLike, n_neighbors: int | None = None, return_distance: Literal[True] = True
    ) -> tuple[np.ndarray, np.ndarray]: ...

    @overload
    def kneighbors(
        self, X: ArrayLike, n_neighbors: int | None = None, *, return_distance: Literal[False]
    ) -> np.ndarray: ...

    def kneighbors(self, X: ArrayLike, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Find the training rows nearest to each row of `X`.

        Parameters
        ----------
        X
            Rows with the columns that `fit` was given.
        n_neighbors
            How many to find; by default, as many as give a label.
        return_distance
            If false, only the indices are returned.

        Returns
        -------
        distances, indices : numpy.ndarray
            Each of shape (len(X), n_neighbors), nearest first. Indices count the training rows.

        Examples
        --------
        >>> model = fx.ChiSquareNeighbors().fit([[1, 0], [0, 1]], ["silk", "wool"])
        >>> [found.tolist() for found in model.kneighbors([[0, 1]], 2)]
        [[[0.0, 2.0]], [[1, 0]]]
        """
        check_is_fitted(self)
        k = self._checked_count(getattr(self, "n_neighbors", 1) if n_neighbors is None else n_neighbors)
        queries = validate_data(self, X, reset=False, dtype=np.float64, order="C", ensure_all_finite=False)
        self._check(queries)
        distances, indices = self._nearest(queries, k)
        return (distances, indices) if return_distance else indices

    def _training_rows(self, X: ArrayLike, y: ArrayLike | None) -> np.ndarray:
        references, labels = validate_data(self, X, y, dtype=np.float64, order="C", ensure_all_finite=False)
        check_classification_targets(labels)
        self.classes_, self.codes_ = np.unique(labels, return_inverse=True)
        return references

    def _checked_count(self, k: Any) -> int:
        if not isinstance(k, Integral) or not 1 <= int(k) <= len(self.codes_):
            raise FastexError(
                f"n_neighbors must be a whole number from 1 to the number of training rows "
                f"(n_samples={len(self.codes_)}), not {k!r}"
            )
        return int(k)

    def _check(self, rows: np.ndarray) -> None:
        check_histograms(rows, getattr(self, "feature_names_in_", None))

    def _nearest(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


class ChiSquareNeighbors(HistogramNeighbors):
    """Label each row by a vote of its nearest training rows under Σ (a−b)²/(a+b).

    Made for histograms: features must be finite and not negative. No matrix of queries × references is
    ever held. Of equally near rows the earlier counts; a tied vote goes to the first of `classes_`.

    Parameters
    ----------
    n_neighbors
        How many training rows vote.
    threads
        How many cores to use; by default, all.

    Attributes
    ----------
    classes_
        After `fit`, the labels, sorted.

    Examples
    --------
    >>> fx.ChiSquareNeighbors().fit([[0.9, 0.1], [0.2, 0.8]], ["silk", "wool"]).predict([[0.7, 0.3]]).tolist()
    ['silk']
    """

    references_: np.ndarray

    def __init__(self, n_neighbors: int = 1, *, threads: int | None = None) -> None:
        self.n_neighbors = n_neighbors
        self.threads = threads

    def fit(self, X: ArrayLike, y: ArrayLike | None) -> Self:
        """Keep the training rows and their labels.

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
        >>> model = fx.ChiSquareNeighbors().fit([[0.9, 0.1], [0.2, 0.8]], ["silk", "wool"])
        >>> model.classes_.tolist()
        ['silk', 'wool']
        """
        references = self._training_rows(X, y)
        self._check(references)
        self._checked_count(self.n_neighbors)
        self.references_ = references
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Give each class's share of the vote.

        Parameters
        ----------
        X
            Rows with the columns that `fit` was given.

        Returns
        -------
        numpy.ndarray
            A row for each of `X`, with a column for each entry of `classes_`.

        Examples
        --------
        >>> model = fx.ChiSquareNeighbors(2).fit([[0.9, 0.1], [0.2, 0.8]], ["silk", "wool"])
        >>> model.predict_proba([[0.1, 0.9]]).tolist()
        [[0.5, 0.5]]
        """
        voters = self._neighbor_codes(X)
        votes = np.zeros((len(voters), len(self.classes_)))
        np.add.at(votes, (np.arange(len(voters))[:, None], voters), 1)
        return votes / self.n_neighbors

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Give each row the class with most votes.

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
        >>> model = fx.ChiSquareNeighbors().fit([[0.9, 0.1], [0.2, 0.8]], ["silk", "wool"])
        >>> model.predict([[0.1, 0.9]]).tolist()
        ['wool']
        """
        winners = mode(self._neighbor_codes(X), axis=1).mode
        return self.classes_[winners]

    def _neighbor_codes(self, X: ArrayLike) -> np.ndarray:
        indices = self.kneighbors(X, return_distance=False)
        return self.codes_[indices]

    def _nearest(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        return nearest(queries, self.references_, k, self.threads)
