"""No answer breaks its scheme, whatever the scores, the options and the corrections."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from tagwright.errors import InvalidInputError
from tagwright.rows.scheme import Scheme
from tagwright.schemas.prediction import ChoiceOptions
from tagwright.schemas.scheme import LabelScheme
from tagwright.tagger.corrections import Correction
from tagwright.tagger.decision import Decider, LiveCuts
from tagwright.tagger.precision import LabelCurves, PrecisionCurve
from tagwright.tagger.replies import row_replies
from tagwright.tagger.scores import Scores

NAMES = list("abcdefg")
SUBSETS = [set(each) for size in range(len(NAMES) + 1) for each in combinations(NAMES, size)]
N_ROWS = 4


def curve_of(cuts_by_label, no_label=0.0):
    """It promises 0.9 at a cut of 0.7 overall."""
    labels = np.flatnonzero(np.isfinite(cuts_by_label)).astype(np.int32)
    by_label = LabelCurves(
        labels, np.array(cuts_by_label)[labels], np.full(len(labels), 0.9), len(cuts_by_label)
    )
    return PrecisionCurve(np.array([0.7]), np.array([0.9]), by_label=by_label, no_label=no_label)


def some(random, share):
    return [name for name in NAMES if random.random() < share]


def random_scheme(random):
    order, nesting = random.permutation(NAMES).tolist(), random.choice([0, 0.3, 0.7])
    labels = {name: {} for name in NAMES}
    for place, name in enumerate(order[1:], 1):
        if random.random() < nesting:
            labels[name]["parent"] = order[random.integers(place)]
    groups = {}
    parts = np.array_split(random.permutation(NAMES), 3)
    for number, part in enumerate(parts[: random.integers(4)]):
        fewest = int(random.choice([0, 1, 1, 2]))
        most = None if random.random() < 0.2 else max(1, fewest + int(random.random() < 0.3))
        groups[f"group {number}"] = {"labels": part.tolist(), "min": fewest, "max": most}
    return LabelScheme.parse({"labels": labels, "groups": groups})


def random_scores(random, shortlist):
    # Rounded, so that there are ties.
    gamma, probabilities = random.random((2, N_ROWS, shortlist or len(NAMES))).round(1)
    labels = None
    if shortlist:
        labels = np.array([random.permutation(len(NAMES))[:shortlist] for _ in range(N_ROWS)])
    threshold, familiarity, ceilings = random.random((3, N_ROWS))
    return Scores(gamma, threshold, probabilities, labels, familiarity, ceilings)


def random_options(random):
    rules = [
        {},
        {"decision": "gamma"},
        {"threshold": float(random.choice([0, 0.3, 1]))},
        {"threshold": {name: random.random() for name in some(random, 0.5)}},
        {"precision": 0.9},
        {"precision": 0.9, "precision_by": "label"},
    ]
    fewest = int(random.integers(5))
    limits = {
        "min_labels": fewest,
        "max_labels": fewest + int(random.integers(3)),
        "only_labels": some(random, 0.8) or None,
        "exclude_labels": some(random, 0.2),
    }
    limits = {name: value for name, value in limits.items() if random.random() < 0.3}
    return ChoiceOptions(**rules[random.integers(len(rules))], **limits)


def random_corrections(random):
    judged = np.flatnonzero(random.random(len(NAMES)) < 0.5)
    accepted = [label for label in judged.tolist() if random.random() < 0.4]
    return {0: Correction(accepted, judged)} if random.random() < 0.5 else {}


def has_parents(labels, scheme):
    return all(scheme.labels[name].parent in {None, *labels} for name in labels)


def obeys(labels, scheme, options):
    sizes = [(group, len(labels & set(group.labels))) for group in scheme.groups.values()]
    return (
        has_parents(labels, scheme)
        and all(group.min <= size <= (group.max or size) for group, size in sizes)
        and options.min_labels <= len(labels)
        and (options.max_labels is None or len(labels) <= options.max_labels)
        and labels <= set(options.only_labels or NAMES) - set(options.exclude_labels or ())
    )


def check_reply(reply, scheme, options):
    labels, probabilities = set(reply["labels"]), reply["probabilities"]
    assert obeys(labels | set(reply.get("review", ())), scheme, options)
    assert has_parents(labels, scheme)
    for name, probability in probabilities.items():
        assert probabilities.get(scheme.labels[name].parent, 1) >= probability
    if reply.get("automatic"):
        assert obeys(labels, scheme, options)


@pytest.mark.parametrize("seed", range(3))
def test_no_answer_breaks_its_scheme_and_only_what_cannot_be_met_is_refused(seed):
    random, outcomes = np.random.default_rng(seed), Counter()
    for _ in range(400):
        scheme, options = random_scheme(random), random_options(random)
        allowed = [labels for labels in SUBSETS if obeys(labels, scheme, ChoiceOptions())]
        try:
            checked = Scheme.of(scheme)
        except InvalidInputError:
            assert not allowed or set().union(*allowed) != set(NAMES)
            continue
        cuts = dict(zip(NAMES, random.uniform(0.1, 0.9, len(NAMES)), strict=True))
        curve = curve_of(random.choice([0.6, 0.8, np.inf], len(NAMES)), no_label=0.95)
        decider = Decider(NAMES, cuts, curve, scheme=checked)
        shortlist = random.choice([None, None, 1, 4])
        scores, corrections = random_scores(random, shortlist), random_corrections(random)
        width = decider.width(shortlist)
        options.min_labels = min(options.min_labels, width)
        try:
            decided = decider.decide(scores, options, None, corrections)
        except InvalidInputError:
            named = set(options.only_labels or ()) - set(options.exclude_labels or ())
            possible = any(obeys(each, scheme, options) and len(each) <= width for each in allowed)
            assert not possible or not has_parents(named, scheme)
            outcomes["refused"] += 1
            continue
        for row, reply in enumerate(row_replies(decided, NAMES, None)):
            check_reply(reply, scheme, options)
            own = {0: corrections[row]} if row in corrections else {}
            alone = decider.decide(scores.take(slice(row, row + 1)), options, None, own)
            assert row_replies(alone, NAMES, None) == [reply]
        outcomes["answered"] += 1
    assert outcomes["answered"] > 150 > outcomes["refused"] > 10


def test_scores_that_obey_the_scheme_are_answered_as_they_are():
    random = np.random.default_rng(0)
    for scheme in (random_scheme(random) for _ in range(60)):
        allowed = [labels for labels in SUBSETS if obeys(labels, scheme, ChoiceOptions())]
        if set().union(*allowed) == set(NAMES):
            marks = np.array([[name in labels for name in NAMES] for labels in allowed])
            decider = Decider(NAMES, dict.fromkeys(NAMES, 0.5), None, scheme=Scheme.of(scheme))
            scores = Scores(1.0 * marks, np.zeros(len(marks)), 0.1 + 0.8 * marks)
            assert np.array_equal(decider.decide(scores, ChoiceOptions()).chosen, marks)


TICKET_LABELS = ["refund", "billing", "low", "high", "bug"]
URGENCY = {"urgency": {"labels": ["low", "high"], "min": 1, "max": 1}}


def answer(probabilities, groups=URGENCY, live=None, said=None, no_label=0.0, **options):
    """The reply for one ticket, with the precision's cut and basis. `said` is its feedback."""
    labels = {"refund": {"parent": "billing", "aliases": ["money back"]}, "billing": {}}
    labels["fax"] = {"retired": True}
    scheme = Scheme.of(LabelScheme.parse({"labels": labels, "groups": groups}))
    curve = curve_of([0.6, 0.6, 0.9, 0.9, np.inf], no_label)
    decider = Decider(TICKET_LABELS, dict.fromkeys(TICKET_LABELS, 0.5), curve, scheme=scheme)
    row = np.array([[probabilities.get(name, 0.01) for name in TICKET_LABELS]])
    corrections = None
    if said:
        judged = [TICKET_LABELS.index(name) for name in said]
        accepted = [label for label in judged if said[TICKET_LABELS[label]]]
        corrections = {0: Correction(accepted, np.array(judged))}
    scores = Scores(row, np.zeros(1), row)
    decided = decider.decide(scores, ChoiceOptions(**options), live, corrections)
    [reply] = row_replies(decided, TICKET_LABELS, None)
    return reply | {"cut": decided.precision_cut, "basis": decided.precision_basis}


def test_a_group_gets_its_likeliest_label_and_a_child_its_parent():
    reply = answer({"refund": 0.8, "billing": 0.2, "low": 0.1, "high": 0.3})
    assert reply["labels"] == ["refund", "billing", "high"]
    assert reply["probabilities"]["billing"] == 0.8
    assert answer({"low": 0.9, "high": 0.8})["labels"] == ["low"]
    assert answer({"refund": 0.9, "high": 0.2}, max_labels=2)["labels"] == ["billing", "high"]
    assert answer({"refund": 0.9, "high": 0.2}, exclude_labels=["Billing"])["labels"] == ["high"]
    assert answer({"refund": 0.9}, {}, exclude_labels=["money back"])["labels"] == ["billing"]


def test_retiring_a_label_fails_no_caller_who_lists_it():
    assert answer({"bug": 0.9}, {}, exclude_labels=["fax"])["labels"] == ["bug"]
    assert answer({"bug": 0.9, "low": 0.9}, {}, only_labels=["fax", "low"])["labels"] == ["low"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"only_labels": ["refund", "low"]}, "only_labels.*'refund' always comes with 'billing'"),
        ({"only_labels": ["bug"]}, "only_labels.*'urgency'"),
        ({"exclude_labels": ["low", "high"]}, "exclude_labels.*'urgency'"),
        ({"max_labels": 0}, "max_labels.*'urgency'"),
        ({"min_labels": 5}, "min_labels.*'urgency'"),
        ({"min_labels": 2, "only_labels": ["low"]}, "min_labels.*only_labels"),
        ({"exclude_labels": ["bugs"]}, "Did you mean 'bug'"),
    ],
)
def test_options_that_contradict_the_scheme_are_refused_by_name(options, message):
    with pytest.raises(InvalidInputError, match=message):
        answer({}, **options)


@pytest.mark.parametrize("urgency", [{"high": 0.3}, {"high": 0.95, "low": 0.9}])
def test_a_group_with_no_sure_answer_goes_to_review(urgency):
    reply = answer({"bug": 0.9, **urgency}, precision=0.9)
    assert (reply["labels"], reply["review"], reply["automatic"]) == (["bug"], ["high"], False)
    assert answer({"bug": 0.9, "high": 0.95}, precision=0.9)["automatic"]


def test_a_row_with_no_label_is_automatic_only_where_that_is_precise():
    assert not answer({}, {}, precision=0.9, no_label=0.85)["automatic"]
    assert answer({}, {}, precision=0.9, no_label=0.95)["automatic"]
    assert not answer({}, {}, LiveCuts(2.0), precision=0.9, no_label=0.95)["automatic"]
    assert not answer({"bug": 0.9}, {}, precision=0.9, no_label=0.95, max_labels=0)["automatic"]


@pytest.mark.parametrize(
    ("live", "labels", "cut", "basis"),
    [
        (LiveCuts(0.2), ["bug"], 0.7, "held_out"),
        (LiveCuts(0.85), [], 0.85, "spot_checks"),
        (LiveCuts(1.5), [], None, "spot_checks"),
    ],
)
def test_spot_checks_only_raise_the_cut(live, labels, cut, basis):
    reply = answer({"bug": 0.8, "billing": 0.6}, {}, live, precision=0.9)
    assert (reply["labels"], reply["cut"], reply["basis"]) == (labels, cut, basis)


def test_each_label_can_be_held_to_the_precision():
    scores, options = {"bug": 0.99, "billing": 0.65}, {"precision": 0.9, "precision_by": "label"}
    assert answer(scores, {}, **options)["labels"] == ["billing"]
    assert answer(scores, {}, LiveCuts(None, {"billing": 0.7}), **options)["labels"] == []


def test_corrections_come_before_the_scores_and_after_the_scheme():
    scores = {"refund": 0.9, "low": 0.9, "bug": 0.6}
    assert answer(scores, said={"billing": False, "high": True})["labels"] == ["bug", "high"]
    assert answer({"low": 0.9}, said={"low": False})["labels"] == ["high"]
    neither = answer({"low": 0.9}, said={"low": False, "high": False}, precision=0.9)
    assert (neither["labels"], neither["review"]) == ([], ["low"])
    sure = answer({}, said={"refund": True, "low": True}, precision=0.9)
    assert (set(sure["labels"]), sure["automatic"]) == ({"refund", "billing", "low"}, True)
