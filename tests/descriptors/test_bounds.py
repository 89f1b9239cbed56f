"""Proof that a run with NUMBA_BOUNDSCHECK=1 would notice a kernel reading past its arrays."""

import dataclasses
import threading

import numba
import numpy as np
import pytest

from fastex.descriptors import REGISTRY
from fastex.engine.batch import Batch


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="needs NUMBA_BOUNDSCHECK=1")
@pytest.mark.parametrize("kind", REGISTRY)
@pytest.mark.parametrize("threads", [1, 2])
def test_a_buffer_two_rows_short_raises(kind, threads, monkeypatch):
    # A kernel stopped half way leaves counts in its scratch memory, which later tests must not inherit.
    monkeypatch.setattr("fastex.engine.computing._per_thread", threading.local())
    batch = Batch.of_stack(np.zeros((20, 128, 128), np.uint8))
    # A view of the whole buffer, so that an unchecked read fails this test and harms nothing.
    short = dataclasses.replace(batch, pixels=batch.pixels[: -2 * 128])
    with pytest.raises((IndexError, ValueError)):
        REGISTRY[kind]().compute(short, threads)
