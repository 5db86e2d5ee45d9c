"""How judgements merge, and what a training then reads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.sparse import csr_array

from tagwright.errors import ConflictError, InvalidInputError, NotFoundError, TooLargeError
from tagwright.readers import read_inline
from tagwright.service.feedback import delete_feedback, list_feedback
from tagwright.service.rows import get_row, list_changes
from tagwright.store.pool import writing
from tests.support.pools import Pool

SUBJECTS = [
    "my parcel is lost",
    "refund the invoice",
    "cannot sign in",
    "app keeps crashing",
    "change my plan",
    "export is slow",
]
OTHERS = [
    "where is the courier",
    "charged twice today",
    "reset a password",
    "blank screen again",
    "add three seats",
    "search finds nothing",
]
NUMBERS = list(range(1, 7))


@pytest.fixture
def pool(store):
    made = Pool(store)
    made.add(
        texts=["I was charged twice", "café is shut"],
        ids=["a", None],
        labels=[["billing", "refund"], []],
    )
    return made


def test_twenty_callers_each_keep_their_label(pool):
    def accept(number):
        return pool.judge(texts=["I was charged twice"], ids=["a"], accepted=[[f"tag {number}"]])

    with ThreadPoolExecutor(8) as threads:
        assert {each.total for each in threads.map(accept, range(20))} == {1}
    assert len(pool.labels()["a"]) == 22


def test_the_later_word_on_a_label_wins_and_feedback_outranks_a_later_file(pool):
    row = {"texts": ["I was charged twice"], "ids": ["a"]}
    pool.judge(**row, rejected=[["refund"]], accepted=[["urgent"]])
    pool.judge(**row, rejected=[["urgent"]])
    assert pool.add(**row, labels=[["refund", "urgent", "card"]]).changed == 1
    detail = get_row(pool.call, "pool", "a")
    assert (detail.labels, detail.rejected, detail.complete) == (
        ["card"],
        ["refund", "urgent"],
        True,
    )
    assert [each.source for each in detail.history] == ["file", "feedback", "feedback", "file"]
    pool.judge(**row, labels=[["billing"]])
    pool.add(**row, labels=[["card", "brand new"]])
    assert pool.labels()["a"] == ["billing", "brand new"]


@pytest.mark.parametrize("spelling", ["café is shut\n", "  café is shut", "cafe\u0301 is shut"])
def test_a_row_with_no_id_is_known_by_its_inputs(pool, spelling):
    for _ in range(3):
        pool.judge(texts=[spelling], labels=[["billing"]])
    receipt = pool.judge(texts=[spelling], labels=[["shop"]])
    assert (receipt.added, receipt.changed, receipt.total) == (0, 1, 1)
    assert pool.labels() == {"a": ["billing", "refund"], receipt.ids[0]: ["shop"]}
    delete_feedback(pool.call, "pool", receipt.ids[0])
    assert pool.labels()[receipt.ids[0]] == []


def test_repeats_in_a_file_all_stay_and_feedback_judges_them_all(pool):
    thrice = {"texts": ["thanks"] * 3, "labels": [["kind"], ["kind"], []]}
    assert (pool.add(**thrice).added, pool.add(**thrice).unchanged) == (3, 3)
    pool.judge(texts=["thanks"], ids=["mine"], labels=[["noise"]])
    labelled = pool.labels(q="THANKS")
    assert (len(labelled), labelled["mine"], set(map(tuple, labelled.values()))) == (
        3,
        ["noise"],
        {("noise",)},
    )


def test_feedback_does_not_learn_the_id_of_the_row_that_it_meets(pool):
    [given] = pool.judge(texts=["I was charged twice"], accepted=[["urgent"]]).ids
    assert (given != "a", get_row(pool.call, "pool", given).id) == (True, "a")


@pytest.mark.parametrize("send", [Pool.add, Pool.judge])
@pytest.mark.parametrize(
    ("first", "edited", "other"),
    [
        (
            {"texts": SUBJECTS},
            {"texts": [f"{each.upper()}, thanks" for each in SUBJECTS]},
            {"texts": OTHERS},
        ),
        (
            {"features": (np.arange(24).reshape(6, 4) / 7 + 1).tolist()},
            {"features": (np.arange(24).reshape(6, 4) / 7 + 1).round(5).tolist()},
            {"features": np.arange(50, 74).reshape(6, 4).tolist()},
        ),
    ],
)
def test_a_file_that_is_numbered_like_another_is_refused(store, send, first, edited, other):
    pool = Pool(store)
    pool.add(**first, ids=NUMBERS, labels=[["old"]] * 6)
    with pytest.raises(ConflictError, match="id_prefix") as refusal:
        send(pool, **other, ids=NUMBERS, accepted=[["new"]] * 6)
    assert (refusal.value.code, list_changes(pool.call, "pool", 9, 0).total) == ("id_clash", 1)
    send(pool, **edited, ids=NUMBERS, accepted=[["edited"]] * 6)
    assert pool.labels()["1"] == ["edited", "old"]
    prefixed = send(pool, {"id_prefix": "may-"}, **other, ids=NUMBERS, accepted=[["new"]] * 6)
    assert (prefixed.added, prefixed.ids[0]) == (6, "may-1")
    replaced = send(pool, {"replace": True}, **other, ids=NUMBERS, accepted=[["new"]] * 6)
    assert pool.labels()["1"] == ["new"]
    pool.take_back(replaced.change)
    assert pool.labels()["1"] == ["edited", "old"]


def test_feedback_on_one_row_does_not_hide_another_that_comes_with_its_id(pool):
    pool.judge(texts=["I was charged twice"], ids=["a"], accepted=[["urgent"]])
    for n_added in (1, 0):
        assert (
            pool.add(texts=["my parcel is lost"], ids=["a"], labels=[["shipping"]]).added == n_added
        )
    assert sorted(pool.labels().values()) == [[], ["billing", "refund", "urgent"], ["shipping"]]


def test_a_whole_set_says_nothing_of_a_label_that_came_later(store):
    pool = Pool(store)
    pool.add(texts=["0"], ids=["before"], labels=[["calm"]])
    pool.judge(texts=["1", "2"], ids=["beside", "first"], labels=[["calm"], ["loud"]])
    pool.judge(texts=["3"], ids=["after"], labels=[[]])
    pool.judge(texts=["4"], ids=["part"], accepted=[["sad"]], rejected=[["calm", "typo"]])
    pool.add(
        {"absent_labels": "unknown"}, texts=["5", "6"], ids=["only", "not"], labels=[["sad"], []]
    )
    data = pool.snapshot().dataset
    assert data.label_names == ["calm", "loud", "sad"]
    told = np.where(data.judged.toarray(), data.labels.toarray().astype(int), -1)
    assert dict(zip(data.ids, told.tolist(), strict=True)) == {
        "before": [1, -1, -1],
        "beside": [1, 0, -1],
        "first": [0, 1, -1],
        "after": [0, 0, -1],
        "part": [0, -1, 1],
        "only": [-1, -1, 1],
        "not": [-1, -1, 0],
    }


def test_a_wide_matrix_with_gaps_keeps_them(store):
    cells = np.random.default_rng(0).choice([0, 1, None], (5, 150), p=[0.8, 0.15, 0.05])
    cells[0] = 1
    pool, names = Pool(store), [f"tag {i}" for i in range(150)]
    pool.add(texts=list("abcde"), labels=cells.tolist(), label_names=names)
    data = pool.snapshot().dataset
    assert np.where(data.judged.toarray(), data.labels.toarray(), None).tolist() == cells.tolist()


@pytest.mark.parametrize(
    "rows",
    [
        {"features": [[0.1, None], [1e-300, 3]]},
        {"features": [[0.1, None], [0, 3]], "feature_names": ["b", "a"]},
        {"sparse": [{"indices": [4], "values": [2.5]}, {"indices": [], "values": []}]},
        {"texts": ["one\ntwo\0", None]},
        {
            "records": [
                {"n": "1,5", "key": "C", "ok": True},
                {"n": "2,25", "key": None, "ok": False},
            ]
        },
    ],
)
def test_rows_of_every_kind_come_back_as_they_went_in(store, rows):
    fields = rows | {"labels": [["calm"], []], "times": [5, 7], "groups": ["x", None]}
    pool, sent = Pool(store), read_inline(**fields)
    pool.add(**fields)
    back = pool.snapshot().dataset
    assert (back.columns, back.rows.strings, back.groups) == (
        sent.columns,
        sent.rows.strings,
        sent.groups,
    )
    np.testing.assert_array_equal(back.times, [5, 7])
    np.testing.assert_array_equal(
        *(csr_array(each.rows.numbers).toarray() for each in (back, sent))
    )


def test_the_pool_is_read_through_the_scheme_so_that_a_merge_can_be_undone(pool):
    row = {"texts": ["I was charged twice"], "ids": ["a"]}
    pool.judge(**row, rejected=[["money back"]], accepted=[["low"]])
    merged = pool.put_scheme(
        labels={
            "repay": {"aliases": ["refund", "money back"], "parent": "money"},
            "money": {},
            "billing": {"retired": True},
        },
        groups={"urgency": {"labels": ["low", "high"], "max": 1}},
    )
    assert pool.labels(label="refund") == {"a": ["low", "money", "repay"]}
    assert pool.judge(**row, rejected=[["money back"]], accepted=[["high"]]).new_labels == []
    assert pool.labels()["a"] == ["high"]
    pool.take_back(merged.change)
    assert pool.labels()["a"] == ["billing", "high", "low", "refund"]


def test_a_closed_scheme_refuses_a_slip_and_stores_nothing(pool):
    pool.put_scheme(labels={"billing": {}, "refund": {}}, closed=True)
    for send in (pool.add, pool.judge):
        with pytest.raises(InvalidInputError, match="Did you mean 'billing'"):
            send(texts=["new"], labels=[["biling"]])
    assert pool.page().total == 2


def test_rows_are_filtered_and_paged(pool):
    pool.add(texts=["Ärger mit der Rechnung", "100% down"], ids=["u1", "u2"])
    pool.judge(texts=["parcel"], ids=["f"], accepted=[["billing"]])
    found = {
        "words": pool.labels(q="rechnung ärger"),
        "id": pool.labels(q="u2"),
        "wildcard": pool.labels(q="%"),
        "label": pool.labels(label="Billing"),
        "feedback": pool.labels(source="feedback"),
        "unlabelled": pool.labels(labelled=False, source="file"),
        "traffic": pool.labels(source="traffic"),
    }
    assert {name: list(ids) for name, ids in found.items()} == {
        "words": ["u1"],
        "id": ["u2"],
        "wildcard": ["u2"],
        "label": ["a", "f"],
        "feedback": ["f"],
        "unlabelled": ["u1", "u2"],
        "traffic": [],
    }
    for wanted, total in (({}, 5), ({"q": "e"}, 4)):
        page = pool.page(1, 2, **wanted)
        assert ([row.id for row in page.rows], page.total) == (["u1"], total)


@pytest.mark.parametrize("limit", [{"max_feedback_rows": 3}, {"max_feedback_bytes": 140}])
def test_the_limits_hold_under_a_race_and_store_all_or_nothing(pool, limit):
    limited = Pool(pool.store, **limit)

    def send(number):
        try:
            return limited.judge(texts=[f"{number}a", f"{number}b"], labels=[["calm"]] * 2).total
        except TooLargeError as error:
            return next(iter(limit)).upper() in error.detail and "refused"

    with ThreadPoolExecutor(4) as threads:
        assert sorted(map(str, threads.map(send, range(4)))) == ["2"] + ["refused"] * 3
    delete_feedback(pool.call, "pool", None)
    assert send(9) == list_feedback(pool.call, "pool", 9, 0).total == 2


def test_an_id_that_cannot_be_stored_refuses_the_whole_request(pool):
    with pytest.raises(InvalidInputError):
        pool.judge(texts=["x", "y"], ids=["fine", "a\nb"], labels=[[], []])
    for unknown in ("fine", "\0"):
        with pytest.raises(NotFoundError):
            delete_feedback(pool.call, "pool", unknown)


def test_a_long_write_lets_others_in_and_shows_whole_or_not_at_all(pool, monkeypatch):
    monkeypatch.setattr(writing, "_ROWS_A_STEP", 2)
    records, seen = writing._Writer.records, []

    def between_steps(writer, step):
        if len(writer._new) > 2:
            Pool(pool.store, "other").add(texts=[f"row {len(seen)}"])
            seen.append(pool.page().total)
            assert len(seen) != 3, "the process dies"
        return records(writer, step)

    monkeypatch.setattr(writing._Writer, "records", between_steps)
    with pytest.raises(AssertionError, match="dies"):
        pool.add(texts=SUBJECTS)
    pool.store.scrub()
    assert pool.add(texts=SUBJECTS).added == 6
    assert (seen, pool.page().total, Pool(pool.store, "other").page().total) == ([2] * 6, 8, 6)


def test_a_new_model_of_the_same_name_inherits_nothing(pool):
    pool.put_scheme(labels={"x": {}}, closed=True)
    pool.store.models.delete("pool")
    pool.add(features=[[1, 2]], labels=[["y"]])
    assert (pool.page().total, list_changes(pool.call, "pool", 9, 0).total) == (1, 1)
