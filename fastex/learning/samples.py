"""The rows of a feature table that a classifier can learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastex.descriptors import parse, resolve
from fastex.errors import FastexError
from fastex.storing import Table
from fastex.storing.table import specs_named
from fastex.wording import counted, first_few


@dataclass(frozen=True)
class Block:
    """The columns of one descriptor."""

    spec: str
    values: np.ndarray
    names: tuple[str, ...]
    is_histogram: bool


@dataclass(frozen=True)
class Samples:
    """Labelled rows with finite features. Every array has one entry per row."""

    blocks: tuple[Block, ...]
    labels: np.ndarray
    images: np.ndarray  # a number for the row's source image, rising in the order of the table
    problems: dict[str, np.ndarray]  # the stored splits
    notes: tuple[str, ...] = ()  # which rows of the table were left out, and why

    @property
    def classes(self) -> np.ndarray:
        return np.unique(self.labels)

    def keep(self, rows: np.ndarray, note: str | None = None) -> "Samples":
        """Only the rows where `rows` is true. The note is added if any row goes."""
        if rows.all():
            return self
        return Samples(
            tuple(replace(block, values=block.values[rows]) for block in self.blocks),
            self.labels[rows],
            self.images[rows],
            {name: sides[rows] for name, sides in self.problems.items()},
            (*self.notes, note) if note else self.notes,
        )

    def check_classes(self) -> "Samples":
        classes = self.classes
        if len(classes) < 2:
            found = f"only {first_few(classes)} is" if len(classes) else "none is"
            raise FastexError(
                "; ".join((f"classifying needs two classes or more, and {found} left", *self.notes))
            )
        return self


def labelled_samples(table: Table, descriptors: Sequence[str] = ()) -> Samples:
    """The usable rows of the named descriptors, or of all. All descriptors keep the same rows."""
    if table.labels is None:
        raise FastexError(
            "there are no labels: extract from a folder with one sub-folder per class, "
            "a manifest with a label column or an Outex suite"
        )
    specs = [spec for text in descriptors for spec in _specs(table, text)] or table.specs
    blocks = tuple(_block(table, spec) for spec in dict.fromkeys(specs))
    labels, failed = table.labels, table.failed
    samples = Samples(blocks, labels, _image_numbers(table), table.splits)

    unlabelled = ~failed & (labels == "")
    gaps = {block.spec: ~failed & ~unlabelled & np.isnan(block.values).any(axis=1) for block in blocks}
    empty = np.logical_or.reduce(list(gaps.values()))
    lacking = first_few(spec for spec, rows in gaps.items() if rows.any())
    reasons = {
        f"that failed ({first_few(f'{name}: {why}' for name, why in table.errors.items())})": failed,
        f"without a label ({first_few(table.ids[unlabelled])})": unlabelled,
        f"with too few pixels for {lacking} (-d chooses other descriptors)": empty,
    }
    notes = (f"left out {counted(rows.sum(), 'row')} {why}" for why, rows in reasons.items() if rows.any())
    return replace(samples, notes=tuple(notes)).keep(~(failed | unlabelled | empty)).check_classes()


def _specs(table: Table, text: str) -> list[str]:
    """As in `table["lbp"]`, a bare name finds the only descriptor of that kind, whatever its parameters."""
    alike = specs_named(table.specs, text)
    return alike if len(alike) == 1 else list(map(repr, resolve(text)))


def _block(table: Table, spec: str) -> Block:
    names = tuple(name.removeprefix(f"{spec}:") for name in table.names if name.startswith(f"{spec}:"))
    return Block(spec, table[spec], names, parse(spec).is_histogram)


def _image_numbers(table: Table) -> np.ndarray:
    """For each row, the first row from the same source: tiles, regions and pages share theirs."""
    _, first, inverse = np.unique(table.meta["source"], return_index=True, return_inverse=True)
    return first[inverse]
