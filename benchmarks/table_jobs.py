"""The job of making a table in memory."""

from functools import partial

import numpy as np

import fastex as fx
from benchmarks.jobs import Job


def extraction(
    source: object, descriptors: object, images: int, pixels_per_image: int, **options: object
) -> Job:
    """`extract` on one thread. It is tried once, as rows that fail would only look fast."""
    run = partial(fx.extract, source, descriptors, threads=1, **options)
    table = run()
    if table.errors or len(table) < images or np.isnan(table.values).all():
        raise ValueError(f"{len(table)} rows for {images} images, with the errors {dict(table.errors)}")
    return Job(run, images, pixels_per_image)
