"""What is done with one parcel of a source: its images go along the path, and become rows."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastex.descriptors import Descriptor
from fastex.engine.cropping import CORNER, Pair, numbered_within
from fastex.engine.threads import thread_count
from fastex.errors import FastexError
from fastex.extraction.spreading import run_parcels
from fastex.inputs.checking import refuse_any
from fastex.inputs.formats.decoder import ABSENT, Place
from fastex.inputs.images import Failure, Images, Scene, Stream, Unsuited, about, most_telling, spread
from fastex.inputs.rows import Described, Path, no_tile
from fastex.inputs.rule import Rule, grouped, make_rule, settle
from fastex.inputs.sources.source import Parcel, Source
from fastex.inputs.sources.stamps import stamp_of
from fastex.storing.rows import ROW, Columns, Rows, type_code
from fastex_kernels.loops.cropping import IMAGE, INSIDE, LEFT, TOP

_AT = {name: place for place, name in enumerate(ROW.names or ())}
_PLACE = [_AT[name] for name in ("item", "page", "channel", "z", "time")]
_PROBES = 16


@dataclass(frozen=True)
class Job:
    descriptors: tuple[Descriptor, ...]
    rule: Rule
    tile: Pair | None
    stride: Pair | None
    regions: bool
    fails_rows: bool  # A bad image spoils only its own row, rather than end the run.
    stamped: bool
    is_one_item: bool

    @property
    def value_range(self) -> Any:
        return self.rule.value_range

    @functools.cached_property
    def columns(self) -> list[Columns]:
        return [
            Columns(repr(d), d.full_spec, d.definition, self.rule.columns(d.names)) for d in self.descriptors
        ]

    @property
    def path(self) -> Path:
        return Path(self.rule, self.descriptors, self.tile, self.stride)

    def stamps(self, parcel: Parcel) -> np.ndarray:
        # An "auto" range moves when the data does, and then no earlier row is good.
        return parcel.stamps() ^ stamp_of(self.rule.ranges, self.rule.names)

    def rows(self, parcel: Parcel, threads: int | None) -> Rows:
        stamps = (
            self.stamps(parcel) if self.stamped else None
        )  # First, so that a change during reading is seen.
        gathered = _Gathered(self, threads)
        for part in grouped(parcel.images(thread_count(threads), bool(self.tile))):
            gathered.add(part)
        rows = gathered.rows(len(parcel.items))
        if self.is_one_item and len(gathered.errors) == len(rows.index):
            _refuse_if_all_unsuited(gathered.errors)
        if stamps is not None:
            rows.index["stamp"] = stamps[np.searchsorted(parcel.items, rows.index["item"])]
        return rows


def rule_of(
    source: Source,
    value_range: Any,
    nodata: Any,
    threads: int | None,
    client: Any = None,
    in_windows: bool = False,
) -> Rule:
    """The source's rule, with any "auto" range or percentile settled."""

    def survey(task: Callable[[Stream], Any]) -> Any:
        return run_parcels(
            functools.partial(_surveyed, task, in_windows), source, None, source.count or 0, threads, client
        )

    rule = make_rule(source.axes.channels, source.channels, value_range, nodata)
    return settle(rule, None if source.count is None else survey)


def _surveyed(task: Callable[[Stream], Any], in_windows: bool, parcel: Parcel, threads: int | None) -> Any:
    return task(parcel.images(thread_count(threads), in_windows))


def plan_job(
    source: Source,
    descriptors: tuple[Descriptor, ...],
    settings: dict[str, Any],
    threads: int | None,
    client: Any,
    stamped: bool,
) -> Job:
    tile, stride = settings["tile"], settings["stride"]
    rule = rule_of(source, settings["value_range"], settings.get("nodata"), threads, client, bool(tile))
    job = Job(
        descriptors, rule, tile, stride, settings["regions"], source.fails_rows, stamped, source.count == 1
    )
    is_in_doubt = (None in rule.ranges and source.types != ("uint8",)) or rule.is_inherited
    if source.decodes and source.count and source.count > 1 and (is_in_doubt or len(source.channels) != 3):
        _probe(job, source, source.count)
    return job


def _probe(job: Job, source: Source, count: int) -> None:
    """Refuse at once if the settings suit none of a few images, rather than fail every row of a long run."""
    errors = []
    for parcel in source.parcels(np.array(spread(count, _PROBES)), 1, False):
        for part in parcel.images(1, bool(job.tile)):
            try:
                if isinstance(part, Failure):
                    raise part.error
                verdict = (
                    job.path.check_scene(part)
                    if isinstance(part, Scene)
                    else job.path.checked([part])[1].get(0)
                )
            except FastexError as error:
                verdict = error
            if not isinstance(verdict, Unsuited):
                return
            assert source.catalogue.ids is not None
            errors.append(about(source.catalogue.ids[part.item].decode(), verdict))
    _refuse_if_all_unsuited(errors)


def _refuse_if_all_unsuited(errors: Sequence[FastexError]) -> None:
    if errors and all(isinstance(error, Unsuited) for error in errors):
        raise most_telling(errors)


def _index_of(places: Sequence[tuple[int, Place]]) -> np.ndarray:
    index = np.zeros((len(places), len(_AT)), np.int64)
    index[:, _PLACE] = [(item, *place[:4]) for item, place in places]
    index[:, _AT["front"]] = ABSENT
    return index


class _Gathered:
    """A parcel's rows so far, in the order of its images."""

    def __init__(self, job: Job, threads: int | None) -> None:
        self.job, self.path, self.threads = job, job.path, threads
        self.index: list[np.ndarray] = []
        self.values: list[list[np.ndarray]] = []  # Only of the rows that did not fail.
        self.errors: list[FastexError] = []
        self.cautions: dict[str, int] = {}

    def add(self, part: list[Images] | Scene | Failure) -> None:
        if isinstance(part, Failure):
            self.index.append(self._failed(*part))
            return
        try:
            if isinstance(part, Scene):
                self._add_scene(part)
            elif self.job.regions and part[0].labels is None:
                raise FastexError(
                    f"item {part[0].item} has no label image: give it one, all zero for no regions"
                )
            else:
                self._add_group(part, self.path.describe(part, self.threads))
        except FastexError as error:
            if not self.job.fails_rows:
                raise
            self.index += [
                self._failed(one.item, one.place, error)
                for one in (part if isinstance(part, list) else [part])
            ]

    def _failed(self, item: int, place: Place, error: FastexError) -> np.ndarray:
        index = _index_of([(item, place)])
        index[:, _AT["failed"]] = True
        self.errors.append(error.with_traceback(None))  # Its frames hold the images.
        return index

    def _add_group(self, group: list[Images], described: Described) -> None:
        counts = np.array([len(images.first) for images in group])
        by_image = _index_of([(images.item, images.place) for images in group])
        by_image[:, _AT["caution"]] = [self._caution(images.caution) for images in group]
        if len(by_image) < counts.sum():
            by_image = by_image.repeat(counts, axis=0)
            by_image[:, _AT["item"]] += numbered_within(counts)
        if not self.job.fails_rows:
            refuse_any(described.verdicts, group[0].item, self.job.is_one_item)
        refused = {}
        for image, verdict in sorted(described.verdicts.items()):
            item, *place = by_image[image, _PLACE].tolist()
            if isinstance(verdict, str):
                by_image[image, _AT["caution"]] = self._caution(verdict)
            else:
                refused[image] = self._failed(item, Place(*place), verdict)
        images = described.boxes[:, IMAGE]
        index = self._placed(by_image[images], described)
        if self.job.tile:
            sides = np.array([one.first.shape[-2:] for one in group]).repeat(counts, axis=0)
            firsts = np.flatnonzero(np.diff(images, prepend=-1))
            self._note_unseen(index, firsts, sides[images[firsts]])
        if refused:
            index = np.insert(index, images.searchsorted([*refused]), np.vstack([*refused.values()]), axis=0)
        self.index.append(index)
        self.values.append(described.values)

    def _add_scene(self, scene: Scene) -> None:
        assert self.job.tile and self.job.stride
        row, boxes, parts = _index_of([(scene.item, scene.place)]), [], []
        if set(self.job.rule.ranges) != {"each"}:
            row[:, _AT["caution"]] = self._caution(self.path.check_scene(scene))
        for rows, columns in scene.windows(self.job.tile, self.job.stride):
            described = self.path.describe([scene.read((rows, columns))], self.threads, part=True)
            refuse_any(described.verdicts, 0, True)
            described.boxes[:, [TOP, LEFT]] += rows.start, columns.start
            boxes.append(described.boxes)
            parts.append(described.values)
        if not parts:
            raise no_tile(scene.shape, self.job.tile)
        whole = np.concatenate(boxes)
        order = np.lexsort((whole[:, LEFT], whole[:, TOP]))
        index = self._placed(row.repeat(len(whole), axis=0), described._replace(boxes=whole[order]))
        self._note_unseen(index, np.array([0]), np.array([scene.shape]))
        self.index.append(index)
        self.values.append([np.concatenate(blocks)[order] for blocks in zip(*parts, strict=True)])

    def _placed(self, index: np.ndarray, described: Described) -> np.ndarray:
        index[:, _AT["type"]] = type_code(described.dtype)
        if described.labels is not None:
            index[:, _AT["region"]], index[:, _AT["pixels"]] = described.labels, described.boxes[:, INSIDE]
        if self.job.tile or self.job.regions:
            corners = described.boxes[:, CORNER]
            index[:, _AT["top"]], index[:, _AT["left"]] = corners[:, 1], corners[:, 2]
            if self.job.regions and len(self.job.descriptors[0].min_size) == 3:
                index[:, _AT["front"]] = corners[:, 0]
        return index

    def _note_unseen(self, index: np.ndarray, firsts: np.ndarray, sides: np.ndarray) -> None:
        tile, stride = np.array(self.job.tile), np.array(self.job.stride)
        covered = tile + (sides - tile) // stride * np.minimum(tile, stride)
        index[firsts, _AT["area"]] = sides.prod(axis=1)
        index[firsts, _AT["unseen"]] = sides.prod(axis=1) - covered.prod(axis=1)

    def _caution(self, message: str) -> int:
        return self.cautions.setdefault(message, len(self.cautions) + 1) if message else 0

    def rows(self, item_count: int) -> Rows:
        index = np.concatenate([np.empty((0, len(_AT)), "<i8"), *self.index], dtype="<i8").view(ROW)[:, 0]
        blocks = []
        for place, descriptor in enumerate(self.job.descriptors):
            width, parts = (
                len(descriptor.names) * len(self.job.rule.ranges),
                [one[place] for one in self.values],
            )
            values = parts[0] if len(parts) == 1 else np.concatenate([np.empty((0, width)), *parts])
            if self.errors:
                values, good = np.full((len(index), width), np.nan), values
                values[index["failed"] == 0] = good
            blocks.append(values)
        return Rows(index, blocks, [str(error) for error in self.errors], item_count, [*self.cautions])
