import numpy as np
import pytest
from sklearn import metrics as plain

from tagwright.training.metrics import calibration_error, measure, pooled_precision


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
    assert measure(truth, predicted, scores).model_dump(exclude_none=True) == pytest.approx(
        expected
    )
    pooled = plain.average_precision_score(truth, scores, average="micro")
    assert pooled_precision(truth, scores) == pytest.approx(pooled)


def test_what_the_rows_leave_undefined_is_none():
    nothing = np.zeros((3, 2), bool)
    metrics = measure(nothing, nothing, np.zeros((3, 2)), calibrated=True)
    expected = {"hamming_loss": 0, "example_precision": 1, "example_f1": 1}
    assert metrics.model_dump(exclude_none=True) == expected


def test_calibration_error_weighs_bins_and_skips_unlikely_pairs():
    probabilities = np.array([[0.05, 0.1, 0.25, 0.25, 0.25, 1.0]])
    truth = np.array([[1, 1, 1, 0, 0, 0]], bool)
    assert calibration_error(truth, probabilities) == pytest.approx((0.25 + 1) / 4)
