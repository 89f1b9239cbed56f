"""Where an image lies on the earth, read from the places where GDAL looks, to be given to its map."""

import os
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import tifffile

from fastex.errors import FastexError
from fastex.inputs.formats.base import guarded

_SCALE, _TIE_POINTS, _TRANSFORMATION, _KEYS, _RPC = 33550, 33922, 34264, 34735, 50844
_GEOTIFF_TAGS = (_SCALE, _TIE_POINTS, _TRANSFORMATION, _KEYS, 34736, 34737, _RPC)
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_IN_AUX_XML = ("SRS", "GeoTransform", "GCPList", "Metadata[@domain='RPC']", "Metadata[@domain='xml:ESRI']")
_NOT_READ = (".rpb", "_rpc.txt", ".tab", ".aux")

Tag = tuple[int, int, int, object, bool]  # As tifffile writes it: code, type, count, value, once.


class Georeference(NamedTuple):
    """GeoTIFF tags, and what only an .aux.xml file can say without a database of projections."""

    tags: tuple[Tag, ...] = ()
    aux_xml: bytes = b""
    left_out: tuple[str, ...] = ()  # Side files that may place the image, and that are not read.

    @property
    def is_placed(self) -> bool:
        return bool(self.tags or self.aux_xml)


def read_georeference(path: str) -> Georeference:
    """Gather an image's tags, its .aux.xml, its world file and that file's .prj, in GDAL's order of rank."""
    stem, suffix = os.path.splitext(path)
    tags, auxiliary = guarded(_read_tags, path), _read_aux_xml(_beside(path, ".aux.xml"))
    world = _beside(stem, f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w", ".wld")
    is_placed = tags.keys() & {_TIE_POINTS, _TRANSFORMATION} or auxiliary.find("GeoTransform") is not None
    if world and not is_placed:
        (a, b, left), (c, d, top) = _read_world_file(world)
        if _KEYS in tags:  # They may say that a tag's transform is of pixel centres.
            ElementTree.SubElement(auxiliary, "GeoTransform").text = ", ".join(
                map(repr, (left, a, b, top, c, d))
            )
        else:
            matrix = (a, b, 0, left, c, d, 0, top, 0, 0, 0, 0, 0, 0, 0, 1)
            tags[_TRANSFORMATION] = (_TRANSFORMATION, tifffile.DATATYPE.DOUBLE, 16, matrix, True)
    if world and _KEYS not in tags and auxiliary.find("SRS") is None and (prj := _beside(stem, ".prj")):
        ElementTree.SubElement(auxiliary, "SRS").text = prj.read_text("utf-8-sig", "replace").strip()
    unread = (_beside(stem, ending) for ending in _NOT_READ if _RPC not in tags or "rp" not in ending)
    return Georeference(
        tuple(tags.values()),
        ElementTree.tostring(auxiliary) if len(auxiliary) else b"",
        tuple(str(side_file) for side_file in unread if side_file),
    )


def _beside(stem: str, *endings: str) -> Path | None:
    paths = (Path(stem + spelled) for ending in endings for spelled in (ending.lower(), ending.upper()))
    return next((path for path in paths if os.path.isfile(path)), None)


def _read_tags(path: str) -> dict[int, Tag]:
    tags: dict[int, Tag] = {}
    with open(path, "rb") as stream:
        if stream.read(4) not in _TIFF_STARTS:
            return tags
        stream.seek(0)
        with tifffile.TiffFile(stream) as file:
            for tag in file.pages.first.tags:
                if tag.code in _GEOTIFF_TAGS:
                    value = tag.value
                    if (
                        tag.dtype == tifffile.DATATYPE.ASCII
                    ):  # Keys point at its bytes, which tifffile tidies.
                        stream.seek(tag.valueoffset)
                        value = stream.read(tag.count)
                    else:
                        value = np.ravel(value).tolist()
                    tags[tag.code] = (tag.code, tag.dtype, tag.count, value, True)
    return tags


def _read_aux_xml(path: Path | None) -> ElementTree.Element:
    """Only what places the image: the rest, such as statistics and nodata, is untrue of a map."""
    kept = ElementTree.Element("PAMDataset")
    if path:
        try:
            root = ElementTree.parse(path)
        except ElementTree.ParseError as error:
            raise FastexError(f"cannot read {path}: {error}; mend or remove it") from error
        kept.extend(element for name in _IN_AUX_XML for element in root.findall(name))
    return kept


def _read_world_file(path: Path) -> list[list[float]]:
    """The 2×3 transform from a pixel's corner. The file gives that from its centre, by columns."""
    try:
        numbers = path.read_text("utf-8-sig").replace(",", ".").split()[:6]
        transform = np.array(numbers, float).reshape(3, 2).T
    except ValueError:
        raise FastexError(f"cannot read {path}: a world file holds six numbers; mend or remove it") from None
    transform[:, 2] -= transform[:, :2].sum(axis=1) / 2
    return transform.tolist()
