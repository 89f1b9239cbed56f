"""The rows of a feature table that a classifier can learn from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fastex.descriptors import resolve
from fastex.errors import FastexError
from fastex.storing import Table
from fastex.storing.blocks import Block
from fastex.storing.table import specs_named
from fastex.wording import counted, first_few


@dataclass(frozen=True)
class Samples:
    """Labelled rows with finite features. Every array has one entry per row."""

    values: np.ndarray
    labels: np.ndarray
    groups: np.ndarray  # equal for rows that stay on one side of a split, rising in the order of the table
    ids: np.ndarray
    problems: dict[str, np.ndarray] = field(default_factory=dict)  # the stored splits
    blocks: tuple[Block, ...] = ()  # they place the columns of `values`
    names: tuple[str, ...] = ()  # of the columns
    grouped_by: str = "image"
    notes: tuple[str, ...] = ()  # which rows of the table were left out, and why

    @property
    def classes(self) -> np.ndarray:
        return np.unique(self.labels)

    @property
    def specs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(block.spec for block in self.blocks))

    def take(self, rows: np.ndarray) -> "Samples":
        arrays = {name: getattr(self, name)[rows] for name in ("values", "labels", "groups", "ids")}
        return replace(self, problems={name: sides[rows] for name, sides in self.problems.items()}, **arrays)

    def keep(self, rows: np.ndarray, note: str | None = None) -> "Samples":
        """Only the rows where `rows` is true. The note is added if any row goes."""
        if rows.all():
            return self
        return replace(self.take(rows), notes=(*self.notes, note) if note else self.notes)

    def only(self, specs: Iterable[str]) -> "Samples":
        """The columns of these descriptors."""
        blocks, columns = _side_by_side(self.blocks, specs)
        names = tuple(self.names[column] for column in columns)
        adjacent = columns == list(range(columns[0], columns[-1] + 1))  # Then no copy is needed.
        values = self.values[:, columns[0] : columns[-1] + 1] if adjacent else self.values.take(columns, 1)
        return replace(self, values=values, blocks=blocks, names=names)

    def check_classes(self) -> "Samples":
        classes = self.classes
        if len(classes) < 2:
            found = f"only {first_few(classes)} is" if len(classes) else "none is"
            raise FastexError(
                "; ".join((f"classifying needs two classes or more, and {found} left", *self.notes))
            )
        return self


def labelled_samples(table: Table, descriptors: Sequence[str] = (), groups: str | None = None) -> Samples:
    """The `usable_samples` of a table with two classes or more."""
    if table.labels is None:
        raise FastexError(
            "there are no labels: extract from a folder with one sub-folder per class, "
            "a manifest with a label column or an Outex suite"
        )
    return usable_samples(table, descriptors, groups).check_classes()


def usable_samples(table: Table, descriptors: Sequence[str] = (), groups: str | None = None) -> Samples:
    """The usable rows of the named descriptors, or of all. All descriptors keep the same rows.

    `groups` names a column of `table.meta`; by default, the rows of each image are a group.
    A table without labels has the one class "".
    """
    specs = dict.fromkeys([spec for text in descriptors for spec in _specs(table, text)] or table.specs)
    values = np.hstack([table[spec] for spec in specs])
    blocks, columns = _side_by_side(table.blocks, specs)
    keys, failed = _group_keys(table, groups or "source"), table.failed
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    labels = np.full(len(table), "") if table.labels is None else table.labels
    names = tuple(table.names[column] for column in columns)
    samples = Samples(
        values, labels, first[inverse], table.ids, table.splits, blocks, names, groups or "image"
    )

    unlabelled = ~failed & (labels == "") & (table.labels is not None)
    ungrouped = ~failed & ~unlabelled & (keys == "") & bool(groups)  # They might belong to any group.
    left = ~(failed | unlabelled | ungrouped)
    gaps = [left & np.isnan(values[:, block.columns].sum(axis=1)) for block in blocks]
    lacking = dict.fromkeys(block.spec for block, rows in zip(blocks, gaps, strict=True) if rows.any())
    empty = np.logical_or.reduce(gaps)
    reasons = {
        f"that failed ({first_few(f'{name}: {why}' for name, why in table.errors.items())})": failed,
        f"without a label ({first_few(table.ids[unlabelled])})": unlabelled,
        f"whose {groups} is empty ({first_few(table.ids[ungrouped])})": ungrouped,
        f"with too few pixels for {first_few(lacking)} (-d chooses other descriptors)": empty,
    }
    notes = (f"left out {counted(rows.sum(), 'row')} {why}" for why, rows in reasons.items() if rows.any())
    return replace(samples, notes=tuple(notes)).keep(left & ~empty)


def _specs(table: Table, text: str) -> list[str]:
    """As in `table["lbp"]`, a bare name finds the only descriptor of that kind, whatever its parameters."""
    alike = specs_named(table.specs, text)
    return alike if len(alike) == 1 else list(map(repr, resolve(text)))


def _side_by_side(blocks: Sequence[Block], specs: Iterable[str]) -> tuple[tuple[Block, ...], list[int]]:
    """The blocks of these descriptors with no others between them, and the columns that they had."""
    moved, columns = [], list[int]()
    for block in (block for spec in specs for block in blocks if block.spec == spec):
        start = len(columns)
        columns += range(block.columns.start, block.columns.stop)
        moved.append(block._replace(columns=slice(start, len(columns))))
    return tuple(moved), columns


def _group_keys(table: Table, column: str) -> np.ndarray:
    if column not in table.meta:
        raise FastexError(
            f"there is no column {column!r} to group by, only {', '.join(table.meta)}: "
            "extract from a manifest that has it"
        )
    if column in ("front", "top", "left", "region", "pixels"):
        raise FastexError(
            f"{column} differs within an image, whose parts must stay together: group by another"
        )
    return table.meta[column].astype(str)
