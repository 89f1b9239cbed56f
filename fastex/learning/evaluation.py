"""Accuracy of descriptors, alone and fused, under a protocol."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastex.learning.classifiers import choose_classifier, train
from fastex.learning.splits import Protocol

FUSED = "fused"


@dataclass(frozen=True)
class Trial:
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
    def balanced_accuracy(self) -> float:
        """The mean over the classes of the per cent right in each, with the splits pooled."""
        truth = np.concatenate([self.protocol.samples.labels[split.test] for split in self.protocol.splits])
        _, codes, sizes = np.unique(truth, return_inverse=True, return_counts=True)
        return 100 * float(np.mean(np.bincount(codes, truth == np.concatenate(self.answers)) / sizes))

    @property
    def spread(self) -> float:
        """The standard deviation over splits; for a single split, the standard error over its test groups."""
        if len(self.answers) > 1:
            return float(np.std(list(self.by_split.values()), ddof=1))
        groups = np.unique(self.protocol.samples.groups[self.protocol.splits[0].test])
        return float(np.sqrt(self.accuracy * (100 - self.accuracy) / len(groups)))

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
            "balanced_accuracy": self.balanced_accuracy,
            "spread": self.spread,
            "splits": self.by_split,
        }


def evaluate(
    protocol: Protocol, classifier: str | None = None, threads: int | None = None
) -> Iterator[Trial]:
    """Try each descriptor, then all of them fused if there are several."""
    specs = protocol.samples.specs
    choose_classifier(protocol.samples, classifier)  # refuse now, not after the first trials
    sets = [(spec,) for spec in specs] + ([specs] if len(specs) > 1 else [])
    return (try_descriptors(chosen, protocol, classifier, threads) for chosen in sets)


def try_descriptors(
    specs: Sequence[str], protocol: Protocol, classifier: str | None, threads: int | None
) -> Trial:
    samples = protocol.samples.only(specs)
    classifier = choose_classifier(samples, classifier)
    answers = [
        train(classifier, samples.take(rows), threads).label(samples.values[test])
        for _, rows, test in protocol.splits
    ]
    return Trial(specs[0] if len(specs) == 1 else FUSED, classifier, len(samples.names), protocol, answers)
