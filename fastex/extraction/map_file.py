"""The map of an image file, as a stream of tiles. Memory holds a few rows of the image and a few tiles."""

import collections
import contextlib
import math
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from fastex.descriptors.mapper import Mappable, Mapper, check_window, stacked, unstacked
from fastex.errors import FastexError, warn
from fastex.inputs.images import Axes, Images, Scene
from fastex.inputs.ranges import ValueRange
from fastex.inputs.rows import Path
from fastex.inputs.rule import make_rule
from fastex.inputs.sources.files import _SCENE_PIXELS, open_item

Result = TypeVar("Result")

_READ_PIXELS, _READ_WIDTH = 2**21, 2**12


class Tile(NamedTuple):
    top: int
    left: int
    bands: np.ndarray
    greys: np.ndarray  # Of the first channel.
    valid: np.ndarray


@dataclass(frozen=True)
class FileMap:
    """An open file whose range is settled and checked."""

    mapper: Mapper
    strips: Iterator[np.ndarray]  # Stacked greys of the image's full width, from the top down.
    is_turned: bool

    def tiles(
        self, shape: tuple[int, int], task: Callable[[Tile], Result], threads: int
    ) -> Generator[Result, None, None]:
        """`task` of each tile, row by row. Threads compute the tiles and the tasks while this one reads."""
        pool, waiting = ThreadPoolExecutor(threads), collections.deque[Future[Result]]()
        try:
            for top, above, rows in self._rows_of_tiles(shape[0]):
                for left in range(0, self.mapper.sides[1], shape[1]):
                    waiting.append(pool.submit(self._tile, task, rows, above, top, left, shape))
                    if len(waiting) > 2 * threads:
                        yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _rows_of_tiles(self, height: int) -> Iterator[tuple[int, int, np.ndarray]]:
        """Each row's top, how many rows above that its greys start, and those. Nothing is read twice."""
        reach, end = self.mapper.windows.reach[0], self.mapper.sides[0]
        held, start = [next(self.strips)], 0
        for top in range(0, end, height):
            first, stop = max(top - reach, 0), min(top + height + reach, end)
            held[0], start = held[0][:, :, first - start :], first
            while start + sum(strip.shape[2] for strip in held) < stop:
                held.append(next(self.strips))
            held = [np.concatenate(held, axis=2)] if len(held) > 1 else held
            yield top, top - first, held[0][:, :, : stop - first]

    def _tile(
        self,
        task: Callable[[Tile], Result],
        rows: np.ndarray,
        above: int,
        top: int,
        left: int,
        shape: tuple[int, int],
    ) -> Result:
        mapper, reach = self.mapper, self.mapper.windows.reach[1]
        sides, beside = np.minimum(shape, np.subtract(mapper.sides, (top, left))).tolist(), min(left, reach)
        around = unstacked(rows[..., left - beside : left + sides[1] + reach])
        greys, _, valid = rows[0, :, above : above + sides[0], left : left + sides[1]]
        return task(Tile(top, left, mapper.bands(around, (above, beside), sides, 1), greys, valid))


@contextlib.contextmanager
def open_map(
    path: str,
    glcm: Mappable,
    window: int,
    mask: str | None,
    axes: Axes,
    value_range: ValueRange,
    nodata: float | None,
    threads: int,
) -> Iterator[FileMap]:
    """Open a file of one image. As in an extraction, only a large one is read by windows."""
    check_window(glcm, window)
    with contextlib.ExitStack() as files:
        with _naming(path):
            item = files.enter_context(open_item(path, axes, mask))
            if len(item.subjects) > 1:
                raise FastexError(
                    f"it holds {len(item.subjects):,} images, and a map is of one: if they are channels, "
                    "choose with --channels, and add --channel-axis 0 if the file does not say so"
                )
            properties, subject = item.properties, item.subjects[0]
            rule = make_rule(axes.channels, item.names, value_range, nodata)
            is_large = properties.chunk and math.prod(properties.shape) > _SCENE_PIXELS
            mapper, strips = _prepared(
                path,
                Mapper(glcm, window, rule, properties.shape),
                item.scene(subject, threads) if is_large else item.read(subject, threads),
            )
        yield FileMap(mapper, strips, properties.is_turned)


def _prepared(path: str, mapper: Mapper, image: Images | Scene) -> tuple[Mapper, Iterator[np.ndarray]]:
    mapper = mapper.settled(lambda task: [task([image])])
    if isinstance(image, Images):
        return mapper, iter([stacked(mapper.greys(image))])
    if caution := Path(mapper.rule, [mapper.glcm]).check_scene(image):
        warn(caution)
    return mapper, _strips(path, mapper, image)


def _strips(path: str, mapper: Mapper, scene: Scene) -> Iterator[np.ndarray]:
    """Read whole stored tiles or strips, a few at a time."""
    height, width = scene.shape
    across = scene.chunk[1] * max(1, _READ_WIDTH // scene.chunk[1])
    down = scene.chunk[0] * max(1, _READ_PIXELS // (across * scene.chunk[0]))
    for top in range(0, height, down):
        rows = slice(top, min(top + down, height))
        windows = ((rows, slice(left, min(left + across, width))) for left in range(0, width, across))
        with _naming(path):
            strip = np.concatenate([stacked(mapper.greys(scene.read(one), True)) for one in windows], axis=3)
        yield strip


@contextlib.contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except FastexError as error:
        raise FastexError(f"cannot map {path}: {error}") from error
