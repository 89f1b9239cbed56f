"""Decide what kind of source the caller gave."""

import glob
import itertools
import os
from collections.abc import Iterator, Set
from typing import Any

from fastex.errors import FastexError
from fastex.inputs.formats import FORMATS, reason_of
from fastex.inputs.images import Axes
from fastex.inputs.sources.array_opening import open_arrays
from fastex.inputs.sources.files import FileSource
from fastex.inputs.sources.listing import Listing, list_folder, list_glob, list_paths
from fastex.inputs.sources.manifest import list_manifest
from fastex.inputs.sources.outex import list_suite, problem_folders
from fastex.inputs.sources.source import Source
from fastex.inputs.sources.stack_files import open_stack, stores_of
from fastex.inputs.sources.stamps import stamp_of


def open_source(
    source: Any,
    masks: Any = None,
    regions: Any = None,
    root: str | os.PathLike[str] | None = None,
    axes: Axes = Axes(),
) -> Source:
    """Open whatever `extract` takes. `root` is the folder from which files are named and labelled."""
    source, masks, regions = (
        os.path.expanduser(given) if is_path(given) else given for given in (source, masks, regions)
    )
    source = (open_stack(source) or source) if is_path(source) else _gathered(source)
    if is_path(source):
        return _open_files(source, masks, regions, root, axes)
    if isinstance(source, list | tuple) and source and all(map(is_path, source)):
        is_folder = len(source) == 1 and os.path.isdir(source[0])
        given = os.fspath(source[0]) if is_folder else list(map(os.path.abspath, source))
        return _open_files(given, masks, regions, root, axes)
    if root is not None:
        raise FastexError("root is the folder that image files are named from, but these images are numbered")
    stores_of(source, masks, regions)  # Now, since a single image is loaded as it is opened.
    return open_arrays(source, masks, regions, axes)


def is_path(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)


def _gathered(source: Any) -> Any:
    """Return paths as a list, in whatever they came."""
    if getattr(getattr(source, "dtype", None), "kind", "") in ("O", "U", "T") and len(source.shape) == 1:
        return list(source)  # a column of paths or of images
    if isinstance(source, Set) and all(map(is_path, source)):
        return sorted(source, key=os.fspath)
    if isinstance(source, Iterator):
        first = list(itertools.islice(source, 1))
        source = itertools.chain(first, source)
        return list(source) if first and is_path(first[0]) else source
    return source


def _open_files(given: str | list[str], masks: Any, regions: Any, root: Any, axes: Axes) -> FileSource:
    # Masks kept inside the source folder are not images to describe.
    skipped = [os.fspath(overlay) for overlay in (masks, regions) if is_path(overlay)]
    description = os.path.abspath(given) if isinstance(given, str) else f"a list of {len(given)} paths"
    identity: Any = os.path.realpath(given) if isinstance(given, str) else stamp_of(given)
    try:
        listing, by_folders = _list(given, skipped)
    except OSError as error:
        raise FastexError(f"cannot read {error.filename or description}: {reason_of(error)}") from error
    if any(map(listing.lies_in, skipped)):
        listing = listing.without_overlays()
    if not listing.names:
        raise FastexError(f"no images in {given if isinstance(given, str) else description} ({FORMATS})")
    if root is not None:
        names, listing = listing.names, listing.named_from(_checked_root(root))
        if listing.names != names:
            identity = [identity, os.path.realpath(listing.root)]
    if by_folders:
        listing = listing.labelled(is_part=root is not None)
    return FileSource(listing, description, identity, masks, regions, axes)


def _checked_root(root: Any) -> str:
    if not is_path(root) or not os.path.isdir(os.path.expanduser(root)):
        raise FastexError(f"root must be a folder that holds the images, not {str(root)!r}")
    return os.path.abspath(os.path.expanduser(root))


def _list(given: str | list[str], skipped: list[str]) -> tuple[Listing, bool]:
    """Return the listing, and whether its folders name the classes."""
    if isinstance(given, list):
        return list_paths(given, skipped), True
    path = os.path.abspath(given)
    if os.path.isdir(given):
        return (list_suite(path), False) if problem_folders(path) else (list_folder(path, skipped), True)
    if os.path.isfile(given) and path.lower().endswith((".csv", ".tsv")):
        return list_manifest(path), False
    if os.path.exists(given):
        return list_paths([path], skipped), True
    if glob.escape(given) != given:
        return list_glob(given, skipped), True
    raise FastexError(f"no such file or folder: {given}")
