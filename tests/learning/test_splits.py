from dataclasses import replace

import numpy as np
import pytest

from fastex import FastexError
from fastex.learning import splits
from tests.learning.photos import featureless


def tiled(**images_by_class):
    """Images of one to three rows each, with the classes interleaved."""
    random = np.random.default_rng(0)
    labels = random.permutation(np.repeat(list(images_by_class), list(images_by_class.values())))
    images = np.repeat(np.arange(len(labels)), random.integers(1, 4, len(labels)))
    return featureless(labels[images], images)


def images_of(samples, rows):
    return {
        str(name): len(set(samples.groups[rows][samples.labels[rows] == name]))
        for name in set(samples.labels)
    }


@pytest.mark.parametrize(
    "divide",
    [
        lambda samples: splits.cross_validation(samples, 5, 0),
        lambda samples: splits.cross_validation(samples, 500, 0),
        lambda samples: splits.random_shares(samples, 0.01, 3, 0),
        lambda samples: splits.random_shares(samples, 0.99, 3, 0),
        lambda samples: splits.first_images(samples, 1),
    ],
)
def test_no_image_straddles_a_split_and_every_class_trains(divide):
    samples = tiled(a=2, b=7, c=20)
    for _, train, test in divide(samples).splits:
        assert len(test) and sorted([*train, *test]) == list(range(len(samples.labels)))
        assert not set(samples.groups[train]) & set(samples.groups[test])
        assert set(samples.labels[train]) == {"a", "b", "c"}


def test_folds_are_stratified_and_test_each_row_once():
    samples = tiled(a=5, b=10, c=20)
    folds = splits.cross_validation(samples, 5, 0).splits
    assert [images_of(samples, fold.test) for fold in folds] == [{"a": 1, "b": 2, "c": 4}] * 5
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(samples.labels)))


def test_shares_are_stratified_and_follow_the_seed():
    samples = tiled(a=10, b=20)
    first, again, other = (splits.random_shares(samples, 0.4, 3, seed).splits for seed in (1, 1, 2))
    assert [images_of(samples, split.train) for split in first] == [{"a": 4, "b": 8}] * 3
    assert [tuple(split.train) for split in first] == [tuple(split.train) for split in again]
    assert len({tuple(split.train) for split in first + other}) == 6


def test_first_images_follow_the_order_of_the_table():
    samples = featureless(np.array(list("abbaabab")), np.arange(8))
    assert splits.first_images(samples, 2).splits[0].train.tolist() == [0, 1, 2, 3]
    with pytest.raises(FastexError, match="none to test in a, b"):
        splits.first_images(samples, 4)


def test_a_class_of_one_image_is_left_out_and_named():
    protocol = splits.cross_validation(tiled(a=3, b=3, lone=1), 5, 0)
    assert set(protocol.samples.labels) == {"a", "b"}
    assert "lone: a class of one image" in protocol.samples.notes[0]
    with pytest.raises(FastexError, match=r"two classes.*lone: a class of one image"):
        splits.cross_validation(tiled(a=3, lone=1), 5, 0)


@pytest.mark.parametrize(
    ("sides", "fault"),
    [
        ([1, 1, 2, 2, 2], "no usable training image of b"),
        ([1, 1, 1, 1, 1], "to test"),
        ([1, 2, 1, 1, 2], "both sides"),
    ],
)
def test_unsound_stored_splits_are_refused(sides, fault):
    samples = featureless(np.array(list("aabbb")), np.array([0, 1, 2, 3, 3]))
    with pytest.raises(FastexError, match=fault):
        splits.stored(replace(samples, problems={"000": np.array(sides)}))


def test_a_subsample_covers_small_classes_and_many_images():
    images = np.concatenate([np.zeros(500, int), np.arange(1, 21)])
    labels = np.where(images < 18, "common", "rare")
    rows = splits.at_most(30, labels, images)
    assert len(set(rows)) == 30
    assert set(images[rows]) == set(range(21))


def test_an_image_with_several_classes_is_drawn_as_its_rarest():
    lesions = ["cyst"] * 16 + ["scar"] * 3 + ["wart"]
    labels = np.ravel([("normal", lesion) for lesion in lesions])
    protocol = splits.random_shares(featureless(labels, np.arange(20).repeat(2)), 0.4, 10, 0)
    assert "left out wart:" in protocol.samples.notes[0] and len(protocol.samples.labels) == 39
    assert {images_of(protocol.samples, split.train)["scar"] for split in protocol.splits} == {1}
