"""A reproduction as Markdown."""

import re

import numpy as np

from fastex.learning.evaluation import FUSED
from fastex.learning.papers import published
from fastex.learning.papers.experiments import Cell, Experiment, Reproduction


def markdown(reproduction: Reproduction, dataset: str) -> str:
    parts = [f"# Both papers' experiments on {_plain(dataset)}", "Figures are per cent correct."]
    if reproduction.suite:
        parts.append(f"Published figures are for {_plain(reproduction.suite)}. {published.RULE}")
    else:
        parts.append("Neither paper used this data set and split, so no published figure stands beside ours.")
    parts += [f"Note: {_plain(note)}." for note in reproduction.notes]
    parts += [_section(experiment) for experiment in reproduction.hafiane]
    if reproduction.suite == published.TC10:
        parts.append(_fusion_verdict(reproduction.hafiane[-1]))
    parts.append(_section(reproduction.trabelsi))
    parts.append(
        "CDSDP's and ICDSDP's readings were chosen on Outex TC10, so they score optimistically there."
    )
    return "\n\n".join(parts) + "\n"


def _section(experiment: Experiment) -> str:
    header = ["features", *map(_plain, next(iter(experiment.rows.values()))), "published"]
    rows = [
        [f"`{name}`", *map(_measured, row.values()), _beside(row)] for name, row in experiment.rows.items()
    ]
    width = len(header) - (not any(row[-1] for row in rows))
    table = "\n".join(f"| {' | '.join(row[:width])} |" for row in [header, ["---"] * width, *rows])
    return f"## {experiment.title}\n\n{experiment.method[0].upper()}{experiment.method[1:]}.\n\n{table}"


def _measured(cell: Cell) -> str:
    return f"{cell.accuracy:.1f}" + ("" if cell.spread is None else f" ± {cell.spread:.1f}")


def _beside(row: dict[str, Cell]) -> str:
    return "; ".join(
        f"{figure['accuracy']}{f' at {column}' if len(row) > 1 else ''} ({figure['source']})"
        + ("" if figure["reproduced"] else ": **not reproduced**")
        for column, cell in row.items()
        for figure in cell.published
    )


def _fusion_verdict(test3: Experiment) -> str:
    alone, fused = (
        np.mean([cell.accuracy for cell in test3.rows[name].values()]) for name in ("LRS()", FUSED)
    )
    verdict = "**not reproduced**" if fused > alone else "reproduced"
    finding = f"The paper's finding that fusion does not help is {verdict}."
    return f"Over all shares, fusion averages {fused:.1f} and LRS {alone:.1f}. " + finding


def _plain(text: str) -> str:
    """Names from the data set, kept from acting as Markdown or HTML."""
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", " ".join(text.split()))
