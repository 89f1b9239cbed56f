"""The experiments of Hafiane, Rosenberger and Laurent, and of Trabelsi, Masmoudi and Masmoudi."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from fastex.descriptors import parse, resolve
from fastex.inputs.sources.source import TRAIN
from fastex.learning.evaluation import FUSED, Trial, try_descriptors
from fastex.learning.papers import published
from fastex.learning.samples import Samples
from fastex.learning.splits import Protocol, Split, default_protocol, first_images, random_shares
from fastex.learning.svm import plain_svm, side_by_side

# Wraps the steps of a stage, given their number and the stage's title.
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]

SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
FUSED_PCA = "fused, PCA"
HAFIANE = resolve("hafiane")
TRABELSI = resolve(
    [
        *("LBP", "LBP(points=16)", "LBP(points=16, radius=2)", "LBP(points=24, radius=3)"),
        *("VAR", "VAR(points=16)", "LBPVAR", "LBPVAR(points=16)", "LBPVAR(points=16, radius=2)"),
        *("CDP", published.EQUATION_9, "CDSDP(points=8, radius=1)", "CDSDP(radius=1)", "CDSDP"),
        *("ICDSDP(points=8, radius=1)", "ICDSDP(radius=1)", "ICDSDP", "LTP(points=16, radius=2)"),
        *("CLBP", "CLBP(points=16, radius=2)", "CLBP(points=24, radius=3)", "MRELBP", "LETRIST"),
    ]
)


@dataclass(frozen=True)
class Cell:
    accuracy: float
    spread: float | None
    published: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Experiment:
    """A table of per cent correct, by row (the features) and column (a training share or a split)."""

    name: str
    title: str
    method: str
    rows: dict[str, dict[str, Cell]]


@dataclass(frozen=True)
class Reproduction:
    suite: str | None  # the data set, if figures were published on it
    notes: tuple[str, ...]
    hafiane: list[Experiment]
    trabelsi: Experiment


def reproduce(
    samples: Samples,
    train_first: int | None,
    repeats: int,
    seed: int,
    threads: int | None,
    progress: Progress,
) -> Reproduction:
    """Run both papers' experiments on samples that hold the descriptors HAFIANE and TRABELSI."""
    protocol = first_images(samples, train_first) if train_first else default_protocol(samples, seed)
    suite = published.recognise(protocol)
    figures = published.FIGURES[suite] if suite else []
    trabelsi = _trabelsi(protocol, threads, progress)
    _add_published(trabelsi, figures)

    samples = samples.only(map(repr, HAFIANE))
    alone = samples.specs
    method = (
        f"RBF SVM with C = 1, by the share of each class drawn to train; mean ± deviation of {repeats} draws"
    )
    rotated = suite in (published.TC10, published.TC12)
    hafiane = []

    def curves(chosen: Samples, names: Iterable[str], title: str) -> dict[str, dict[str, Cell]]:
        protocols = {f"{share:.0%}": random_shares(chosen, share, repeats, seed) for share in SHARES}
        return _curves(protocols, list(names), threads, lambda steps, total: progress(steps, total, title))

    # Only a stored split tells which images are upright.
    if samples.problems:
        training = samples.keep(next(iter(samples.problems.values())) == TRAIN)
        title = f"Hafiane, test 1: {'upright' if rotated else 'stored training'} images"
        hafiane.append(Experiment("hafiane_test1", title, method, curves(training, alone, title)))
    title = f"Hafiane, test 2: all {'angles' if rotated else 'images'}"
    rows = curves(samples, [*alone, FUSED, FUSED_PCA], "Hafiane, tests 2 and 3")
    hafiane.append(Experiment("hafiane_test2", title, method, {name: rows[name] for name in alone}))
    _add_published(hafiane[-1], figures)
    fusion = {name: rows[name] for name in ("LRS()", FUSED, FUSED_PCA)}
    hafiane.append(Experiment("hafiane_test3", "Hafiane, test 3: LRS against fusion", method, fusion))
    return Reproduction(suite, protocol.samples.notes, hafiane, trabelsi)


def _trabelsi(protocol: Protocol, threads: int | None, progress: Progress) -> Experiment:
    title = "Trabelsi: chi-square nearest neighbour"
    # The paper gives each of a suite's few problems a column. Folds, and long runs of problems, are averaged.
    apart = len(protocol.splits) <= 3
    rows = {}
    for spec in progress(map(repr, TRABELSI), len(TRABELSI), title):
        result = try_descriptors([spec], protocol, "nn", threads)
        by_split = {name: Cell(accuracy, None) for name, accuracy in result.by_split.items()}
        rows[spec] = by_split if apart else {"mean": Cell(result.accuracy, result.spread)}
    return Experiment("trabelsi", title, protocol.description, rows)


def _curves(
    protocols: dict[str, Protocol],
    names: Sequence[str],
    threads: int | None,
    progress: Callable[[Iterator[np.ndarray], int], Iterable[np.ndarray]],
) -> dict[str, dict[str, Cell]]:
    samples = next(iter(protocols.values())).samples
    values = {spec: samples.only([spec]).values for spec in samples.specs}
    values[FUSED] = values[FUSED_PCA] = samples.values

    def answer(job: tuple[str, Split]) -> np.ndarray:
        name, (_, train, test) = job
        return plain_svm(values[name][train], samples.labels[train], name == FUSED_PCA)(values[name][test])

    jobs = [(name, split) for name in names for protocol in protocols.values() for split in protocol.splits]
    answers = iter(list(progress(side_by_side(answer, jobs, threads), len(jobs))))

    def cell(name: str, protocol: Protocol) -> Cell:
        result = Trial(
            name, "svm", values[name].shape[1], protocol, list(islice(answers, len(protocol.splits)))
        )
        return Cell(result.accuracy, result.spread)

    return {name: {share: cell(name, protocol) for share, protocol in protocols.items()} for name in names}


def _add_published(experiment: Experiment, figures: Iterable[published.Published]) -> None:
    for figure in figures:
        if cell := experiment.rows.get(repr(parse(figure.spec)), {}).get(figure.column):
            reproduced = figure.is_reproduced_by(cell.accuracy)
            cell.published.append(
                {"accuracy": figure.accuracy, "source": figure.source, "reproduced": reproduced}
            )
