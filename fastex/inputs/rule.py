"""The rule that takes a data set's stored values to greys, and settling it."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

import numpy as np

from fastex.engine import cropping
from fastex.engine.batch import Batch
from fastex.errors import FastexError
from fastex.inputs import percentiles
from fastex.inputs.channels import Channel, gather, mixed, place_of, places_of
from fastex.inputs.formats.decoder import GREY, RGB
from fastex.inputs.images import Failure, Images, Scene, Selectors, Stream, batch_bytes
from fastex.inputs.ranges import Limits, Remembered, check_range, number_in
from fastex.wording import first_few
from fastex_kernels.loops.driver import MASKED

# Reads a whole data set: gives a task's result for each of its parts. The task can be pickled.
Survey = Callable[[Callable[[Stream], Any]], Iterable[Any]]

_ALONE_BYTES = 2**19  # Larger images are not worth copying into one batch.


@dataclass(frozen=True)
class Rule:
    wanted: Literal["luma", "each"] | Selectors = "luma"
    names: tuple[str, ...] = ()  # Of the channels that get columns of their own; none for luma.
    ranges: tuple[Any, ...] = (None,)  # For each channel, a `Range`, once it is settled.
    nodata: float | None = None
    types: tuple[str, ...] = ()  # Of earlier data, if later images are held to it.
    is_inherited: bool = False  # The ranges come from earlier data, and nobody gave them for these images.
    is_format_1: bool = False  # See `Remembered`.

    @property
    def value_range(self) -> Any:
        """The argument that gives these ranges again."""
        return (
            self.ranges[0] if len(set(self.ranges)) == 1 else dict(zip(self.names, self.ranges, strict=True))
        )

    def columns(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """A descriptor's column names, repeated for each channel."""
        return tuple(f"{channel}:{name}" for channel in self.names for name in names) if self.names else names

    def channels(self, group: Sequence[Images]) -> list[Channel]:
        """The chosen channels. Deep colour under its type's own range is mixed later, once it is 8-bit."""
        found = [gather(group, place, self.nodata) for place in places_of(self.wanted, self.names, group[0])]
        first = found[0]
        is_own = self.ranges[0] in (None, "dtype")
        mixes_now = first.dtype == np.uint8 if is_own else not self.is_format_1
        return [mixed(first)] if first.samples > 1 and mixes_now else found


def check_nodata(nodata: Any) -> float | None:
    """NaN is never measured, so it comes to None."""
    if nodata is not None and not isinstance(nodata, Real):
        raise FastexError(f"nodata must be a number, not {nodata!r}")
    return None if nodata is None or math.isnan(nodata) else float(nodata)


def make_rule(
    wanted: Literal["luma", "each"] | Selectors, present: tuple[str, ...], value_range: Any, nodata: Any
) -> Rule:
    """The rule for a source with the channels `present`. Its ranges may have yet to be settled."""
    value_range = check_range(value_range)
    memory: dict[str, Any] = {}
    if isinstance(value_range, Remembered):
        memory = {"types": value_range.types, "is_inherited": not value_range.is_given}
        memory["is_format_1"] = value_range.is_format_1
        value_range = value_range.value_range
    if isinstance(wanted, tuple):
        names = tuple(
            one if present == GREY and one in RGB else present[place_of(one, present)] for one in wanted
        )
        if len(set(names)) < len(names):
            raise FastexError(f"channels names one channel twice: {first_few(names, 12)}")
    else:
        names = present if wanted == "each" and present != GREY else ()
    ranges = (value_range,) * (len(names) or 1)
    if isinstance(value_range, dict):
        if not names:
            raise FastexError("a range for each channel needs separate channels: give channels= (--channels)")
        by_name = {
            key if key in names else present[place_of(key, present)]: one for key, one in value_range.items()
        }
        ranges = tuple(by_name.get(name) for name in names)
    return Rule(wanted, names, ranges, check_nodata(nodata), **memory)


def grouped(stream: Stream) -> Iterator[list[Images] | Scene | Failure]:
    """Join small images that follow one another and are alike, so that each step is called once for many."""
    group: list[Images] = []
    kind, size = None, 0
    for part in stream:
        alike, most = None, 0
        if isinstance(part, Images) and part.labels is None and isinstance(values := part.values, np.ndarray):
            most = batch_bytes(values.ndim - 2)
            if values.nbytes < (_ALONE_BYTES if values.ndim == 4 else most // 2):
                alike = values.dtype, part.channels, part.is_colour
        if group and (alike != kind or size > most):
            yield group
            group, size = [], 0
        if not isinstance(part, Images):
            yield part
        elif alike is None:
            yield [part]
        else:
            group.append(part)
            kind, size = alike, size + part.values.nbytes
    if group:
        yield group


def measured(channel: Channel, images: Images) -> Batch:
    """A channel's values under the mask of what is measured: with regions, only their pixels."""
    stored = channel.stored
    if images.labels is None:
        return stored
    inside, frames = (
        np.greater(np.ma.filled(images.labels, 0), 0.5, order="C").ravel().view(np.uint8),
        stored.frames.copy(),
    )
    frames[:, MASKED] = True
    return Batch(stored.pixels, inside & stored.masks if len(stored.masks) else inside, frames)


def settle(rule: Rule, survey: Survey | None) -> Rule:
    """Turn "auto" and percentiles into numbers. `survey` is None for data that can be read only once."""
    ranges = list(rule.ranges)
    automatic = [index for index, one in enumerate(ranges) if one == "auto"]
    searches = {
        index: percentiles.Search([number_in(limit) for limit in one if isinstance(limit, str)])
        for index, one in enumerate(ranges)
        if isinstance(one, tuple) and any(isinstance(limit, str) for limit in one)
    }
    if not automatic and not searches:
        return rule
    if survey is None:
        raise FastexError("this value_range reads the data twice, which an iterator cannot: give (lo, hi)")
    if automatic:
        found = np.array([*survey(functools.partial(_extremes, rule, automatic))])
        for index, low, high in zip(automatic, found[..., 0].min(0), found[..., 1].max(0), strict=True):
            ranges[index] = _widened(float(low), float(high))
    while only := {index: search.only for index, search in searches.items() if search.found is None}:
        counts = dict.fromkeys(only, percentiles.NOTHING)
        for part in survey(functools.partial(_counts, rule, only)):
            counts = {index: percentiles.add(counts[index], part[index]) for index in only}
        for index, counted in counts.items():
            searches[index].take(counted)
    for index, search in searches.items():
        numbers, given = iter(search.found or ()), ranges[index]
        low, high = (next(numbers) if isinstance(limit, str) else limit for limit in given)
        if low >= high:
            where = f"channel {rule.names[index]}: " if rule.names else ""
            raise FastexError(
                f"{where}value_range={given} comes to {low:g} to {high:g}: widen it, or use 'auto'"
            )
        ranges[index] = _widened(low, high)
    return replace(rule, ranges=tuple(ranges))


def _widened(low: float, high: float) -> Limits:
    """Limits that make a range even for flat data, or none at all."""
    return (low, high) if low < high else (low, low + max(1.0, abs(low))) if low == high else (0.0, 1.0)


def _measured_channels(rule: Rule, stream: Stream) -> Iterator[list[Batch]]:
    """Images that cannot be read are passed over here, and reported when they are described."""
    for part in grouped(stream):
        if isinstance(part, Failure):
            continue
        try:
            for group in [part] if isinstance(part, list) else ([part.read(w)] for w in part.windows()):
                yield [measured(channel, group[0]) for channel in rule.channels(group)]
        except FastexError:
            continue


def _extremes(rule: Rule, indices: list[int], stream: Stream) -> list[Limits]:
    found = [(math.inf, -math.inf)] * len(indices)
    for batches in _measured_channels(rule, stream):
        for place, index in enumerate(indices):
            lows, highs = cropping.extremes(batches[index], cropping.uncropped(batches[index])).T
            found[place] = min(found[place][0], lows.min()), max(found[place][1], highs.max())
    return found


def _counts(
    rule: Rule, only: dict[int, percentiles.Counts | None], stream: Stream
) -> dict[int, percentiles.Counts]:
    counts = dict.fromkeys(only, percentiles.NOTHING)
    for batches in _measured_channels(rule, stream):
        for index, buckets in only.items():
            values, inside = batches[index].pixels, batches[index].masks.view(bool)
            for start in range(0, len(values), 2**21):  # Counting makes wider copies.
                some = values[start : start + 2**21]
                some = some[inside[start : start + 2**21]] if len(inside) else some
                counts[index] = percentiles.add(counts[index], percentiles.count(some, buckets))
    return counts
