"""Kernels run rightly from any thread or process."""

import threading
import time

import pytest

from fastex.engine import threads as running
from tests.engine import concurrent_use
from tests.engine.programs import LAYERS, output_of


@pytest.mark.parametrize("layer", LAYERS)
def test_threads_forks_and_pools(layer):
    finished = output_of(concurrent_use.__file__, NUMBA_THREADING_LAYER=layer)
    assert finished == [*concurrent_use.SCENARIOS, "grid search", layer]


def test_shared_out_results_keep_their_order_and_an_error_stops_the_rest():
    assert running.share_out(lambda number: number**2, range(50), 3) == [number**2 for number in range(50)]
    begun = []

    def fail_off_this_thread(number):
        begun.append(number)
        if threading.current_thread() is not threading.main_thread():
            raise ZeroDivisionError
        time.sleep(0.01)

    with pytest.raises(ZeroDivisionError):
        running.share_out(fail_off_this_thread, range(1000), 2)
    assert len(begun) < 1000
