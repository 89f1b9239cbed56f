import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastex as fx


@parametrize_with_checks([fx.ChiSquareNeighbors(), fx.ChiSquareNeighbors(3)])
def test_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # Or one check would skip.
    check(estimator)


@pytest.mark.parametrize("k", [1, 2, 5])
def test_agrees_with_scikit_learn_on_precomputed_distances(k):
    random = np.random.default_rng(0)
    X, queries, y = random.random((60, 9)), random.random((40, 9)), random.choice(["a", "b", "c"], 60)
    peer = KNeighborsClassifier(k, metric="precomputed").fit(np.abs(additive_chi2_kernel(X)), y)
    distances = -additive_chi2_kernel(queries, X)
    ours = fx.ChiSquareNeighbors(k).fit(X, y)
    np.testing.assert_array_equal(ours.predict(queries), peer.predict(distances))
    np.testing.assert_allclose(ours.predict_proba(queries), peer.predict_proba(distances))
    np.testing.assert_allclose(ours.kneighbors(queries), peer.kneighbors(distances))
    np.testing.assert_array_equal(ours.kneighbors(queries, 7, False), peer.kneighbors(distances, 7, False))


@pytest.mark.parametrize("value", [-1, np.nan])
def test_bad_features_are_named(value):
    good = pd.DataFrame({"mean": [1.0, 2], "shade": [3.0, 4]})
    bad = good.assign(shade=[3, value])
    with pytest.raises(fx.FastexError, match="shade"):
        fx.ChiSquareNeighbors().fit(bad, [0, 1])
    with pytest.raises(fx.FastexError, match="shade"):
        fx.ChiSquareNeighbors().fit(good, [0, 1]).predict(bad)


@pytest.mark.parametrize("k", [0, 3, 1.5, "1"])
def test_impossible_neighbour_counts_are_refused(k):
    with pytest.raises(fx.FastexError, match="n_neighbors"):
        fx.ChiSquareNeighbors(k).fit([[1], [2]], [0, 1])
    with pytest.raises(fx.FastexError, match="n_neighbors"):
        fx.ChiSquareNeighbors().fit([[1], [2]], [0, 1]).kneighbors([[1]], k)
