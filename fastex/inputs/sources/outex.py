"""An Outex suite: `images/`, and a numbered folder of lists for each problem."""

import os
from pathlib import Path

import numpy as np

from fastex.errors import FastexError
from fastex.inputs.sources.listing import Listing, problems_of
from fastex.inputs.sources.source import TEST, TRAIN
from fastex.inputs.sources.walk import walk


def problem_folders(folder: str) -> list[Path]:
    """Return the problems of a suite; none if the folder is not a suite."""
    root = Path(folder)
    if not (root / "images").is_dir():
        return []
    return sorted(path.parent for path in root.glob("*/train.txt") if path.parent.name.isdigit())


def list_suite(folder: str) -> Listing:
    """List the images that any problem uses. A list may say .ras where the file is .bmp."""
    present = walk(os.path.join(folder, "images"))
    by_stem = {name.rpartition(".")[0]: name for name in present}
    labels: dict[str, str] = {}
    roles: dict[str, dict[str, int]] = {}
    for problem in problem_folders(folder):
        classes = {number: name for name, number in _read_list(problem / "classes.txt")}
        role_of = roles[problem.name] = {}
        for role, path in ((TRAIN, problem / "train.txt"), (TEST, problem / "test.txt")):
            for listed, number in _read_list(path):
                name = listed if listed in present else by_stem.get(listed.rpartition(".")[0], listed)
                if number not in classes:
                    raise FastexError(f"{path}: {listed} has class {number}, which classes.txt lacks")
                if labels.setdefault(name, classes[number]) != classes[number]:
                    raise FastexError(f"{path}: {listed} is {classes[number]} here, {labels[name]} elsewhere")
                if role_of.setdefault(name, role) != role:
                    raise FastexError(f"{path}: {listed} is in train.txt too")
    names = sorted(labels)
    splits = {
        key: np.array([role_of.get(name, 0) for name in names], np.int8) for key, role_of in roles.items()
    }
    found = {f"images/{name}": present.get(name) for name in names}
    return Listing(folder, list(found), [labels[name] for name in names], splits, problems=problems_of(found))


def _read_list(path: Path) -> list[tuple[str, int]]:
    """Read lines of a name and a class number, which follow a line that counts them."""
    try:
        lines = [words for line in path.read_text("utf-8-sig").splitlines() if (words := line.split())]
        stated = int(lines.pop(0)[0]) if lines and len(lines[0]) == 1 else len(lines)
        entries = [(words[0], int(words[1])) for words in lines]
    except (ValueError, IndexError) as error:
        raise FastexError(f"{path}: expected a count, then a name and a class number on each line") from error
    if stated != len(entries):
        raise FastexError(f"{path}: its first line says {stated} entries, but it has {len(entries)}")
    return entries
