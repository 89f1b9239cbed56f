"""A first pass over a run's rows, which counts them against the source and sizes up their table."""

from collections.abc import Iterable, Iterator

import numpy as np

from fastex.errors import FastexError
from fastex.storing.rows import AXES, PLACES, Header, Rows

_AGAIN = "nothing is written, so give the same command again"


class Census:
    def __init__(self, header: Header, count: int, parts: Iterable[Rows]) -> None:
        self.tiled, self.regions = bool(header.settings["tile"]), bool(header.settings["regions"])
        self.starts = np.zeros(count + 1, np.int64)  # each item's first row, then the number of rows
        self.digits: dict[str, int] = {}  # of the longest number in each part of an id
        self.cautions: dict[str, int] = {}  # numbered from 1
        self.types: set[int] = set()
        self.cautioned = self.area = self.unseen = 0
        self._present = {"top", "left"} if self.tiled or self.regions else set()
        self._present |= {"region", "pixels"} if self.regions else set()
        self._errors: list[tuple[int, int, str]] = []
        items = 0
        for rows in parts:
            self._add(rows)
            items += rows.item_count
        found = items if self.regions else np.count_nonzero(self.starts)  # a label image may have no label
        if items != count or found != count:
            raise FastexError(f"the source has {count:,} items, but the run has rows of {found:,}: {_AGAIN}")
        np.cumsum(self.starts, out=self.starts)
        self.places = [key for key in PLACES if key in self._present]
        self.errors = sorted((int(self.starts[item]) + rank, why) for item, rank, why in self._errors)

    def _add(self, rows: Rows) -> None:
        index, items = rows.index, rows.index["item"]
        if items.max(initial=-1) >= len(self.starts) - 1 or self.starts[items + 1].any():
            raise FastexError(f"the run has rows of an item twice, or of one that the source lacks: {_AGAIN}")
        np.add.at(self.starts, items + 1, 1)
        axes = ("page", *AXES, "front")
        self._present.update(key for key in axes if np.count_nonzero(index[key] >= 0))
        for key, applies in self.id_parts(index):
            numbers = index[key][applies]
            self.digits[key] = max(self.digits.get(key, 0), len(str(numbers.min())), len(str(numbers.max())))
        failed = index["failed"] != 0
        if rows.reasons:
            self._errors += zip(
                items[failed].tolist(), ranks(items)[failed].tolist(), rows.reasons, strict=True
            )
        if rows.cautions:
            used = index["caution"][index["caution"] > 0]
            self.cautioned += len(used)
            for number in np.unique(used).tolist():
                self.cautions.setdefault(rows.cautions[number - 1], len(self.cautions) + 1)
        self.types.update(index["type"][~failed & (index["type"] > 0)].tolist())
        self.area += int(index["area"].sum())
        self.unseen += int(index["unseen"].sum())

    def id_parts(self, index: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """Yield the fields that tell the rows of one item apart, each with the rows to which it applies."""
        paged, good = index["page"] >= 0, index["failed"] == 0
        parts = {"page": paged, **{key: ~paged & (index[key] >= 0) for key in AXES}}
        if self.tiled:
            parts |= {"front": good & (index["front"] >= 0), "top": good, "left": good}
        if self.regions:
            parts["region"] = good
        return ((key, applies) for key, applies in parts.items() if np.count_nonzero(applies))


def ranks(items: np.ndarray) -> np.ndarray:
    """Number each item's rows from 0."""
    return np.arange(len(items)) - np.searchsorted(items, items)
