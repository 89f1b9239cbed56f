"""PNG, through imagecodecs' libpng, and kornia-rs for small grey files."""

import struct

import imagecodecs
import kornia_rs

from fastex.errors import FastexError
from fastex.inputs.formats.decoder import Plane, Purpose
from fastex.inputs.formats.picture import Picture
from fastex.inputs.formats.planes import exif_orientation, plane_of
from fastex.inputs.formats.simple import pillow_plane

_HEADER = struct.Struct(">12x4sIIBB").unpack_from
_CHUNK = struct.Struct(">I4s").unpack_from
_GREY, _PALETTE, _HAS_COLOUR = 0, 3, 2
# kornia-rs takes half of libpng's time on greys, but holds the GIL, so larger images gain more from threads.
_MOST_FOR_KORNIA = 256 * 256


def open_png(data: bytes, purpose: Purpose) -> Picture:
    name, columns, rows, bits, kind = _HEADER(data)
    if name != b"IHDR":
        raise FastexError("damaged: the PNG has no header")
    is_colour, orientation = bool(kind & _HAS_COLOUR), 1
    is_small_grey = kind == _GREY and bits == 8 and rows * columns <= _MOST_FOR_KORNIA
    at, last = 33, len(data) - 12
    while at < last:
        size, name = _CHUNK(data, at)
        if name != b"IDAT":
            content = data[at + 8 : at + 8 + size]
            if name == b"eXIf":
                orientation = exif_orientation(content)
            elif name == b"PLTE" and kind == _PALETTE:
                is_colour = not content[::3] == content[1::3] == content[2::3]
            elif name == b"tRNS":
                is_small_grey = False
            elif name == b"IEND" or not name.isalpha():
                break
        at += size + 12

    def load() -> Plane:
        if is_small_grey:
            try:
                return plane_of(kornia_rs.io.decode_image_png_u8(data, (rows, columns), "mono"))
            except Exception:  # It also refuses harmless faults, so libpng has the last word.
                pass
        plane = plane_of(imagecodecs.png_decode(data))
        if kind == _PALETTE:
            if purpose != "image":  # libpng has checked the file, but gives no indices.
                return pillow_plane("Png", data, purpose)
            return plane if is_colour else Plane(plane.values[:1], plane.valid, False)
        if bits < 8 and purpose == "labels":  # libpng has stretched them to 0…255.
            return plane._replace(values=plane.values // (255 // (2**bits - 1)))
        return plane

    return Picture((rows, columns), "u2" if bits == 16 else "u1", is_colour, orientation, load)
