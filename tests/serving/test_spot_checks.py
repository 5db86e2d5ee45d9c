"""The statistics of spot checks, on simulated traffic whose truth is known."""

import numpy as np
import pytest
from scipy.special import expit, logit

from tagwright.service import spot_checks
from tagwright.service.recalibration import live_cuts
from tagwright.service.spot_checks import Check, Stratum, weigh


def drawn(generator, stratum, n_rows, precision, labels="abc", **fields):
    """Checks of one to three labels, which in a row are all right or all wrong."""
    return [
        Check(
            stratum,
            stratum * 10**6 + row,
            dict.fromkeys(labels[: generator.integers(1, 4)], generator.random() < precision),
            **fields,
        )
        for row in range(n_rows)
    ]


def all_answered(*periods):
    strata = {checks[0].stratum: Stratum(len(checks), 0.1) for checks in periods}
    return weigh(strata, [check for checks in reversed(periods) for check in checks])


@pytest.mark.parametrize(
    "answered", [(60, 60, 60), (6, 6, 6), (50, 10, 10)], ids=["all", "few", "mostly the first"]
)
def test_the_interval_covers_the_truth_however_the_queue_is_worked(answered):
    generator, precisions, n_covered = np.random.default_rng(0), (0.98, 0.85, 0.72), 0
    strata = dict.fromkeys(range(3), Stratum(60, 0.1))
    for _ in range(200):
        checks = [c for n in range(3) for c in drawn(generator, n, answered[n], precisions[n])]
        low, high = spot_checks.precision(weigh(strata, checks)).interval
        n_covered += low <= np.mean(precisions) <= high
    assert n_covered >= 0.93 * 200


def test_independent_labels_get_about_the_binomial_interval():
    checks = all_answered([Check(0, row, {"a": row >= 20}) for row in range(200)])
    assert spot_checks.precision(checks).estimate == pytest.approx(0.9)
    assert spot_checks.precision(checks).interval == pytest.approx((0.850, 0.938), abs=0.002)


@pytest.mark.parametrize("known_precision", [0, 1], ids=["complaints", "training rows"])
def test_rows_that_the_pool_answers_stand_only_for_themselves(known_precision):
    known = [Check(0, row, {"a": bool(known_precision)}, handed=False) for row in range(200)]
    handed = [Check(0, 200 + row, {"a": row >= 4}) for row in range(20)]
    strata = {0: Stratum(1000, 0.1)}
    assert weigh(strata, known) == []
    estimate = spot_checks.precision(weigh(strata, known + handed)).estimate
    assert estimate == pytest.approx(0.2 * known_precision + 0.8 * 0.8)


def test_one_answer_for_many_repeats_proves_nothing():
    checks = weigh({0: Stratum(500, 0.1)}, [Check(0, 1, {"a": True}, draws=500)])
    assert spot_checks.verdict(checks, 0.9) == "unknown"


def test_a_long_good_past_does_not_hide_a_change():
    generator = np.random.default_rng(0)
    past = drawn(generator, 0, 3000, 0.96)
    assert spot_checks.verdict(all_answered(past), 0.9) == "holds"
    assert spot_checks.verdict(all_answered(past, drawn(generator, 1, 100, 0.7)), 0.9) == "short"
    one_label = [Check(1, -row, {"d": False} if row < 9 else {"a": True}) for row in range(100)]
    assert spot_checks.verdict(all_answered(past, one_label[::-1]), 0.9) == "short"


def test_a_promise_that_is_kept_is_seldom_called_short():
    generator = np.random.default_rng(0)
    verdicts = [
        spot_checks.verdict(all_answered(drawn(generator, 0, 300, 0.91)), 0.9) for _ in range(100)
    ]
    assert verdicts.count("short") <= 3


def scored(generator, stratum, n_rows, shift, label="a"):
    """Checks of a model whose log-odds are too high by `shift`."""
    probabilities = expit(generator.uniform(0, 6, n_rows))
    right = generator.random(n_rows) < expit(logit(probabilities) - shift)
    return [
        Check(stratum, stratum * 10**6 + row, {}, candidates=[(label, *candidate)])
        for row, candidate in enumerate(zip(probabilities, right, strict=True))
    ]


def test_the_cut_rises_as_far_as_the_precision_needs_and_falls_again():
    generator = np.random.default_rng(0)
    periods = [scored(generator, number, 300, shift) for number, shift in enumerate((-2, 2, -2))]
    cuts = [live_cuts(all_answered(*periods[:n]), 0.9, by_label=False).cut for n in (1, 2, 3)]
    assert cuts[0] == cuts[2] == 0
    passing = np.linspace(logit(cuts[1]), 6)
    assert 0.9 <= expit(passing - 2).mean() <= 0.97


def test_nothing_passes_where_even_the_surest_labels_are_wrong():
    checks = all_answered(scored(np.random.default_rng(0), 0, 100, 8))
    assert live_cuts(checks, 0.9, by_label=False).cut > 1
    assert live_cuts(checks[:5], 0.9, by_label=False) is None


@pytest.mark.parametrize("seed", range(5))
def test_nothing_passes_where_a_share_of_labels_is_wrong_at_every_probability(seed):
    generator = np.random.default_rng(seed)
    checks = scored(generator, 0, 300, 0)
    checks.sort(key=lambda check: -check.candidates[0][1])
    for check in checks[::5]:
        check.candidates = [(*check.candidates[0][:2], False)]
    assert live_cuts(all_answered(checks), 0.9, by_label=False).cut > 1


def test_a_few_checks_of_a_sound_model_do_not_stop_every_label():
    for seed in range(50):
        checks = all_answered(scored(np.random.default_rng(seed), 0, 35, 0))
        assert live_cuts(checks, 0.9, by_label=False).cut <= 1


def test_by_label_only_the_weak_label_is_cut():
    generator = np.random.default_rng(0)
    checks = all_answered(
        scored(generator, 0, 200, -3, "good"), scored(generator, 1, 50, 2, "weak")
    )
    cuts = live_cuts(checks, 0.9, by_label=True).by_label
    assert cuts["good"] == 0
    assert cuts["weak"] > 0.9
