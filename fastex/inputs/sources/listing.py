"""Find the image files of a folder, a glob or a list of paths."""

import glob
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fastex.errors import FastexError
from fastex.inputs.formats.images import PLUGINS, UNREAD
from fastex.inputs.sources.source import ROLES, TEST, TRAIN

_SUFFIXES = {*PLUGINS, *UNREAD}
_SYSTEM_FOLDERS = {"__macosx", "$recycle.bin", "system volume information", "lost+found", "@eadir"}
# What segmentation tools add to an image's name, as in well1_cp_masks.png.
OVERLAY_ENDING = re.compile(r"[-_. ](cp_masks|masks?|labels?|seg|segmentation)\.\w+$", re.IGNORECASE)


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

    def is_rooted_at(self, folder: str) -> bool:
        return os.path.realpath(folder) == os.path.realpath(self.root)

    def without_overlays(self) -> "Listing":
        """Leave out the files that are named as masks or label images."""
        kept = [not OVERLAY_ENDING.search(name) for name in self.names]
        return Listing(
            self.root,
            list(itertools.compress(self.names, kept)),
            self.labels and list(itertools.compress(self.labels, kept)),
            {name: roles[kept] for name, roles in self.splits.items()},
            self.masks and list(itertools.compress(self.masks, kept)),
        )


def is_image_name(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in _SUFFIXES


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM_FOLDERS


def image_names(folder: str, skipped: Sequence[str] = ()) -> list[str]:
    """Return the sorted paths of the images below a folder, leaving out the `skipped` folders."""
    names = sorted(_walk(folder, "", frozenset(map(os.path.realpath, skipped))))
    if unread := {name for name in names if name.lower().endswith(UNREAD)}:
        stems = {os.path.splitext(name)[0] for name in names if name not in unread}
        converted = {name for name in unread if os.path.splitext(name)[0] in stems}
        return [name for name in names if name not in converted]
    return names


def _walk(folder: str, prefix: str, skipped: frozenset[str]) -> Iterator[str]:
    real = os.path.realpath(folder)
    skipped |= {real}  # so that a link back to a parent is not followed
    with os.scandir(folder) as entries:
        for entry in entries:
            if _is_hidden(entry.name):
                continue
            if not entry.is_dir():
                if is_image_name(entry.name) and (entry.is_file() or not os.path.exists(entry.path)):
                    yield prefix + entry.name
            elif os.path.realpath(entry.path) not in skipped:
                try:
                    yield from _walk(entry.path, f"{prefix}{entry.name}/", skipped)
                except OSError:
                    yield prefix + entry.name  # it becomes a failed row that gives the reason


def _labelled(root: str, names: list[str]) -> Listing:
    labels = [name.partition("/")[0] if "/" in name else "" for name in names]
    tops = {label.lower() for label in set(labels)} - {""}
    splits = {}
    if len(tops) > 1 and tops <= ROLES.keys():  # train/ and test/ name a split, and hold the classes
        roles = {top: ROLES[top] for top in tops}
        if TEST not in roles.values():  # then val/ is what is held out
            roles = {top: role or TEST for top, role in roles.items()}
        if TRAIN in roles.values():
            splits["split"] = np.array([roles.get(label.lower(), 0) for label in labels], np.int8)
        labels = [name.split("/")[1] if name.count("/") > 1 else "" for name in names]
    return Listing(root, names, labels if any(labels) else None, splits)


def list_folder(folder: str, skipped: Sequence[str]) -> Listing:
    return _labelled(folder, image_names(folder, skipped))


def list_glob(pattern: str, skipped: Sequence[str]) -> Listing:
    parts = Path(pattern).parts
    fixed = list(itertools.takewhile(lambda part: glob.escape(part) == part, parts))
    root = os.path.abspath(Path(*fixed))
    folders = (os.path.join(os.path.abspath(folder), "") for folder in skipped)
    left_out = tuple(folder for folder in folders if not os.path.join(root, "").startswith(folder))
    names: set[str] = set()
    for match in glob.iglob(os.path.join(*parts[len(fixed) :]), root_dir=root, recursive=True):
        path, name = os.path.join(root, match), match.replace(os.sep, "/").rstrip("/")
        if any(map(_is_hidden, name.split("/"))) or os.path.join(path, "").startswith(left_out):
            continue
        if os.path.isdir(path):
            names.update(f"{name}/{below}" for below in image_names(path, skipped))
        elif is_image_name(name):
            names.add(name)
    return _labelled(root, sorted(names))


def list_paths(paths: Sequence[str], skipped: Sequence[str]) -> Listing:
    """Keep the order given. A folder among the paths stands for its images."""
    try:
        root = os.path.commonpath({os.path.dirname(path) for path in paths})
    except ValueError as error:
        raise FastexError("these paths are on several drives: list them in a CSV manifest") from error
    start = len(os.path.join(root, ""))
    names = []
    for path in paths:
        name = path[start:].replace(os.sep, "/")
        if os.path.isdir(path):
            names += [f"{name}/{below}" for below in image_names(path, skipped)]
        else:
            names.append(name)
    return _labelled(root, names)
