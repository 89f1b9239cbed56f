import numpy as np

from fastex_kernels.loops.counting import add_real, real


def test_a_real_sum_carries_its_fraction_before_that_can_overflow():
    totals = np.zeros(2, np.int64)
    for value in (0.75, -2.25, 0.75, 3.75):
        add_real(totals, 0, value)
    assert real(totals, 0) == 3
    assert totals.tolist() == [3, 0]
