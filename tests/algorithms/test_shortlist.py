"""The shortlist's kernels against plain NumPy."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.sparse import csr_array, random_array
from scipy.spatial.distance import cdist

from tagwright.algorithms.hinge import INTERCEPT_FREEDOM, fit_hinge
from tagwright.algorithms.matrices import csr_arrays, narrow_csr
from tagwright.algorithms.shortlist.neighbours import N_NEIGHBOURS, Neighbours
from tagwright.algorithms.shortlist.retrieval import Phrases, Retriever
from tagwright.algorithms.shortlist.sparse_rows import listed_dots, strongest
from tagwright.algorithms.shortlist.stack import Stack

seeded = pytest.mark.parametrize("seed", range(3))


def sparse(n_rows, width, density, seed):
    return narrow_csr(random_array((n_rows, width), density=density, rng=seed, format="csr"))


@seeded
def test_the_hinge_reaches_the_minimum_of_its_objective(seed):
    X, generator = sparse(60, 25, 0.3, seed), np.random.default_rng(seed)
    freedom, rows = generator.uniform(0.2, 3, 25).astype("f"), generator.permutation(60)[:50]
    signs, costs = np.where(np.arange(50) < 9, 1, -1), np.where(np.arange(50) < 9, 2.0, 0.5)

    def objective(both):
        w, b = both[:-1], both[-1]
        losses = np.maximum(1 - signs * (X[rows] @ w + b), 0) ** 2
        return (w @ (w / freedom) + (b + 1) ** 2 / INTERCEPT_FREEDOM) / 2 + costs @ losses

    weights = np.zeros(25, "f")
    b, _ = fit_hinge(csr_arrays(X), rows.astype("i"), 9, (2.0, 0.5), freedom, (1e-4, 999), weights)
    least = minimize(objective, np.zeros(26)).fun
    assert objective(np.append(weights, b)) == pytest.approx(least, rel=1e-4)


@seeded
def test_the_strongest_entries_are_kept_and_ties_go_to_the_first(seed):
    X = np.random.default_rng(seed).integers(-3, 4, (20, 30)).astype("f")
    exempt = np.arange(30) % 7 == 0
    expected = X * exempt
    for kept, row in zip(expected, X * ~exempt, strict=True):
        best = np.argsort(-np.abs(row), kind="stable")[:6]
        kept[best] += row[best]
    found = csr_array(strongest(csr_arrays(narrow_csr(X)), 6, exempt)[::-1], X.shape)
    assert np.array_equal(found.toarray(), expected)


@seeded
def test_listed_dots_are_entries_of_the_product(seed):
    X, weights = sparse(9, 5000, 0.02, seed), sparse(40, 5000, 0.2, seed + 9)
    listed = np.random.default_rng(seed).integers(40, size=(9, 7), dtype=np.int32)
    expected = np.take_along_axis((X @ weights.T).toarray(), listed, axis=1)
    found = listed_dots(csr_arrays(X), listed, csr_arrays(weights))
    np.testing.assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize("n_dense", [0, 6])
def test_within_its_budgets_the_search_is_exact(n_dense):
    terms = sparse(40 if n_dense else 300, 400, 0.03, 0).toarray()
    vectors = np.random.default_rng(0).normal(size=(len(terms), n_dense)).astype("f")
    neighbours, pruned = Neighbours.fit(narrow_csr(np.hstack([terms, vectors])), 0)
    cells = neighbours.cells
    assert len(cells.columns) == n_dense
    plain = (1 - cells.share) * (1 - cdist(terms, terms, "cosine"))
    plain += cells.share * np.exp(-cells.decay * cdist(vectors, vectors, "sqeuclidean"))
    np.fill_diagonal(plain, 0)
    rows, similarities = neighbours.find(pruned, first_own=0)
    best = -np.sort(-plain, axis=1)[:, :N_NEIGHBOURS]
    np.testing.assert_allclose(similarities[:, : best.shape[1]], best, atol=1e-5)
    claimed = np.take_along_axis(plain, rows, axis=1) * (similarities > 0)
    np.testing.assert_allclose(similarities, claimed, atol=1e-5)


def test_past_its_budget_the_search_finds_most_dense_neighbours():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(60, 24))[generator.integers(60, size=6000)]
    X += generator.normal(size=X.shape)
    neighbours, _ = Neighbours.fit(narrow_csr(X[100:]), 0)
    found = neighbours.find(csr_arrays(narrow_csr(X[:100]))).rows[:, :10]
    nearest = cdist(X[:100], X[100:]).argsort(axis=1)[:, :10]
    assert np.mean([np.isin(*pair) for pair in zip(nearest, found, strict=True)]) > 0.95


@seeded
def test_a_shortlist_has_the_labels_with_the_best_clues(seed):
    X, labels = sparse(80, 100, 0.1, seed), sparse(80, 60, 0.04, seed + 1) > 0
    phrases = Phrases(sparse(70, 100, 0.03, seed + 2), np.arange(70) % 60)
    neighbours, pruned = Neighbours.fit(X, 0)
    listed, clues, found = Retriever.of(neighbours, labels, phrases, 12).retrieve(
        csr_arrays(X), pruned
    )
    sizes = phrases.X.toarray()
    covered = (X > 0) @ (sizes / sizes.sum(axis=1, keepdims=True).clip(1e-12)).T
    for row, (others, near) in enumerate(zip(*found, strict=True)):
        has = labels.toarray()[others]
        votes = [near**power @ has / (near**power).sum() for power in (2, 5)]
        coverage = np.maximum(covered[row, :60], np.pad(covered[row, 60:], (0, 50)))
        plain = np.column_stack([*votes, (near[:, None] * has).max(axis=0), coverage])
        merits = (np.sqrt(votes[0]) + coverage**2 / 2) * ((votes[0] > 0) | (coverage > 0.4))
        assert len(set(listed[row])) == 12
        np.testing.assert_allclose(merits[listed[row]], -np.sort(-merits)[:12], atol=1e-5)
        np.testing.assert_allclose(clues[row], plain[listed[row]], atol=1e-5)


def test_the_stack_learns_what_no_line_can_and_follows_its_formula():
    generator = np.random.default_rng(0)
    signals = generator.normal(3, 2, size=(6000, 3)).astype("f")
    truth = (signals[:, 0] > 3) ^ (signals[:, 1] > 3)
    stack = Stack.linear(np.array([0, 0, 0.5]), -1.0).refined(signals[:5000], truth[:5000], 0)
    signals = signals.clip(*stack.bounds)
    units = np.maximum(signals @ stack.hidden + stack.biases, 0)
    odds = stack.odds(signals)
    np.testing.assert_allclose(
        odds, signals @ stack.direct + units @ stack.outputs + stack.intercept
    )
    assert np.mean((odds > 0)[5000:] == truth[5000:]) > 0.95
