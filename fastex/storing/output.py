"""A resumable run's output: who may write it, which rows it already has, and how it is published."""

import contextlib
import itertools
import json
import os
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastex.errors import FastexError, FastexWarning
from fastex.inputs.sources.listing import is_image_name
from fastex.inputs.sources.source import Catalogue
from fastex.inputs.sources.stamps import file_state
from fastex.storing.hdf5 import FileTarget
from fastex.storing.journal import Journal
from fastex.storing.layout import assemble
from fastex.storing.published import OVERWRITE, Published
from fastex.storing.rows import ROW, Header, Rows
from fastex.storing.stores import FileStore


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
        # Naming a record's fields keeps each version of fastex from misreading another's journal.
        self.task = {**request, "fields": list(ROW.names or ())}
        self.found = file_state(path)
        self.published = Published(path) if self.found and not overwrite else None
        if self.published:
            _check_same(self.published.request, request, f"{path} exists and has", ("descriptors",))
            self.published.match(request["descriptors"])
        with _writing(path):
            self._take_journal()
        self.resumed_bytes = journal.size()
        self.has_rows = bool(self.published or self.resumed_bytes)
        self.stamps = self.order = np.empty(0, np.int64)
        self.unchanged = False

    def _take_journal(self) -> None:
        before = (self.journal.state() or {}).get("request")
        if before and self.journal.size() and not self.overwrite:
            readable = before.get("fields") == self.task["fields"]
            ignored = () if readable else ("fields", "descriptors")
            _check_same(before, self.task, f"{self.path} has an unfinished run with", ignored)
            if not readable:
                message = f"another version of fastex left {self.path} unfinished, so its run starts afresh"
                warnings.warn(message, FastexWarning, stacklevel=2)
        if before != self.task:
            self.journal.clear()
        self.journal.repair()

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
            self.journal.save_state(self.task, total, kept)

    def append(self, rows: Rows) -> None:
        with _writing(self.path):
            self.journal.append(rows)

    def publish(self, header: Header, catalogue: Catalogue, count: int) -> None:
        if self.unchanged and self.published and self.published.is_whole:
            before = self.published.store.attributes["run/stamps"]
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
            if self.published:
                self.published.check_nothing_is_spoilt(FileStore(str(self.journal.draft_path)))
            if not self.overwrite and file_state(self.path) not in (self.found, None):
                raise FastexError(f"something else wrote {self.path} during the run: move it, and run again")
            if self.found and os.path.exists(self.path):
                os.chmod(self.journal.draft_path, os.stat(self.path).st_mode)
            os.replace(self.journal.draft_path, os.path.realpath(self.path))
            self.journal.clear()

    def _earlier(self, header: Header, values: bool) -> Iterator[Rows]:
        """Yield earlier runs' rows of the items that are still the same and did not fail, each item once."""
        if not len(self.stamps):
            return
        claimed = np.zeros(len(self.stamps), bool)
        journalled = self.journal.read(0, self.resumed_bytes, _widths(header, values))
        published = self.published.parts(values) if self.published and self.published.is_whole else ()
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


def _check_same(old: dict[str, Any], new: dict[str, Any], what: str, ignored: tuple[str, ...] = ()) -> None:
    # In lists, the NaN that JSON gives equals itself.
    keys = [k for k in new | old if k not in ignored and [k in old, old.get(k)] != [k in new, new.get(k)]]
    if keys:
        raise FastexError(f"{what} other settings ({', '.join(keys)}): {OVERWRITE}")
