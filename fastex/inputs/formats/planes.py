"""From a library's array to a plane: alpha, palettes, inks, orientation and windows."""

import numpy as np

from fastex.inputs.formats.decoder import Plane, Purpose, Window


def plane_of(pixels: np.ndarray) -> Plane:
    """For (H, W), or (H, W, samples) of grey or RGB, either with alpha or without."""
    if pixels.ndim == 2:
        return Plane(pixels[None], None, False)
    values = pixels.transpose(2, 0, 1)
    if len(values) in (2, 4):
        return Plane(values[:-1], both(None, values[-1:] != 0), len(values) == 4)
    return Plane(values, None, len(values) == 3)


def both(valid: np.ndarray | None, also: np.ndarray) -> np.ndarray | None:
    if also.all():
        return valid
    return also if valid is None else valid & also


def through_palette(indices: np.ndarray, palette: np.ndarray, purpose: Purpose) -> Plane:
    """For (H, W) indices into rows of red, green, blue and perhaps alpha."""
    if purpose == "labels":
        return Plane(indices[None], None, False)
    is_colour = bool((palette[1:3] != palette[0]).any())
    colours = palette[: 3 if is_colour else 1]
    valid = both(None, (palette[3:] != 0).take(indices, axis=1)) if len(palette) == 4 else None
    if purpose == "image":
        return Plane(colours.take(indices, axis=1), valid, is_colour)
    inside = colours.any(axis=0).take(indices)
    if valid is None and inside.all() and indices.any():  # Drawn on a background that is not black.
        inside = indices != 0
    return Plane(inside[None], valid, False)


def as_rgb(mode: str, values: np.ndarray) -> np.ndarray:
    """Convert (samples, H, W) bytes from one of Pillow's colour modes, such as CMYK."""
    from PIL import Image

    image = Image.frombytes(mode, values.shape[:0:-1], values.transpose(1, 2, 0).tobytes())
    return np.asarray(image.convert("RGB")).transpose(2, 0, 1)


def exif_orientation(exif: bytes) -> int:
    from PIL import Image

    tags = Image.Exif()
    try:
        tags.load(exif)
        return int(tags.get(0x0112, 1))
    except Exception:  # A viewer shows the picture all the same.
        return 1


def _turns(orientation: int) -> tuple[bool, bool, bool]:
    """Whether an EXIF or TIFF orientation swaps the axes, then reverses the rows, and the columns."""
    return orientation in (5, 6, 7, 8), orientation in (3, 4, 7, 8), orientation in (2, 3, 6, 7)


def upright_shape(shape: tuple[int, int], orientation: int) -> tuple[int, int]:
    return (shape[1], shape[0]) if _turns(orientation)[0] else shape


def upright(plane: Plane, orientation: int) -> Plane:
    if orientation == 1:
        return plane
    swapped, up, left = _turns(orientation)

    def turn(array: np.ndarray) -> np.ndarray:
        return (array.swapaxes(1, 2) if swapped else array)[:, :: -1 if up else 1, :: -1 if left else 1]

    return Plane(turn(plane.values), None if plane.valid is None else turn(plane.valid), plane.is_colour)


def stored_window(window: Window | None, shape: tuple[int, int], orientation: int) -> tuple[range, range]:
    """The stored rows and columns that a window of the upright plane shows. `shape` is as stored."""
    if window is None:
        return range(shape[0]), range(shape[1])
    swapped, *reversals = _turns(orientation)
    spans = []
    for part, size, is_reversed in zip(window, upright_shape(shape, orientation), reversals, strict=True):
        start, stop, _ = part.indices(size)
        spans.append(range(size - stop, size - start) if is_reversed else range(start, stop))
    return (spans[1], spans[0]) if swapped else (spans[0], spans[1])


def cropped(plane: Plane, window: Window | None) -> Plane:
    if window is None:
        return plane
    valid = None if plane.valid is None else plane.valid[:, *window]
    return Plane(plane.values[:, *window], valid, plane.is_colour)
