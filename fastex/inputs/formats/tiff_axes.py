"""Which planes a TIFF holds and what their axes are, as OME, ImageJ or tifffile describe them."""

import itertools
import json
import math
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from xml.etree import ElementTree

from tifffile import TiffFile, TiffPage

from fastex.errors import FastexError
from fastex.inputs.formats.base import named
from fastex.inputs.formats.decoder import ABSENT, Geometry, Place

REDUCED, MASK = 1, 4  # Bits of a page's subfile type.
_NOT_THE_SPECIMEN = re.compile(r"(label|macro|overview|thumbnail)( image)?", re.IGNORECASE)
_ONE_PLANE = re.compile(r'{"shape": \[\d+, \d+]}')
_MICROMETRES = {"nm": 1e-3, "mm": 1e3, "cm": 1e4, "m": 1e6, "Å": 1e-4, "pm": 1e-6, "inch": 25400, "in": 25400}


class Stored(NamedTuple):
    """Where a plane's numbers are, and where it lies along the named axes."""

    page: int
    layer: int = 0
    sample: int | None = None
    channel: int = ABSENT
    z: int = ABSENT
    time: int = ABSENT
    stack: Any = None  # Equal for the planes that differ only along the named axes.


class Layout(NamedTuple):
    planes: Sequence[Stored]
    channels: tuple[str, ...] = ()
    geometry: Geometry | None = None

    def places(self) -> Sequence[Place]:
        planes = self.planes
        if len(planes) == 1:
            return (Place(ABSENT, *planes[0][3:6]),)
        pages: Sequence[int] = [plane.page for plane in planes]
        if len(set(pages)) < len(pages):
            pages = range(len(pages))
        series = {
            stack: number for number, stack in enumerate(dict.fromkeys(plane.stack for plane in planes))
        }
        if len(series) == 1 or all(max(plane[3:6]) == ABSENT for plane in planes):
            series = dict.fromkeys(series, ABSENT)
        return [
            Place(page, *plane[3:6], series[plane.stack]) for page, plane in zip(pages, planes, strict=True)
        ]


def is_slide(first: TiffPage) -> bool:
    return first.is_svs or first.is_philips or first.is_qpi or first.is_scn


def layout_of(file: TiffFile, path: str) -> Layout:
    """A description that does not fit the pages was copied from another file, and is passed over."""
    first, count = file.pages.first, _page_count(file)
    layout = None
    if first.description:
        if first.is_ome:
            layout = _ome(file, count, os.path.basename(path))
        elif first.is_imagej:
            layout = _imagej(file, count)
        elif first.shaped_description and (count > 1 or not _ONE_PLANE.fullmatch(first.description)):
            layout = _shaped(file, count)
    return layout or _plain(file, count)


def page_at(file: TiffFile, number: int) -> TiffPage:
    page = file.pages.get(number).aspage() if number else file.pages.first
    if not page.shape or 0 in page.shape:
        raise FastexError(f"damaged: page {number} of the TIFF holds no image")
    return page


def _page_count(file: TiffFile) -> int:
    """tifffile stops quietly where the chain of pages breaks. A whole chain ends in a zero."""
    count, end = len(file.pages), file.pages.next_page_offset
    assert end is not None
    file.filehandle.seek(end)
    if file.filehandle.read(file.tiff.offsetsize) != bytes(file.tiff.offsetsize):
        raise FastexError(f"damaged: the TIFF is cut short or broken after page {count - 1}")
    return count


def _along(axes: str, sizes: Sequence[int], stack: int = 0) -> Iterator[tuple[int, int, int, Any]]:
    """The channel, z, time and stack of each plane, with the last axis changing fastest."""
    where = [axes.find(axis) for axis in "CZT"]
    where = [at if at >= 0 and sizes[at] > 1 else -1 for at in where]
    others = [at for at in range(len(axes)) if at not in where]
    for index in itertools.product(*map(range, sizes), (ABSENT,)):
        yield index[where[0]], index[where[1]], index[where[2]], (stack, *(index[at] for at in others))


def _plain(file: TiffFile, count: int) -> Layout:
    """Each page but masks, thumbnails and a pyramid's smaller levels."""
    first = page_at(file, 0)
    if count == 1 and first.imagedepth == 1:
        if first.is_stk:  # MetaMorph lists one page, and counts the planes that follow it in this tag.
            return Layout([Stored(0, layer) for layer in range(_unlisted(first, first.tags[33629].count))])
        return Layout((Stored(0),))
    pages = []
    for number in range(count):
        page = page_at(file, number)
        if not page.subfiletype & (REDUCED | MASK):
            pages.append((number, page.imagedepth, page.imagelength, page.imagewidth, page.is_tiled))
    if not pages:
        return Layout((Stored(0),))
    if is_slide(first):
        largest = max(rows * columns for _, _, rows, columns, _ in pages)
        pages = [page for page in pages if page[2] * page[3] == largest]
    elif pages[0][4] and all(
        _is_next_level(*pair) for pair in itertools.pairwise(page[2:4] for page in pages)
    ):
        pages = pages[:1]
    return Layout(
        [
            Stored(number, layer, z=layer if depth > 1 else ABSENT, stack=number)
            for number, depth, *_ in pages
            for layer in range(depth)
        ]
    )


def _is_next_level(larger: tuple[int, ...], smaller: tuple[int, ...]) -> bool:
    return any(all(abs(a / step - b) < 1 for a, b in zip(larger, smaller, strict=True)) for step in (2, 4))


def _unlisted(page: TiffPage, count: int) -> int:
    """Check that so many planes follow one another from the start of this page's."""
    if count > 1 and not page.is_final:
        raise FastexError(f"the TIFF lists one of its {count:,} images, and is compressed: save it anew")
    if count > 1 and page.dataoffsets[0] + count * page.nbytes > page.parent.filehandle.size:
        raise FastexError(f"damaged: the TIFF is cut short of its {count:,} images")
    return count


def _imagej(file: TiffFile, count: int) -> Layout | None:
    first, stated = file.pages.first, file.imagej_metadata or {}
    sizes = {
        axis: stated.get(key, 1) for axis, key in zip("CZT", ("channels", "slices", "frames"), strict=True)
    }
    images = stated.get("images", math.prod(sizes.values()))
    if first.samplesperpixel == sizes["C"] and sizes["Z"] * sizes["T"] == count:
        sizes["C"], images = 1, count
    if count == 1 < images:  # A stack over 4 GB, or a page split off a stack together with the description.
        if not first.is_final or file.filehandle.size < first.dataoffsets[0] + 2 * first.nbytes:
            return None
        stored = [(0, layer) for layer in range(_unlisted(first, images))]
    elif images == count:
        stored = [(page, 0) for page in range(count)]
    else:
        return None
    if math.prod(sizes.values()) != images:
        return Layout([Stored(page, layer) for page, layer in stored])
    axes = str(stated.get("order", "")).upper()[::-1]
    axes = axes if sorted(axes) == sorted(sizes) else "TZC"
    along = list(_along(axes, [sizes[axis] for axis in axes]))
    planes = [Stored(page, layer, None, *place) for (page, layer), place in zip(stored, along, strict=True)]
    channels: tuple[str, ...] = ()
    if sizes["C"] > 1:  # Slice labels name the channels only if each channel keeps to one.
        labels = stated.get("Labels") or ()
        pairs = {
            (place[0], str(label).partition("\n")[0]) for place, label in zip(along, labels, strict=False)
        }
        channels = named(sizes["C"], [label for _, label in sorted(pairs)])
    geometry = None
    if sizes["Z"] > 1 and ("spacing" in stated or "unit" in stated):  # ImageJ leaves out a spacing of 1.
        across, down = (first.tags.valueof(code, (1, 1)) for code in (282, 283))
        unit = stated.get("unit")
        geometry = _geometry(
            (stated.get("spacing", 1), stated.get("zunit", unit)),
            (down[0] and down[1] / down[0], stated.get("yunit", unit)),
            (across[0] and across[1] / across[0], unit),
        )
    return Layout(planes, channels, geometry)


def _geometry(*lengths: tuple[Any, Any]) -> Geometry | None:
    """From the length and unit of a step in z, y and x. The spacing is in the unit of x."""
    try:
        unit = _MICROMETRES.get(lengths[2][1], 1)
        z, y, x = (abs(float(length)) * _MICROMETRES.get(own, 1) / unit for length, own in lengths)
    except (TypeError, ValueError):
        return None
    return Geometry((z, y, x)) if 0 < z * y * x < math.inf else None


def _ome(file: TiffFile, count: int, name: str) -> Layout | None:
    """Only this file's planes: tifffile's series would open a whole set, and fill gaps with zeros."""
    try:
        root = ElementTree.fromstring(file.pages.first.description)
    except ElementTree.ParseError:
        return None
    widths = {pixels.get("SizeX") for pixels in root.iterfind("{*}Image/{*}Pixels")}
    if str(file.pages.first.imagewidth) not in widths:
        return None
    images = root.findall("{*}Image")
    images = [image for image in images if not _NOT_THE_SPECIMEN.fullmatch(image.get("Name", ""))] or images
    files = {(link.text, link.get("FileName")) for link in root.iterfind(".//{*}TiffData/{*}UUID")}
    own = {uuid for uuid, _ in files if len(files) == 1 or uuid == root.get("UUID")}
    own = own or {uuid for uuid, stated in files if stated == name}
    planes: dict[int, Stored] = {}
    channels, geometry = set(), None
    for stack, pixels in enumerate(pixels for image in images for pixels in image.iterfind("{*}Pixels")):
        axes = pixels.get("DimensionOrder", "XYCZT")[:1:-1]
        sizes = {axis: int(pixels.get(f"Size{axis}", 1)) for axis in axes}
        listed = pixels.findall("{*}Channel")
        samples = listed[0].get("SamplesPerPixel") if listed else None
        sizes["C"] = max(1, sizes["C"] // int(samples or file.pages.first.samplesperpixel))
        before = len(planes)
        for page, place in _ome_planes(pixels, sizes, own, count):
            if page >= count:
                raise FastexError(f"damaged: its OME description needs page {page}, and it has {count} pages")
            planes[page] = Stored(page, 0, None, *place, stack)
        if len(planes) > before and sizes["C"] > 1:
            channels.add(named(sizes["C"], [channel.get("Name") for channel in listed]))
        if len(planes) > before and sizes["Z"] > 1 and geometry is None:
            steps = (
                (pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit")) for axis in "ZYX"
            )
            geometry = _geometry(*steps)
    if not planes:
        return None
    names = channels.pop() if len(channels) == 1 else named(max(map(len, channels), default=0))
    return Layout([planes[page] for page in sorted(planes)], names, geometry)


def _ome_planes(
    pixels: ElementTree.Element, sizes: dict[str, int], own: set[str | None], count: int
) -> Iterator[tuple[int, tuple[int, int, int]]]:
    """Each page of one OME image that is in this file, with its channel, z and time."""
    total = math.prod(sizes.values())
    for data in pixels.iterfind("{*}TiffData"):
        link = data.find("{*}UUID")
        if link is not None and link.text not in own:
            continue
        start = 0
        for axis, size in sizes.items():
            start = start * size + int(data.get(f"First{axis}", 0))
        length = int(data.get("PlaneCount", data.get("NumPlanes", 1 if "IFD" in data.attrib else 0))) or total
        for step in range(min(length, total - start, count + 1)):
            rest, index = start + step, {}
            for axis, size in reversed(sizes.items()):
                rest, index[axis] = divmod(rest, size) if size > 1 else (rest, ABSENT)
            yield int(data.get("IFD", 0)) + step, (index["C"], index["Z"], index["T"])


def shape_and_axes(page: TiffPage) -> tuple[list[int], str, bool]:
    """What tifffile recorded of the array that starts at this page, and whether it listed only one page."""
    try:
        stated = json.loads(page.shaped_description or "")
        shape, axes = [int(size) for size in stated["shape"]], str(stated.get("axes", "")).upper()
    except (ValueError, TypeError, KeyError):
        return [], "", False
    return shape, axes if len(axes) == len(shape) else "", bool(stated.get("truncated"))


def _shaped(file: TiffFile, count: int) -> Layout | None:
    planes: list[Stored] = []
    stored: list[tuple[int, int, int | None]]
    number = channels = 0
    while number < count:
        page = page_at(file, number)
        shape, axes, is_truncated = shape_and_axes(page)
        length, rest = divmod(math.prod(shape), page.size)
        if rest or not length or (not is_truncated and number + length > count):
            return None
        if is_truncated:
            stored = [(number, layer, None) for layer in range(_unlisted(page, length))]
        else:
            apart, depth = page.shaped[:2]
            outer = axes.partition("Y")[0]
            # Unless told otherwise, tifffile stores three or four planes of any meaning as colours.
            samples = range(apart) if apart > 1 and outer[-1:] in ("C", "Z", "T") else (None,)
            pages = range(number, number + length)
            stored = [(at, layer, sample) for at in pages for sample in samples for layer in range(depth)]
        outer = axes.partition("Y")[0].removesuffix("S")
        sizes = shape[: len(outer)]
        if math.prod(sizes) != len(stored):
            outer, sizes = "Z" if page.imagedepth == len(stored) else "Q", [len(stored)]
        if not page.subfiletype & (REDUCED | MASK):
            planes += (
                Stored(*at, *place) for at, place in zip(stored, _along(outer, sizes, number), strict=True)
            )
            channels = max(channels, sizes[outer.find("C")] if "C" in outer else 0)
        number += 1 if is_truncated else length
    if len(planes) == count and all(max(plane[1], *plane[3:6]) <= 0 for plane in planes):
        return None  # Nothing that the pages do not say themselves.
    return Layout(planes, named(channels) if channels > 1 else ()) if planes else None
