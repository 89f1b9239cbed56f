"""Write a table as CSV."""

import csv
import itertools
import os
import re
import tempfile

from fastex.errors import FastexError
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


def export_csv(table: Table, path: str) -> None:
    """Write a few rows at a time, under another name until the file is whole."""
    texts = {"id": table.ids, **({} if table.labels is None else {"label": table.labels})}
    about = {**texts, **table.meta}
    # Excel needs a byte order mark to read UTF-8; other programs are better off without one.
    plain = all(cell.isascii() for cell in itertools.chain(*texts.values(), table.errors.values()))
    step = max(1, _CELLS_AT_ONCE // len(table.names))
    try:
        with tempfile.TemporaryDirectory(
            prefix=".fastex-", dir=os.path.dirname(os.path.abspath(path))
        ) as folder:
            draft = os.path.join(folder, "draft.csv")
            with open(draft, "w", encoding="utf-8" if plain else "utf-8-sig", newline="") as file:
                writer = csv.writer(file)
                writer.writerow([*about, *(["error"] if table.errors else []), *table.names])
                for start in range(0, len(table), step):
                    rows = slice(start, start + step)
                    columns = [column[rows].tolist() for column in about.values()]
                    if table.errors:
                        columns.append([table.errors.get(key, "") for key in columns[0]])
                    for cells, values in zip(zip(*columns, strict=True), table[rows].tolist(), strict=True):
                        writer.writerow([as_text(str(cell)) for cell in cells] + values)
            os.replace(draft, path)
    except OSError as error:
        raise FastexError(f"cannot write {path}: {error.strerror}") from error
