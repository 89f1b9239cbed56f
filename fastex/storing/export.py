"""Write a table as CSV."""

import contextlib
import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from fastex.drafts import drafted
from fastex.storing.table import Table

_CELLS_AT_ONCE = 2**19
_MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    "|nov(ember)?|dec(ember)?"
)
# What a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
_NOT_TEXT = re.compile(
    rf"\s*[=+\-@'].*|[\t\r].*|true|false|(?=.*\d)([\d\s.,:/%$()+\-e]|[ap]m|{_MONTH})+",
    re.IGNORECASE | re.DOTALL,
)
_SHOWN_AS_IT_IS = re.compile(r"0|[1-9]\d{0,10}")


def as_text(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would otherwise run or change."""
    return "'" + cell if not _SHOWN_AS_IT_IS.fullmatch(cell) and _NOT_TEXT.fullmatch(cell) else cell


@contextlib.contextmanager
def csv_file(path: str, texts: Iterable[str]) -> Iterator[Any]:
    """Yield the writer of a CSV file that will hold `texts`."""
    # Excel needs a byte order mark to read UTF-8; other programs are better off without one.
    encoding = "utf-8" if all(text.isascii() for text in texts) else "utf-8-sig"
    with drafted(path) as draft, open(draft, "w", encoding=encoding, newline="") as file:
        yield csv.writer(file)


def export_csv(table: Table, path: str) -> None:
    """Write a few rows at a time."""
    texts = {"id": table.ids, **({} if table.labels is None else {"label": table.labels})}
    about = {**texts, **table.meta}
    step = max(1, _CELLS_AT_ONCE // len(table.names))
    with csv_file(path, itertools.chain(*texts.values(), table.errors.values())) as writer:
        writer.writerow([*about, *(["error"] if table.errors else []), *table.names])
        for start in range(0, len(table), step):
            rows = slice(start, start + step)
            columns = [column[rows].tolist() for column in about.values()]
            if table.errors:
                columns.append([table.errors.get(key, "") for key in columns[0]])
            for cells, values in zip(zip(*columns, strict=True), table[rows].tolist(), strict=True):
                writer.writerow([as_text(str(cell)) for cell in cells] + values)
