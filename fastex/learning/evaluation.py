"""Accuracy of descriptors, alone and fused, under a protocol."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastex.learning.classifiers import choose_classifier, matrix, train
from fastex.learning.samples import Block
from fastex.learning.splits import Protocol

FUSED = "fused"


@dataclass(frozen=True)
class Score:
    """What one classifier answered on each split of a protocol."""

    name: str
    classifier: str
    columns: int
    protocol: Protocol
    answers: list[np.ndarray]

    @property
    def by_split(self) -> dict[str, float]:
        """Per cent of test rows right."""
        labels = self.protocol.samples.labels
        pairs = zip(self.protocol.splits, self.answers, strict=True)
        return {split.name: 100 * float(np.mean(answer == labels[split.test])) for split, answer in pairs}

    @property
    def accuracy(self) -> float:
        return float(np.mean(list(self.by_split.values())))

    @property
    def spread(self) -> float:
        """The standard deviation over splits; for a single split, the standard error over its test images."""
        if len(self.answers) > 1:
            return float(np.std(list(self.by_split.values()), ddof=1))
        images = np.unique(self.protocol.samples.images[self.protocol.splits[0].test])
        return float(np.sqrt(self.accuracy * (100 - self.accuracy) / len(images)))

    def confusion(self) -> tuple[np.ndarray, np.ndarray]:
        """The classes, and the counts of (true class, answer) summed over the splits."""
        classes, codes = np.unique(self.protocol.samples.labels, return_inverse=True)
        counts = np.zeros((len(classes), len(classes)), np.int64)
        for split, answer in zip(self.protocol.splits, self.answers, strict=True):
            np.add.at(counts, (codes[split.test], np.searchsorted(classes, answer)), 1)
        return classes, counts

    def summary(self) -> dict[str, Any]:
        return {
            "descriptor": self.name,
            "classifier": self.classifier,
            "columns": self.columns,
            "accuracy": self.accuracy,
            "spread": self.spread,
            "splits": self.by_split,
        }


def evaluate(
    protocol: Protocol, classifier: str | None = None, threads: int | None = None
) -> Iterator[Score]:
    """Score each descriptor, then all of them fused if there are several."""
    blocks = protocol.samples.blocks
    choose_classifier(blocks, classifier)  # refuse now, not after the first scores
    sets = {block.spec: (block,) for block in blocks} | ({FUSED: blocks} if len(blocks) > 1 else {})
    return (score(name, chosen, protocol, classifier, threads) for name, chosen in sets.items())


def score(
    name: str, blocks: Sequence[Block], protocol: Protocol, classifier: str | None, threads: int | None
) -> Score:
    classifier = choose_classifier(blocks, classifier)
    values, labels, images = matrix(blocks, classifier), protocol.samples.labels, protocol.samples.images
    answers = [
        train(classifier, values[rows], labels[rows], images[rows], threads)(values[test])
        for _, rows, test in protocol.splits
    ]
    return Score(name, classifier, values.shape[1], protocol, answers)
