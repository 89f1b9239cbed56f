"""Nearest neighbours under chi-square, as a scikit-learn classifier."""

from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import mode
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fastex.engine.distance import check_histograms, nearest
from fastex.errors import FastexError


class ChiSquareNeighbors(ClassifierMixin, BaseEstimator):
    """Label each row by a vote of its nearest training rows under Σ (a−b)²/(a+b).

    Made for histograms: features must be finite and not negative. No matrix of queries × references is
    ever held. Of equally near rows the earlier counts; a tied vote goes to the first of `classes_`.

    Parameters
    ----------
    n_neighbors : how many training rows vote.
    threads : how many threads search; by default, all that the process may use.

    Examples
    --------
    >>> ChiSquareNeighbors().fit([[0.9, 0.1], [0.2, 0.8]], ["silk", "wool"]).predict([[0.7, 0.3]]).tolist()
    ['silk']
    """

    references_: np.ndarray
    classes_: np.ndarray
    codes_: np.ndarray  # each reference's place in classes_

    def __init__(self, n_neighbors: int = 1, *, threads: int | None = None) -> None:
        self.n_neighbors = n_neighbors
        self.threads = threads

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keep the training rows and their labels."""
        references, labels = validate_data(self, X, y, dtype=np.float64, order="C", ensure_all_finite=False)
        self._check_histograms(references)
        check_classification_targets(labels)
        if not isinstance(self.n_neighbors, Integral) or not 1 <= self.n_neighbors <= len(references):
            raise FastexError(
                f"n_neighbors must be a whole number from 1 to the number of training rows "
                f"(n_samples={len(references)}), not {self.n_neighbors!r}"
            )
        self.references_ = references
        self.classes_, self.codes_ = np.unique(labels, return_inverse=True)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each class's share of the vote: one row per query, one column per entry of `classes_`."""
        voters = self._neighbor_codes(X)
        votes = np.zeros((len(voters), len(self.classes_)))
        np.add.at(votes, (np.arange(len(voters))[:, None], voters), 1)
        return votes / self.n_neighbors

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with most votes, for each row."""
        winners = mode(self._neighbor_codes(X), axis=1).mode
        return self.classes_[winners]

    def _neighbor_codes(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        queries = validate_data(self, X, reset=False, dtype=np.float64, order="C", ensure_all_finite=False)
        self._check_histograms(queries)
        return self.codes_[nearest(queries, self.references_, self.n_neighbors, self.threads)[1]]

    def _check_histograms(self, X: np.ndarray) -> None:
        check_histograms(X, getattr(self, "feature_names_in_", None))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags
