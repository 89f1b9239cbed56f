"""The stored numbers of a part of a TIFF page, from only the tiles or strips that hold them."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from tifffile import COMPRESSION, TiffPage

from fastex.errors import FastexError
from fastex.inputs.formats.base import guarded

_CUT = "damaged: the file is cut short"
_BYTES_WORTH_A_THREAD = 2**19


class Part(NamedTuple):
    rows: range
    columns: range
    layer: int = 0  # Of a page with depth, or of the planes that follow the only page of a long stack.
    sample: int | None = None  # Only this one, of samples that are stored apart.


def chunk_of(page: TiffPage) -> tuple[int, int]:
    """The rows and columns of the least piece that can be read."""
    if page.is_tiled:
        return page.tilelength, page.tilewidth
    return 1 if _is_raw(page) else page.rowsperstrip, page.imagewidth


def _is_raw(page: TiffPage) -> bool:
    return page.is_final and page.dataoffsets[0] > 0 and page.databytecounts[0] > 0


def read_part(page: TiffPage, part: Part, threads: int) -> tuple[np.ndarray, np.ndarray | None]:
    """Return (samples, rows, columns), and booleans of what was ever written, or None if all was."""
    apart, _, _, _, together = page.shaped
    samples = range(apart) if part.sample is None else range(part.sample, part.sample + 1)
    shape = (len(samples), len(part.rows), len(part.columns), together)
    if _is_raw(page):
        values, written = _read_raw(page, part, samples, shape), None
    else:
        values, written = _read_chunks(page, part, samples, shape, threads)
    return values[..., 0] if together == 1 else values[0].transpose(2, 0, 1), written


def _read_raw(page: TiffPage, part: Part, samples: range, shape: tuple[int, ...]) -> np.ndarray:
    file = page.parent.filehandle
    _, depth, height, width, together = page.shaped
    assert page.dtype is not None
    pixel = together * page.dtype.itemsize
    corner = page.dataoffsets[0] + (part.rows.start * width + part.columns.start) * pixel
    starts = [corner + (sample * depth + part.layer) * height * width * pixel for sample in samples]
    if starts[-1] + ((shape[1] - 1) * width + shape[2]) * pixel > file.size:
        raise FastexError(_CUT)
    values = np.empty(shape, page.dtype)
    for start, plane in zip(starts, values, strict=True):
        for row, target in enumerate((plane,) if shape[2] == width else plane):
            file.seek(start + row * width * pixel)
            if file.readinto(target) != target.nbytes:
                raise FastexError(_CUT)
    return values if np.dtype(page.parent.byteorder + "u2").isnative else values.byteswap(inplace=True)


def _read_chunks(
    page: TiffPage, part: Part, samples: range, shape: tuple[int, ...], threads: int
) -> tuple[np.ndarray, np.ndarray | None]:
    file, lock = page.parent.filehandle, threading.Lock()
    apart, depth, height, width, _ = page.shaped
    tall, wide = chunk_of(page)
    deep = page.tiledepth if page.is_tiled else 1
    layers, down, across = -(-depth // deep), -(-height // tall), -(-width // wide)
    offsets, sizes = page.dataoffsets, page.databytecounts
    if min(len(offsets), len(sizes)) < apart * layers * down * across:
        raise FastexError("damaged: some of the TIFF's tiles or strips are missing")
    decode, tables = page.decode, page.jpegtables
    rows, columns = part.rows, part.columns
    values = np.empty(shape, page.dtype)
    gaps = []

    def fill(chunks: list[tuple[int, int, int]]) -> None:
        for sample, row, column in chunks:
            index = ((sample * layers + part.layer // deep) * down + row) * across + column
            top, left = row * tall - rows.start, column * wide - columns.start
            place = sample - samples.start, slice(max(top, 0), top + tall), slice(max(left, 0), left + wide)
            target = values[place]
            if not offsets[index] or not sizes[index]:
                target[...] = 0
                gaps.append(place)
                continue
            if offsets[index] + sizes[index] > file.size:
                raise FastexError(_CUT)
            with lock:
                file.seek(offsets[index])
                data = file.read(sizes[index])
            if page.compression == COMPRESSION.JPEG and data.rfind(b"\xff\xd9") < 0:  # It would be padded.
                raise FastexError("damaged: a JPEG tile or strip has no end")
            chunk = decode(data, index, jpegtables=tables)[0]
            assert chunk is not None
            top, left = max(-top, 0), max(-left, 0)
            target[...] = chunk[part.layer % deep, top : top + target.shape[0], left : left + target.shape[1]]

    wanted = list(itertools.product(samples, _covering(rows, tall), _covering(columns, wide)))
    threads = min(threads, len(wanted), values.nbytes // _BYTES_WORTH_A_THREAD)
    if threads > 1:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(lambda first: guarded(fill, wanted[first::threads]), range(threads)))
    else:
        fill(wanted)
    if not gaps:
        return values, None
    written = np.ones(shape[:3], bool)
    for place in gaps:
        written[place] = False
    return values, written


def _covering(span: range, step: int) -> range:
    return range(span.start // step, -(-span.stop // step))
