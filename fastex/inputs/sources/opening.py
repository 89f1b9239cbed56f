"""Decide what kind of source the caller gave."""

import glob
import itertools
import os
from collections.abc import Iterator, Set
from typing import Any

from fastex.errors import FastexError
from fastex.inputs.formats.images import FORMATS, reason_of
from fastex.inputs.sources.array_opening import open_arrays
from fastex.inputs.sources.files import FileSource
from fastex.inputs.sources.listing import Listing, list_folder, list_glob, list_paths
from fastex.inputs.sources.manifest import list_manifest
from fastex.inputs.sources.outex import list_suite, problem_folders
from fastex.inputs.sources.source import Source
from fastex.inputs.sources.stack_files import open_stack
from fastex.inputs.sources.stamps import stamp_of


def open_source(source: Any, masks: Any = None, regions: Any = None, axes: Any = None) -> Source:
    source, masks, regions = (
        os.path.expanduser(given) if is_path(given) else given for given in (source, masks, regions)
    )
    if is_path(source):
        stack = open_stack(os.fspath(source))
        return (
            open_arrays(stack, masks, regions, axes)
            if stack
            else _open_files(os.fspath(source), masks, regions)
        )
    if getattr(getattr(source, "dtype", None), "kind", "") in ("O", "U", "T") and len(source.shape) == 1:
        source = list(source)  # a column of paths or of images
    if isinstance(source, Set) and all(map(is_path, source)):
        source = sorted(source, key=os.fspath)
    if isinstance(source, Iterator):
        first = list(itertools.islice(source, 1))
        source = itertools.chain(first, source)
        if first and is_path(first[0]):
            source = list(source)
    if isinstance(source, list | tuple) and source and all(map(is_path, source)):
        if len(source) == 1 and os.path.isdir(source[0]):
            return _open_files(os.fspath(source[0]), masks, regions)
        return _open_files([os.path.abspath(path) for path in source], masks, regions)
    return open_arrays(source, masks, regions, axes)


def is_path(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)


def _open_files(given: str | list[str], masks: Any, regions: Any) -> FileSource:
    # Masks kept inside the source folder are not images to describe.
    skipped = [os.fspath(overlay) for overlay in (masks, regions) if is_path(overlay)]
    description = os.path.abspath(given) if isinstance(given, str) else f"a list of {len(given)} paths"
    try:
        listing = _list(given, skipped) if isinstance(given, str) else list_paths(given, skipped)
    except OSError as error:
        raise FastexError(f"cannot read {error.filename or description}: {reason_of(error)}") from error
    if any(map(listing.is_rooted_at, skipped)):
        listing = listing.without_overlays()
    if not listing.names:
        raise FastexError(f"no images in {given if isinstance(given, str) else description} ({FORMATS})")
    identity = os.path.realpath(given) if isinstance(given, str) else stamp_of(given)
    return FileSource(listing, description, identity, masks, regions)


def _list(given: str, skipped: list[str]) -> Listing:
    path = os.path.abspath(given)
    if os.path.isdir(given):
        return list_suite(path) if problem_folders(path) else list_folder(path, skipped)
    if os.path.isfile(given):
        return list_manifest(path) if path.lower().endswith((".csv", ".tsv")) else list_paths([path], skipped)
    if glob.escape(given) != given:
        return list_glob(given, skipped)
    raise FastexError(f"no such file or folder: {given}")
