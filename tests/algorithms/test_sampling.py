import numpy as np
import pytest

from tagwright.algorithms.cuts import best_f1_cut
from tagwright.algorithms.jit import kth_smallest
from tagwright.algorithms.sampling import sample_rows, stratified_folds


def skewed_labels(seed):
    return np.random.default_rng(seed).random((500, 12)) < np.geomspace(0.01, 0.5, 12)


@pytest.mark.parametrize("seed", range(5))
def test_folds_divide_rows_and_rare_labels_evenly(seed):
    Y = skewed_labels(seed)
    folds = stratified_folds(Y, [1.0] * 5, seed)
    by_fold = np.array([Y[folds == fold].sum(axis=0) for fold in range(5)])
    assert np.ptp(np.bincount(folds)) <= 5
    assert np.ptp(by_fold[:, :6], axis=0).max() <= 2
    assert not np.array_equal(folds, stratified_folds(Y, [1.0] * 5, seed + 1))


def test_a_sample_favours_rare_labels():
    Y = skewed_labels(0)
    rows = sample_rows(Y, 100, 0)
    assert len(set(rows)) == 100
    assert Y[rows, :3].sum() > 0.35 * Y[:, :3].sum()


@pytest.mark.parametrize("seed", range(10))
def test_kth_smallest_and_the_best_cut_match_exhaustive_search(seed):
    generator = np.random.default_rng(seed)
    scores, truth = generator.integers(0, 6, 30) / 2, generator.random(30) < 0.4
    assert [kth_smallest(scores, k) for k in range(30)] == sorted(scores)

    def f1(cut):
        return 2 * (truth & (scores > cut)).sum() / (truth.sum() + (scores > cut).sum())

    assert f1(best_f1_cut(scores, truth)) == max(f1(cut) for cut in [-1, *scores])
