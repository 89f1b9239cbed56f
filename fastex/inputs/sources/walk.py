"""The one walk by which folders, globs and lists of paths find their image files."""

import errno
import fnmatch
import heapq
import os
import re
import stat
import unicodedata
from collections.abc import Sequence

from fastex.inputs.formats import is_image_name, is_readable_name, reason_of, stem_of

_SYSTEM_FOLDERS = {"__macosx", "$recycle.bin", "system volume information", "lost+found", "@eadir"}
_EXTENSION = re.compile(r"\.[a-zA-Z]\w{0,4}$")
NOT_A_FILE = "it is a pipe, socket or device, not a file"

Found = dict[str, str | None]  # Names with "/", each with the reason why it must not be opened, if any.


def composed(text: str) -> str:
    """An accent has two spellings that look alike, and macOS prefers the other one."""
    return unicodedata.normalize("NFC", text)


def inside(path: str, folder: str) -> str | None:
    """Return the name of a path below a folder, with "/": empty for the folder itself, None if outside."""
    start = folder if folder.endswith(os.sep) else folder + os.sep
    if not os.path.normcase(path + os.sep).startswith(os.path.normcase(start)):
        return None
    return path[len(start) :].replace(os.sep, "/")


def look_up(path: str) -> tuple[str, int]:
    """Return a path with its accents as the disk spells them, and its mode; 0 if opening it will fail."""
    try:
        return path, os.stat(path).st_mode
    except (OSError, ValueError):
        folder, name = os.path.split(path)
        if path.isascii() or not name:
            return path, 0
    folder = look_up(folder)[0]
    spellings = (os.path.join(folder, unicodedata.normalize(form, name)) for form in ("NFC", "NFD"))
    found = next(filter(os.path.exists, (os.path.join(folder, name), *spellings)), None)
    return look_up(found) if found else (path, 0)


def is_special(mode: int) -> bool:
    """Whether opening such a file could wait for ever."""
    return bool(mode) and not stat.S_ISREG(mode) and not stat.S_ISDIR(mode)


class _Pattern:
    """A glob, matched one name at a time. A step counts the parts matched; all below a match is taken."""

    def __init__(self, parts: Sequence[str]) -> None:
        if parts and parts[-1] == "**":  # which takes what is in a folder, and not a file in its place
            parts = [*parts, "*"]
        flags = re.IGNORECASE if os.path.normcase("A") == "a" else 0
        self.parts = [
            None if part == "**" else re.compile(fnmatch.translate(composed(part)), flags) for part in parts
        ]
        self.end = len(parts)
        self.first = self._onward(0)

    def _onward(self, step: int) -> set[int]:
        may_skip = step < self.end and self.parts[step] is None
        return {step, *(self._onward(step + 1) if may_skip else ())}

    def after(self, steps: set[int], name: str) -> set[int]:
        if self.end in steps:
            return steps
        reached = set()
        for step in steps:
            if (part := self.parts[step]) is None:
                reached |= self._onward(step)
            elif part.match(composed(name)):
                reached |= self._onward(step + 1)
        return reached


def walk(folder: str, skipped: Sequence[str] = (), parts: Sequence[str] = (), start: str = "") -> Found:
    """Find the images below a folder that match the `parts` of a glob, outside the `skipped` folders.

    `start` names a sub-folder to keep to, and ends with "/".
    Each folder is read once: under its own name if the walk reaches that, or else under its first link.
    """
    pattern, left_out = _Pattern(parts), set(map(os.path.realpath, skipped))
    found: Found = {}
    seen: dict[str, set[int]] = {}
    waiting = [(0, start, os.path.realpath(os.path.join(folder, start)), pattern.first)]  # fewest links first
    while waiting:
        links, prefix, real, steps = heapq.heappop(waiting)
        if not (steps := steps - seen.setdefault(real, set())):
            continue
        seen[real] |= steps
        try:
            with os.scandir(os.path.join(folder, prefix)) as entries:
                subfolders = [
                    (entry, reached)
                    for entry in entries
                    if (reached := pattern.after(steps, entry.name))
                    and _take(entry, prefix, pattern.end in reached, found)
                ]
        except OSError as error:
            if not prefix:
                raise
            found[prefix[:-1]] = f"cannot list this folder: {reason_of(error)}"
            continue
        for entry, reached in subfolders:
            target = os.path.realpath(entry.path)
            if target not in left_out and inside(real, target) is None:  # not a link back to a parent
                is_link = target != os.path.join(real, entry.name)
                heapq.heappush(waiting, (links + is_link, f"{prefix}{entry.name}/", target, reached))
    return {name: found[name] for name in sorted(found.keys() - _converted(found))}


def _take(entry: os.DirEntry[str], prefix: str, matches: bool, found: Found) -> bool:
    """Add an entry if it is an image, or may hide some. Return whether it is a folder to go into."""
    name = entry.name
    if name.startswith(".") or name.lower() in _SYSTEM_FOLDERS:
        return False
    wanted = matches and is_image_name(name)
    try:
        if entry.is_dir():
            return True
        problem = None if entry.is_file() or not is_special(entry.stat().st_mode) else NOT_A_FILE
    except OSError as error:
        # A broken link may have led to a folder, as on a drive that is not mounted.
        wanted = wanted or error.errno == errno.ELOOP or not _EXTENSION.search(name)
        problem = f"cannot follow this link: {reason_of(error)}"
    if wanted:
        found[prefix + name] = problem
    return False


def _converted(found: Found) -> set[str]:
    """The pictures that fastex cannot read, but that have a readable copy beside them."""
    unread = {name for name, problem in found.items() if not problem and not is_readable_name(name)}
    copies = {composed(stem_of(name)) for name in found if is_readable_name(name)} if unread else ()
    return {name for name in unread if composed(stem_of(name)) in copies}
