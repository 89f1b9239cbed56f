"""JPEG, through simplejpeg, which passes on libjpeg's warnings of damage, and imagecodecs for rare kinds."""

import re
import struct

import numpy as np
import simplejpeg

from fastex.errors import FastexError
from fastex.inputs.formats.decoder import Plane, Purpose
from fastex.inputs.formats.picture import Picture
from fastex.inputs.formats.planes import as_rgb, exif_orientation, plane_of

_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL).search
_FRAME = struct.Struct(">BHHB").unpack_from
_FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_APP1, _SCAN, _END = 0xE1, b"\xff\xda", b"\xff\xd9"
_MOST_PADDING = 64  # Cameras leave a few bytes unused; more means that decoding lost its way.


def open_jpeg(data: bytes, purpose: Purpose) -> Picture:
    if purpose == "labels":
        raise FastexError("JPEG compression changes labels: save it as PNG or TIFF")
    at, orientation = 2, 0
    while True:
        if data[at : at + 1] != b"\xff" or data[at + 1 : at + 2] == b"\xff":
            stray = _SEGMENT(data, at)
            at = stray.start() if stray else len(data)
        if at + 10 > len(data):
            raise FastexError("damaged: the JPEG ends in its header")
        marker = data[at + 1]
        if marker in _FRAME_MARKERS:
            break
        end = at + 2 + (data[at + 2] << 8 | data[at + 3])
        if marker == _APP1 and not orientation and data.startswith(b"Exif\0\0", at + 4):
            orientation = exif_orientation(data[at + 4 : end])
        at = end
    bits, rows, columns, samples = _FRAME(data, at + 4)

    def load() -> Plane:
        plane = None
        if bits == 8 and samples in (1, 3):
            try:
                plane = plane_of(simplejpeg.decode_jpeg(data, "GRAY" if samples == 1 else "RGB"))
            except ValueError as warning:
                _check_harmless(str(warning), data)
        plane = plane or _leniently(data, at)
        return _brighter_half(plane) if purpose == "mask" else plane

    return Picture((rows, columns), "u1" if bits <= 8 else "u2", samples > 1, orientation or 1, load)


def _check_harmless(warning: str, data: bytes) -> None:
    if unused := re.search(r"(\d+) extraneous bytes before marker 0x(..)", warning):
        count, end = int(unused[1]), data.rfind(_END)
        is_in_pixels = unused[2].startswith("d") and unused[2] not in ("da", "db", "dd")
        if not is_in_pixels or count <= _MOST_PADDING or not any(data[end - _MOST_PADDING : end]):
            return
    elif not re.search("corrupt|premature", warning, re.IGNORECASE):
        return
    raise FastexError(f"damaged: {warning}")


def _leniently(data: bytes, frame: int) -> Plane:
    import imagecodecs

    if data.find(_END, max(frame, data.find(_SCAN, frame))) < 0:
        raise FastexError("damaged: the JPEG is cut short")
    pixels = imagecodecs.jpeg8_decode(data)
    if pixels.shape[2:] == (4,):  # Inks, inverted as Adobe's programs store them.
        return Plane(as_rgb("CMYK", ~pixels.transpose(2, 0, 1)), None, True)
    return plane_of(pixels)


def _brighter_half(plane: Plane) -> Plane:
    """Compression leaves faint ripples outside every edge of a mask, so non-zero is not enough."""
    greys = plane.values
    if plane.is_colour:
        greys = (np.tensordot(np.array([19595, 38470, 7471], np.uint32), greys, 1)[None] + 2**15) >> 16
    return Plane(greys > greys.max() // 2, None, False)
