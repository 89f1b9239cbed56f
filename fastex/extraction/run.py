"""A run: plan the job, compute what is missing, and keep the rows in memory or in a file."""

import contextlib
import math
import os
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastex.descriptors import Descriptor
from fastex.errors import FastexError
from fastex.extraction.job import Job, plan_job
from fastex.extraction.spreading import run_parcels
from fastex.inputs.sources.source import Source
from fastex.storing import Table, load
from fastex.storing.layout import assemble
from fastex.storing.output import open_output
from fastex.storing.rows import Header, Rows
from fastex.storing.stores import MemoryStore

_PARCEL_VALUES = 2**21


@dataclass
class Run:
    source: Source
    descriptors: tuple[Descriptor, ...]
    settings: dict[str, Any]
    threads: int | None
    client: Any
    progress: bool

    def to_memory(self) -> Table:
        job, header = self._plan(None)
        parts = list(self._compute(job, None))
        count = sum(rows.item_count for rows in parts)
        check_label_count(self.source, count)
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
            wanted, count = None, 0
            if output.has_rows and source.count:
                stamps = [
                    job.stamps(parcel) for parcel in source.parcels(None, 1 + 2**23 // source.pixels, False)
                ]
                wanted = output.unfinished(header, np.concatenate(stamps))
                count = source.count - len(wanted)
            output.begin(source.count, count)
            with contextlib.closing(self._compute(job, wanted)) as results:
                for rows in results:
                    output.append(rows)
                    count += rows.item_count
            check_label_count(source, count)
            output.publish(header, source.catalogue, count)
            return load(out)

    def _plan(self, request: dict[str, Any] | None) -> tuple[Job, Header]:
        job = plan_job(self.source, self.descriptors, self.settings, self.threads, self.client, bool(request))
        settings = {**self.settings, "value_range": job.value_range}
        return job, Header(job.columns, settings, self.source.description, request or {})

    def _compute(self, job: Job, wanted: np.ndarray | None) -> Generator[Rows, None, None]:
        source = self.source
        rows_per_item = max(1, source.pixels // math.prod(job.stride)) if job.stride else 1
        width = sum(len(columns.names) for columns in job.columns)
        most_items = _PARCEL_VALUES // (rows_per_item * width)
        kept = 0 if wanted is None or source.count is None else source.count - len(wanted)
        results = run_parcels(job.rows, source, wanted, most_items, self.threads, self.client)
        with contextlib.closing(results), self._bar(kept) as bar:
            for rows in results:
                yield rows
                if bar is not None:
                    bar.update(rows.item_count)

    def _bar(self, kept: int) -> contextlib.AbstractContextManager[Any]:
        if not self.progress:
            return contextlib.nullcontext()
        from tqdm import tqdm

        return tqdm(total=self.source.count, initial=kept, unit=" images", leave=False)


def check_label_count(source: Source, count: int | None) -> None:
    labels = source.catalogue.labels
    if labels is not None and count is not None and len(labels) != count:
        raise FastexError(f"there are {len(labels):,} labels for {count:,} items")
