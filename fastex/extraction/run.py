"""A run: plan the job, compute what is missing, and keep the rows in memory or in a file."""

import contextlib
import math
import os
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastex.descriptors import Descriptor
from fastex.errors import FastexError
from fastex.extraction.cautions import Cautions
from fastex.extraction.job import Job, survey
from fastex.extraction.spreading import run_parcels
from fastex.inputs.levels import Range, column_names, settle
from fastex.inputs.sources.source import Source
from fastex.storing import Table, load
from fastex.storing.layout import assemble
from fastex.storing.output import open_output
from fastex.storing.rows import Columns, Header, Rows
from fastex.storing.stores import MemoryStore

_PARCEL_VALUES = 2**21


def settle_source(source: Source, value_range: Any, threads: int | None, client: Any) -> Range:
    count = source.count
    read_all = None if count is None else lambda: run_parcels(survey, source, None, count, threads, client)
    return settle(value_range, source.sample(), read_all)


@dataclass
class Run:
    source: Source
    descriptors: tuple[Descriptor, ...]
    settings: dict[str, Any]
    threads: int | None
    client: Any
    progress: bool
    cautions: Cautions = field(default_factory=Cautions)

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
            output.check_nothing_is_lost(source.catalogue, source.count or 0)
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
        source, settings = self.source, self.settings
        value_range = settle_source(source, settings["value_range"], self.threads, self.client)
        channels = source.channel_count if settings["channels"] == "each" else 1
        job = Job(
            self.descriptors,
            value_range,
            channels,
            settings["tile"],
            settings["stride"],
            settings["regions"],
            source.decodes,
            bool(request),
        )
        blocks = [
            Columns(repr(d), d.full_spec, d.definition, column_names(d.names, channels))
            for d in self.descriptors
        ]
        return job, Header(
            blocks, {**settings, "value_range": value_range}, source.description, request or {}
        )

    def _compute(self, job: Job, wanted: np.ndarray | None) -> Generator[Rows, None, None]:
        source = self.source
        rows_per_item = max(1, source.pixels // math.prod(job.stride)) if job.stride else 1
        width = job.channel_count * sum(len(descriptor.names) for descriptor in self.descriptors)
        most_items = _PARCEL_VALUES // (rows_per_item * width)
        kept = 0 if wanted is None or source.count is None else source.count - len(wanted)
        results = run_parcels(job.rows, source, wanted, most_items, self.threads, self.client)
        with contextlib.closing(results), self._bar(kept) as bar:
            for rows, tally in results:
                yield rows
                self.cautions.add(rows, tally, job.regions)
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
