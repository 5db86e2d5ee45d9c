import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn import metrics as plain

from tagwright.rows.judged import Judged
from tagwright.training.reports.metrics import Answers, calibration_error, measure, pooled_precision
from tagwright.training.targets import Targets


@pytest.mark.parametrize("seed", range(8))
def test_metrics_match_scikit_learn_ties_included(seed):
    generator = np.random.default_rng(seed)
    truth = generator.random((40, 6)) < 0.4
    truth = truth[truth.any(axis=1) & ~truth.all(axis=1)]
    scores = (truth + generator.normal(size=truth.shape)).round(seed % 3)
    predicted = scores > 0.6
    expected = {
        "hamming_loss": plain.hamming_loss(truth, predicted),
        "example_precision": plain.precision_score(
            truth, predicted, average="samples", zero_division=0
        ),
        "coverage": (plain.coverage_error(truth, scores) - 1) / 6,
        "ranking_loss": plain.label_ranking_loss(truth, scores),
        "average_precision": plain.label_ranking_average_precision_score(truth, scores),
        "macro_auc": plain.roc_auc_score(truth, scores),
        "micro_f1": plain.f1_score(truth, predicted, average="micro"),
        "macro_f1": plain.f1_score(truth, predicted, average="macro"),
        "example_f1": plain.f1_score(truth, predicted, average="samples"),
    }
    found = measure(truth, predicted, scores).model_dump(exclude_none=True)
    untied = scores - 1e-6 * truth
    leading = np.take_along_axis(truth, np.argsort(-untied, axis=1), axis=1).cumsum(axis=1)
    at_ranks = {
        "precision_at": lambda k: leading[:, k - 1].mean() / k,
        "recall_at": lambda k: (leading[:, k - 1] / truth.sum(axis=1)).mean(),
        "ndcg_at": lambda k: plain.ndcg_score(truth, untied, k=k),
    }
    for name, at in at_ranks.items():
        assert found.pop(name) == pytest.approx({str(k): at(k) for k in (1, 3, 5)})
    assert found == pytest.approx(expected)
    pooled = plain.average_precision_score(truth, scores, average="micro")
    assert pooled_precision(truth, scores) == pytest.approx(pooled)


@pytest.mark.parametrize("seed", range(8))
def test_shortlists_measure_as_full_maps_with_ties_at_the_bottom(seed):
    generator = np.random.default_rng(seed)
    unknown = generator.random((40, 9)) < 0.2 * (seed % 2)
    truth = (generator.random((40, 9)) < 0.3) & ~unknown
    targets = Targets(csr_array(truth), Judged.all_but(unknown))
    labels = generator.permuted(np.tile(np.arange(9), (40, 1)), axis=1)[:, :6]
    scores, spread = generator.integers(1, 10, labels.shape) / 10, np.zeros(truth.shape)
    np.put_along_axis(spread, labels, scores, axis=1)
    short = Answers.of(targets, scores > 0.5, scores, calibrated=True, labels=labels).metrics()
    for name, expected in Answers.of(targets, spread > 0.5, spread, calibrated=True).metrics():
        # Where few labels are known, the best five of a full map reach past the shortlist.
        if not (name.endswith("_at") and unknown.any()):
            assert getattr(short, name) == pytest.approx(expected), name


def test_neither_a_label_off_the_list_nor_a_lone_yes_is_a_hit():
    truth, labels = np.array([[0, 0, 1], [0, 0, 1]], bool), np.zeros((2, 1), int)

    def metrics(unknown):
        targets = Targets(csr_array(truth), Judged.all_but(unknown))
        return Answers.of(
            targets, labels > 0, labels + 0.1, calibrated=True, labels=labels
        ).metrics()

    assert metrics(np.zeros_like(truth)).recall_at == {"1": 0, "3": 0, "5": 0}
    assert (metrics(~truth).precision_at, metrics(~truth).average_precision) == (None, None)


def test_what_the_rows_leave_undefined_is_none():
    nothing = np.zeros((3, 2), bool)
    metrics = measure(nothing, nothing, np.zeros((3, 2)), calibrated=True)
    expected = {"hamming_loss": 0, "example_precision": 1, "example_f1": 1}
    assert metrics.model_dump(exclude_none=True) == expected


def test_calibration_error_weighs_bins_and_skips_unlikely_pairs():
    probabilities = np.array([[0.05, 0.1, 0.25, 0.25, 0.25, 1.0]])
    truth = np.array([[1, 1, 1, 0, 0, 0]], bool)
    assert calibration_error(truth, probabilities) == pytest.approx((0.25 + 1) / 4)
