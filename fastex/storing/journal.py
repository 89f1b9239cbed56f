"""The folder beside an output in which a run keeps its finished rows.

`rows` only ever grows, by records that carry their length and a checksum, so whatever a kill, a full disk
or a power cut leaves at its end is recognised and dropped.
"""

import contextlib
import json
import os
import struct
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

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
        self.draft_path, self.lock_path = self.folder / "draft", self.folder / "lock"

    def state(self) -> dict[str, Any] | None:
        try:
            return json.loads(self.state_path.read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None

    def save_state(self, request: dict[str, Any], total: int | None, kept: int) -> None:
        """Note what is being run, and how many items were done before the records that come next."""
        state = {"request": request, "total": total, "kept": kept, "from": self.size()}
        with open(self.draft_path, "w") as file:
            json.dump(state, file)
            file.flush()
            os.fsync(file.fileno())
        os.replace(self.draft_path, self.state_path)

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

    def repair(self) -> None:
        """Cut the rows off after the last sound record."""
        with open(self.rows_path, "a+b") as file:
            end = 0
            for *counts, checksum in _heads(file, 0):
                if zlib.crc32(file.read(counts[0]), _seed(counts)) != checksum:
                    break
                end = file.tell()
            file.truncate(end)

    def append(self, rows: Rows) -> None:
        messages = json.dumps([rows.reasons, rows.cautions]).encode()
        arrays = [rows.index, *(np.ascontiguousarray(block, "<f8") for block in rows.values)]
        body: list[Any] = [messages, *(array.reshape(-1).view(np.uint8) for array in arrays)]
        counts = [sum(map(len, body)), len(rows.index), rows.item_count, len(messages)]
        checksum = _seed(counts)
        for part in body:
            checksum = zlib.crc32(part, checksum)
        with open(self.rows_path, "ab") as file:
            file.writelines([_HEAD.pack(*counts, checksum), *body])

    def read(self, start: int, stop: int, widths: list[int]) -> Iterator[Rows]:
        """Yield the records between two sizes of the file, with a block for each of `widths`."""
        with open(self.rows_path, "rb") as file:
            for _, count, items, message_bytes, _ in _heads(file, start):
                if file.tell() > stop:
                    break
                reasons, cautions = json.loads(file.read(message_bytes))
                index = np.frombuffer(file.read(count * ROW.itemsize), ROW)
                blocks = [np.frombuffer(file.read(count * w * 8), "<f8").reshape(count, w) for w in widths]
                yield Rows(index, blocks, reasons, items, cautions)

    def clear(self) -> None:
        for path in (self.rows_path, self.state_path, self.draft_path):
            path.unlink(missing_ok=True)

    def remove_if_empty(self) -> None:
        with contextlib.suppress(OSError):
            self.folder.rmdir()


def _seed(counts: list[int]) -> int:
    return zlib.crc32(_HEAD.pack(*counts, 0))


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
