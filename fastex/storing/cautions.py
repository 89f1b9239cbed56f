"""A table's cautions, read only as far as they are wanted: every one of millions of tiles may have one."""

from collections.abc import ItemsView, Iterator, Mapping, ValuesView
from functools import cached_property

import numpy as np

from fastex.storing.stores import Selection, Store, decode, parts_of


class Cautions(Mapping[str, str]):
    def __init__(self, store: Store) -> None:
        self._store = store

    def __len__(self) -> int:
        return int(self._store.attributes.get("cautions/numbers", {}).get("rows", 0))

    def __iter__(self) -> Iterator[str]:
        return (key for key, _ in self.pairs())

    def __getitem__(self, key: str) -> str:
        return self._all[key]

    def __repr__(self) -> str:
        return repr(self._all)

    def items(self) -> ItemsView[str, str]:
        return _Items(self)

    def values(self) -> ValuesView[str]:
        return _Values(self)

    def pairs(self) -> Iterator[tuple[str, str]]:
        for rows, numbers, messages in self._parts():
            ids = decode(self._store.read("ids", rows)[numbers > 0]).tolist()
            yield from zip(
                ids, (messages[number - 1] for number in numbers[numbers > 0].tolist()), strict=True
            )

    def by_message(self) -> dict[str, tuple[str, int]]:
        """For each message, the first row that has it and the number of such rows."""
        found: dict[str, tuple[str, int]] = {}
        for rows, numbers, messages in self._parts():
            used, firsts, counts = np.unique(numbers, return_index=True, return_counts=True)
            ids = decode(self._store.read("ids", rows.start + firsts)).tolist()
            for place in np.argsort(firsts).tolist():
                if used[place]:
                    key, count = found.get(message := messages[used[place] - 1], (ids[place], 0))
                    found[message] = key, count + int(counts[place])
        return found

    def _parts(self) -> Iterator[tuple[slice, np.ndarray, list[str]]]:
        for rows in parts_of(self._store.shapes["ids"][0][0]) if self else ():
            numbers, messages = read_cautions(self._store, rows)
            if messages:
                yield rows, numbers, messages

    @cached_property
    def _all(self) -> dict[str, str]:
        return dict(self.pairs())


class _Items(ItemsView[str, str]):
    _mapping: Cautions

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return self._mapping.pairs()


class _Values(ValuesView[str]):
    _mapping: Cautions

    def __iter__(self) -> Iterator[str]:
        return (message for _, message in self._mapping.pairs())


def read_cautions(store: Store, rows: Selection) -> tuple[np.ndarray, list[str]]:
    """Return some rows' messages, and for each row 0 or else 1 + the place of its own among them."""
    stored = store.read("cautions/numbers", rows).astype(np.int64)
    used, numbers = np.unique(np.append(stored, 0), return_inverse=True)
    if len(used) == 1:
        return stored, []
    messages = store.read("cautions/messages", used[1:] - 1)
    return numbers[:-1], decode(messages).tolist()
