"""The folder beside an output in which a run keeps its finished rows.

`rows` only ever grows, by records that carry their length and a checksum, so whatever a kill, a full disk
or a power cut leaves at its end is recognised and dropped. `writer` names the run that may add to it. Where
a file system has no locks, that alone keeps two runs apart: the later takes over, and the earlier stops.
"""

import contextlib
import json
import os
import struct
import time
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from fastex.drafts import put_in_place, sync_folder
from fastex.errors import FastexError
from fastex.storing.rows import ROW, Rows

_HEAD = struct.Struct("<4QI")  # bytes that follow, rows, items, bytes of messages, checksum


class Progress(NamedTuple):
    done: int
    total: int | None
    idle_seconds: float

    def __str__(self) -> str:
        of_total = "" if self.total is None else f" of {self.total:,}"
        return f"{self.done:,}{of_total} items done, last written {self.idle_seconds:,.0f} s ago"


class Journal:
    def __init__(self, out: str) -> None:
        self.folder = Path(os.path.realpath(out) + ".journal")
        self.rows_path, self.state_path = self.folder / "rows", self.folder / "run.json"
        self.writer_path, self.lock_path = self.folder / "writer", self.folder / "lock"
        self.writer = uuid.uuid4().hex
        self.draft_path = self.folder / f"draft-{self.writer}"
        self.end = 0  # the size of the rows, as this writer left them

    def state(self) -> dict[str, Any] | None:
        try:
            return json.loads(self.state_path.read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None

    def save_state(self, request: dict[str, Any], total: int | None, kept: int) -> None:
        """Note what is being run, and how many items were done before the records that come next."""
        state = {"request": request, "total": total, "kept": kept, "from": self.end}
        self.check_is_ours()
        self.draft_path.write_text(json.dumps(state))
        put_in_place(self.draft_path, self.state_path)

    def size(self) -> int:
        return self.rows_path.stat().st_size if self.rows_path.exists() else 0

    def progress(self) -> Progress | None:
        """Say how far an unfinished run has got. This is safe while it writes."""
        try:
            if (state := self.state()) is None:
                return None
            with open(self.rows_path, "rb") as file:
                done = state["kept"] + sum(head[2] for head in _heads(file, state["from"]))
                return Progress(done, state["total"], max(0, time.time() - os.fstat(file.fileno()).st_mtime))
        except FileNotFoundError:
            return None

    def take(self, afresh: bool) -> None:
        """Become the writer, and cut the rows off after the last sound record, or drop them if `afresh`."""
        self.writer_path.write_text(self.writer)
        for draft in self.folder.glob("draft*"):
            draft.unlink(missing_ok=True)
        if afresh and self.size():
            self.clear()
            sync_folder(self.folder)  # or after a power cut the old rows might pass for this run's
        with open(self.rows_path, "a+b") as file:
            end = 0
            for *counts, checksum in _heads(file, 0):
                if _checksum(counts, [file.read(counts[0])]) != checksum:
                    break
                end = file.tell()
            self.end = file.truncate(end)

    def check_is_ours(self) -> None:
        if self._current_writer() != self.writer or self.size() != self.end:
            raise FastexError(
                f"{self.folder} was removed, changed or taken over by another run, so this run stops and "
                "writes nothing: unless that other run is going on, give the same command again"
            )

    def _current_writer(self) -> str | None:
        try:
            return self.writer_path.read_text(errors="replace")
        except FileNotFoundError:
            return None

    def append(self, rows: Rows) -> None:
        messages = json.dumps([rows.reasons, rows.cautions]).encode()
        arrays = [rows.index, *(np.ascontiguousarray(block, "<f8") for block in rows.values)]
        body: list[Any] = [messages, *(array.reshape(-1).view(np.uint8) for array in arrays)]
        counts = [sum(map(len, body)), len(rows.index), rows.item_count, len(messages)]
        self.check_is_ours()
        with open(self.rows_path, "ab") as file:
            file.writelines([_HEAD.pack(*counts, _checksum(counts, body)), *body])
        self.end += _HEAD.size + counts[0]

    def read(self, start: int, stop: int, widths: list[int]) -> Iterator[Rows]:
        """Yield the records between two sizes of the file, with a block for each of `widths`."""
        with open(self.rows_path, "rb") as file:
            for *counts, checksum in _heads(file, start):
                if file.tell() > stop:
                    break
                size, count, items, message_bytes = counts
                messages, index = file.read(message_bytes), file.read(count * ROW.itemsize)
                values = file.read(size - len(messages) - len(index)) if widths else b""
                try:
                    if widths and _checksum(counts, [messages, index, values]) != checksum:
                        raise ValueError("wrong checksum")
                    reasons, cautions = json.loads(messages)
                except ValueError:
                    raise FastexError(f"{self.folder} was damaged: give the same command again") from None
                parts = np.split(np.frombuffer(values, "<f8"), count * np.cumsum(widths[:-1], dtype=int))
                blocks = [part.reshape(count, width) for part, width in zip(parts, widths, strict=False)]
                yield Rows(np.frombuffer(index, ROW), blocks, reasons, items, cautions)

    def clear(self) -> None:
        for path in (self.rows_path, self.state_path):
            path.unlink(missing_ok=True)

    def leave(self) -> None:
        """Remove all but rows that a later run can use, and whatever is another writer's."""
        with contextlib.suppress(OSError):
            self.draft_path.unlink(missing_ok=True)
            if self._current_writer() == self.writer:
                if not self.size():
                    self.clear()
                self.writer_path.unlink()

    def remove_if_empty(self) -> None:
        with contextlib.suppress(OSError):
            self.folder.rmdir()


def _checksum(counts: list[int], body: list[Any]) -> int:
    checksum = zlib.crc32(_HEAD.pack(*counts, 0))
    for part in body:
        checksum = zlib.crc32(part, checksum)
    return checksum


def _heads(file: IO[bytes], position: int) -> Iterator[tuple[int, ...]]:
    """Yield the head of each whole record, with the file placed at its body."""
    size = os.fstat(file.fileno()).st_size
    while True:
        file.seek(position)
        if len(packed := file.read(_HEAD.size)) < _HEAD.size:
            return
        head = _HEAD.unpack(packed)
        position += _HEAD.size + head[0]
        if position > size:
            return
        yield head
