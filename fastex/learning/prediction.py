"""Labelling new images from a feature file, which is the model."""

import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastex.errors import FastexError
from fastex.extraction import extract
from fastex.inputs.levels import Range
from fastex.inputs.sources.opening import open_source
from fastex.inputs.sources.source import Source
from fastex.learning.classifiers import choose_classifier, matrix, train
from fastex.learning.samples import Samples, labelled_samples
from fastex.storing import Table
from fastex.wording import counted

_VALUES_AT_ONCE = 2**23


@dataclass(frozen=True)
class Prediction:
    """One entry for each row of the new images. A row that got no label has ""."""

    ids: list[str]
    sources: list[str]
    labels: list[str]
    errors: dict[str, str]  # images that failed
    notes: tuple[str, ...]

    def votes(self) -> dict[str, str]:
        """Each source's commonest label, the earliest on a tie."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for source, label in zip(self.sources, self.labels, strict=True):
            counts[source][label] += bool(label)
        return {source: count.most_common(1)[0][0] for source, count in counts.items()}


def predict(
    reference: Table,
    source: Any,
    descriptors: Sequence[str] = (),
    classifier: str | None = None,
    *,
    masks: str | None = None,
    regions: str | None = None,
    whole_images: bool = False,
    value_range: Any = None,
    threads: int | None = None,
    progress: bool = False,
) -> Prediction:
    """Describe `source` as the reference was described, and label it from all the reference's rows."""
    stored = dict(zip(reference.specs, reference.descriptors, strict=True))
    samples = labelled_samples(reference, descriptors)
    classifier = choose_classifier(samples.blocks, classifier)
    settings = reference.settings
    if not whole_images:
        _check_overlays(settings, source, masks, regions)
    if value_range is None and settings["value_range"]:
        _check_scale(open_source(source, masks, regions), settings["value_range"])
    # Through a file, so that memory does not grow with images × columns.
    with tempfile.TemporaryDirectory(prefix="fastex-") as folder:
        table = extract(
            source,
            [stored[block.spec] for block in samples.blocks],
            out=os.path.join(folder, "features.h5"),
            masks=masks,
            regions=regions,
            value_range=value_range or settings["value_range"],
            threads=threads,
            progress=progress,
            **{key: settings[key] for key in ("channels", "tile", "stride")},
        )
        labels = _labels(table, samples, classifier, threads)
        notes = samples.notes
        if blank := int(np.sum((labels == "") & ~table.failed)):
            notes += (f"no label for {counted(blank, 'row')} with too few pixels for the descriptors",)
        return Prediction(
            table.ids.tolist(), table.meta["source"].tolist(), labels.tolist(), table.errors, notes
        )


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


def _labels(table: Table, samples: Samples, classifier: str, threads: int | None) -> np.ndarray:
    references = matrix(samples.blocks, classifier)
    if len(table.names) != references.shape[1]:
        raise FastexError(
            f"these images give {len(table.names)} columns and the reference has {references.shape[1]}: "
            "with --channels each, grey stacks cannot be mixed with colour or with files"
        )
    answer = train(classifier, references, samples.labels, samples.images, threads)
    labels = np.zeros(len(table), samples.labels.dtype)
    step = max(1, _VALUES_AT_ONCE // references.shape[1])
    for start in range(0, len(table), step):
        rows = slice(start, start + step)
        blocks = [
            replace(block, values=table[spec, rows])
            for block, spec in zip(samples.blocks, table.specs, strict=True)
        ]
        queries = matrix(blocks, classifier)
        if (usable := ~np.isnan(queries).any(axis=1)).any():
            labels[rows][usable] = answer(queries[usable])
    return labels
