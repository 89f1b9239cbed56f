"""A run in small steps, which a test can follow and disturb."""

import pytest

import fastex as fx
from fastex.extraction.job import Job


class Watch:
    """Makes parcels of two rows of `columns`, notes what is computed, and calls `before` ahead of each."""

    def __init__(self, monkeypatch, columns=10):
        self.items, self.descriptors, self.before = [], [], lambda: None
        compute = Job.rows

        def rows(job, parcel, threads):
            self.before()
            self.items += parcel.items.tolist()
            self.descriptors += [job.descriptors] * len(parcel.items)
            return compute(job, parcel, threads)

        monkeypatch.setattr(Job, "rows", rows)
        monkeypatch.setattr("fastex.extraction.run._PARCEL_VALUES", 2 * columns)

    def run(self, *arguments, **options):
        self.items, self.descriptors = [], []
        return fx.extract(*arguments, threads=1, **options)

    def interrupt(self, *arguments, **options):
        def stop_after_four():
            if len(self.items) >= 4:
                raise KeyboardInterrupt

        self.before = stop_after_four
        with pytest.raises(KeyboardInterrupt):
            self.run(*arguments, **options)
        self.before = lambda: None
