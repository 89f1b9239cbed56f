"""Labelling new images from a feature file, which is the model."""

import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastex.errors import FastexError
from fastex.learning.classifiers import choose_classifier, train
from fastex.learning.new_images import NewImages
from fastex.learning.samples import Samples, usable_samples
from fastex.learning.scores import usual_distance
from fastex.storing import Table
from fastex.wording import counted

_VALUES_AT_ONCE = 2**23


@dataclass(frozen=True)
class Prediction:
    """One entry for each row of the new images. A row that could not be described has "" and NaN."""

    ids: np.ndarray
    meta: dict[str, np.ndarray]
    labels: np.ndarray
    nearest: np.ndarray  # the id of the nearest reference row; this and the next two only if asked for
    distances: np.ndarray
    scores: np.ndarray  # the distance, as a multiple of the one that is usual in the reference
    errors: dict[str, str]  # images that failed
    notes: tuple[str, ...]

    def votes(self) -> "Prediction":
        """One entry for each source: its commonest label, the earliest on a tie, and its highest score."""
        rows: dict[str, list[int]] = defaultdict(list)
        for row, source in enumerate(self.meta["source"].tolist()):
            rows[source].append(row)
        counts = (Counter(filter(None, self.labels[own].tolist())) for own in rows.values())
        labels = np.array([max(count, key=count.__getitem__, default="") for count in counts], str)
        distances = np.nan_to_num(self.distances, nan=-1)
        worst = [own[distances[own].argmax()] for own in rows.values()]
        found = self.nearest[worst], self.distances[worst], self.scores[worst]
        return Prediction(np.array(list(rows), str), {}, labels, *found, self.errors, self.notes)


def predict(
    new: NewImages,
    descriptors: Sequence[str] = (),
    classifier: str | None = None,
    *,
    scores: bool = False,
    threads: int | None = None,
    progress: bool = False,
) -> Prediction:
    """Label the new images from all the rows of their reference."""
    samples = _reference_samples(new.reference, descriptors, scores)
    classifier = choose_classifier(samples, classifier)
    # Through a file, so that memory does not grow with images × columns.
    with tempfile.TemporaryDirectory(prefix="fastex-") as folder:
        table = new.describe(samples.specs, os.path.join(folder, "features.h5"), threads, progress)
        return _answers(table, samples, classifier, scores, threads)


def _reference_samples(reference: Table, descriptors: Sequence[str], scores: bool) -> Samples:
    if reference.labels is None and not scores:
        raise FastexError(
            "the reference has no labels: extract it from a folder with one sub-folder per class or a "
            "manifest with a label column, or give --scores to find what is unlike it"
        )
    samples = usable_samples(reference, descriptors)
    if not len(samples.labels):
        raise FastexError("; ".join(("the reference has no usable row", *samples.notes)))
    return samples


def _answers(
    table: Table, samples: Samples, classifier: str, scores: bool, threads: int | None
) -> Prediction:
    usual = usual_distance(classifier, samples, threads) if scores else np.nan
    model = train(classifier, samples, threads)
    labels, nearest = np.zeros(len(table), samples.labels.dtype), np.zeros(len(table), samples.ids.dtype)
    distances, usable = np.full(len(table), np.nan), np.zeros(len(table), bool)
    step = max(1, _VALUES_AT_ONCE // len(samples.names))
    for start in range(0, len(table), step):
        queries = table[start : start + step]
        whole = usable[start : start + step] = ~np.isnan(queries).any(axis=1)
        if len(rows := start + np.flatnonzero(whole)):
            queries, indices = queries[whole], None
            if scores:
                distances[rows], indices = (column[:, 0] for column in model.search(queries))
                nearest[rows] = samples.ids[indices]
            labels[rows] = model.label(queries, indices)

    blank, lone = int(np.sum(~usable & ~table.failed)), len(samples.classes) == 1
    remarks = {
        f"no label for {counted(blank, 'row')} with too few pixels for the descriptors": blank,
        "the reference has one class, so every image gets it; --scores says which are unlike it": lone
        and not scores,
        "no scores, since no class of the reference has two rows to compare": scores and np.isnan(usual),
    }
    notes = (*samples.notes, *(remark for remark, applies in remarks.items() if applies))
    return Prediction(
        table.ids, table.meta, labels, nearest, distances, distances / usual, table.errors, notes
    )
