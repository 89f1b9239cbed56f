"""Write a table as CSV or Parquet, a few rows at a time."""

import contextlib
import csv
import functools
import gzip
import itertools
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from fastex.drafts import drafted
from fastex.errors import FastexError, import_extra
from fastex.storing.stores import parts_of
from fastex.storing.table import Table

_CELLS_AT_ONCE = 2**19
_CELLS_IN_ROW_GROUP, _MOST_ROWS_IN_GROUP = 2**23, 2**17
_FOOTER_CELLS = 128  # the memory that a Parquet writer keeps for each column of each row group, in float64
_OTHER_FORMATS = re.compile(
    r"\.(tsv|xlsx?|ods|json|parquet|pq|feather|arrow|h5|hdf5|np[yz]|zip|tar|tgz|bz2|xz|zst"
    r"|png|svg|pdf|jpe?g|tiff?)(\.gz)?$",
    re.I,
)
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_ONLY_SIGNED = re.compile(r"\s*([+\-]+|[+\-](\d+\.?\d*|\.\d+)(e[+\-]?\d+)?)\s*", re.I)  # as "-1.5" or "++"


def as_text(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula."""
    return "'" + cell if _FORMULA.match(cell) and not _ONLY_SIGNED.fullmatch(cell) else cell


def is_parquet_name(path: str) -> bool:
    return path.lower().endswith((".parquet", ".pq"))


def check_csv_name(path: str, endings: str = ".csv or .csv.gz") -> None:
    """Refuse a name that promises another format."""
    if _OTHER_FORMATS.search(path):
        raise FastexError(f"this cannot write the format that {path} names: end it with {endings}")


@contextlib.contextmanager
def csv_file(path: str, texts: Iterable[str]) -> Iterator[Any]:
    """Yield the writer of a CSV file that will hold `texts`. It is compressed if its name ends in .gz."""
    # Excel needs a byte order mark to read UTF-8; other programs are better off without one.
    encoding = "utf-8" if all(text.isascii() for text in texts) else "utf-8-sig"
    # Digits hardly pack tighter at gzip's higher levels, which take many times as long.
    opener: Any = functools.partial(gzip.open, compresslevel=2) if str(path).lower().endswith(".gz") else open
    with drafted(path) as draft, opener(draft, "wt", encoding=encoding, newline="") as file:
        yield csv.writer(file)


def export_csv(table: Table, path: str, float32: bool = False) -> int:
    """Return the number of cells that `as_text` changed."""
    header = [*_about(table, slice(0)), *table.names]
    columns = (cells for rows in parts_of(len(table)) for cells in _about(table, rows).values())
    texts = ("".join(cells.tolist()) for cells in columns if cells.dtype.kind != "i")
    changed = 0

    def harmless(cells: list[str]) -> list[str]:
        nonlocal changed
        written = list(map(as_text, cells))
        changed += sum(map(str.__ne__, cells, written))
        return written

    with csv_file(path, itertools.chain(header, texts)) as writer:
        writer.writerow(harmless(header))
        for rows in parts_of(len(table), max(1, _CELLS_AT_ONCE // len(header))):
            about = [
                c.tolist() if c.dtype.kind == "i" else harmless(c.tolist())
                for c in _about(table, rows).values()
            ]
            values = table[rows].astype(np.float32).astype(str) if float32 else table[rows]
            writer.writerows([*cells, *row] for *cells, row in zip(*about, values.tolist(), strict=True))
    return changed


def export_parquet(table: Table, path: str, float32: bool = False) -> None:
    arrow, parquet = import_extra("pyarrow", "pandas"), import_extra("pyarrow.parquet", "pandas")
    dtype, width = np.dtype(np.float32 if float32 else np.float64), len(table.names)
    about = {
        name: arrow.int64() if cells.dtype.kind == "i" else arrow.string()
        for name, cells in _about(table, slice(0)).items()
    }
    schema = arrow.schema([*about.items(), *((name, arrow.from_numpy_dtype(dtype)) for name in table.names)])
    # A long, wide table needs larger row groups, or its footer would outgrow them in memory.
    step = max(_CELLS_IN_ROW_GROUP // width, math.isqrt(len(table) * _FOOTER_CELLS), 1)
    step = min(step, _MOST_ROWS_IN_GROUP)
    values = np.empty((width, min(step, len(table))), dtype)
    options = {"use_dictionary": list(about)[1:], "write_statistics": list(about)}
    with (
        drafted(path) as draft,
        open(draft, "wb") as file,
        parquet.ParquetWriter(file, schema, **options) as writer,
    ):
        for rows in parts_of(len(table), step):
            count = rows.stop - rows.start
            for part in parts_of(count, max(1, _CELLS_AT_ONCE // width)):
                values[:, part] = table[rows.start + part.start : rows.start + part.stop].T
            cells = [arrow.array(cells.tolist(), about[name]) for name, cells in _about(table, rows).items()]
            writer.write_table(arrow.table([*cells, *map(arrow.array, values[:, :count])], schema=schema))


def _about(table: Table, rows: slice) -> dict[str, np.ndarray]:
    """The columns that come before the features."""
    about = table.about(rows)
    if table.errors:
        about["error"] = np.array([table.errors.get(key, "") for key in about["id"].tolist()], object)
    return about
