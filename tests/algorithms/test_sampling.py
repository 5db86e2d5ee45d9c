import numpy as np
import pytest

from tagwright.algorithms.cuts import best_f1_cut
from tagwright.algorithms.jit import kth_smallest
from tagwright.algorithms.sampling import sample_rows


def skewed_labels(seed):
    return np.random.default_rng(seed).random((500, 12)) < np.geomspace(0.01, 0.5, 12)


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
