"""Writing a map as a tiled GeoTIFF, a tile at a time."""

import contextlib
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import imagecodecs
import numpy as np
import tifffile

from fastex.drafts import drafted
from fastex.inputs.formats.georeference import Georeference
from fastex.wording import printable

# Higher levels gain under 1% on a map's floats.
_ENCODERS: dict[str, Any] = {"deflate": imagecodecs.deflate_encode, "zstd": imagecodecs.zstd_encode}
_GDAL_METADATA, _GDAL_NODATA = 42112, 42113
_TILE_VALUES = 2**21
_CLASSIC_BYTES = 0.98 * 2**32  # Noise grows a little when compressed, and the tags need room.


def tile_shape(shape: Sequence[int]) -> tuple[int, int]:
    """256×256, or less for a small map or one of many bands. TIFF asks for multiples of 16."""
    side = min(256, max(16, math.isqrt(_TILE_VALUES // shape[2]) & -16))
    return min(side, shape[0] + 15 & -16), min(side, shape[1] + 15 & -16)


def encode_tile(bands: np.ndarray, tile: tuple[int, int], compression: str) -> bytes:
    """The stored bytes of one tile, filled out if it lies at an edge. This releases the GIL."""
    if bands.shape[:2] != tile:
        missing = [(0, tile[0] - bands.shape[0]), (0, tile[1] - bands.shape[1]), (0, 0)]
        bands = np.pad(bands, missing, constant_values=np.nan)
    if compression == "none":
        return bands.tobytes()
    return bytes(_ENCODERS[compression](imagecodecs.floatpred_encode(bands, axis=1), level=1))


def write_map(
    path: str,
    tiles: Iterator[bytes],
    shape: tuple[int, int, int],
    compression: str,
    about: dict[str, Any],
    georeference: Georeference,
) -> None:
    """Write encoded tiles, given row by row. `about` is the description, with the names as "bands"."""
    tile = tile_shape(shape)
    padded = [side + -side % step for side, step in zip(shape, tile, strict=False)]
    tags = [(_GDAL_METADATA, "s", 0, _band_names(about["bands"]), True), (_GDAL_NODATA, "s", 0, "nan", True)]
    with drafted(path) as draft:
        unfinished = os.path.join(os.path.dirname(draft), "unfinished")  # What a killed run leaves.
        tifffile.imwrite(
            unfinished,
            tiles,
            shape=shape,
            dtype=np.float32,
            bigtiff=4 * math.prod(padded) * shape[2] > _CLASSIC_BYTES,
            tile=tile,
            photometric="minisblack",
            planarconfig="contig" if shape[2] > 1 else None,
            compression=compression,
            predictor=compression != "none",
            metadata=about,
            extratags=[*georeference.tags, *tags],
        )
        os.rename(unfinished, draft)
        # GDAL would lay an earlier map's overviews, statistics and position over this one.
        for ending in (".ovr", ".aux.xml"):
            with contextlib.suppress(FileNotFoundError):
                os.remove(path + ending)
        if georeference.aux_xml:
            Path(path + ".aux.xml").write_bytes(georeference.aux_xml)


def _band_names(names: Sequence[str]) -> bytes:
    texts = (escape(escape(printable(name))) for name in names)  # GDAL undoes the escapes twice.
    items = (
        f'<Item name="DESCRIPTION" sample="{band}" role="description">{text}</Item>'
        for band, text in enumerate(texts)
    )
    return f"<GDALMetadata>{''.join(items)}</GDALMetadata>".encode()
