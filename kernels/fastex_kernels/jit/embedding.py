"""Calling a descriptor's worker from someone else's `@njit` function."""

import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import TypingError, njit, types
from numba.extending import overload

from fastex_kernels.jit.cache import SOURCES
from fastex_kernels.jit.records import Array, zeroed
from fastex_kernels.loops.driver import WHOLE_IMAGES, Kernel


class State(NamedTuple):
    """A descriptor's parameters, and scratch memory for one thread."""

    kind: int
    columns: int
    plan: Array
    works: Array
    totals: Array


def _kind(kernel: Kernel) -> int:
    """It follows the sources too: a caller that Numba has cached still holds the kernel of its day."""
    return zlib.crc32(f"{kernel.worker.function.__name__} {SOURCES}".encode())


def new_state(kernel: Kernel, plan: Array, totals: int, columns: int) -> State:
    works = zeroed(1, kernel.work.itemsize)
    return State(_kind(kernel), columns, plan, works, np.zeros((1, totals), np.int64))


def _is_array(given: Any, dimensions: int, dtype: Any = None) -> bool:
    return isinstance(given, types.Array) and given.ndim == dimensions and dtype in (None, given.dtype)


def _check_types(image: Any, mask: Any, state: Any, out: Any) -> None:
    if not _is_array(image, 2, types.uint8):
        raise TypingError(f"image must be a 2-D uint8 array, not {image}")
    if mask != types.none and not _is_array(mask, 2):
        raise TypingError(f"mask must be a 2-D array or None, not {mask}")
    if getattr(state, "instance_class", None) is not State:
        raise TypingError(f"state must come from a descriptor's kernel_state(), not be {state}")
    if not _is_array(out, 1, types.float64) or not out.mutable:
        raise TypingError(f"out must be a writable 1-D float64 array, not {out}")


@njit(nogil=True)
def _crop(image: Array, mask: Array) -> tuple[Array, Array, int, int, bool]:
    """Flat copies of the greys and the mask in the mask's bounding box, its shape, and if it is masked."""
    top, left, bottom, right = mask.shape[0], mask.shape[1], 0, 0
    for row in range(len(mask)):
        line, first, stop = mask[row], 0, mask.shape[1]
        while first < stop and not line[first]:
            first += 1
        while first < stop and not line[stop - 1]:
            stop -= 1
        if first < stop:
            top, left, bottom, right = min(top, row), min(left, first), row + 1, max(right, stop)
    height, width, count = max(bottom - top, 0), max(right - left, 0), 0
    pixels, inside = np.empty(height * width, np.uint8), np.empty(height * width, np.uint8)
    for row in range(height):
        greys, line = image[top + row, left:], mask[top + row, left:]
        greys_to, line_to = pixels[row * width :], inside[row * width :]
        for column in range(width):
            greys_to[column], line_to[column] = greys[column], line[column] != 0
            count += line_to[column]
    return pixels, inside, height, width, count < height * width or not count


def describer(kernel: Kernel) -> Callable[[Array, Array | None, State, Array], None]:
    """`describe(image, mask, state, out)`, which writes an image's row of features to `out`."""
    kind = _kind(kernel)

    def run(image: Any, mask: Any, state: Any, out: Any) -> None:
        raise RuntimeError("describe needs Numba's compiler, which NUMBA_DISABLE_JIT switches off")

    @overload(run, strict=False)
    def run_for(image: Any, mask: Any, state: Any, out: Any) -> Any:
        _check_types(image, mask, state, out)
        work_on = kernel.worker.compiled_while_typing()

        def run_worker(image: Array, mask: Array | None, state: State, out: Array) -> None:
            if state.kind != kind:
                raise ValueError("state comes from another kind of descriptor, or another version of fastex")
            if len(out) != state.columns:
                raise ValueError("out needs one element for each of the descriptor's names")
            if mask is None:
                pixels = np.ascontiguousarray(image).ravel()
                inside, (height, width), masked = pixels[:0], image.shape, False
            else:
                if mask.shape != image.shape:
                    raise ValueError("the mask and the image differ in shape")
                pixels, inside, height, width, masked = _crop(image, mask)
            frames = np.array(((0, height, width, int(masked), 1),))
            cursor, row = np.array((0, 1, 1, WHOLE_IMAGES)), np.empty((1, len(out)))
            work_on(0, cursor, pixels, inside, frames, state.plan, state.works, state.totals, row)
            for column in range(len(out)):
                out[column] = row[0, column]

        return run_worker

    @njit(nogil=True)
    def describe(image: Array, mask: Array | None, state: State, out: Array) -> None:
        """Describe one image on the calling thread, from Python or from `@njit` code.

        Parameters
        ----------
        image
            A 2-D uint8 array.
        mask
            None, or an array of the image's shape that is non-zero inside.
        state
            The `kernel_state()` of the descriptor that this module computes. Give each thread its own.
        out
            A float array with an element for each of the descriptor's `names`. It receives the row.

        Examples
        --------
        >>> from fastex_kernels.lbp import describe
        >>> lbp, row = fx.LBP(points=4), np.empty(6)
        >>> describe(np.zeros((8, 8), np.uint8), None, lbp.kernel_state(), row)
        >>> row.tolist()
        [0.0, 0.0, 0.0, 0.0, 1.0, 0.0]
        """
        run(image, mask, state, out)

    return describe
