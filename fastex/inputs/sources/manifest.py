"""A CSV manifest: a `path` column, and optional `label`, `split` and `mask` columns."""

import csv
import os
import posixpath
import unicodedata
from collections.abc import Iterator

import numpy as np

from fastex.errors import FastexError
from fastex.inputs.sources.listing import Listing
from fastex.inputs.sources.source import ROLES

_COLUMNS = ("path", "label", "split", "mask")


def list_manifest(path: str) -> Listing:
    try:
        with open(path, encoding="utf-8-sig", newline="") as file:
            columns = _read_columns(iter(file))
    except UnicodeDecodeError as error:
        raise FastexError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'") from error
    except FastexError as error:
        raise FastexError(f"{path}: {error}") from error
    root = os.path.dirname(path)
    # One spelling for each file, or its rows could fall on both sides of a split.
    first: dict[str, str] = {}
    names = map(_tidy, columns["path"])
    listing = Listing(root, [first.setdefault(os.path.normpath(os.path.join(root, n)), n) for n in names])
    if any(columns.get("label", ())):
        # An accent has two spellings that look alike, and would make two classes.
        listing.labels = [unicodedata.normalize("NFC", label) for label in columns["label"]]
    if any(columns.get("split", ())):
        listing.splits["split"] = np.array([ROLES[split.lower()] for split in columns["split"]], np.int8)
    if any(columns.get("mask", ())):
        listing.masks = [os.path.join(root, _tidy(name)) if name else None for name in columns["mask"]]
    return listing


def _tidy(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/"))


def _find_header(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """Pass over any title. Spreadsheets separate by comma, semicolon or tab, as their locale has it."""
    for number, line in enumerate(lines, 1):
        for delimiter in ",;\t":
            cells = next(csv.reader([line[:65536]], delimiter=delimiter, skipinitialspace=True), [])
            header = [cell.strip().lower().removesuffix("s") for cell in cells]
            if "path" in header:
                return number, delimiter, header
    raise FastexError("no header row has a 'path' column (the others are 'label', 'split' and 'mask')")


def _read_columns(lines: Iterator[str]) -> dict[str, list[str]]:
    skipped, delimiter, header = _find_header(lines)
    places = {name: header.index(name) for name in _COLUMNS if name in header}
    for name in places:
        if header.count(name) > 1:
            raise FastexError(f"there are two '{name}' columns")
    columns: dict[str, list[str]] = {name: [] for name in places}
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells] + [""] * len(header)
            row = {name: cells[place] for name, place in places.items()}
            if any(row.values()) and row["path"].lower().removesuffix("s") != "path":
                _check_row(row, surplus=any(cells[len(header) :]))
                for name, cell in row.items():
                    columns[name].append(cell)
    except (FastexError, csv.Error) as error:
        raise FastexError(f"line {skipped + reader.line_num}: {error}") from error
    return columns


def _check_row(row: dict[str, str], surplus: bool) -> None:
    if surplus:
        raise FastexError("more cells than the header has; put quotes around a cell that holds the separator")
    if any("\n" in cell or "\r" in cell for cell in row.values()):
        raise FastexError("a cell runs over several lines; look for a quote that is not closed")
    if not row["path"]:
        raise FastexError("the path is empty")
    if row.get("split", "").lower() not in ROLES:
        raise FastexError(f"split must be train, test, validation or empty, not {row['split']!r}")
