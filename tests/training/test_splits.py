"""Which rows are held out, and which of them a report and a precision rest on."""

import numpy as np
import pytest
from sklearn.preprocessing import normalize

from tagwright.readers import read_inline
from tagwright.rows.identity import row_keys
from tagwright.schemas.spec import TrainSpec
from tagwright.training import fit_tagger, train
from tagwright.training.holdout.splits import split_rows
from tests.support.problems import learnable

X, Y = learnable(1600)
NAMES = list("abcd")


def data(rows, labels=Y, **fields):
    names = list("abcdefgh")[: labels.shape[1]]
    return read_inline(features=X[rows], labels=labels[rows], label_names=names, **fields)


def split(dataset, **given):
    return split_rows(dataset, row_keys(dataset.rows), TrainSpec(), len(NAMES), **given)


def folds_of(dataset):
    folds = np.full(len(dataset.rows), -1)
    for number, rows in enumerate(split(dataset).folds):
        folds[rows] = number
    return folds


def fit(dataset, **given):
    return fit_tagger(dataset, TrainSpec(), n_jobs=1, **given)


def test_a_row_keeps_its_fold_when_rows_come_go_move_or_are_corrected():
    before = folds_of(data(slice(300)))
    corrected = np.where(np.arange(len(Y))[:, None] % 9 == 0, 1 - Y, Y)
    later = np.random.default_rng(0).permutation(np.arange(20, 400))
    after = folds_of(data(later, corrected))
    assert (after[later < 300] == before[later[later < 300]]).all()


def test_the_rows_of_a_rare_label_are_spread_over_the_folds():
    rare = np.arange(len(Y))[:, None] // 5 == np.arange(4)
    folds = folds_of(data(slice(300), np.hstack([Y, rare])))
    assert (np.sort(folds[:20].reshape(4, 5)) == np.arange(5)).all()


def test_rows_with_no_time_are_held_out_beside_the_latest():
    tagger = fit(data(slice(130), times=[*range(100), *[None] * 30]))
    report = tagger.info.report
    assert (report.split, report.method, report.precision_basis) == (
        "time",
        "holdout",
        "latest_rows",
    )
    assert sorted(tagger.fitted.history.held.rows) == list(range(80, 130))


def test_undated_rows_are_the_latest_if_they_arrived_last():
    dataset = data(slice(1000), times=[*range(700), *[None] * 300])
    last, first = np.repeat([0, 1], [700, 300]), np.repeat([1, 0], [700, 300])
    assert np.flatnonzero(split(dataset, arrival=last).latest).tolist() == list(range(700, 1000))
    assert np.flatnonzero(split(dataset, arrival=first).latest).tolist() == list(range(500, 700))


def test_a_precisions_cut_follows_the_latest_rows_unless_they_are_few():
    drifted = np.where(np.arange(len(Y))[:, None] >= 1000, np.roll(Y, 1, axis=0), Y)
    dataset = data(slice(1200), drifted)
    few = fit(dataset, arrival=np.repeat([0, 1], [1190, 10])).fitted.precision
    many = fit(dataset, arrival=np.repeat([0, 1], [1000, 200])).fitted.precision
    assert (few.basis, many.basis) == ("held_out", "latest_rows")
    assert few.cut_for(0.8) is not None
    assert many.cut_for(0.8) is None


def test_rows_that_were_picked_for_being_hard_do_not_make_the_report_gloomy():
    hard = np.arange(len(Y)) >= 400
    dataset = data(slice(600), np.where(hard[:, None], np.roll(Y, 1, axis=0), Y))
    plain = fit(dataset).info.report
    weighed = fit(dataset, weights=np.where(hard[:600], 0.1, 1)).info.report
    assert 405 < weighed.n_rows < 435
    assert weighed.metrics.micro_f1 > plain.metrics.micro_f1 + 0.05


@pytest.fixture(scope="module")
def noisy_last_label():
    noise = np.random.default_rng(0).random(len(Y)) < 0.55
    return fit(data(slice(800), np.column_stack([Y[:, :3], Y[:, 3] & noise])))


def test_each_label_has_a_precision_of_its_own(noisy_last_label):
    cuts = noisy_last_label.fitted.precision.cuts_by_label(0.85)
    assert np.isfinite(cuts).tolist() == [True, True, True, False]
    given = noisy_last_label.score(data(slice(800, None)).rows).probabilities >= cuts
    assert ((given & Y[800:]).sum(axis=0)[:3] >= 0.85 * given.sum(axis=0)[:3]).all()


def test_no_label_is_promised_no_more_than_new_rows_show(noisy_last_label):
    curve, rows = noisy_last_label.fitted.precision, noisy_last_label.predict(features=X[:800])
    untagged = np.mean([not row.labels for row in rows.predictions])
    assert untagged > 0.05
    assert curve.no_label_is_sure(0.3)
    assert not curve.no_label_is_sure(0.99)
    strict = noisy_last_label.info.report.precision_levels["0.99"]
    assert strict.automatic_share < 1 - noisy_last_label.info.report.empty_share


def test_filled_in_templates_do_not_flatter_the_report():
    generator = np.random.default_rng(0)
    words = ["".join(generator.choice(list("abcdefghijk"), 6)) for _ in range(300)]
    templates = [" ".join(generator.choice(words, 8)) for _ in range(40)]
    texts = [f"{templates[row // 4]} ref {1000 + row}" for row in range(160)]
    tags = [[NAMES[row // 4 % 4]] for row in range(160)]
    report = train(texts=texts, labels=tags, n_jobs=1).info.report
    assert report.n_near_copies == 160
    assert report.metrics.macro_auc < 0.7
    assert report.precision_levels["0.9"].cut is None


def test_random_vectors_get_no_label_from_a_model_of_few_dimensions():
    generator = np.random.default_rng(0)
    topics = np.eye(20)[generator.integers(20, size=(500, 2))].max(axis=1)
    vectors = normalize(topics @ generator.normal(size=(20, 96)) + generator.normal(size=(500, 96)))
    tagger = train(features=vectors, labels=topics[:, :8].astype(int), n_jobs=1)
    assert tagger.fitted.familiarity.noise is not None
    strangers = tagger.predict(features=normalize(generator.normal(size=(100, 96)))).predictions
    assert max(max(row.probabilities.values()) for row in strangers) < 0.5
