"""The learning methods. Nothing here knows of files, the store or a cluster."""

from tagwright.algorithms.numba_setup import set_up_numba

set_up_numba()
