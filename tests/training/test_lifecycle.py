"""Data as teams have it, honest reports, comparisons and suspects."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import binom
from sklearn.metrics import f1_score, hamming_loss

from tagwright import train
from tagwright.readers import join, read_inline
from tagwright.rows.identity import row_keys
from tagwright.schemas.prediction import ChoiceOptions
from tagwright.schemas.spec import TrainSpec
from tagwright.training import compare, evaluate, fit_tagger
from tagwright.training.holdout.assurance import fit_precision_curve
from tagwright.training.holdout.splits import split_rows
from tagwright.training.reports.paired import GOALS, paired_bootstrap
from tests.support.problems import learnable, tags_of

X, Y = learnable(1200)
NAMES = list("abcd")


def data(rows, labels=Y, **fields):
    names = NAMES[: labels.shape[1]]
    return read_inline(features=X[rows], labels=labels[rows], label_names=names, **fields)


def fit(dataset, **spec):
    return fit_tagger(dataset, TrainSpec(**spec), n_jobs=1)


@pytest.fixture(scope="module")
def incumbent():
    return fit(data(slice(200)))


def test_a_rows_key_follows_its_inputs_alone_and_never_changes():
    rows = [[0.0, 1.5, None], [-0.0, 1.5, None], [1.5, 0.0, None], [0.0, 0.0, 0.0]]
    dense = read_inline(features=rows, labels=[["a"]] * 4).rows
    keys = row_keys(dense)
    assert keys[0] == keys[1]
    assert len(set(keys)) == 3
    assert (row_keys(replace(dense, numbers=csr_array(dense.numbers))) == keys).all()
    texts = row_keys(read_inline(texts=["héllo", " héllo "], labels=[["a"]] * 2).rows)
    # Bundles hold these, so they are part of the format.
    assert [int(keys[0]), *texts.tolist()] == [2870399901503344700] + [2994781580906369212] * 2


def test_the_latest_rows_are_held_out_and_the_report_shows_the_drift():
    times = np.random.default_rng(0).permutation(500)
    drifted = np.where(times[:, None] >= 400, Y[500:1000], Y[:500])
    at_random = fit(data(slice(500), drifted)).info.report
    by_time = fit(data(slice(500), drifted, times=times)).info.report
    assert (at_random.split, by_time.split, by_time.n_rows) == ("random", "time", 100)
    assert by_time.metrics.macro_auc < 0.62 < 0.8 < at_random.metrics.macro_auc


def test_a_group_is_held_out_whole():
    generator = np.random.default_rng(0)
    groups = np.arange(400) // 8
    features = generator.random((50, 20))[groups] + 0.01 * generator.random((400, 20))
    tags = tags_of((generator.random((50, 4)) < 0.4)[groups])
    flattered = train(features=features, labels=tags, empty_tags="none").info.report
    honest = train(features=features, labels=tags, groups=groups, empty_tags="none").info.report
    assert honest.split == "group"
    assert honest.metrics.macro_auc < 0.6 < 0.8 < flattered.metrics.macro_auc


@pytest.mark.parametrize(
    ("fields", "warning"),
    [({"times": [5] * 60}, "not held out by time"), ({"groups": ["x"] * 60}, "in one group")],
)
def test_a_split_that_cannot_be_made_is_named(fields, warning):
    info = fit(data(slice(60), **fields)).info
    assert info.report.split == "random"
    assert any(warning in each for each in info.warnings)


@pytest.mark.parametrize("n_groups", [2, 3])
def test_very_few_groups_still_train(n_groups):
    report = fit(data(slice(60), groups=np.arange(60) % n_groups)).info.report
    assert (report.split, report.n_rows) == ("group", 60)


def test_large_sets_hold_out_the_same_rows_as_they_grow_and_an_audit_holds_out_all():
    features, labels = learnable(6600)

    def split(n, **spec):
        dataset = read_inline(features=features[:n], labels=labels[:n], label_names=NAMES)
        return split_rows(dataset, row_keys(dataset.rows), TrainSpec(**spec), len(NAMES))

    (before,), grown = split(6000).folds, split(6600, audit=True)
    assert len(before) == 1200
    assert np.isin(before, grown.folds[0]).mean() > 0.95
    assert sorted(np.concatenate([*grown.folds, *grown.audited])) == list(range(6600))


@pytest.mark.parametrize("algorithm", ["bilas", "tmlc", "auto"])
def test_a_tag_that_starts_late_is_learnt_from_the_rows_that_know_it(algorithm):
    parts = [data(slice(200), Y[:, :3]), data(slice(200, 300))]
    spec = {"algorithm": algorithm, "params": {"effort": "low"} if algorithm == "auto" else {}}
    absent, unknown = (fit(join(parts, rule), **spec) for rule in ("negative", "unknown"))
    test = data(slice(600, None))
    assert evaluate(unknown, test).labels["d"].f1 > evaluate(absent, test).labels["d"].f1 + 0.1
    own = unknown.info.report.labels["d"]
    assert own.n_given is None
    assert (own.support, own.precision > 0.6) == (Y[200:300, 3].sum(), True)


def test_an_unknown_label_counts_in_no_figure(incumbent):
    rows = slice(600, 800)
    hidden = np.arange(200)[:, None] < [0, 0, 0, 200]
    hidden[:100, 2] = True
    partly = np.where(hidden, None, Y[rows]).tolist()
    report = evaluate(incumbent, read_inline(features=X[rows], labels=partly, label_names=NAMES))
    chosen = incumbent.decide(data(rows).rows, ChoiceOptions()).chosen
    truth, given = Y[rows][~hidden], chosen[~hidden]
    assert report.metrics.micro_f1 == pytest.approx(f1_score(truth, given))
    assert report.metrics.hamming_loss == pytest.approx(hamming_loss(truth, given))
    assert report.labels["c"].auc == evaluate(incumbent, data(slice(700, 800))).labels["c"].auc
    assert (report.labels["d"].auc, report.warnings) == (None, [])


def test_a_tag_that_is_only_ever_accepted_does_not_go_to_every_row():
    accepted = 200 + np.flatnonzero(Y[200:300, 3])
    only_yes = read_inline(features=X[accepted], labels=[["d"]] * len(accepted))
    tagger = fit(join([data(slice(200), Y[:, :3]), only_yes], "unknown"))
    given = ["d" in row.labels for row in tagger.predict(features=X[600:]).predictions]
    assert np.mean(given) < 0.5
    assert any("hardly ever refused" in warning for warning in tagger.info.warnings)


def test_labels_are_dropped_and_merged_in_training_and_in_evaluation():
    tags = [[*row, "once"] if i == 0 else row for i, row in enumerate(tags_of(Y[:200]))]
    rows = read_inline(features=X[:200], labels=tags)
    assert any("too rare" in each and "'once'" in each for each in fit(rows).info.warnings)
    tagger = fit(rows, min_label_count=2, ignore_labels=["d"], label_map={"a": "ab", "b": "ab"})
    assert sorted(tagger.info.labels) == ["ab", "c"]
    report = evaluate(tagger, data(slice(600, 800)))
    assert report.labels["ab"].support == Y[600:800, :2].any(axis=1).sum()
    assert report.unseen_labels == {}


def test_an_evaluation_counts_the_training_rows_in_any_order_and_part(incumbent):
    mixed = np.random.default_rng(0).permutation(np.r_[50:170, 600:700])
    report, honest = (evaluate(incumbent, data(rows)) for rows in (mixed, slice(600, 700)))
    assert (report.n_trained_on, honest.n_trained_on, honest.new_rows) == (120, 0, None)
    for name, figure in honest.metrics:
        assert getattr(report.new_rows.metrics, name) == pytest.approx(figure)
    assert "120 of the 220 rows" in report.warnings[0]
    assert f"{honest.metrics.micro_f1:.3f}" in report.warnings[0]


def test_an_evaluation_takes_the_options_that_choose_labels(incumbent):
    test = data(slice(600, None))
    report = evaluate(incumbent, test, ChoiceOptions(precision=0.9))
    rows = incumbent.predict(features=X[600:], precision=0.9).predictions
    assert report.automatic_share == np.mean([row.automatic for row in rows])
    level = report.precision_levels["0.9"]
    assert (level.precision, level.recall) == (report.precision, report.recall)
    assert evaluate(incumbent, test, ChoiceOptions(threshold=0)).recall == 1
    assert evaluate(incumbent, test, ChoiceOptions(decision="gamma")).calibration == []


@pytest.mark.parametrize(
    ("column", "finding"),
    [
        (lambda i: 3.0 * Y[i, 1] + X[i, 5], "'extra' gives 'b'"),
        (lambda i: ["closed", "open", "waiting"][Y[i, 2] * (1 + i % 2)], "'extra' gives 'c'"),
        (lambda i: 7.3 * i + X[i, 5], "run with the row order.*'extra'"),
        (lambda i: X[i, 5], None),
    ],
)
def test_a_column_that_would_flatter_the_report_is_named(column, finding):
    records = [{"x": X[i, 0], "y": X[i, 3], "extra": column(i)} for i in range(120)]
    warnings = train(records=records, labels=tags_of(Y[:120])).info.warnings
    found = [each for each in warnings if "too good" in each]
    assert [bool(re.search(finding, each)) for each in found] == ([True] if finding else [])


def test_the_assured_precision_is_a_true_lower_bound_even_when_labels_err_together():
    generator, failures = np.random.default_rng(0), 0
    for _ in range(100):
        chances = generator.uniform(0.5, 1, 300)
        correct = generator.random(300) < chances
        curve = fit_precision_curve(*(a.repeat(4) for a in (chances, correct, np.arange(300))), 0.5)
        cut = curve.cut_for(0.8)
        failures += cut is not None and (1 + cut) / 2 < 0.8
        assert curve.cut_for(0.6) == 0.5
    assert failures <= 10
    perfect = fit_precision_curve(np.full(50, 0.9), np.ones(50, bool), np.arange(50), 0.5)
    assert binom.pmf(50, 50, perfect.assured[-1]) == pytest.approx(0.05)


@pytest.mark.parametrize("objective", GOALS)
def test_a_paired_bootstrap_measures_what_scikit_learn_does(objective):
    generator = np.random.default_rng(0)
    truth = generator.random((400, 5)) < 0.3
    good, poor = (truth ^ (generator.random(truth.shape) < noise) for noise in (0.05, 0.2))
    result = paired_bootstrap(
        GOALS[objective], *map(csr_array, (truth, good, poor)), np.full(400, 5)
    )
    average = {"micro_f1": "micro", "macro_f1": "macro", "example_f1": "samples"}.get(objective)
    plain = [
        f1_score(truth, each, average=average, zero_division=1) if average
        else hamming_loss(truth, each)
        for each in (good, poor)
    ]  # fmt: skip
    assert [result.candidate, result.incumbent] == pytest.approx(plain)
    low, high = result.interval
    assert low < result.difference < high
    assert low * high > 0


def test_a_comparison_never_uses_an_answer_to_a_row_that_was_fitted(incumbent):
    comparison = compare(incumbent, incumbent, data(slice(200)), against=1)
    assert comparison.candidate == pytest.approx(incumbent.info.report.metrics.micro_f1)
    assert (comparison.verdict, comparison.interval, comparison.labels) == ("same", (0, 0), {})
    strict = ChoiceOptions(threshold=0.9)
    assert compare(incumbent, incumbent, data(slice(250)), against=1, options=strict).n_rows == 50
    assert compare(incumbent, incumbent, data(slice(5)), against=1).verdict == "unknown"


def test_a_comparison_on_new_rows_agrees_with_the_two_evaluations(incumbent):
    small, test = fit(data(slice(300, 330))), data(slice(600, None))
    comparison = compare(small, incumbent, test, against=4)
    figures = [evaluate(each, test).metrics.micro_f1 for each in (small, incumbent)]
    assert [comparison.candidate, comparison.incumbent] == pytest.approx(figures)
    assert (comparison.verdict, comparison.against, comparison.n_rows) == ("worse", 4, 600)
    assert min(comparison.labels.values()) < 0


@pytest.mark.parametrize("fields", [{}, {"times": np.arange(600)}], ids=["folds", "audit"])
def test_planted_errors_head_the_suspects(fields):
    clear = np.flatnonzero(np.abs(X[:600, 0] + 0.3 * X[:600, 1] - 0.75) > 0.4)
    planted = np.random.default_rng(0).choice(clear, 10, replace=False)
    wrong = Y.copy()
    wrong[planted, 0] ^= 1
    rows = data(slice(600), wrong, ids=[f"r{row}" for row in range(600)], **fields)
    tagger = fit(rows, audit=True)
    listed = tagger.suspects(limit=25)
    found = {(each.id, each.label, each.given) for each in listed.suspects}
    assert {(f"r{row}", "a", bool(wrong[row, 0])) for row in planted} <= found
    doubts = [abs(each.given - each.probability) for each in listed.suspects]
    assert doubts == sorted(doubts, reverse=True)
    assert tagger.suspects(limit=2, offset=3).suspects == listed.suspects[3:5]
