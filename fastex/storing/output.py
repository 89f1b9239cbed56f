"""A resumable run's output: who may write it, which rows it already has, and how it is published."""

import contextlib
import json
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastex.drafts import put_in_place
from fastex.errors import FastexError, warn
from fastex.inputs.formats import is_image_name
from fastex.inputs.sources.source import Catalogue
from fastex.inputs.sources.stamps import file_state
from fastex.storing.additions import carry_additions
from fastex.storing.hdf5 import FileTarget
from fastex.storing.journal import Journal
from fastex.storing.layout import assemble
from fastex.storing.locks import Taken, locked
from fastex.storing.published import OVERWRITE, Published
from fastex.storing.rows import ROW, Header, Rows
from fastex.storing.stores import FileStore


@contextlib.contextmanager
def open_output(path: str, request: dict[str, Any], overwrite: bool) -> Iterator["Output"]:
    """Become the one writer of `path`, or refuse."""
    if not path or (os.path.exists(path) and not os.path.isfile(path)):
        raise FastexError(f"the output {path!r} is not a file: give a file name, such as features.h5")
    if path.lower().endswith((".csv", ".tsv", ".txt", ".xlsx", ".json", ".parquet", ".npy", ".npz", ".gz")):
        raise FastexError(
            f"a feature file is HDF5: end {path} with .h5; `fastex export` turns that into CSV or Parquet"
        )
    if is_image_name(path):
        raise FastexError(f"the output {path} is named as an image, and may be an input: end it with .h5")
    journal = Journal(path)
    with contextlib.ExitStack() as held:
        held.callback(journal.remove_if_empty)
        with _writing(path):
            journal.folder.mkdir(parents=True, exist_ok=True)
            try:
                held.enter_context(locked(journal.lock_path))
            except Taken:
                raise FastexError(
                    f"another run is writing {path}; `fastex info` shows how far it is"
                ) from None
        held.callback(journal.leave)
        yield Output(path, journal, json.loads(json.dumps(request)), overwrite)


@contextlib.contextmanager
def _writing(path: str, journal: Journal | None = None) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if journal and isinstance(error, FileNotFoundError):
            journal.check_is_ours()  # which names the likely cause
        raise FastexError(
            f"cannot write {path}: {error.strerror or error}; any finished work is kept for the same command"
        ) from error


class Output:
    def __init__(self, path: str, journal: Journal, request: dict[str, Any], overwrite: bool) -> None:
        self.path, self.journal, self.overwrite = path, journal, overwrite
        # Naming a record's fields keeps each version of fastex from misreading another's journal.
        self.task = {**request, "fields": list(ROW.names or ())}
        self.found = file_state(path)
        self.published = Published(path) if self.found and not overwrite else None
        if self.published:
            if what := _difference(self.published.request, request, "descriptors"):
                raise FastexError(f"{path} exists and has {what}: {OVERWRITE}")
            self.published.match(request["descriptors"])
        with _writing(path, journal):
            journal.take(afresh=not self._resumes())
        self.resumed_bytes = journal.end
        self.has_rows = bool(self.resumed_bytes or (self.published and any(self.published.kept)))
        self.stamps = self.order = np.empty(0, np.int64)
        self.kept = np.empty(
            0, np.int64
        )  # the items whose rows are taken from the published file as they are

    def _resumes(self) -> bool:
        """Whether the journal holds this same run. Another's rows are not dropped unasked."""
        before = (self.journal.state() or {}).get("request")
        if before and before != self.task and self.journal.size() and not self.overwrite:
            readable = before.get("fields") == self.task["fields"]
            if what := _difference(before, self.task, *(() if readable else ("fields", "descriptors"))):
                raise FastexError(
                    f"{self.path} has an unfinished run with {what}: finish that, give it up by deleting "
                    f"{self.journal.folder.name}, {OVERWRITE}"
                )
            warn(f"another version of fastex left {self.path} unfinished, so its run starts afresh")
        return before == self.task

    def unfinished(self, header: Header, stamps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Given each item's stamp, return the items that lack only added descriptors, and that lack all."""
        self.order = np.argsort(stamps)
        self.stamps = stamps[self.order]
        left = np.ones(len(stamps), bool)
        for rows in self._resumed(header, False):
            left[rows.index["item"]] = False
        stored = left & (self.published.locate(stamps) if self.published else False)
        partial, missing = np.flatnonzero(stored), np.flatnonzero(left & ~stored)
        if self.published and self.published.is_whole:
            self.kept, partial = partial, partial[:0]
        return partial, missing

    def begin(self, total: int | None, kept: int) -> None:
        with _writing(self.path, self.journal):
            self.journal.save_state(self.task, total, kept)

    def append(self, rows: Rows) -> None:
        with _writing(self.path, self.journal):
            self.journal.append(rows)

    def publish(self, header: Header, catalogue: Catalogue, count: int) -> None:
        """Put the table of `count` items in place, if they are all there and no published row suffers."""
        journal, published = self.journal, self.published
        if published and len(self.kept) == count and not journal.end:
            before = published.store.attributes["run/stamps"]
            same_order = published.specs == published.kept
            if same_order and (before["catalogue"], before["items"]) == (catalogue.digest(), count):
                return

        def parts(values: bool) -> Iterator[Rows]:
            yield from published.parts(self.kept, values) if published else ()
            yield from self._resumed(header, values)
            yield from journal.read(self.resumed_bytes, journal.end, _widths(header, values))

        with _writing(self.path, self.journal):
            journal.check_is_ours()
            with open(journal.draft_path, "wb") as file:
                assemble(FileTarget(file), header, catalogue, count, parts)
            if published:
                published.check_nothing_is_spoilt(FileStore(str(journal.draft_path)))
                carry_additions(published.store, FileStore(str(journal.draft_path)))
            journal.check_is_ours()
            if not self.overwrite and file_state(self.path) not in (self.found, None):
                raise FastexError(
                    f"something else wrote {self.path} during the run: finished work is kept, so run again"
                )
            put_in_place(journal.draft_path, self.path)
            journal.clear()

    def _resumed(self, header: Header, values: bool) -> Iterator[Rows]:
        """Yield the journal's earlier rows of items that are still the same and did not fail, each once."""
        if not len(self.stamps):
            return
        claimed = np.zeros(len(self.stamps), bool)
        for rows in self.journal.read(0, self.resumed_bytes, _widths(header, values)):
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


def _difference(old: dict[str, Any], new: dict[str, Any], *ignored: str) -> str:
    # In lists, the NaN that JSON gives equals itself.
    keys = [k for k in new | old if k not in ignored and [k in old, old.get(k)] != [k in new, new.get(k)]]
    return f"other settings ({', '.join(keys)})" if keys else ""
