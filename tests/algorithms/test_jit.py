"""The parts of numba's inside that kernels rely on. These fail if a release changes them."""

import numpy as np
import pytest
from numba import TypingError, njit

from tagwright.algorithms import lanes
from tagwright.algorithms.jit import inner_kernel, kth_smallest, lowest_bit


def test_an_inner_kernel_runs_without_the_runtime_that_counts_references():
    def allocate(n):
        return np.empty(n).size

    # Only that runtime can allocate.
    with pytest.raises(TypingError, match="Only accept returning of array passed into"):
        inner_kernel(allocate)(3)


def test_the_lowest_bit_is_found_at_every_position():
    for position in range(64):
        alone, with_higher = 1 << position, 2**64 - (1 << position)
        assert lowest_bit(np.uint64(alone)) == lowest_bit(np.uint64(with_higher)) == position


@pytest.mark.parametrize("n", [1, 2, 3, 50])
def test_selection_agrees_with_a_sort_among_ties_and_infinities(n):
    values = np.random.default_rng(n).choice([-np.inf, np.inf, *range(n // 3)], n)
    assert [kth_smallest(values, k) for k in range(n)] == sorted(values)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_lanes_do_what_numpy_does(dtype):
    @njit
    def both(values, out):
        a, b = lanes.load(values, 0), lanes.load(values, 2)
        lanes.store(out, 1, lanes.smaller(a * b + 2, b) - lanes.larger(a, 0.5) + lanes.zeros(out))
        return lanes.least(a), lanes.total(b)

    values = np.random.default_rng(0).normal(size=(3, lanes.WIDTH)).astype(dtype)
    (a, _, b), out = values, lanes.aligned_zeros(2 * lanes.WIDTH, values)
    assert both(values, out) == pytest.approx((a.min(), b.sum()), rel=1e-5)
    expected = np.minimum(a * b + 2, b) - np.maximum(a, 0.5)
    np.testing.assert_allclose(out, np.append(0 * a, expected), rtol=1e-6)
    assert out.ctypes.data % 64 == 0
