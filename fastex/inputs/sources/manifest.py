"""A CSV manifest: an item's files, label and split on each row, and any other columns as text."""

import csv
import os
import posixpath
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from fastex.errors import FastexError, warn
from fastex.inputs.formats import is_image_name
from fastex.inputs.sources.listing import Listing
from fastex.inputs.sources.source import ROLES
from fastex.inputs.sources.walk import NOT_A_FILE, composed, is_special, look_up

_KEYS = ("path", "label", "split", "mask")
_CHANNEL = re.compile(r"paths?\s*:\s*([^\\]+)", re.IGNORECASE)
# The columns that fastex itself puts in a table or an export.
_TAKEN = {"id", "label", "error", "source", "page", "channel", "z", "time"}
_TAKEN |= {"front", "top", "left", "region", "pixels"}


def list_manifest(path: str) -> Listing:
    try:
        with open(path, encoding="utf-8-sig", newline="") as file:
            header, columns = _read(list(file))
        return _listing(header, columns, os.path.dirname(path))
    except UnicodeDecodeError as error:
        raise FastexError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'") from error
    except FastexError as error:
        raise FastexError(f"{path}: {error}") from error


class _Header:
    """The places of the columns that say what a row is."""

    def __init__(self, cells: list[str]) -> None:
        self.titles = [composed(" ".join(cell.split())) for cell in cells]
        self.keys = [title.lower().removesuffix("s") for title in self.titles]
        self.places = {key: self.keys.index(key) for key in _KEYS if key in self.keys}
        self.channels = {
            place: named[1] for place, title in enumerate(self.titles) if (named := _CHANNEL.fullmatch(title))
        }
        self.images = [self.places["path"]] if "path" in self.places else list(self.channels)
        self.used = {*self.places.values(), *self.images}

    def check(self) -> None:
        names = [key for key in self.keys if key in _KEYS]
        if "path" not in names:
            names += [f"path:{name}" for name in self.channels.values()]
        for name in names:
            if names.count(name) > 1:
                raise FastexError(f"there are two '{name}' columns")

    def is_item(self, cells: list[str]) -> bool:
        """Whether this is neither a blank row nor the header again, as in files that were joined."""
        first = self.images[0]
        is_header = cells[first].lower().removesuffix("s") == self.keys[first]
        return not is_header and any(cells[place] for place in self.used)

    def check_row(self, cells: list[str]) -> None:
        if any(cells[len(self.titles) :]):
            raise FastexError(
                "more cells than the header has; put quotes around a cell that holds the separator"
            )
        if any("\n" in cells[place] or "\r" in cells[place] for place in self.used):
            raise FastexError("a cell runs over several lines; look for a quote that is not closed")
        for place in self.images:
            if not cells[place]:
                channel = "" if "path" in self.places else f" of {self.channels[place]}"
                raise FastexError(f"the path{channel} is empty")
        if "split" in self.places and (split := cells[self.places["split"]]).lower() not in ROLES:
            raise FastexError(f"split must be train, test, validation or empty, not {split!r}")


def _find_header(lines: list[str]) -> tuple[int, str]:
    """Pass over any title. Spreadsheets separate by comma, semicolon or tab, as their locale has it."""
    lone_channels = []  # A title such as "Path: plates" looks like one, so a surer header comes first.
    for number, line in enumerate(lines):
        for delimiter in ",;\t" if "path" in line.lower() else "":
            header = _Header(next(csv.reader([line[:65536]], delimiter=delimiter, skipinitialspace=True)))
            if "path" in header.places or len(header.channels) > 1:
                return number, delimiter
            if header.channels:
                lone_channels.append((len(header.titles), number, delimiter))
    if not lone_channels:
        raise FastexError("no header row has a 'path' column, or one for each channel, as 'path:DNA'")
    return max(lone_channels, key=lambda found: found[0])[1:]


def _read(lines: list[str]) -> tuple[_Header, list[Sequence[str]]]:
    start, delimiter = _find_header(lines)
    # The blank line at the end comes out as a row of its own, unless an open quote swallows it.
    reader = csv.reader([*lines[start:], ""], delimiter=delimiter, skipinitialspace=True)
    rows, line = [], start + 1
    try:
        header = _Header(next(reader))
        header.check()
        width, line = len(header.titles), start + reader.line_num + 1
        for cells in reader:
            if cells and start + reader.line_num > len(lines):
                raise FastexError("a quote is not closed")
            cells = [cell.strip() for cell in cells] + [""] * (width - len(cells))
            if header.is_item(cells):
                header.check_row(cells)
                rows.append(cells[:width])
            line = start + reader.line_num + 1
    except (FastexError, csv.Error) as error:
        raise FastexError(f"line {line}: {error}") from error
    return header, list(zip(*rows, strict=True)) or [()] * width


def _listing(header: _Header, columns: list[Sequence[str]], root: str) -> Listing:
    listing, start = Listing(root, []), len(os.path.join(root, ""))
    special: dict[int, str] = {}

    def files(place: int) -> list[str]:
        found = [look_up(os.path.join(root, _tidy(cell))) if cell else ("", 0) for cell in columns[place]]
        special.update({row: columns[place][row] for row, (_, mode) in enumerate(found) if is_special(mode)})
        return [path for path, _ in found]

    def overlays(place: int | None) -> list[str | None] | None:
        return [path or None for path in files(place)] if place is not None and any(columns[place]) else None

    images = {place: files(place) for place in header.images}
    # One spelling for each file, or its rows could fall on both sides of a split.
    first: dict[str, str] = {}
    for cell, path in zip(columns[header.images[0]], images[header.images[0]], strict=True):
        name = path if os.path.splitdrive(cell)[0] or cell[0] in "/\\" else path[start:]
        listing.names.append(first.setdefault(os.path.normpath(path), name.replace(os.sep, "/")))
    if "path" not in header.places:
        listing.channels = {name: images[place] for place, name in header.channels.items()}
    elif header.channels:
        warn("beside a 'path' column, those named 'path:…' are only text: give that one a channel name too")
    own = {key: columns[place] for key, place in header.places.items() if any(columns[place])}
    if "label" in own:
        listing.labels = list(map(composed, own["label"]))
        _warn_of_lookalikes(listing.labels)
    if "split" in own:
        listing.splits["split"] = np.array([ROLES[split.lower()] for split in own["split"]], np.int8)
    regions = _regions_place(header, columns)
    listing.masks, listing.regions = overlays(header.places.get("mask")), overlays(regions)
    listing.problems = {listing.names[row]: f"{cell}: {NOT_A_FILE}" for row, cell in special.items()}
    others = {
        place: title
        for place, title in enumerate(header.titles)
        if place not in header.used and place != regions and (title or any(columns[place]))
    }
    listing.meta = {name: list(map(composed, columns[place])) for place, name in _meta_names(others).items()}
    return listing


def _tidy(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/"))


def _warn_of_lookalikes(labels: list[str]) -> None:
    first: dict[str, str] = {}
    for label in dict.fromkeys(labels):
        other = first.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        if other != label:
            return warn(
                f"the labels {other!r} and {label!r} are two classes: spell them alike if they are one"
            )


def _regions_place(header: _Header, columns: list[Sequence[str]]) -> int | None:
    """A column of that name that names no picture is about something else, such as parts of a brain."""
    places = [
        place
        for place, key in enumerate(header.keys)
        if key == "region" and any(map(is_image_name, columns[place]))
    ]
    plural = [place for place in places if header.titles[place].lower() == "regions"]
    if len(plural) > 1:
        raise FastexError("there are two 'regions' columns")
    if places and not plural:
        warn("the 'region' column is only text: name it 'regions' for a row per label of those images")
    return plural[0] if plural else None


def _meta_names(titles: dict[int, str]) -> dict[int, str]:
    """Give each column a name of its own that HDF5 takes. A title that will do is kept."""
    names = {}
    for place, title in titles.items():
        name = re.sub(r"[/\x00]", "_", title) if title.strip(".") else f"column_{place + 1}"
        names[place] = f"manifest_{name}" if name in _TAKEN else name
    given: set[str] = set()
    for place in sorted(names, key=lambda place: names[place] != titles[place]):
        name, count = names[place], 1
        while names[place] in given or (count > 1 and names[place] in titles.values()):
            count += 1
            names[place] = f"{name}_{count}"
        given.add(names[place])
    return names
