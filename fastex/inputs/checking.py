"""The one check of the range, on each image and channel, over its measured pixels."""

from collections.abc import Collection, Iterator

import numpy as np

from fastex.engine import cropping
from fastex.engine.batch import Batch
from fastex.engine.computing import workspace
from fastex.errors import FastexError
from fastex.inputs.advice import better_range, give, nodata_hint, range_option, rounded, shown
from fastex.inputs.channels import ROUNDING, Channel, by_sample, widest_type
from fastex.inputs.images import Images, Unsuited, about, most_telling
from fastex.inputs.ranges import Limits, Range, name_of, own_limits
from fastex.inputs.rule import Rule, measured
from fastex_kernels.loops import survey
from fastex_kernels.loops.driver import DEPTH, HEIGHT, START, WIDTH

# By an image's number: the error that refuses it, or the text that cautions against its rows.
Verdicts = dict[int, FastexError | str]
Findings = Iterator[tuple[int, FastexError | str]]

FEW_LEVELS = 64  # With more, ordinary dark images would pass for ones that are binned already.
_MOST_CLIPPED = 0.25
_ALL_BUT_OUTLIERS = 0.98
_NEAR_BLACK = 3 / 32  # Of the range.
_EIGHT_BIT_SCALES = ((0, 1), (0, 255), (0, 256))
_NOISE = 1e-10  # Of the range: what a transform leaves of a flat float image.


def check(
    rule: Rule, channels: list[Channel], images: Images, levels: Collection[int], part: bool = False
) -> Verdicts:
    """Judge a group's channels, given the first of its `images` and the levels that they are bound for.

    Of a `part` of an image only that is judged which a single value can show.
    """
    verdicts: Verdicts = {}
    widest = widest_type(channels)
    for name, channel, given in zip(rule.names or [None], channels, rule.ranges, strict=True):
        _check_type(rule, channel.dtype, widest, given)
        where = "" if name is None else f"channel {name}: "
        for image, verdict in _judge(rule, name, channel, given, images, levels, part):
            if isinstance(verdict, str):
                verdicts.setdefault(image, where + verdict)
            elif not isinstance(verdicts.get(image), FastexError):
                verdicts[image] = verdict if name is None else about(f"channel {name}", verdict)
    return verdicts


def refuse_any(verdicts: Verdicts, first: int, single: bool) -> None:
    """Raise if an image is refused, where there is no row to fail. The images are numbered from `first`."""
    errors = [
        verdict if single else about(f"image {first + image}", verdict)
        for image, verdict in sorted(verdicts.items())
        if isinstance(verdict, FastexError)
    ]
    if errors:
        raise most_telling(errors)


def _check_type(rule: Rule, dtype: np.dtype, widest: np.dtype, given: Range) -> None:
    """Refuse a type that shows the images to be on another scale than the range is for."""
    own = "0 255 for 8 bits, 0 4095 for 12 or 0 16383 for 14"
    if isinstance(given, tuple) and dtype.itemsize == 1 and given[1] - given[0] >= 1023:
        raise Unsuited(
            f"{name_of(dtype)} values cannot fill the range {shown(given)}, which is for deeper data: "
            f"describe such images apart, with {range_option((0, 255))}"
        )
    if not rule.types or given == "each" or given in _EIGHT_BIT_SCALES[1:]:
        return
    # What tells scales apart: under numbers, being 8-bit; under the types' own ranges, being uint16.
    telling = {"uint8", "int8", "bool"} if isinstance(given, tuple) else {"uint16"}
    if (name_of(widest) in telling) not in [name in telling for name in rule.types]:
        raise Unsuited(
            f"it is {widest}, and the training images were {' or '.join(rule.types)}, which is another "
            f"scale: convert it, or give its own value_range (--range LO HI, such as {own})"
        )


def _judge(
    rule: Rule,
    name: str | None,
    channel: Channel,
    given: Range,
    images: Images,
    levels: Collection[int],
    part: bool,
) -> Findings:
    dtype, is_own = channel.dtype, given in (None, "dtype")
    limits = given if isinstance(given, tuple) else own_limits(dtype)
    are_greys = is_own and limits == (0, 256)  # Each value has a grey of its own.
    may_overflow = is_own and not channel.is_unit and dtype not in (np.uint8, np.uint16, bool)
    few = [] if part or given or not are_greys else [count for count in levels if count <= FEW_LEVELS]
    has_many_ranges = given == "each" and images.labels is not None
    may_crush = not (part or are_greys or has_many_ranges or dtype.kind == "b")
    if not (may_overflow or few or may_crush):
        return
    stored = by_sample(channel._replace(stored=measured(channel, images)))
    if may_overflow:
        yield from _overflowing(stored, dtype, 255 if are_greys else 1, name)
    if few:
        yield from _binned(stored, few, name)
    if may_crush:
        yield from _misfits(stored, dtype, given, limits, name, refuses=given is None or rule.is_inherited)


def _extremes(stored: Batch, images: np.ndarray | slice, finite: bool = True) -> np.ndarray:
    boxes, frames, masks = cropping.uncropped(stored)
    return cropping.extremes(stored, cropping.Crops(boxes[images], frames[images], masks), finite)


def _values_of(stored: Batch, image: int) -> np.ndarray:
    start, height, width, _, depth = stored.frames[image].tolist()
    part = slice(start, start + depth * height * width)
    return stored.pixels[part][stored.masks[part] != 0] if len(stored.masks) else stored.pixels[part]


def _overflowing(stored: Batch, dtype: np.dtype, top: int, name: str | None) -> Findings:
    seen = _extremes(stored, slice(None), finite=False)
    for image in np.flatnonzero((seen[:, 0] < -ROUNDING) | (seen[:, 1] > top + ROUNDING)).tolist():
        low, high = _extremes(stored, slice(image, image + 1))[0].tolist()
        better, hint = rounded(low, high), nodata_hint(_values_of(stored, image), low) if low < 0 else ""
        problem = f"{name_of(dtype)} values run from {shown(seen[image])}, outside 0..{top}"
        yield image, Unsuited(f"{problem}: {give(better, name)}{hint}", better[1] - better[0])


def _binned(stored: Batch, levels: list[int], name: str | None) -> Findings:
    """Integers that are levels already would be binned a second time."""
    frames = stored.frames
    middles = (
        frames[:, START]
        + (frames[:, DEPTH] * frames[:, HEIGHT] // 2) * frames[:, WIDTH]
        + frames[:, WIDTH] // 2
    )
    is_dark = stored.pixels[middles] <= max(levels)  # One bright pixel clears an image.
    if len(stored.masks):
        is_dark |= stored.masks[middles] == 0
    if not is_dark.any():
        return
    dark = np.flatnonzero(is_dark)
    for image, (low, high) in zip(dark.tolist(), _extremes(stored, dark).tolist(), strict=True):
        count = min((count for count in levels if high <= count and high - low < count), default=0)
        if count and low < high:
            first = int(high == count)
            yield (
                image,
                (
                    f"values run from {shown((low, high))}, as if they were levels already, but {count} "
                    f"levels span 0..255: if they are, give {range_option((first, first + count), name)}"
                ),
            )


def _misfits(
    stored: Batch, dtype: np.dtype, given: Range, limits: Limits, name: str | None, refuses: bool
) -> Findings:
    pairs = _extremes(stored, slice(None)) if given == "each" else np.array([limits])
    # Smoothing a faint 8-bit texture gives floats that fall on few greys, and loses nothing by it.
    was_eight_bit = dtype.kind == "f" and given != "each" and limits in _EIGHT_BIT_SCALES
    noise = _NOISE * limits[1] if was_eight_bit else 0.0
    values, findings = stored.pixels, np.zeros((len(stored), survey.FINDING))
    works = workspace(survey.WORK, 1, survey.WORK.itemsize)
    survey.survey[values.dtype].call(0, values, stored.masks, stored.frames, pairs, noise, works, findings)
    if not findings.any():
        return
    crushed = _are_crushed(findings, given)
    if was_eight_bit:
        crushed &= findings[:, survey.HIGH] < _NEAR_BLACK * limits[1]
    clipped = (findings[:, survey.CLIPPED] > _MOST_CLIPPED) & isinstance(given, tuple)
    images = np.flatnonzero(crushed | clipped)
    for image, seen in zip(images.tolist(), _extremes(stored, images).tolist(), strict=True):
        share, greys, _, _, low, high = findings[image].tolist()
        used = tuple(pairs[min(image, len(pairs) - 1)].tolist())
        if clipped[image]:
            harm, better, is_apart = f"clips {share:.0%} of them", rounded(*seen), seen[0] < used[0]
        else:
            harm, is_apart = (
                f"puts most of them on {greys:.0f} of 256 greys",
                seen[0] < low - (high - low) / 2,
            )
            better = better_range(dtype, seen, (low, high), used)
        message = f"{name_of(dtype)} values run from {shown(seen)}, and the range {shown(used)} {harm}: "
        message += give(better, name) + (f", or {shown(used)} if it is meant to look so" if refuses else "")
        message += nodata_hint(_values_of(stored, image), seen[0]) if is_apart else ""
        yield image, Unsuited(message, better[1] - better[0]) if refuses else message


def _are_crushed(findings: np.ndarray, given: Range) -> np.ndarray:
    """Cells on a dark ground are crowded too, and so is a faint texture; but they thin out over more greys.

    That is enough if someone chose the range. Otherwise the crowd must also be wide, and lie mid-range.
    """
    greys, brightest, share = findings[:, [survey.GREYS, survey.BRIGHTEST, survey.SHARE]].T
    is_ordinary = share < _ALL_BUT_OUTLIERS
    if given in (None, "dtype"):
        is_ordinary &= (greys > survey.FEW // 2) & (brightest >= 64) & (brightest < 192 + survey.FEW)
    return (greys > 0) & ~is_ordinary
