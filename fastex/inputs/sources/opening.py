"""Decide what kind of source the caller gave."""

import glob
import itertools
import os
from collections.abc import Iterator, Set
from typing import Any

import numpy as np

from fastex.errors import FastexError
from fastex.inputs.arrays import Series, Stack, is_plane, open_images
from fastex.inputs.formats.images import FORMATS, reason_of
from fastex.inputs.sources.arrays import SeriesSource, StackSource
from fastex.inputs.sources.files import FileSource
from fastex.inputs.sources.listing import Listing, list_folder, list_glob, list_paths
from fastex.inputs.sources.manifest import list_manifest
from fastex.inputs.sources.outex import list_suite, problem_folders
from fastex.inputs.sources.source import Source
from fastex.inputs.sources.stack_files import FileStack, open_stack
from fastex.inputs.sources.stamps import stamp_of


def open_source(source: Any, masks: Any = None, regions: Any = None) -> Source:
    source, masks, regions = (
        os.path.expanduser(given) if is_path(given) else given for given in (source, masks, regions)
    )
    if is_path(source):
        stack = open_stack(os.fspath(source))
        return (
            _open_arrays(stack, masks, regions) if stack else _open_files(os.fspath(source), masks, regions)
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
    return _open_arrays(source, masks, regions)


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


def _open_arrays(images: Any, masks: Any, regions: Any) -> Source:
    masks, regions = _stacked_overlay(masks), _stacked_overlay(regions)
    listed = any(not (each is None or hasattr(each, "shape") or is_plane(each)) for each in (masks, regions))
    opened = open_images(images, None if listed and hasattr(images, "shape") else masks)
    if listed and isinstance(opened, Stack):
        # Each overlay in a list may have its own fault, so the images go one by one too.
        opened = Series([image for part, _ in opened.frames() for image in part], masks)
    if not (opened.count if isinstance(opened, Stack) else opened.head):
        raise FastexError("no images: the source is empty")
    if isinstance(opened, Stack):
        return StackSource(opened, regions, images if isinstance(images, FileStack) else None)
    return SeriesSource(opened, masks is not None, regions)


def _stacked_overlay(given: Any) -> Any:
    if not is_path(given):
        return given
    stack = open_stack(os.fspath(given))
    if stack is None:
        raise FastexError(
            f"arrays have no names to match in {given}: give an array, a .npy or file.h5:/dataset"
        )
    return np.asarray(stack) if is_plane(stack) else stack
