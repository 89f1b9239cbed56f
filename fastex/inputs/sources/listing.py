"""The items of a folder, a glob or a list of paths, with the labels and splits that their names give."""

import dataclasses
import functools
import glob
import itertools
import os
import re
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fastex.errors import FastexError
from fastex.inputs.formats import stem_of
from fastex.inputs.sources.source import ROLES, TEST, TRAIN
from fastex.inputs.sources.walk import NOT_A_FILE, Found, composed, inside, is_special, look_up, walk

# What segmentation tools add to an image's stem, as in well1_cp_masks.png.
_OVERLAY_ENDING = re.compile(r"[-_. ](cp_masks|masks?|labels?|seg|segmentation)$", re.IGNORECASE)


def marked_stem(name: str) -> str | None:
    """Return the stem of the image that this file is named as an overlay of, if it is."""
    ending = _OVERLAY_ENDING.search(stem_of(name)) or _OVERLAY_ENDING.search(name.rpartition(".")[0])
    return name[: ending.start()] if ending else None


@dataclass
class Listing:
    """Files named with "/" from `root`, and what their source says of each."""

    root: str
    names: list[str]
    labels: list[str] | None = None
    splits: dict[str, np.ndarray] = field(default_factory=dict)
    masks: list[str | None] | None = None
    regions: list[str | None] | None = None
    channels: dict[str, list[str]] = field(default_factory=dict)  # each item's file, for each named channel
    meta: dict[str, list[str]] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)  # by name, why an item must not be opened

    def lies_in(self, folder: str) -> bool:
        return inside(os.path.realpath(self.root), os.path.realpath(folder)) is not None

    def without_overlays(self) -> "Listing":
        """Leave out the files that are named as masks or label images."""
        kept = [marked_stem(name) is None for name in self.names]

        def keep(column: Any) -> Any:
            return column and list(itertools.compress(column, kept))

        return Listing(
            self.root,
            keep(self.names),
            keep(self.labels),
            {name: roles[kept] for name, roles in self.splits.items()},
            keep(self.masks),
            keep(self.regions),
            {name: keep(paths) for name, paths in self.channels.items()},
            {name: keep(texts) for name, texts in self.meta.items()},
            self.problems,
        )

    def named_from(self, root: str) -> "Listing":
        """The same files, named from another folder."""
        real_root = os.path.realpath(root)

        @functools.cache
        def prefix_of(folder: str) -> str | None:
            path = os.path.normpath(os.path.join(self.root, folder))
            below = inside(path, root)
            if below is None:  # one of the two may be spelled through a link
                below = inside(os.path.realpath(path), real_root)
            return below and below + "/"

        def rename(name: str) -> str:
            folder, slash, base = name.rpartition("/")
            if (prefix := prefix_of(folder + slash)) is None:
                raise FastexError(f"{os.path.join(self.root, name)} is not inside the root, {root}")
            return prefix + base

        names = list(map(rename, self.names))
        problems = {rename(name): why for name, why in self.problems.items()}
        return dataclasses.replace(self, root=root, names=names, problems=problems)

    def labelled(self, is_part: bool) -> "Listing":
        """Take the classes, and any split, from the top folders. A part may lack some of those."""
        labels = [name.partition("/")[0] if "/" in name else "" for name in self.names]
        tops = {label.lower() for label in set(labels)} - {""}
        if is_part and tops:
            tops |= {path.name.lower() for path in Path(self.root).glob("*/")} & ROLES.keys()
        splits = {}
        if len(tops) > 1 and tops <= ROLES.keys():  # train/ and test/ name a split, and hold the classes
            roles = {top: ROLES[top] for top in tops}
            if TEST not in roles.values():  # then val/ is what is held out
                roles = {top: role or TEST for top, role in roles.items()}
            if TRAIN in roles.values():
                splits["split"] = np.array([roles.get(label.lower(), 0) for label in labels], np.int8)
            labels = [name.split("/")[1] if name.count("/") > 1 else "" for name in self.names]
        return dataclasses.replace(
            self, labels=list(map(composed, labels)) if any(labels) else None, splits=splits
        )


def problems_of(found: Found) -> dict[str, str]:
    return {name: why for name, why in found.items() if why}


def list_folder(folder: str, skipped: Sequence[str], parts: Sequence[str] = ()) -> Listing:
    found = walk(folder, skipped, parts)
    return Listing(folder, list(found), problems=problems_of(found))


def list_glob(pattern: str, skipped: Sequence[str]) -> Listing:
    folder, parts = _split_glob(pattern)
    return list_folder(folder, skipped, parts)


def _split_glob(pattern: str) -> tuple[str, list[str]]:
    """Return the fixed folder and the parts to match below it."""
    folder, parts = "", list(Path(pattern).parts)
    # Brackets in the name of a folder that exists, as in "plate [2]", stand for themselves.
    while len(parts) > 1 and (glob.escape(parts[0]) == parts[0] or os.path.isdir(Path(folder, parts[0]))):
        folder = os.path.join(folder, parts.pop(0))
    return look_up(os.path.abspath(folder))[0], parts


def list_paths(paths: Sequence[str], skipped: Sequence[str]) -> Listing:
    """Keep the order given. A folder or a glob among the paths stands for its images."""
    entries = list(map(look_up, paths))
    globs = {path: _split_glob(path) for path, mode in entries if not mode and ("*" in path or "?" in path)}
    try:
        root = os.path.commonpath(
            {globs[path][0] if path in globs else os.path.dirname(path) for path, _ in entries}
        )
    except ValueError as error:
        raise FastexError("these paths are on several drives: list them in a CSV manifest") from error
    start, left_out = len(os.path.join(root, "")), set(map(os.path.realpath, skipped))

    def below(folder: str, parts: Sequence[str]) -> Found:
        return walk(root, skipped, parts, os.path.join(folder, "")[start:].replace(os.sep, "/"))

    listing = Listing(root, [])
    for path, mode in entries:
        found: Found = {path[start:].replace(os.sep, "/"): NOT_A_FILE if is_special(mode) else None}
        if stat.S_ISDIR(mode):
            found = {} if os.path.realpath(path) in left_out else below(path, ())
        elif path in globs:
            found = below(*globs[path]) or dict.fromkeys(found, "no image matches this pattern")
        listing.names += found
        listing.problems |= problems_of(found)
    return listing
