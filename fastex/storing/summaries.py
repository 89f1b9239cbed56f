"""A `Table` in a few lines, for a terminal or a notebook."""

import html
from typing import Any

import numpy as np

from fastex.storing.stores import Store, decode, parts_of
from fastex.wording import counted, printable

_SHOWN = 5


def facts(table: Any, store: Store) -> dict[str, str]:
    root = store.attributes["/"]
    widths = {spec: store.shapes[f"features/{spec}"][0][1] for spec in table.specs}
    classes, failures = _classes(table, store), store.shapes["errors/rows"][0][0]
    settings = {key: value for key, value in table.settings.items() if value is not None}
    caution = next(iter(table.cautions.items()), None)
    shown = ", ".join(classes[:_SHOWN]) + (", ..." if len(classes) > _SHOWN else "")
    roles = [f"{key} ({(r == 1).sum():,} train, {(r == 2).sum():,} test)" for key, r in table.splits.items()]
    facts = {
        "size": f"{counted(len(table), 'row')} × {sum(widths.values()):,} columns",
        "file": f"{store.path} (fastex {root['fastex_version']})" if store.path else "",
        "source": root["source"],
        "descriptors": ", ".join(f"{spec} [{width}]" for spec, width in widths.items()),
        "settings": ", ".join(f"{key}={value!r}" for key, value in settings.items() if value is not False),
        "types": ", ".join(table.types) if "types" in root else "",
        "unseen": f"{100 * table.unseen:.3g}% of the pixels lie in no tile" if table.unseen else "",
        "classes": f"{len(classes)}: {shown}" if classes else "",
        "splits": ", ".join(roles[:_SHOWN]) + (f", {len(roles)} in all" if len(roles) > _SHOWN else ""),
        "with NaN": ", ".join(
            f"{counted(count, 'row')} of {spec}" for spec, count in table.incomplete.items() if count
        ),
        "cautions": f"{counted(len(table.cautions), 'row')}, such as {': '.join(caution)}" if caution else "",
        "failed": counted(failures, "row") if failures else "",
    }
    return {topic: fact for topic, fact in facts.items() if fact}


def as_lines(table: Any) -> str:
    preview = [[printable(cell) for cell in row] for row in _preview(table)]
    widths = [max(map(len, column)) for column in zip(*preview, strict=True)]
    lines = [f"{topic:<12} {printable(fact)}" for topic, fact in table.facts().items()]
    return "\n".join(["fastex.Table", *lines, "", *("  ".join(map(str.ljust, r, widths)) for r in preview)])


def as_html(table: Any) -> str:
    def grid(rows: Any) -> str:
        cells = ("".join(f"<td>{html.escape(cell)}</td>" for cell in row) for row in rows)
        return "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"

    grids = grid(table.facts().items()) + grid(_preview(table))
    return f'<div class="tex2jax_ignore mathjax_ignore"><b>fastex.Table</b>{grids}</div>'


def _preview(table: Any) -> list[list[str]]:
    rows = slice(0, _SHOWN)
    columns = {name: cells for name, cells in table.about(rows).items() if name in ("id", "label")}
    for name, values in zip(table.names[:3], table[rows].T, strict=False):
        columns[name] = np.array([f"{value:.4g}" for value in values])
    return [list(columns), *([str(cell) for cell in row] for row in zip(*columns.values(), strict=True))]


def _classes(table: Any, store: Store) -> list[str]:
    found: set[str] = set()
    for rows in parts_of(len(table)) if "label" in table.about(slice(0)) else ():
        labels = store.read("labels", rows)
        found.update(decode(np.array(list(set(labels.tolist())), labels.dtype)).tolist())
    return sorted(found - {""})
