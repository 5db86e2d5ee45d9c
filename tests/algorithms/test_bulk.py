"""The kernels that serve many rows or many labels at once, against plain references."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.sparse import csr_array, random_array
from scipy.spatial.distance import cdist

from tagwright.algorithms import bulk_distances
from tagwright.algorithms.bulk_distances import BulkAnchors, in_bulk
from tagwright.algorithms.distance_table import DistanceTable
from tagwright.algorithms.distances import anchors_of
from tagwright.algorithms.hinge import INTERCEPT_FREEDOM, fit_hinges
from tagwright.algorithms.lanes import WIDTH
from tagwright.algorithms.matrices import narrow_arrays
from tagwright.algorithms.parallel import SERIAL, Work


def like_texts(n_rows):
    """A few columns are in most rows. There is a copy, a near copy and an empty row."""
    generator = np.random.default_rng(0)
    X = generator.random((n_rows, 400)) * (generator.random((n_rows, 400)) < 3 / np.arange(1, 401))
    X[-1], X[-2], X[-3] = X[0], X[1] * 1.001, 0
    return X


@pytest.mark.parametrize(("narrow_from", "rtol"), [(np.inf, 1e-9), (0, 1e-5)])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1, 1e4), (1e-30, 0), (1e30, 0)])
def test_bulk_distances_are_the_plain_ones(monkeypatch, narrow_from, rtol, scale, offset):
    monkeypatch.setattr(bulk_distances, "_NARROW_FROM", narrow_from)
    X = like_texts(60) * scale
    X[:, 0] += offset
    anchors = in_bulk(anchors_of(X[:40]))
    assert isinstance(anchors, BulkAnchors)
    for first in (0, 17):
        found = anchors.distances(csr_array(X), first)
        np.testing.assert_allclose(found, cdist(X, X[first:40]), rtol=rtol, atol=0)


@pytest.mark.parametrize("max_candidates", [None, 600])
def test_a_table_of_several_blocks_is_the_same_on_any_cores(max_candidates):
    X, labels = like_texts(900), csr_array(np.ones((900, 1), bool))
    one, two = (
        DistanceTable.measure(csr_array(X), labels, max_candidates, 0, work)
        for work in (SERIAL, Work(2))
    )
    np.testing.assert_allclose(one.distances, cdist(X[one.candidates], X), rtol=1e-9, atol=0)
    assert np.array_equal(one.distances, two.distances)


def hinge_problem():
    generator = np.random.default_rng(0)
    X = random_array((60, 25), density=0.3, rng=0, format="csr")
    signs = generator.choice(np.array([1, 0, -1], np.int8), (60, WIDTH), p=(0.2, 0.1, 0.7))
    freedom = generator.uniform(0.2, 3, (25, WIDTH)).astype("f")
    return X, signs, generator.uniform(0.2, 2, (2, WIDTH)), freedom


@pytest.mark.parametrize("lane", [0, 7, WIDTH - 1])
def test_each_lane_reaches_the_minimum_of_its_own_objective(lane):
    X, signs, costs, freedom = hinge_problem()
    weights, intercepts = fit_hinges(narrow_arrays(X), signs, costs, freedom, (1e-4, 999))
    y = signs[:, lane]

    def objective(both):
        w, b = both[:-1], both[-1]
        losses = abs(y) * np.maximum(1 - y * (X @ w + b), 0) ** 2
        penalty = w @ (w / freedom[:, lane]) + (b + 1) ** 2 / INTERCEPT_FREEDOM
        return penalty / 2 + np.where(y > 0, *costs[:, lane]) @ losses

    found = objective(np.append(weights[:, lane], intercepts[lane]))
    assert found == pytest.approx(minimize(objective, np.zeros(26)).fun, rel=1e-4)


def test_a_lane_does_not_depend_on_the_others():
    X, signs, *rest = hinge_problem()
    together = fit_hinges(narrow_arrays(X), signs, *rest, (0.2, 30))
    alone = fit_hinges(narrow_arrays(X), signs * (np.arange(WIDTH) == 3), *rest, (0.2, 30))
    assert np.array_equal(together[0][:, 3], alone[0][:, 3])
    assert together[1][3] == alone[1][3]
