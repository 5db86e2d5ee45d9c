from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.sparse import csr_array

from tagwright.errors import ConflictError, InvalidInputError, NotFoundError, TooLargeError
from tagwright.readers import read_inline
from tagwright.store.corrections import as_corrections, as_dataset
from tagwright.store.feedback import Correction
from tests.support.stores import open_store, publish, small_dataset


def row(row_id, accepted=("calm",), rejected=None):
    return Correction(row_id, "features", [0.1, 0.2, None, 0.4], list(accepted), rejected)


def ids(store):
    page = store.feedback.page("songs")
    assert page.total == len(page.feedback)
    return [each.id for each in page.feedback]


def read_back(store, folder, columns):
    return as_dataset(store.feedback.snapshot("songs", folder), columns, ["calm", "sad"])


def test_a_later_row_replaces_the_one_with_its_id(store):
    publish(store)
    publish(store, "other")
    store.feedback.add("other", 1, [row("a")])
    assert store.feedback.add("songs", 1, [row("a"), row("é/ 1")]) == 2
    assert store.feedback.add("songs", 1, [row("a"), row("c"), row("a", [], ["sad"])]) == 3
    assert ids(store) == ["c", "a", "é/ 1"]
    replaced = store.feedback.page("songs", 1, 1).feedback[0]
    assert (replaced.labels, replaced.accepted, replaced.rejected) == (None, [], ["sad"])
    store.feedback.delete("songs", "a")
    for unknown in ("a", "\0"):
        with pytest.raises(NotFoundError):
            store.feedback.delete("songs", unknown)
    assert (ids(store), store.feedback.page("other").total) == (["c", "é/ 1"], 1)


@pytest.mark.parametrize("limit", [{"max_feedback_rows": 3}, {"max_feedback_bytes": 330}])
def test_the_limits_hold_under_a_race_and_store_all_or_nothing(place, limit):
    with open_store(place, **limit) as store:
        publish(store)

        def send(number):
            try:
                return store.feedback.add("songs", 1, [row(f"{number}a"), row(f"{number}b")])
            except TooLargeError as error:
                return next(iter(limit)).upper() in error.detail and "refused"

        with ThreadPoolExecutor(4) as pool:
            assert sorted(map(str, pool.map(send, range(4)))) == ["2"] + ["refused"] * 3
        assert store.feedback.add("songs", 1, list(map(row, [*ids(store), "c"]))) == 3
        store.feedback.delete_all("songs")
        assert send(9) == 2


@pytest.mark.parametrize("bad", ["\0", "a\nb", "x" * 501])
def test_an_id_that_cannot_be_stored_refuses_the_whole_request(store, bad):
    publish(store)
    with pytest.raises(InvalidInputError):
        store.feedback.add("songs", 1, [row("a"), row(bad)])
    assert ids(store) == []


@pytest.mark.parametrize("delete", ["model", "last version"])
def test_a_new_model_of_the_same_name_inherits_no_feedback(store, delete):
    publish(store, promote=False)
    store.feedback.add("songs", 1, [row("a")])
    if delete == "model":
        store.models.delete("songs")
    else:
        store.models.delete_version("songs", 1)
    publish(store)
    with pytest.raises(NotFoundError):
        store.feedback.add("songs", 1, [row("checked against the old one")])
    assert ids(store) == []


def test_a_whole_set_says_nothing_of_a_label_that_came_later(store, tmp_path):
    publish(store)
    store.feedback.add("songs", 1, [row("before")])
    store.feedback.add("songs", 1, [row("beside"), row("first", ["loud"])])
    store.feedback.add("songs", 1, [row("after", []), row("part", ["sad"], ["calm", "typo"])])
    data = read_back(store, tmp_path, small_dataset().columns)
    assert data.label_names == ["calm", "loud", "sad"]
    told = np.where(data.judged.toarray(), data.labels.toarray().astype(int), -1)
    assert dict(zip(data.ids, told.tolist(), strict=True)) == {
        "before": [1, -1, 0],
        "beside": [1, 0, 0],
        "first": [0, 1, 0],
        "after": [0, 0, 0],
        "part": [0, -1, 1],
    }


@pytest.mark.parametrize(
    "rows",
    [
        {"features": [[0.1, None], [1e-300, 3]]},
        {"features": [[0.1, None], [0, 3]], "feature_names": ["a", "b"]},
        {"sparse": [{"indices": [4], "values": [2.5]}, {"indices": [], "values": []}]},
        {"texts": ["one\ntwo", None]},
        {
            "records": [
                {"n": "1,5", "key": "C", "ok": True},
                {"n": "2,25", "key": None, "ok": False},
            ]
        },
    ],
)
def test_rows_of_every_kind_come_back_as_they_went_in(store, tmp_path, rows):
    publish(store)
    sent = read_inline(**rows, labels=[["calm"], []])
    store.feedback.add("songs", 1, as_corrections(sent, sent.columns))
    back = read_back(store, tmp_path, sent.columns).rows
    assert back.strings == sent.rows.strings
    np.testing.assert_array_equal(
        csr_array(back.numbers).toarray(), csr_array(sent.rows.numbers).toarray()
    )


def test_feedback_for_other_columns_is_named(store, tmp_path):
    publish(store)
    store.feedback.add("songs", 1, [row("stale")])
    with pytest.raises(ConflictError, match="'stale'"):
        read_back(store, tmp_path, read_inline(texts=["a"], labels=[["b"]]).columns)
