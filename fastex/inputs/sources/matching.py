"""Finding the mask or label image that goes with each image file."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastex.errors import FastexError
from fastex.inputs.arrays import as_array, is_plane, one_each
from fastex.inputs.formats import is_image_name, reason_of, stem_of
from fastex.inputs.sources.listing import Listing, marked_stem
from fastex.inputs.sources.walk import composed, inside, walk

# A file, an array, the reason why there is none, or None where none is wanted.
Overlay = str | np.ndarray | FastexError | None
MASK, LABELS = "mask", "label image"


def match_overlays(given: Any, listing: Listing, what: str, ndim: int = 2) -> Sequence[Overlay]:
    """Return one for each image, from a folder, or from one file or array, or from a list of those."""
    if not isinstance(given, str | os.PathLike):
        ndim = 3 if len(listing.names) == 1 and is_plane(given, 3) else ndim  # The planes of the only file.
        return [_as_overlay(overlay) for _, overlay in one_each(listing.names, given, what, ndim)]
    path = os.path.abspath(given)
    if os.path.isfile(path):
        return [path] * len(listing.names)
    if not os.path.isdir(path):
        raise FastexError(f"no such file or folder of {what}s: {os.fspath(given)}")
    return list(map(_Folder(path, listing.root, what).match, listing.names))


class _Folder:
    """Masks or label images, found by their images' stems."""

    def __init__(self, path: str, image_root: str, what: str) -> None:
        self.path, self.what = path, what
        self.real, self.image_root = os.path.realpath(path), os.path.realpath(image_root)
        try:
            self.found = walk(path)
        except OSError as error:
            raise FastexError(f"cannot read {path}: {reason_of(error)}") from error
        self.plain: dict[str, list[str]] = {}
        self.marked: dict[str, list[str]] = {}
        for name in filter(is_image_name, self.found):
            self.plain.setdefault(composed(stem_of(name)), []).append(name)
            if stem := marked_stem(name):
                self.marked.setdefault(composed(stem), []).append(name)

    def _marked_for(self, name: str) -> list[str]:
        """Tools that take off only the last extension write a.ome_masks.png for a.ome.tif."""
        stems = (os.path.splitext(name)[0], stem_of(name))
        return next(filter(None, (self.marked.get(composed(stem)) for stem in stems)), [])

    def match(self, name: str) -> Overlay:
        stem = composed(stem_of(name))
        own = inside(os.path.normpath(os.path.join(self.image_root, name)), self.real)  # if it lies in here
        found = (own != name and self.plain.get(stem)) or self._marked_for(name)
        if own and not found:
            found = self._marked_for(own)
        if len(found) > 1:  # the same name is nearest, then the same up to the last dot
            found = (
                [other for other in found if composed(other) == composed(name)]
                or [other for other in found if os.path.splitext(other)[0] == os.path.splitext(name)[0]]
                or found
            )
        if len(found) > 1:
            return FastexError(f"several {self.what}s match: {', '.join(found)}")
        if not found:
            wanted = f"{stem}_masks" if own == name else f"{stem} or {stem}_masks"
            return FastexError(f"no {self.what} named {wanted}, as PNG, TIFF or another image format")
        if problem := self.found[found[0]]:
            return FastexError(f"{self.what} {found[0]}: {problem}")
        return os.path.join(self.path, found[0])


def _as_overlay(overlay: Any) -> Overlay:
    if isinstance(overlay, str | os.PathLike):
        return os.path.abspath(overlay)
    return None if overlay is None else as_array(overlay)
