"""What the decoders share: one kind of error, one limit on size, and names for samples."""

import logging
import re
import threading
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

from fastex.engine.batch import MAX_PIXELS
from fastex.errors import FastexError
from fastex.inputs.formats.decoder import Plane, Properties, Window, reason_of

T = TypeVar("T")

# tifffile only logs that it padded pixels, or lost a tag that says how they are stored or what they mean.
_VITAL_TAGS = "258|270|273|279|320|324|325|338|339|347|42112|42113"
_LOGGED_DAMAGE = re.compile(rf"truncated (strip|tile)|Tag ({_VITAL_TAGS})(?= @\d+> invalid value offset)")


class _Reading(threading.local):
    complaints: list[str] | None = None  # A list while this thread is in `guarded`.


_reading = _Reading()


def _is_anothers(record: logging.LogRecord) -> bool:
    """Keep what a library logs for fastex off the screen, and let all else through."""
    if _reading.complaints is None:
        return True
    if damage := _LOGGED_DAMAGE.search(record.getMessage()):
        _reading.complaints.append(damage[0])
    return False


for _library in ("tifffile", "imagecodecs", "nibabel.global"):
    logging.getLogger(_library).addFilter(_is_anothers)


def guarded(call: Callable[..., T], *arguments: Any) -> T:
    """Make a `FastexError` of any failure, also of one that is only logged."""
    outer = _reading.complaints
    complaints = _reading.complaints = []
    try:
        result = call(*arguments)
    except FastexError:
        raise
    except Exception as error:
        is_the_systems = isinstance(error, MemoryError) or getattr(error, "errno", None)
        raise FastexError(
            ("" if is_the_systems else "damaged or unsupported: ") + reason_of(error)
        ) from error
    finally:
        _reading.complaints = outer
    if complaints:
        raise FastexError(f"damaged: a part of the TIFF is missing ({complaints[0].lower()})")
    return result


class Opened:
    """A `Decoder`, once it has `properties` and `decode`."""

    properties: Properties

    def decode(self, plane: int, window: Window | None, threads: int) -> Plane:
        raise NotImplementedError

    def read(self, plane: int, window: Window | None = None, threads: int = 1) -> Plane:
        return guarded(self.decode, plane, window, threads)

    def close(self) -> None:
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def check_size(rows: int, columns: int, advice: str = "") -> None:
    if not 0 < rows * columns <= MAX_PIXELS:
        raise FastexError(
            f"an image must have 1 to {MAX_PIXELS:,} pixels; this one is {rows}×{columns}{advice}"
        )


def named(count: int, names: Sequence[str | None] = ()) -> tuple[str, ...]:
    """The file's names for its bands or channels if each has one of its own, else their numbers."""
    distinct = tuple(dict.fromkeys(name for name in names if name))
    return distinct if len(distinct) == len(names) == count else tuple(map(str, range(count)))
