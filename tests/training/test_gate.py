"""Which versions the gate promotes, and what it says of those that it holds back."""

import random

import msgspec
import numpy as np
import pytest

from tagwright.readers import join, read_inline
from tagwright.schemas.spec import TrainSpec
from tagwright.tagger import Tagger
from tagwright.training import compare, fit_tagger
from tagwright.training.gate import GateContext, best_version, judge
from tests.support.problems import catalogue, learnable, tags_of
from tests.support.tickets import PHRASES

X, Y = learnable(1200)
OLD = slice(300)
SHUFFLED = np.random.default_rng(0).permutation(Y)


def data(rows=OLD, labels=Y, names="abcd", features=X, **fields):
    marks = labels[rows, : len(names)]
    return read_inline(features=features[rows], labels=marks, label_names=list(names), **fields)


def spoilt(wrong):
    labels = Y.copy()
    labels[wrong] = SHUFFLED[wrong]
    return labels


def fit(dataset, **spec):
    return fit_tagger(dataset, TrainSpec.parse(spec), n_jobs=1)


@pytest.fixture(scope="module")
def incumbent():
    return fit(data())


def context_of(incumbent, rule="unless_worse", **facts):
    return GateContext(model="tags", rule=rule, against=3, incumbent_info=incumbent.info, **facts)


def gate(incumbent, dataset, spec=None, **facts):
    return judge(fit(dataset, **spec or {}), dataset, incumbent, context_of(incumbent, **facts), 1)


def feedback(changed):
    """The facts of a retraining after change 7, which judged the marked rows."""
    return {"changes": np.where(changed, 7, 1), "new_changes": {7: "feedback from ana"}}


def corrections(tagger, n_rows):
    given = [sorted(row.labels) for row in tagger.predict(features=X[300:]).predictions]
    mistaken = [row for row, tags in enumerate(tags_of(Y[300:])) if tags != given[row]]
    return data(np.r_[:300, 300 + np.array(mistaken[:n_rows])]), np.arange(300 + n_rows) >= 300


def test_the_first_version_is_promoted(incumbent):
    result = judge(incumbent, data(), None, None)
    assert (result.promote, result.comparison.against) == (True, None)


@pytest.mark.parametrize("n_rows", [1, 10, 80])
def test_right_corrections_are_promoted(incumbent, n_rows):
    rows, changed = corrections(incumbent, n_rows)
    result = gate(incumbent, rows, **feedback(changed))
    assert (result.promote, result.warning) == (True, None)
    assert result.comparison.reason.startswith("Promoted.")


def templated(*batches, shuffled=False):
    """Nine texts with a number filled in. Each batch is a number of rows and a seed."""
    texts, tags = [], []
    for n_rows, seed in batches:
        chance = random.Random(seed)
        own = chance.choices(sorted(PHRASES), k=n_rows)
        texts += [f"{chance.choice(PHRASES[tag])}, ticket {seed}x{n}" for n, tag in enumerate(own)]
        tags += chance.sample(own, n_rows) if shuffled else own
    return read_inline(texts=texts, labels=[[tag] for tag in tags])


@pytest.mark.parametrize("seed", [0, 2])
def test_near_copies_hold_back_no_right_labels_and_hide_no_shuffled_ones(seed):
    first, spec = (150, seed), {"algorithm": "bilas"}
    before = fit(old := templated(first), **spec)
    for n_new in (10, 100):
        changed = np.arange(150 + n_new) >= 150
        result = gate(before, templated(first, (n_new, seed + 1)), spec, **feedback(changed))
        assert (result.promote, result.comparison.harmful_changes) == (True, [])
    for shuffled in (False, True):
        others = templated((150, seed + 1), shuffled=shuffled)
        assert gate(before, others, spec, pool_rows=old).promote != shuffled


def test_a_label_that_had_no_rows_is_not_missed():
    labels = np.c_[Y[:, :3], np.zeros(len(Y), Y.dtype)]
    assert gate(fit(data(labels=labels)), data(names="abc")).promote


def test_only_if_better_asks_for_a_gain(incumbent):
    assert gate(incumbent, data()).promote
    tie = gate(incumbent, data(), rule="if_better")
    assert (tie.promote, tie.comparison.verdict, tie.warning) == (False, "same", None)
    assert gate(fit(data(slice(25))), data(slice(600)), rule="if_better").promote


def test_a_tag_that_is_moved_on_purpose_is_promoted(incumbent):
    moved = Y.copy()
    moved[:, 1], moved[:, 0] = Y[:, 0] | Y[:, 1], 0
    result = gate(incumbent, data(labels=moved), emptied=["a"], **feedback(Y[OLD, 0]))
    assert (result.promote, result.comparison.harmful_changes) == (True, [])
    assert "'a'" in gate(incumbent, data(labels=moved), pool_rows=data()).comparison.reason


def test_a_new_tag_is_promoted():
    three = data(names="abc")
    result = gate(fit(three), join([three, data(slice(300, 400))], "unknown"), rule="if_better")
    assert (result.promote, next(iter(result.comparison.labels))) == (True, "d")


@pytest.mark.parametrize(
    "spec",
    [
        {"label_map": {"a": "alpha"}},
        {"label_map": {"a": "b", "b": "a"}},
        {"label_map": {"a": "b"}},
        {"ignore_labels": ["a", "b", "c"]},
        {"scheme": {"labels": {"a": {"retired": True}, "b": {"parent": "top"}, "top": {}}}},
    ],
    ids=["renamed", "swapped", "merged", "ignored", "retired and nested"],
)
def test_both_versions_are_judged_by_todays_scheme(incumbent, spec):
    first = fit(data(), **spec)
    for before in (incumbent, first):
        result = judge(first, data(), before, context_of(before, pool_rows=data()))
        assert result.promote
        assert result.comparison.difference == pytest.approx(0, abs=0.04)


@pytest.mark.parametrize("rule", ["unless_worse", "if_better"])
def test_a_rollback_holds_even_a_better_version(rule):
    result = gate(fit(data(slice(25))), data(), rule=rule, rolled_back=True)
    assert (result.promote, result.warning) == (False, None)
    assert "rolled back" in result.comparison.reason


@pytest.mark.parametrize("rows", [OLD, slice(300, 600)], ids=["same rows", "new rows"])
@pytest.mark.parametrize("labels", [SHUFFLED, spoilt(slice(0, None, 3))], ids=["all", "a third"])
def test_wrong_labels_are_held_whether_or_not_rows_were_kept(incumbent, rows, labels):
    dataset = data(rows, labels)
    candidate = fit(dataset)
    for pool_rows in (data(), None):
        result = judge(candidate, dataset, incumbent, context_of(incumbent, pool_rows=pool_rows))
        assert (result.promote, result.comparison.verdict) == (False, "worse")
        assert "cannot be learnt" in result.comparison.reason
        assert "looks worse than version 3" in result.warning


def test_a_version_that_makes_more_mistakes_is_held(incumbent):
    dataset = data()
    history = incumbent.fitted.history
    # The same report, so that nothing but the paired answers can tell.
    held = msgspec.structs.replace(history.held, rows=history.held.rows[::-1].copy())
    history = msgspec.structs.replace(history, held=held)
    poor = Tagger(incumbent.info, msgspec.structs.replace(incumbent.fitted, history=history))
    result = judge(poor, dataset, incumbent, context_of(incumbent))
    assert not result.promote
    assert "more mistakes" in result.comparison.reason


def test_a_harder_sample_is_promoted_and_then_sets_the_standard(incumbent):
    other = Y[:, ::-1] ^ (np.random.default_rng(1).random(Y.shape) < 0.12)
    dataset = data(slice(600, 900), other)
    harder = fit(dataset)
    assert harder.info.report.metrics.macro_auc < incumbent.info.report.metrics.macro_auc - 0.08
    assert judge(harder, dataset, incumbent, context_of(incumbent, pool_rows=data())).promote
    assert best_version(harder.info, {2: incumbent.info}) is None
    assert gate(harder, data(slice(600, 905), other), earlier={2: incumbent.info}).promote


def test_small_steps_do_not_add_up(incumbent):
    production, earlier, n_wrong = incumbent, {}, 0
    for n_wrong in range(20, 120, 20):
        dataset = data(labels=spoilt(slice(n_wrong)))
        candidate = fit(dataset)
        result = judge(candidate, dataset, production, context_of(production, earlier=earlier))
        if not result.promote:
            break
        earlier, production = {**earlier, 10 + n_wrong: production.info}, candidate
    assert 20 < n_wrong <= 80
    assert best_version(production.info, earlier) == 30
    assert judge(candidate, dataset, production, context_of(production)).promote


def test_the_reason_names_the_harmful_change_and_how_to_take_it_back(incumbent):
    changes = np.repeat(np.arange(1, 13), [300, *[10] * 5, 200, *[10] * 5])
    described = {change: f"feedback {change}" for change in range(2, 13)}
    dataset = data(slice(600), spoilt(np.flatnonzero(changes == 7)))
    result = gate(incumbent, dataset, changes=changes, new_changes=described)
    assert (result.promote, result.comparison.harmful_changes) == (False, [7])
    assert "change 7 (feedback 7)" in result.comparison.reason
    assert "`DELETE /models/tags/changes/7`" in result.comparison.reason


def test_a_small_bad_change_is_named_though_the_version_is_promoted(incumbent):
    changes = np.repeat(np.arange(1, 13), [300, *[25] * 11])
    described = dict.fromkeys(range(2, 13), "feedback")
    dataset = data(slice(len(changes)), spoilt(np.flatnonzero(changes == 5)))
    result = gate(incumbent, dataset, changes=changes, new_changes=described)
    assert (result.promote, result.comparison.harmful_changes) == (True, [5])
    assert "/changes/5`" in result.comparison.reason


def test_a_dozen_rows_are_held(incumbent):
    result = gate(incumbent, data(slice(300, 312)))
    assert not result.promote
    assert "only 12 rows" in result.comparison.reason


def test_other_inputs_are_held_and_no_value_is_quoted(incumbent):
    assert "5 unnamed features" in gate(incumbent, data(features=X[:, :5])).comparison.reason

    def table(column):
        records = [{"size": row[0], column: f"secret {row[1] > 0.5}"} for row in X[:60]]
        return read_inline(records=records, labels=tags_of(Y[:60]))

    result = gate(fit(table("plan")), table("region"))
    assert (result.promote, result.comparison.verdict) == (False, "unknown")
    assert "adds 'region' and it lacks 'plan'" in result.comparison.reason
    assert "secret" not in result.comparison.reason


@pytest.mark.parametrize("rule", ["unless_worse", "if_better"])
def test_missing_labels_are_held_though_no_rows_were_kept(incumbent, rule):
    result = gate(incumbent, data(slice(300, 900), names="a"), rule=rule)
    assert not result.promote
    assert "'b', 'c', 'd'" in result.comparison.reason


def test_versions_that_share_no_label_cannot_be_compared(incumbent):
    dataset = data(names="wxyz")
    result = gate(incumbent, dataset)
    assert (result.promote, result.comparison.verdict) == (False, "unknown")
    comparison = compare(fit(dataset), incumbent, dataset, against=3)
    assert (comparison.verdict, comparison.candidate) == ("unknown", None)
    assert "share no label" in comparison.reason


def test_feedback_is_seen_when_rows_are_split_by_time():
    dated = fit(data(times=np.arange(300)))
    dataset = data(slice(400), spoilt(slice(300, None)), times=[*range(300), *[None] * 100])
    changed = np.arange(400) >= 300
    candidate = fit_tagger(dataset, TrainSpec(), n_jobs=1, arrival=changed.astype(int))
    result = judge(candidate, dataset, dated, context_of(dated, **feedback(changed)))
    assert (result.promote, result.comparison.harmful_changes) == (False, [7])


@pytest.mark.parametrize("loads", [True, False], ids=["no history", "cannot be loaded"])
def test_reports_stand_in_for_an_incumbent_with_no_answers(incumbent, loads):
    old = Tagger(incumbent.info, msgspec.structs.replace(incumbent.fitted, history=None))
    for dataset, promoted in ((corrections(incumbent, 10)[0], True), (data(OLD, SHUFFLED), False)):
        result = judge(fit(dataset), dataset, old if loads else None, context_of(incumbent))
        assert result.promote == promoted


def test_a_cold_start_is_succeeded_by_its_first_labelled_rows():
    texts, tags = catalogue(120, 4)
    scheme = {"labels": {name: {} for row in tags for name in row}}

    def pool(n_labelled):
        labels = [*tags[:n_labelled], *[None] * (len(tags) - n_labelled)]
        return read_inline(texts=texts, labels=labels, labels_required=False)

    production = fit(pool(0), scheme=scheme)
    for n_labelled in (2, 10, 25, 60):
        candidate = fit(dataset := pool(n_labelled), scheme=scheme)
        assert judge(candidate, dataset, production, context_of(production)).promote, n_labelled
        production = candidate


def test_a_model_grows_from_a_few_rows_without_being_held():
    production = fit(data(slice(4)))
    for n_rows in (8, 15, 20, 25, 30, 45, 60, 100):
        candidate = fit(dataset := data(slice(n_rows)))
        assert judge(candidate, dataset, production, context_of(production)).promote, n_rows
        production = candidate
