"""Labelling new images from a feature file, which is the model."""

import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastex.errors import FastexError
from fastex.extraction import extract
from fastex.inputs.levels import Range
from fastex.inputs.sources.opening import open_source
from fastex.inputs.sources.source import Source
from fastex.learning.classifiers import choose_classifier, train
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
    reference: Table,
    source: Any,
    descriptors: Sequence[str] = (),
    classifier: str | None = None,
    *,
    scores: bool = False,
    masks: str | None = None,
    regions: str | None = None,
    whole_images: bool = False,
    value_range: Any = None,
    threads: int | None = None,
    progress: bool = False,
) -> Prediction:
    """Describe `source` as the reference was described, and label it from all the reference's rows."""
    stored = dict(zip(reference.specs, reference.descriptors, strict=True))
    samples = _reference_samples(reference, descriptors, scores)
    classifier = choose_classifier(samples, classifier)
    settings = reference.settings
    if not whole_images:
        _check_overlays(settings, source, masks, regions)
    if value_range is None and settings["value_range"]:
        _check_scale(open_source(source, masks, regions), settings["value_range"])
    # Through a file, so that memory does not grow with images × columns.
    with tempfile.TemporaryDirectory(prefix="fastex-") as folder:
        table = extract(
            source,
            [stored[spec] for spec in samples.specs],
            out=os.path.join(folder, "features.h5"),
            masks=masks,
            regions=regions,
            value_range=value_range or settings["value_range"],
            threads=threads,
            progress=progress,
            **{key: settings[key] for key in ("channels", "tile", "stride")},
        )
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


def _check_overlays(settings: dict[str, Any], source: Any, masks: str | None, regions: str | None) -> None:
    """A whole image, background and all, would be compared with the reference's objects alone."""
    if settings["regions"] and not (regions or masks):
        kind = "regions"
    elif settings["masked"] and not (regions or masks or open_source(source).masked):
        kind = "masks"
    else:
        return
    raise FastexError(
        f"the reference was made with {kind}: give --{kind} FOLDER for the new images, "
        "or --whole-images if each is all one texture"
    )


def _check_scale(source: Source, value_range: Range) -> None:
    """Refuse images of another bit depth, which the reference's range would turn nearly black or white."""
    fixed = isinstance(value_range, tuple)  # Else each type has its own, and only uint16's is in doubt.
    low, high = value_range if isinstance(value_range, tuple) else (0, 65535)
    span = high - low
    levels = [
        np.percentile(np.nan_to_num(images[:, ::4, ::4]) * 1.0, (50, 99.9))
        for images, _ in source.sample()
        if fixed or images.dtype.name == "uint16"
    ]
    if levels:
        middles, tops = np.transpose(levels)
        fits = bool(np.median(middles) <= high + span and tops.max() > low + span / 16)
    else:  # 8-bit images are never sampled, and unreadable ones have no size
        fits = not fixed or 1 < span < 1023 or source.pixels == 1
    if not fits:
        raise FastexError(
            f"the reference's range is {low:g} to {high:g}, and these images seem to be on another scale: "
            "give theirs with --range LO HI, such as 0 255 for 8 bits, 0 4095 for 12, "
            "or the reference's if they are only dark"
        )


def _answers(
    table: Table, samples: Samples, classifier: str, scores: bool, threads: int | None
) -> Prediction:
    if len(table.names) != len(samples.names):
        raise FastexError(
            f"these images give {len(table.names)} columns and the reference has {len(samples.names)}: "
            "with --channels each, grey stacks cannot be mixed with colour or with files"
        )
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
