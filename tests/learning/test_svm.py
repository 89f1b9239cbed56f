import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from fastex.learning import svm


def blobs(rows, seed):
    random = np.random.default_rng(seed)
    labels = np.arange(rows) % 4
    return (random.normal(size=(rows, 6)) + np.eye(6)[labels]) * [1, 1e3, 1e-3, 5, 1, 1], labels


@pytest.mark.parametrize("matrix_rows", [10, 1000])
@pytest.mark.parametrize("pca", [False, True])
def test_plain_svm_answers_as_scikit_learns_own(monkeypatch, matrix_rows, pca):
    monkeypatch.setattr(svm, "MATRIX_ROWS", matrix_rows)
    monkeypatch.setattr(svm, "QUERY_ROWS", 64)
    (X, y), (queries, _) = blobs(120, 0), blobs(150, 1)
    peer = make_pipeline(StandardScaler(), PCA(0.95) if pca else None, SVC(gamma="auto")).fit(X, y)
    np.testing.assert_array_equal(svm.plain_svm(X, y, pca)(queries), peer.predict(queries))


def test_tuning_finds_what_the_plain_svm_misses():
    points = np.random.default_rng(0).random((900, 2))
    squares = np.floor(points * 4).sum(axis=1) % 2
    tuned = svm.tuned_svm(points[:600], squares[:600], np.arange(600), 2)
    plain = svm.plain_svm(points[:600], squares[:600], False)
    assert np.mean(tuned(points[600:]) == squares[600:]) > 0.88
    assert np.mean(plain(points[600:]) == squares[600:]) < 0.8


def test_an_answer_does_not_depend_on_the_other_queries():
    (X, y), (queries, _) = blobs(80, 0), blobs(40, 1)
    predict = svm.tuned_svm(X, y, np.arange(80), 1)
    np.testing.assert_array_equal(predict(np.vstack([queries, queries * 1e6]))[:40], predict(queries))


def test_one_training_image_a_class_is_enough():
    predict = svm.tuned_svm(np.eye(2), np.array(["a", "b"]), np.arange(2), 1)
    assert predict(np.eye(2)).tolist() == ["a", "b"]


@pytest.mark.filterwarnings("error")
def test_many_classes_are_tuned_on_a_few_and_in_silence(monkeypatch):
    sizes, fit = [], SVC.fit
    monkeypatch.setattr(svm, "TUNING_CLASSES", 24)
    monkeypatch.setattr(SVC, "fit", lambda self, X, y: sizes.append(len(set(y))) or fit(self, X, y))
    centres = np.random.default_rng(0).normal(size=(150, 8))
    labels = np.r_[0:150, 100:130]  # Only 30 classes have a second row to be tested on.
    values = centres[labels] + np.random.default_rng(1).normal(0, 0.05, (180, 8))
    predict = svm.tuned_svm(values, labels, np.arange(180), 1)
    assert set(sizes[:-1]) == {24} and sizes[-1] == 150
    assert np.mean(predict(centres) == np.arange(150)) > 0.95
