"""The map of an image file, as a stream of tiles. Memory holds a few rows of the image and a few tiles."""

import collections
import contextlib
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
from fastex.inputs.sources.files import is_scene, open_item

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
            for top, strips in self._rows_of_tiles(shape[0]):
                for left in range(0, self.mapper.sides[1], shape[1]):
                    waiting.append(pool.submit(lambda *at: task(self._tile(*at)), strips, top, left, shape))
                    if len(waiting) > 2 * threads:
                        yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _rows_of_tiles(self, height: int) -> Iterator[tuple[int, list[np.ndarray]]]:
        """Each row's top, and the parts of the strips that its windows reach. Nothing is read twice."""
        reach, end = self.mapper.windows.reach[0], self.mapper.sides[0]
        held: dict[int, np.ndarray] = {}  # By their tops.
        read = 0
        for top in range(0, end, height):
            first, stop = max(top - reach, 0), min(top + height + reach, end)
            held = {start: strip for start, strip in held.items() if start + strip.shape[2] > first}
            while read < stop:
                held[read] = next(self.strips)
                read += held[read].shape[2]
            yield top, [strip[:, :, max(first - start, 0) : stop - start] for start, strip in held.items()]

    def _tile(self, strips: list[np.ndarray], top: int, left: int, shape: tuple[int, int]) -> Tile:
        mapper, reach = self.mapper, self.mapper.windows.reach
        height, width = np.minimum(shape, np.subtract(mapper.sides, (top, left))).tolist()
        above, beside = min(top, reach[0]), min(left, reach[1])
        around = np.concatenate([one[..., left - beside : left + width + reach[1]] for one in strips], axis=2)
        greys, _, valid = around[0, :, above : above + height, beside : beside + width]
        bands = mapper.bands(unstacked(around), (above, beside), (height, width), 1)
        return Tile(top, left, bands, greys, valid)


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
            mapper, strips = _prepared(
                path,
                Mapper(glcm, window, rule, properties.shape),
                item.scene(subject, threads) if is_scene(properties) else item.read(subject, threads),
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
        strip = np.empty((len(mapper.rule.ranges), 3, rows.stop - top, width), np.uint8)
        for left in range(0, width, across):
            columns = slice(left, min(left + across, width))
            with _naming(path):
                strip[..., columns] = stacked(mapper.greys(scene.read((rows, columns)), part=True))
        yield strip


@contextlib.contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except FastexError as error:
        raise FastexError(f"cannot map {path}: {error}") from error
