"""Finding the mask or label image that goes with each image file."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastex.errors import FastexError
from fastex.inputs.arrays import as_array, one_each
from fastex.inputs.sources.listing import OVERLAY_ENDING, Listing, image_names

# A file, an array, the reason why there is none, or None where none is wanted.
Overlay = str | np.ndarray | FastexError | None
MASK, LABELS = "mask", "label image"


def match_overlays(given: Any, listing: Listing, what: str) -> Sequence[Overlay]:
    """Return one for each image, from a folder, or from one file or array, or from a list of those."""
    if not isinstance(given, str | os.PathLike):
        return [_as_overlay(overlay) for _, overlay in one_each(listing.names, given, what)]
    path = os.path.abspath(given)
    if os.path.isfile(path):
        return [path] * len(listing.names)
    if not os.path.isdir(path):
        raise FastexError(f"no such file or folder of {what}s: {os.fspath(given)}")
    plain: dict[str, list[str]] = {}
    marked: dict[str, list[str]] = {}
    beside = listing.is_rooted_at(path)  # then a plain name is the image itself
    for name in image_names(path):
        if not beside:
            plain.setdefault(os.path.splitext(name)[0], []).append(name)
        if ending := OVERLAY_ENDING.search(name):
            marked.setdefault(name[: ending.start()], []).append(name)

    def match(name: str) -> Overlay:
        stem = os.path.splitext(name)[0]
        found = plain.get(stem) or marked.get(stem, [])
        if name in found or len(found) == 1:
            return os.path.join(path, name if name in found else found[0])
        if found:
            return FastexError(f"several {what}s match: {', '.join(found)}")
        wanted = f"{stem}_masks" if beside else f"{stem} or {stem}_masks"
        return FastexError(f"no {what} named {wanted}, as PNG, TIFF or another image format")

    return [match(name) for name in listing.names]


def _as_overlay(overlay: Any) -> Overlay:
    if isinstance(overlay, str | os.PathLike):
        return os.path.abspath(overlay)
    return None if overlay is None else as_array(overlay)
