import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastex as fx
from fastex import FusedNeighbors
from fastex.learning import fusing
from fastex.storing.blocks import Block
from tests.learning.photos import CLASSES, textures


def blocks_of(widths, specs="abcdefgh"):
    stops = np.cumsum(widths).tolist()
    return [
        Block(s, None, slice(stop - w, stop), True) for s, w, stop in zip(specs, widths, stops, strict=False)
    ]


def histograms(labels, width, seed):
    centres = np.random.default_rng(0).random((max(labels) + 1, width))
    return centres[labels] * np.random.default_rng(seed).gamma(4, size=(len(labels), width))


def slow_distances(X, y, queries, blocks):
    """The definition, pair by pair."""
    product, count = 1, 0
    for block in blocks:
        x, q = (np.sqrt(a[:, block.columns] / a[:, block.columns].sum(axis=1)[:, None]) for a in (X, queries))
        m = np.array([x[y == label].mean(axis=0) for label in y])
        scatter, metric = (x - m).T @ (x - m), np.eye(x.shape[1])
        if np.trace(scatter) > 1e-20:
            metric = np.linalg.inv(metric + scatter / (0.002 * np.trace(scatter)))
        to_row, to_mean = (((q[:, None] - b) @ metric * (q[:, None] - b)).sum(axis=2) for b in (x, m))
        times = 2 if block.spec == "LETRIST()" else 1
        product, count = product * np.maximum(0.6 * to_row + 0.4 * to_mean, 1e-6) ** times, count + times
    return product ** (1 / count)


def assert_follows_the_definition(X, y, queries, blocks):
    expected, model = slow_distances(X, y, queries, blocks), FusedNeighbors(blocks).fit(X, y)
    for k in (1, 3, len(X)):
        distances, indices = model.kneighbors(queries, k)
        assert_allclose(distances, np.sort(expected)[:, :k], 1e-3)
        assert_allclose(distances, np.take_along_axis(expected, indices, 1), 1e-3)
    assert_array_equal(model.predict(queries), y[expected.argmin(axis=1)])


@parametrize_with_checks([FusedNeighbors()])
def test_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # Or one check would skip.
    check(estimator)


@pytest.mark.parametrize("wide_columns", [8, 2048])
@pytest.mark.parametrize(
    "labels", [np.arange(50) % 4, np.r_[0, [1] * 9, 2], np.arange(6), np.zeros(12, int)],
    ids=["ordinary", "classes of one", "only classes of one", "one class"],
)  # fmt: skip
def test_distances_follow_the_definition(labels, wide_columns, monkeypatch):
    monkeypatch.setattr(fusing, "WIDE_COLUMNS", wide_columns)
    monkeypatch.setattr(fusing, "_ROWS_AT_ONCE", 7)
    X, queries = histograms(labels, 85, 1), histograms(np.arange(20) % 4, 85, 2)
    assert_follows_the_definition(X, labels, queries, blocks_of([20, 5, 60], ["a", "LETRIST()", "b"]))


def test_a_constant_block_changes_no_label():
    labels = np.arange(30) % 3
    X, queries = histograms(labels, 16, 1), histograms(labels, 16, 2)
    X[:, 10:] = np.arange(6) * X[:, :1]
    queries[:15, 10:] = np.arange(6)
    assert_follows_the_definition(X, labels, queries, blocks_of([10, 6]))
    X[:, 10:] = 0
    with_it, without = (FusedNeighbors(blocks_of(widths)).fit(X, labels) for widths in ([10, 6], [10]))
    assert_array_equal(with_it.kneighbors(queries)[1], without.kneighbors(queries)[1])


def test_a_sample_of_rows_whitens_a_wide_block_nearly_as_all_do(monkeypatch):
    random, labels = np.random.default_rng(0), np.arange(400) // 200
    # Each class varies in two directions of its own, so a sample has to see both classes.
    variation = np.einsum(
        "rd,rdc->rc", random.normal(0, 0.02, (400, 2)), random.normal(size=(2, 2, 3000))[labels]
    )
    X = (1 + variation) ** 2
    exact = FusedNeighbors().fit(X, labels).kneighbors(X[::20], 400)[0]
    monkeypatch.setattr(fusing, "SAMPLED_ROWS", 150)
    sampled = FusedNeighbors().fit(X, labels).kneighbors(X[::20], 400)[0]
    assert_allclose(sampled, exact, 0.35)
    assert not np.allclose(sampled, exact, 0.001, 0)


def test_the_widest_histogram_needs_no_matrix_of_columns_by_columns():
    images, labels = textures(4)
    values = fx.LBP(points=16, radius=2, mapping="none")(images)
    assert FusedNeighbors().fit(values[::2], labels[::2]).score(values[1::2], labels[1::2]) == 1


def test_many_blocks_do_not_underflow():
    labels = np.arange(12) % 3
    model = FusedNeighbors(blocks_of([4] * 300, "a" * 300)).fit(histograms(labels, 1200, 1), labels)
    assert_array_equal(model.predict(histograms(labels, 1200, 2)), labels)


def test_memory_does_not_grow_with_queries_times_references():
    labels = np.arange(6000) % 3
    X = histograms(labels, 4, 1)
    model = FusedNeighbors().fit(X, labels)
    tracemalloc.start()
    model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2 / 2


@pytest.mark.parametrize("channels", ["luma", "each"])
def test_without_blocks_it_takes_the_default_presets(channels):
    (images, labels), (new, _) = textures(3), textures(1, seed=1)
    images, new = (np.stack([grey, ~grey, grey // 2], axis=-1) for grey in (images, new))
    model = make_pipeline(fx.TextureFeatures("default", channels=channels), FusedNeighbors()).fit(
        images, labels
    )
    assert tuple(model.predict(new)) == CLASSES
    expected = fx.extract(images, channels=channels).blocks
    assert [(b.spec, b.columns) for b in model[-1].blocks_] == [(b.spec, b.columns) for b in expected]


def test_what_it_cannot_use_is_named():
    images, labels = textures(2)
    table = fx.extract(images, ["glcm", "lbp"])
    for blocks, values, words in [
        (table.blocks, table.values, r"not GLCM\(\)"),
        (table.blocks[1:], table["lbp"], "54 columns and X has 10"),
        ("default", table.values, "a table's `blocks`"),
        (None, pd.DataFrame(table.values, columns=table.names), "Negative.*shade"),
        (table.blocks[1:], np.where(np.arange(54) == 50, np.nan, table.values), "NaN.*columns 50"),
    ]:
        with pytest.raises(fx.FastexError, match=words):
            FusedNeighbors(blocks).fit(values, labels)
    assert FusedNeighbors(table.blocks[1:]).fit(table.values, labels).score(table.values, labels) == 1


@pytest.mark.parametrize("suite", ["Outex_TC_00010", "Outex_TC_00012_unrotated"])
def test_accuracy_on_outex(shared_data, suite):
    table = fx.extract(shared_data / suite)
    for sides in table.splits.values():
        model = FusedNeighbors(table.blocks).fit(table.values[sides == 1], table.labels[sides == 1])
        assert model.score(table.values[sides == 2], table.labels[sides == 2]) >= 0.995


def test_accuracy_on_kth_tips_from_few_images(shared_data):
    table = fx.extract(shared_data / "KTH_TIPS")
    for step, expected in {9: 84.0, 27: 74.5}.items():
        train = np.arange(810) % step == 0
        model = FusedNeighbors(table.blocks).fit(table.values[train], table.labels[train])
        assert 100 * model.score(table.values[~train], table.labels[~train]) == pytest.approx(
            expected, abs=0.5
        )
