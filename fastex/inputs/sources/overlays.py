"""Reading the masks and label images that go with image files."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastex.errors import FastexError
from fastex.inputs.arrays import check_fits
from fastex.inputs.formats import open_image
from fastex.inputs.formats.decoder import Decoder, Geometry, Place, Properties, Window
from fastex.inputs.images import Images
from fastex.inputs.layouts import as_mask
from fastex.inputs.sources.matching import MASK, Overlay
from fastex.inputs.sources.planes import Subject
from fastex.inputs.sources.stamps import array_state, file_state

_AXES = ("channel", "z", "time", "series")


def overlay_state(overlay: Overlay) -> Any:
    if isinstance(overlay, str):
        return overlay, file_state(overlay)
    return str(overlay) if isinstance(overlay, FastexError) else array_state(overlay)


class OverlayReader:
    """Gives the planes of an overlay that go with those of an image file."""

    def __init__(self, overlay: str | np.ndarray | FastexError, what: str, image: Properties) -> None:
        if isinstance(overlay, FastexError):
            raise FastexError(str(overlay))
        self.what, self.image = what, image
        self.name = f"{what} {os.path.basename(overlay)}" if isinstance(overlay, str) else what
        self.decoder: Decoder | None = None
        self.kept: dict[int, np.ndarray] = {}
        try:
            self.numbers = _matching_planes(image.places, self._open(overlay))
        except FastexError as error:
            self.close()
            raise FastexError(f"{self.name}: {error}") from error

    def _open(self, overlay: str | np.ndarray) -> Sequence[Place]:
        if isinstance(overlay, str):
            self.decoder = open_image(overlay, "mask" if self.what == MASK else "labels")
            _check_geometry(self.decoder.properties.geometry, self.image.geometry)
            return self.decoder.properties.places
        planes = as_mask(overlay) if self.what == MASK else overlay
        planes = np.ma.filled(planes, 0)
        self.kept = dict(enumerate(planes if overlay.ndim == 3 else [planes]))
        return [Place(page) for page in self.kept]

    def close(self) -> None:
        if self.decoder:
            self.decoder.close()

    def read(self, subject: Subject, images: Images, window: Window | None) -> np.ndarray:
        """The overlay of a subject's `images`, or of their `window`; as a stack of one."""
        samples = len(images.values) // len(subject.planes)
        chosen = (
            subject.planes[at // samples] for at, values in enumerate(images.values) if values is not None
        )
        kinds = {tuple(self.numbers[plane] for _, plane in slices) for slices in chosen}
        first, *others = (self._stacked(numbers, images.first.shape[1:], window) for numbers in kinds)
        if not all(np.array_equal(first, other) for other in others):
            raise FastexError(
                f"{self.name} differs between the channels: measure one at a time, or give one for all"
            )
        return first

    def _stacked(self, numbers: Sequence[int], sides: tuple[int, ...], window: Window | None) -> np.ndarray:
        planes = [self._plane(number, window) for number in dict.fromkeys(numbers)]
        for plane in planes:
            check_fits(plane.shape if len(sides) == 2 else (len(planes), *plane.shape), sides, self.what)
        return planes[0][None] if len(sides) == 2 else np.stack(planes)[None]

    def _plane(self, number: int, window: Window | None) -> np.ndarray:
        try:
            if self.decoder and window and self.decoder.properties.chunk:
                check_fits(self.decoder.properties.shape, self.image.shape, self.what)
                return self.decoder.read(number, window).values[0]
            if self.decoder and number not in self.kept:
                self.kept = {number: self.decoder.read(number).values[0]}
        except FastexError as error:
            raise FastexError(f"{self.name}: {error}") from error
        if window is None:
            return self.kept[number]
        check_fits(self.kept[number].shape, self.image.shape, self.what)
        return self.kept[number][window]


def _varying(places: Sequence[Place]) -> list[str]:
    return [axis for axis in _AXES if len({getattr(place, axis) for place in places}) > 1]


def _keys(places: Sequence[Place], axes: Sequence[str]) -> list[tuple[int, ...]]:
    return [tuple(getattr(place, axis) for axis in axes) for place in places]


def _matching_planes(image: Sequence[Place], overlay: Sequence[Place]) -> Sequence[int]:
    """For each plane of the image, the overlay's: by the axes that it names, or else in order."""
    if len(overlay) == 1:
        return [0] * len(image)
    axes = _varying(overlay)
    by_key = {key: number for number, key in enumerate(_keys(overlay, axes))}
    if len(by_key) == len(overlay) and by_key.keys() == set(keys := _keys(image, axes)):
        return [by_key[key] for key in keys]
    # Programs often misname a stack's only axis, so one axis goes by its order, whatever it is called.
    if len(overlay) == len(image) and (len(axes) < 2 or not _varying(image) or axes == _varying(image)):
        return range(len(image))
    spots = _keys(image, ("series", "time", "z"))
    ranks = {spot: rank for rank, spot in enumerate(sorted(set(spots)))}
    if len(ranks) == len(overlay) and len(axes) < 2:  # The same for every channel.
        return [ranks[spot] for spot in spots]
    raise FastexError(f"it has {_counted(overlay)}, but the image has {_counted(image)}")


def _counted(places: Sequence[Place]) -> str:
    sizes = ", ".join(f"{len(set(_keys(places, [axis])))} along {axis}" for axis in _varying(places))
    return f"{len(places)} pages" + (f" ({sizes})" if sizes else "")


def _check_geometry(overlay: Geometry | None, image: Geometry | None) -> None:
    if overlay is None or image is None:
        return
    spacings = np.array([overlay.spacing, image.spacing])
    if overlay.affine is None or image.affine is None:  # Then the units may differ.
        spacings /= spacings[:, 2:]
    if not np.allclose(spacings[0], spacings[1], rtol=1e-3):
        shown = (" × ".join(f"{side:.4g}" for side in one.spacing) for one in (overlay, image))
        raise FastexError("its spacing is {}, and the image's {}: resample it to the image".format(*shown))
    if overlay.affine is not None and image.affine is not None:
        voxel = min(image.spacing)
        if not np.allclose(
            overlay.affine[:3, :3], image.affine[:3, :3], rtol=0, atol=1e-3 * max(image.spacing)
        ):
            raise FastexError("its orientation differs from the image's: reorient it to the image")
        if not np.allclose(overlay.affine[:3, 3], image.affine[:3, 3], rtol=0, atol=0.1 * voxel):
            raise FastexError("its origin differs from the image's: resample it to the image")
