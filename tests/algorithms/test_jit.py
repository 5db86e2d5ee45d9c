"""The two private parts of numba that kernels rely on. These fail if a release changes them."""

import numpy as np
import pytest
from numba import TypingError

from tagwright.algorithms.jit import inner_kernel, lowest_bit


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
