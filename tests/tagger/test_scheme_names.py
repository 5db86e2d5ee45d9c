"""What a scheme refuses, what the options on labels make of it, and rows read through it."""

import numpy as np
import pytest

from tagwright.errors import InvalidInputError
from tagwright.readers import read_inline
from tagwright.readers.combining import join
from tagwright.rows.relabelling import option_warnings, under_scheme
from tagwright.rows.scheme import Scheme, amended, scheme_of
from tagwright.schemas.scheme import LabelScheme
from tagwright.schemas.spec import TrainSpec

TICKETS = LabelScheme.parse(
    {
        "labels": {
            "refund": {
                "description": "wants money",
                "parent": "billing",
                "aliases": ["money back"],
            },
            "fax": {"retired": True},
            "billing": {},
        },
        "groups": {"urgency": {"labels": ["low", "high"], "min": 1, "max": 1}},
    }
)


def tagged(*labels):
    return read_inline(texts=[f"text {i} {row}" for i, row in enumerate(labels)], labels=labels)


def tags(dataset):
    names = np.array(dataset.label_names)
    return [set(names[row > 0]) for row in dataset.labels.toarray()]


def judged(dataset):
    return [set(np.array(dataset.label_names)[row]) for row in dataset.judged.toarray()]


def group(*labels, **bounds):
    return {"labels": list(labels), **bounds}


@pytest.mark.parametrize(
    ("labels", "groups", "message"),
    [
        ({"a": {"parent": "b"}, "b": {"parent": "A"}}, {}, "circle: 'a', 'b'"),
        ({"a": {"parent": "a"}}, {}, "circle: 'a'"),
        ({"a": {"parent": "biling"}, "billing": {}}, {}, "'biling'.*Did you mean 'billing'"),
        ({"a": {"aliases": ["x"]}, "b": {"aliases": ["X"]}}, {}, "alias of both 'a' and 'b'"),
        ({"a": {"aliases": ["b"]}, "b": {}}, {}, "'b' is both a label and an alias"),
        ({"a": {}, "A": {}}, {}, "spellings of one label"),
        ({" ": {}}, {}, "empty name"),
        ({str(i): {"parent": str(i + 1)} for i in range(200)} | {"200": {}}, {}, "above it"),
        ({}, {"g": group("a", "b", min=2, max=1)}, "'g' cannot be met"),
        ({"b": {"retired": True}}, {"g": group("a", "b", min=2)}, "'g' cannot be met"),
        ({"a": {"parent": "b"}, "b": {}}, {"g": group("a", "b", max=1)}, "'g' cannot be met"),
        ({}, {"g": group("a", "b"), "h": group("b", "c")}, "'b' is in the groups 'g' and 'h'"),
        (
            {"a": {"parent": "x"}, "b": {"parent": "y"}, "x": {}, "y": {}},
            {"top": group("x", "y", max=1), "g": group("a", min=1), "h": group("b", min=1)},
            "'g', 'h' cannot be met",
        ),
    ],
)
def test_a_scheme_that_cannot_hold_is_refused_by_name(labels, groups, message):
    with pytest.raises(InvalidInputError, match=message):
        Scheme.of(LabelScheme.parse({"labels": labels, "groups": groups}))


def test_a_closed_scheme_suggests_the_nearest_label():
    Scheme.of(TICKETS).check_incoming(["refnud"])
    closed = Scheme.of(LabelScheme(labels=TICKETS.labels, closed=True))
    closed.check_incoming(["Refund", "money back", "fax"])
    with pytest.raises(InvalidInputError, match="Did you mean 'refund'"):
        closed.check_incoming(["refnud"])
    groups = {"kind": {"labels": ["refnud"]}}
    with pytest.raises(InvalidInputError, match="Did you mean 'refund'"):
        Scheme.of(LabelScheme(labels=TICKETS.labels, groups=groups, closed=True))


def test_the_options_rename_in_one_step_whether_or_not_the_scheme_has_them_already():
    random, names = np.random.default_rng(0), list("abcde")

    def some_map():
        return {old: str(random.choice(names)) for old in names if random.random() < 0.4}

    for _ in range(300):
        first, second, ignored = some_map(), some_map(), names[: random.integers(3)]
        options = {"label_map": second or None, "ignore_labels": ignored}
        stored = amended(amended(None, label_map=first), **options)
        both = {old: second.get(new, new) for old, new in first.items()} | second
        repeated = first.items() & second.items()
        again = scheme_of(TrainSpec(scheme=stored, label_map=second, ignore_labels=ignored))
        for name in names:
            new = both.get(name, name)
            found = Scheme.of(stored).canonical(name)
            assert found == again.canonical(name)
            assert repeated or found == (None if {name, new} & set(ignored) else new)


def test_a_renamed_label_keeps_its_place_in_the_scheme():
    renames = {"billing": "money", "refund": "repay", "low": "calm"}
    scheme = Scheme.of(amended(TICKETS, label_map=renames))
    assert scheme.canonical("Money Back") == "repay"
    assert (scheme.ancestors("repay"), scheme.rivals("high")) == (("money",), ("calm",))
    assert scheme.descriptions == {"repay": "wants money"}
    assert "refund" in TICKETS.labels


def test_options_that_replace_leave_nothing_of_the_earlier_ones():
    first = amended(None, label_map={"a": "b"}, ignore_labels=["c"], label_descriptions={"d": "e"})
    assert amended(first) == first
    assert amended(first, label_map={}, ignore_labels=[], label_descriptions={}) == LabelScheme()


def test_options_may_name_what_no_label_can_be_called():
    odd = ["", "x" * 2000, "\0"]
    assert scheme_of(TrainSpec(ignore_labels=odd, label_map=dict.fromkeys(odd, "a"))).labels == []


def test_rows_with_no_labels_get_all_the_schemes_and_are_judged_on_none():
    sent = read_inline(texts=["one", "two"], labels_required=False)
    dataset = under_scheme(sent, scheme_of(TrainSpec(scheme=TICKETS, label_map={"bug": "fault"})))
    assert set(dataset.label_names) == {"refund", "billing", "low", "high", "fault"}
    assert judged(dataset) == [set(), set()]


def test_a_files_parents_yield_to_the_scheme():
    parents = {"money back": "sales", "billing": "refund", "crash": "bug"}
    scheme = scheme_of(TrainSpec(scheme=TICKETS), parents)
    found = [scheme.ancestors(name) for name in ("refund", "billing", "crash")]
    assert found == [("billing",), (), ("bug",)]


def test_rows_are_read_through_the_scheme():
    sent = tagged(["Money back", "low"], ["fax", "other"], ["low", "high"])
    dataset = under_scheme(sent, Scheme.of(TICKETS))
    assert tags(dataset) == [{"refund", "billing", "low"}, {"other"}, {"low", "high"}]
    assert "1 row had more labels of the group 'urgency'" in dataset.summary.warnings[-1]
    assert under_scheme(sent, Scheme.of(None)) is sent


def test_a_label_is_evidence_for_its_parent_and_against_its_rivals():
    sent = join([tagged(["refund"], []), tagged(["low"], [])], "unknown")
    dataset = under_scheme(sent, Scheme.of(TICKETS))
    assert judged(dataset) == [{"refund", "billing"}] * 2 + [{"low", "high"}, {"low"}]


def test_rare_and_ignored_labels_go_and_described_ones_come():
    sent = tagged(["Bug", "old"], ["defect"], ["rare", "spam"], ["old", "spam"])
    spec = TrainSpec(
        ignore_labels=["SPAM", "nope"],
        label_map={"bug": "fault", "defect": "fault", "gone": "unused"},
        label_descriptions={"new": "words", "rare": "words"},
    )
    dataset = under_scheme(sent, scheme_of(spec), 2)
    assert dataset.summary.label_counts == {"fault": 2, "old": 2, "new": 0}
    assert "Dropped 1 label" in dataset.summary.warnings[-1]
    assert ["'nope'" in each for each in option_warnings(sent, spec)] == [True, False]
    with pytest.raises(InvalidInputError, match="No label is left"):
        under_scheme(sent, scheme_of(spec), 3)
