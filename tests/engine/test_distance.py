import tracemalloc

import numpy as np
import pytest

from fastex import FastexError
from fastex.engine.distance import check_histograms, chi_square, nearest


def reference(A, B):
    sums = A[:, None] + B
    return np.divide((A[:, None] - B) ** 2, sums, out=np.zeros_like(sums), where=sums > 0).sum(axis=2)


def histograms(rows, columns, seed):
    random = np.random.default_rng(seed)
    return random.random((rows, columns)) * (random.random((rows, columns)) < 0.6)


@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (3, 5, 7), (17, 33, 10), (130, 67, 413), (5, 300, 2), (2, 3, 5000)]
)
def test_chi_square_agrees_with_numpy(shape):
    A, B = histograms(shape[0], shape[2], 0), histograms(shape[1], shape[2], 1)
    distances = chi_square(A, B)
    assert distances.dtype == np.float64
    np.testing.assert_allclose(distances, reference(A, B), rtol=1e-5)


@pytest.mark.parametrize("scale", [1e-30, 1e-12, 1e9, 1e30])
def test_chi_square_scales_with_its_input(scale):
    A, B = histograms(6, 50, 0) * scale, histograms(9, 50, 1) * scale
    np.testing.assert_allclose(chi_square(A, B), reference(A, B), rtol=1e-5)


@pytest.mark.parametrize("columns", [1, 8, 45])
def test_rows_keep_their_digits_however_close_or_uneven(columns):
    random = np.random.default_rng(0)
    A = histograms(5, columns, 0) * 10.0 ** np.array([[0], [25], [-14], [-40], [0]])
    A[4] *= 10.0 ** random.integers(-45, 20, columns)
    B = np.concatenate([A * (1 + gap * random.random(A.shape)) for gap in np.geomspace(1e-8, 10, 40)])
    np.testing.assert_allclose(
        chi_square(A[[0, 1, 2, 4]], B), reference(A[[0, 1, 2, 4]], B), rtol=1e-11, atol=1e-60
    )


def test_one_argument_compares_the_rows_with_each_other():
    A = histograms(20, 31, 0)
    A[3] = 0
    distances = chi_square(A)
    np.testing.assert_array_equal(distances, chi_square(A, A))
    np.testing.assert_allclose(distances, distances.T, rtol=1e-12)
    assert not distances.diagonal().any()


def test_layout_type_and_threads_change_nothing():
    A, B = np.rint(histograms(150, 40, 0) * 200), np.rint(histograms(90, 40, 1) * 200)
    expected = chi_square(A, B, threads=1)
    np.testing.assert_array_equal(chi_square(A, B, threads=2), expected)
    np.testing.assert_array_equal(chi_square(np.asfortranarray(A), B.astype(np.uint8)), expected)
    np.testing.assert_array_equal(chi_square(A[::7], B.tolist()), expected[::7])


@pytest.mark.parametrize("k", [1, 3, 70])
@pytest.mark.parametrize("threads", [1, 2])
def test_nearest_agrees_with_sorting(k, threads):
    queries, references = histograms(45, 23, 0), histograms(70, 23, 1)
    expected = reference(queries, references)
    distances, indices = nearest(queries, references, k, threads)
    np.testing.assert_array_equal(indices, np.argsort(expected, axis=1)[:, :k])
    np.testing.assert_allclose(distances, np.sort(expected, axis=1)[:, :k], rtol=1e-5)


def test_ties_go_to_the_lower_index():
    rows = histograms(151, 19, 0)
    _, indices = nearest(rows, np.tile(rows, (3, 1)), 3)
    np.testing.assert_array_equal(indices, np.arange(151)[:, None] + [0, 151, 302])


def test_nearest_holds_no_matrix_of_distances():
    rows = histograms(3000, 4, 0)
    nearest(rows, rows, 1)
    tracemalloc.start()
    nearest(rows, rows, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000 * 3000 * 8 / 20


@pytest.mark.parametrize("value", [-0.1, np.nan, np.inf])
def test_values_that_are_no_counts_are_refused(value):
    good, bad = histograms(4, 3, 0), histograms(4, 3, 1)
    bad[2, 1] = value
    with pytest.raises(FastexError, match="shade") as error:
        check_histograms(bad, ["mean", "shade", "entropy"])
    assert "entropy" not in str(error.value)
    for pair in ((good, bad), (bad, good)):
        with pytest.raises(FastexError):
            chi_square(*pair)


def test_unequal_widths_are_refused():
    with pytest.raises(FastexError):
        chi_square(histograms(2, 3, 0), histograms(2, 4, 0))


def test_values_that_would_swamp_the_other_rows_are_refused():
    assert chi_square([[1, 0], [1e30, 0]], [[0, 1]])[0] == pytest.approx(2)
    with pytest.raises(FastexError, match="scale them down"):
        chi_square([[1, 0], [1e70, 0]], [[0, 1]])
