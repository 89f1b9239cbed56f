"""A resumable run's output: who may write it, which rows it already has, and how it is published."""

import contextlib
import itertools
import json
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastex.errors import FastexError
from fastex.inputs.sources.listing import is_image_name
from fastex.inputs.sources.source import NO_PAGE, Catalogue
from fastex.inputs.sources.stamps import file_state
from fastex.storing.hdf5 import FileTarget
from fastex.storing.journal import Journal
from fastex.storing.layout import assemble
from fastex.storing.rows import PLACES, ROW, Header, Rows
from fastex.storing.stores import FileStore

_PART_BYTES = 2**24
_OVERWRITE = "choose another output, or replace it with overwrite=True (--overwrite)"


@contextlib.contextmanager
def open_output(path: str, request: dict[str, Any], overwrite: bool) -> Iterator["Output"]:
    """Become the one writer of `path`, or refuse."""
    import filelock

    if not path or (os.path.exists(path) and not os.path.isfile(path)):
        raise FastexError(f"the output {path!r} is not a file: give a file name, such as features.h5")
    if path.lower().endswith((".csv", ".tsv", ".txt", ".xlsx", ".json", ".parquet", ".npy", ".npz")):
        raise FastexError(f"a feature file is HDF5: end {path} with .h5; `fastex export` turns that into CSV")
    if is_image_name(path):
        raise FastexError(f"the output {path} is named as an image, and may be an input: end it with .h5")
    journal = Journal(path)
    lock = filelock.FileLock(journal.lock_path, timeout=0)
    with _writing(path):
        journal.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise FastexError(f"another run is writing {path}; `fastex info` shows how far it is") from None
    try:
        yield Output(path, journal, json.loads(json.dumps(request)), overwrite)
    finally:
        with contextlib.suppress(OSError):
            journal.draft_path.unlink(missing_ok=True)
            if not journal.size():
                journal.clear()
                journal.lock_path.unlink()  # while it is held, or a second writer could lock a dead file
        lock.release()
        journal.remove_if_empty()


@contextlib.contextmanager
def _writing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FastexError(
            f"cannot write {path}: {error.strerror or error}; any finished work is kept for the same command"
        ) from error


class Output:
    def __init__(self, path: str, journal: Journal, request: dict[str, Any], overwrite: bool) -> None:
        self.path, self.journal, self.request, self.overwrite = path, journal, request, overwrite
        self.found = file_state(path)
        self.published = self._own_file() if self.found and not overwrite else None
        with _writing(path):
            state = journal.state()
            if state and state["request"] != request and journal.size() and not overwrite:
                what = _difference(state["request"], request)
                raise FastexError(f"{path} has an unfinished run with {what}: finish that, {_OVERWRITE}")
            if not state or state["request"] != request:
                journal.clear()
            journal.repair()
        self.resumed_bytes = journal.size()
        self.has_rows = bool(self.published or self.resumed_bytes)
        self.stamps = self.order = np.empty(0, np.int64)
        self.unchanged = False

    def _own_file(self) -> FileStore:
        try:
            store = FileStore(self.path)
            request = json.loads(store.attributes["run/stamps"]["request"])
        except (FastexError, KeyError) as error:
            raise FastexError(f"{self.path} exists and is not a fastex feature file: {_OVERWRITE}") from error
        if request != self.request:
            raise FastexError(
                f"{self.path} exists and has {_difference(request, self.request)}: {_OVERWRITE}"
            )
        return store

    def check_nothing_is_lost(self, catalogue: Catalogue, count: int) -> None:
        """Refuse to drop published rows whose images have gone, since they could not be computed again."""
        if self.published is None:
            return
        sources = self.published.read("meta/source")[~self.published.read("failed")]
        if catalogue.origins is None:
            gone = sources[sources.astype(np.int64) >= count]
        else:
            gone = sources[~np.isin(sources, catalogue.origins)]
        if len(gone):
            raise FastexError(
                f"{self.path} has {len(gone):,} rows of images that the source no longer has, such as "
                f"{gone[0].decode()}: {_OVERWRITE}"
            )

    def unfinished(self, header: Header, stamps: np.ndarray) -> np.ndarray:
        """Given every item's stamp as it is now, return the items that have no good rows yet."""
        self.order = np.argsort(stamps)
        self.stamps = stamps[self.order]
        done = np.zeros(len(stamps), bool)
        for rows in self._earlier(header, False):
            done[rows.index["item"]] = True
        self.unchanged = bool(done.all()) and not self.resumed_bytes
        return np.flatnonzero(~done)

    def begin(self, total: int | None, kept: int) -> None:
        with _writing(self.path):
            self.journal.save_state(self.request, total, kept)

    def append(self, rows: Rows) -> None:
        with _writing(self.path):
            self.journal.append(rows)

    def publish(self, header: Header, catalogue: Catalogue, count: int) -> None:
        if self.unchanged and self.published:
            before = self.published.attributes["run/stamps"]
            if (before["catalogue"], before["items"]) == (catalogue.digest(), count):
                return

        def parts(values: bool) -> Iterator[Rows]:
            yield from self._earlier(header, values)
            yield from self.journal.read(self.resumed_bytes, self.journal.size(), _widths(header, values))

        with _writing(self.path):
            with open(self.journal.draft_path, "wb") as file:
                assemble(FileTarget(file), header, catalogue, count, parts)
                file.flush()
                os.fsync(file.fileno())
            self._check_nothing_is_spoilt()
            if not self.overwrite and file_state(self.path) not in (self.found, None):
                raise FastexError(f"something else wrote {self.path} during the run: move it, and run again")
            if self.found and os.path.exists(self.path):
                os.chmod(self.journal.draft_path, os.stat(self.path).st_mode)
            os.replace(self.journal.draft_path, os.path.realpath(self.path))
            self.journal.clear()

    def _check_nothing_is_spoilt(self) -> None:
        """Refuse to put failures in place of published values, as when a manifest's drive is not mounted."""
        if self.published is None:
            return
        old, new = self.published, FileStore(str(self.journal.draft_path))
        if not (failed := new.read("failed")).any():
            return
        sources, broken = old.read("meta/source"), new.read("meta/source")[failed]
        at_risk = ~old.read("failed") & np.isin(sources, broken)
        lost = at_risk & ~np.isin(old.read("ids"), new.read("ids")[~failed])
        if lost.any():
            name = sources[lost][0]
            reason = new.read("errors/reasons")[broken == name][0].decode()
            raise FastexError(
                f"{self.path} has {lost.sum():,} rows of images that now fail, such as {name.decode()} "
                f"({reason}), so it is left as it was: mend those, {_OVERWRITE}"
            )

    def _earlier(self, header: Header, values: bool) -> Iterator[Rows]:
        """Yield earlier runs' rows of the items that are still the same and did not fail, each item once."""
        if not len(self.stamps):
            return
        claimed = np.zeros(len(self.stamps), bool)
        journalled = self.journal.read(0, self.resumed_bytes, _widths(header, values))
        published = _published_rows(self.published, header, values) if self.published else ()
        for rows in itertools.chain(journalled, published):
            rows.index = index = rows.index.copy()
            places = np.minimum(np.searchsorted(self.stamps, index["stamp"]), len(self.stamps) - 1)
            index["item"] = items = self.order[places]
            kept = (self.stamps[places] == index["stamp"]) & ~claimed[items]
            kept &= ~np.isin(index["stamp"], index["stamp"][index["failed"] != 0])
            claimed[items[kept]] = True
            # A manifest may have been reordered since.
            yield rows.take(np.flatnonzero(kept)[np.argsort(items[kept], kind="stable")])


def _widths(header: Header, values: bool) -> list[int]:
    return [len(block.names) for block in header.columns] if values else []


def _difference(old: dict[str, Any], new: dict[str, Any]) -> str:
    return "other settings (" + ", ".join(key for key in new if old.get(key) != new[key]) + ")"


def _published_rows(store: FileStore, header: Header, values: bool) -> Iterator[Rows]:
    stamps = store.read("run/stamps")
    ends = np.append(np.flatnonzero(np.diff(stamps)) + 1, len(stamps))  # of each item's rows
    step = max(1, _PART_BYTES // (8 * sum(_widths(header, True)) + ROW.itemsize))
    start = 0
    while start < len(stamps):
        part = slice(start, int(ends[min(int(np.searchsorted(ends, start + step)), len(ends) - 1)]))
        index = np.zeros(part.stop - start, ROW)
        index["stamp"], index["failed"] = stamps[part], store.read("failed", part)
        for key in PLACES:
            if f"meta/{key}" in store.shapes:
                index[key] = store.read(f"meta/{key}", part)
        paged = np.strings.find(store.read("ids", part), b"#page=") >= 0
        index["page"][~paged] = NO_PAGE
        blocks = [store.read(f"features/{block.spec}", part) for block in header.columns] if values else []
        yield Rows(index, blocks, [], 0)
        start = part.stop
