"""A run: plan the job, compute what is missing, and keep the rows in memory or in a file."""

import contextlib
import dataclasses
import math
import os
from collections.abc import Callable, Generator, Iterator
from typing import Any

import numpy as np

from fastex.descriptors import Descriptor
from fastex.errors import FastexError
from fastex.extraction.job import Job, plan_job
from fastex.extraction.spreading import run_parcels
from fastex.inputs.sources.source import Source
from fastex.storing import Table, load
from fastex.storing.layout import assemble
from fastex.storing.output import Output, open_output
from fastex.storing.rows import Header, Rows
from fastex.storing.stores import MemoryStore

_PARCEL_VALUES = 2**21


@dataclasses.dataclass
class Run:
    source: Source
    descriptors: tuple[Descriptor, ...]
    settings: dict[str, Any]
    threads: int | None
    client: Any
    progress: bool

    def to_memory(self) -> Table:
        job, header = self._plan(None)
        parts = []
        with self._progress(0) as advance, self._compute(job, None) as results:
            for rows in results:
                parts.append(rows)
                advance(rows.item_count)
        count = self._final_count(sum(rows.item_count for rows in parts))
        store = MemoryStore()
        assemble(store, header, self.source.catalogue, count, lambda _: parts)
        return Table(store)

    def to_file(self, out: str, request: dict[str, Any], overwrite: bool) -> Table:
        source = self.source
        if os.path.isfile(out) and any(os.path.isfile(p) and os.path.samefile(p, out) for p in source.paths):
            raise FastexError(f"{out} holds the input, which the output would replace: choose another output")
        with open_output(out, request, overwrite) as output:
            if output.published:
                output.published.check_nothing_is_gone(source.catalogue, source.count or 0)
            job, header = self._plan(request)
            output.publish(header, source.catalogue, self._final_count(self._fill(output, job, header)))
            return load(out)

    def _fill(self, output: Output, job: Job, header: Header) -> int:
        """Journal the rows that the output lacks. Return the number of items that it has then."""
        source, published = self.source, output.published
        partial, missing, count = np.empty(0, np.int64), None, 0
        if output.has_rows and source.count:
            parcels = source.parcels(None, 1 + 2**23 // source.pixels, False)
            partial, missing = output.unfinished(header, np.concatenate([job.stamps(p) for p in parcels]))
            count = source.count - len(partial) - len(missing)
        output.begin(source.count, count)
        with self._progress(count) as advance:
            if published and missing is not None and len(partial):
                added = tuple(d for d, kept in zip(job.descriptors, published.kept, strict=True) if not kept)
                extended = [partial[:0]]
                with self._compute(dataclasses.replace(job, descriptors=added), partial, job) as results:
                    for rows in map(published.extend, results):
                        output.append(rows)
                        extended.append(np.unique(rows.index["item"]))
                        advance(rows.item_count)
                        count += rows.item_count
                missing = np.union1d(missing, np.setdiff1d(partial, np.concatenate(extended)))
            with self._compute(job, missing) as results:
                for rows in results:
                    output.append(rows)
                    advance(rows.item_count)
                    count += rows.item_count
        return count

    def _final_count(self, done: int) -> int:
        """Return the number of items that the table must have, if the source is still as it was."""
        self.source.check_unchanged()
        count = done if self.source.count is None else self.source.count
        check_label_count(self.source, count)
        return count

    def _plan(self, request: dict[str, Any] | None) -> tuple[Job, Header]:
        job = plan_job(self.source, self.descriptors, self.settings, self.threads, self.client, bool(request))
        settings = {**self.settings, "value_range": job.value_range}
        return job, Header(job.columns, settings, self.source.description, request or {})

    def _compute(
        self, job: Job, wanted: np.ndarray | None, whole: Job | None = None
    ) -> contextlib.closing[Generator[Rows, None, None]]:
        """Start `job` on the wanted items, in parcels whose rows stay small once they have all of `whole`."""
        rows_per_item = max(1, self.source.pixels // math.prod(job.stride)) if job.stride else 1
        width = sum(len(columns.names) for columns in (whole or job).columns)
        most_items = _PARCEL_VALUES // (rows_per_item * width)
        return contextlib.closing(
            run_parcels(job.rows, self.source, wanted, most_items, self.threads, self.client)
        )

    @contextlib.contextmanager
    def _progress(self, kept: int) -> Iterator[Callable[[int], object]]:
        if not self.progress:
            yield lambda _: None
            return
        from tqdm import tqdm

        with tqdm(total=self.source.count, initial=kept, unit=" images", leave=False) as bar:
            yield bar.update


def check_label_count(source: Source, count: int | None) -> None:
    labels = source.catalogue.labels
    if labels is not None and count is not None and len(labels) != count:
        raise FastexError(f"there are {len(labels):,} labels for {count:,} items")
