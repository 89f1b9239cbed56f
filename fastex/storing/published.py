"""The finished file that a run brings up to date: which of its values serve, and that none is lost."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastex.errors import FastexError, warn
from fastex.inputs.sources.source import Catalogue
from fastex.storing.cautions import read_cautions
from fastex.storing.census import ranks
from fastex.storing.layout import FORMAT_VERSION, RUN_FIELDS
from fastex.storing.rows import AXES, PLACES, ROW, Rows
from fastex.storing.stores import FileStore, decode
from fastex.wording import counted, first_few

OVERWRITE = "choose another output, or replace it with overwrite=True (--overwrite)"
_PART_BYTES = 2**24


class Published:
    def __init__(self, path: str) -> None:
        self.path = path
        try:
            self.store = FileStore(path)
            self.request = json.loads(self.store.attributes["run/stamps"]["request"])
        except (FastexError, KeyError) as error:
            reason = (
                error if "newer format" in str(error) else f"{path} exists and is not a fastex feature file"
            )
            raise FastexError(f"{reason}: {OVERWRITE}") from error
        self.specs = decode(self.store.read("descriptors")).tolist()
        self.kept: list[str | None] = []  # for each wanted descriptor, the stored one that still serves
        self.stamps = self.firsts = self.counts = np.empty(0, np.int64)  # of each item, once located

    @property
    def is_whole(self) -> bool:
        """Whether a stored row has all the values that are wanted."""
        return all(self.kept)

    def match(self, wanted: list[list[Any]]) -> None:
        """Find the wanted descriptors, each a full spec and a definition, and refuse to drop any other."""
        from fastex.descriptors import parse

        # Specs are compared by meaning, since a descriptor may have gained parameters.
        attributes = {spec: self.store.attributes.get(f"features/{spec}") for spec in self.specs}
        stored = {
            parse(each["spec"]): (spec, each["definition"]) for spec, each in attributes.items() if each
        }
        found = [(*stored.pop(parse(spec), (None, now)), now) for spec, now in wanted]
        if others := first_few(spec for spec, _ in stored.values()):
            raise FastexError(
                f"{self.path} exists and also has the descriptors {others}: "
                f"name them too to add to it, {OVERWRITE}"
            )
        # Format 1 does not say which images were deep, in colour or had nodata, whose values have changed.
        current = self.store.attributes["/"]["format_version"] == FORMAT_VERSION
        self.kept = [spec if current and then == now else None for spec, then, now in found]
        if stale := [spec for spec, _, _ in found if spec and spec not in self.kept]:
            version = self.store.attributes["/"]["fastex_version"]
            warn(
                f"{self.path} is from fastex {version}, whose values may differ from today's, "
                f"so every row of {first_few(stale)} is computed again"
            )

    def locate(self, stamps: np.ndarray) -> np.ndarray:
        """Given every item's stamp as it is now, return which items have stored rows that serve."""
        self.stamps = stamps
        self.firsts, self.counts = np.zeros((2, len(stamps)), np.int64)
        if any(self.kept) and len(stored := self.store.read("run/stamps")):
            firsts = np.append(0, np.flatnonzero(np.diff(stored)) + 1)
            good = ~np.logical_or.reduceat(self.store.read("failed"), firsts)
            counts = np.diff(firsts, append=len(stored))
            _, items, found = np.intersect1d(stamps, stored[firsts[good]], return_indices=True)
            self.firsts[items], self.counts[items] = firsts[good][found], counts[good][found]
        return self.counts > 0

    def parts(self, items: np.ndarray, values: bool) -> Iterator[Rows]:
        """Yield the rows of located items, some whole items at a time."""
        width = sum(self.store.shapes[f"features/{spec}"][0][1] for spec in self.kept if spec)
        step = max(1, _PART_BYTES // (8 * width + ROW.itemsize))
        items = items[np.argsort(self.firsts[items])]  # a manifest may have been reordered since
        for some in np.split(items, np.flatnonzero(np.diff(np.cumsum(self.counts[items]) // step)) + 1):
            if len(some):
                yield self._rows_of(np.sort(some), values)

    def extend(self, new: Rows) -> Rows:
        """Join the values of added descriptors to the stored ones, for the items whose rows are the same."""
        index, items = new.index, new.index["item"]
        fits = (index["failed"] == 0) & (index["stamp"] == self.stamps[items])
        fits &= np.searchsorted(items, items, "right") - np.searchsorted(items, items) == self.counts[items]
        new = new.take(~np.isin(items, items[~fits]))
        index, items = new.index, new.index["item"]
        old = self._rows_of(np.unique(items), True)
        fits = np.all([index[key] == old.index[key] for key in PLACES], axis=0)
        # Some cautions concern one descriptor's levels.
        only_old = (index["caution"] == 0) & (old.index["caution"] > 0)
        index["caution"][only_old] = old.index["caution"][only_old] + len(new.cautions)
        stored, added = iter(old.values), iter(new.values)
        values = [next(stored if spec else added) for spec in self.kept]
        return Rows(index, values, [], 0, new.cautions + old.cautions).take(~np.isin(items, items[~fits]))

    def _rows_of(self, items: np.ndarray, values: bool) -> Rows:
        store, index = self.store, np.zeros(self.counts[items].sum(), ROW)
        index["item"] = np.repeat(items, self.counts[items])
        part = self.firsts[index["item"]] + ranks(index["item"])
        for key in ("page", *AXES, "front"):
            index[key] = -1
        places = json.loads(store.attributes["meta/source"]["places"])
        for key, name in (RUN_FIELDS | {key: f"meta/{key}" for key in places}).items():
            if name in store.shapes:
                index[key] = store.read(name, part)
        if "run/paged" in store.shapes:
            index["page"][~store.read("run/paged", part)] = -1
        cautions: list[str] = []
        if "cautions/numbers" in store.shapes:
            index["caution"], cautions = read_cautions(store, part)
        blocks = [store.read(f"features/{spec}", part) for spec in self.kept if spec and values]
        return Rows(index, blocks, [], len(items), cautions)

    def check_nothing_is_gone(self, catalogue: Catalogue, count: int) -> None:
        """Refuse to drop rows whose images have gone, since they could not be computed again."""
        sources, counts = _good_rows(self.store)
        if catalogue.origins is None:
            gone = sources.astype(np.int64) >= count
        else:
            gone = ~np.isin(sources, catalogue.origins)
        if gone.any():
            raise FastexError(
                f"{self.path} has {counted(counts[gone].sum(), 'row')} of images that the source no longer "
                f"has, such as {sources[gone][0].decode()}: {OVERWRITE}"
            )

    def check_nothing_is_spoilt(self, new: FileStore) -> None:
        """Refuse failures or fewer rows in place of values, as from a missing drive or a cut file."""
        old, failed = self.store, new.read("failed")
        if failed.any():
            sources, broken = old.read("meta/source"), new.read("meta/source")[failed]
            at_risk = ~old.read("failed") & np.isin(sources, broken)
            lost = at_risk & ~np.isin(old.read("ids"), new.read("ids")[~failed])
            if lost.any():
                name = sources[lost][0]
                reason = new.read("errors/reasons")[broken == name][0].decode()
                raise FastexError(
                    f"{self.path} has {lost.sum():,} rows of images that now fail, such as {name.decode()} "
                    f"({reason}), so it is left as it was: mend those, {OVERWRITE}"
                )
        (sources, before), (remaining, counts) = _good_rows(old), _good_rows(new)
        after = np.zeros_like(before)
        _, here, there = np.intersect1d(sources, remaining, assume_unique=True, return_indices=True)
        after[here] = counts[there]
        if len(shrunk := np.flatnonzero(after < before)):
            first = shrunk[0]
            raise FastexError(
                f"{self.path} has {counted((before - after)[shrunk].sum(), 'row')} that the source no "
                f"longer gives ({sources[first].decode()} had {before[first]:,}, and has {after[first]:,}), "
                f"so it is left as it was: mend that, {OVERWRITE}"
            )


def _good_rows(store: FileStore) -> tuple[np.ndarray, np.ndarray]:
    """Return the sources that have rows with values, and how many each has."""
    return np.unique(store.read("meta/source")[~store.read("failed")], return_counts=True)
