"""Ways to divide rows into training and test parts.

Whole groups are dealt out, class by class, so the rows of an image or a patient never straddle a split.
scikit-learn has no stratified share of groups, and loading it would take longer than most evaluations.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastex.errors import FastexError
from fastex.inputs.sources.source import TEST, TRAIN
from fastex.learning.samples import Samples
from fastex.wording import counted, first_few


class Split(NamedTuple):
    name: str
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Protocol:
    """Samples, and the splits on which to test them."""

    description: str
    samples: Samples
    splits: list[Split]


def default_protocol(samples: Samples, seed: int = 0) -> Protocol:
    """The stored splits where there are any, else cross-validation."""
    return stored(samples) if samples.problems else cross_validation(samples, 5, seed)


def stored(samples: Samples) -> Protocol:
    splits = []
    for name, sides in samples.problems.items():
        train, test = np.flatnonzero(sides == TRAIN), np.flatnonzero(sides == TEST)
        if untrained := np.setdiff1d(samples.labels[test], samples.labels[train]).tolist():
            fault = f"has no usable training image of {first_few(untrained)}"
        elif len(np.unique(samples.labels[train])) < 2 or not len(test):
            fault = "needs two classes to train on and an image to test"
        elif np.isin(samples.groups[test], samples.groups[train]).any():
            fault = f"has rows of one {samples.grouped_by} on both sides"
        else:
            splits.append(Split(name, train, test))
            continue
        raise FastexError(f"the stored split {name!r} {fault}; --folds cross-validates instead")
    sizes = f"{len(train):,} rows to train, {len(test):,} to test"
    description = f"the stored split ({sizes})" if len(splits) == 1 else f"{len(splits)} stored splits"
    return Protocol(description, samples, splits)


def cross_validation(samples: Samples, count: int, seed: int) -> Protocol:
    samples = _without_lone_groups(samples)
    splits = folds(samples.labels, samples.groups, count, seed)
    return Protocol(f"stratified {len(splits)}-fold cross-validation", samples, splits)


def random_shares(samples: Samples, share: float, repeats: int, seed: int) -> Protocol:
    """Train on a share of each class's groups: at least one, and never all."""
    samples = _without_lone_groups(samples)
    random = np.random.default_rng(seed)
    splits = []
    for repeat in range(repeats):
        _, rank, size = _deal(samples.labels, samples.groups, random)
        splits.append(_split(f"repeat {repeat + 1}", rank < np.clip(np.rint(share * size), 1, size - 1)))
    description = f"a random {100 * share:g}% of each class to train, {counted(repeats, 'repeat')}"
    return Protocol(description, samples, splits)


def first_images(samples: Samples, count: int) -> Protocol:
    """Train on each class's first images, in the order of the table."""
    _, rank, size = _deal(samples.labels, samples.groups, None)
    if short := np.unique(samples.labels[size <= count]).tolist():
        raise FastexError(f"training on the first {count} images leaves none to test in {first_few(short)}")
    return Protocol(
        f"the first {count} images of each class to train", samples, [_split("test", rank < count)]
    )


def folds(labels: np.ndarray, groups: np.ndarray, count: int, seed: int) -> list[Split]:
    """Stratified folds; fewer than `count` only if there are fewer groups."""
    fold = _deal(labels, groups, np.random.default_rng(seed))[0] % count
    return [_split(f"fold {number + 1}", fold != number) for number in np.unique(fold)]


def at_most(limit: int, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Up to `limit` rows drawn evenly from the classes, and from the groups within a class."""
    random = np.random.default_rng(0)
    rows = np.arange(len(labels))
    turn_in_group = _deal(groups, rows, random)[1]
    order = np.lexsort((random.random(len(rows)), turn_in_group))
    turn_in_class = _deal(labels[order], rows, None)[1]
    return np.sort(order[np.argsort(turn_in_class, kind="stable")[:limit]])


def _deal(
    labels: np.ndarray, groups: np.ndarray, random: np.random.Generator | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Line the groups up by class, shuffled or in order. One with several goes by its rarest.

    Gives, for each row, its group's place in the line, its place within the class, and the class's size.
    """
    by_rarity = np.argsort(class_sizes(labels, groups), kind="stable")
    numbers, first = np.unique(groups[by_rarity], return_index=True)
    first, group = by_rarity[first], np.searchsorted(numbers, groups)
    _, classes, sizes = np.unique(labels[first], return_inverse=True, return_counts=True)
    within = random.permutation(len(first)) if random else np.arange(len(first))
    place = np.argsort(np.lexsort((within, classes)))
    rank = place - (np.cumsum(sizes) - sizes)[classes]
    return place[group], rank[group], sizes[classes][group]


def class_sizes(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each row, how many groups have its class."""
    kinds, classes = np.unique(labels, return_inverse=True)
    return np.bincount(np.unique(groups * len(kinds) + classes) % len(kinds))[classes]


def _split(name: str, is_train: np.ndarray) -> Split:
    return Split(name, np.flatnonzero(is_train), np.flatnonzero(~is_train))


def _without_lone_groups(samples: Samples) -> Samples:
    lone = class_sizes(samples.labels, samples.groups) < 2
    names = first_few(np.unique(samples.labels[lone]))
    note = f"left out {names}: a class of one {samples.grouped_by} cannot be both trained on and tested"
    return samples.keep(~lone, note).check_classes()
