"""Every container gives the answers that plain lists give."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tagwright import Client
from tagwright.client.rows import encode_labels
from tagwright.errors import InvalidInputError, ResponseError
from tests.support.server import songs
from tests.support.tickets import tickets

NAMES = ["a", "b", "c", "d"]
ROWS = [[0.75, 0, 0.25, 0], [0, 0.5, 1, 0.125], [0, 0, 0, 0]]


@pytest.fixture(scope="module")
def named(client):
    return client.train(model="client-named", feature_names=np.array(NAMES), **songs()).model


def gammas(reply):
    return np.array([[one.gamma[name] for name in sorted(one.gamma)] for one in reply.predictions])


@pytest.mark.parametrize(
    ("field", "container"),
    [
        ("features", np.array),
        ("features", lambda rows: np.array(rows, np.float32)),
        ("features", lambda rows: [np.array(row) for row in rows]),
        ("features", lambda rows: (tuple(row) for row in rows)),
        ("features", sparse.csr_matrix),
        ("features", sparse.coo_array),
        ("sparse", sparse.csc_array),
        ("features", pd.DataFrame),
        ("features", lambda rows: pd.DataFrame(rows, columns=NAMES, index=[9, 1, 4])[NAMES[::-1]]),
        ("records", lambda rows: pd.DataFrame(rows, columns=NAMES)),
    ],
)
def test_containers_agree_across_batches(server, named, field, container):
    expected = server.http.post("/predict", json={"model": named, "features": ROWS}).json()
    with Client(server.url, batch_size=2) as client:
        reply = client.predict(model=named, ids=np.arange(3), **{field: container(ROWS)})
    assert [one.id for one in reply.predictions] == [0, 1, 2]
    for ours, theirs in zip(reply.predictions, expected["predictions"], strict=True):
        assert ours.labels == theirs["labels"]
        assert ours.probabilities == pytest.approx(theirs["probabilities"], abs=1e-4)


@pytest.mark.parametrize("vector", [list, np.array, pd.Series, sparse.coo_array])
def test_a_flat_vector_is_one_row_whatever_the_batch_size(server, named, vector):
    with Client(server.url, batch_size=1) as client:
        assert len(client.predict(model=named, features=vector(ROWS[0])).predictions) == 1


@pytest.mark.parametrize(
    "features",
    [
        np.array([[np.nan, 1, 0, 1]]),
        np.ma.masked_equal([[-9.0, 1, 0, 1]], -9),
        sparse.csr_array([[np.nan, 1, 0, 1]]),
        pd.DataFrame([[None, 1, 0, 1]], columns=NAMES, dtype="Int64"),
    ],
)
def test_each_librarys_gap_is_a_missing_value(client, named, features):
    expected = client.predict(model=named, features=[[None, 1, 0, 1]])
    reply = client.predict(model=named, features=features)
    np.testing.assert_allclose(gammas(reply), gammas(expected), atol=1e-4)


def test_an_infinity_is_refused_and_placed_within_the_whole_input(server, named):
    features = np.zeros((5, 4))
    features[3, 2] = np.inf
    place = r"row 1, column 2.*follows the first 2 rows"
    with Client(server.url, batch_size=2) as client, pytest.raises(ResponseError, match=place):
        client.predict(model=named, features=features)


def test_sparse_training_keeps_empty_columns_and_unused_labels(client):
    features = np.array(songs()["features"])
    indicators = np.c_[features[:, :2] > 0.5, np.zeros(40, bool)]
    client.train(
        model="client-sparse",
        features=sparse.csr_array(np.c_[features, np.zeros((40, 3))]),
        labels=sparse.csr_array(indicators),
    )
    info = client.version("client-sparse")
    assert (info.n_features, info.labels) == (7, ["0", "1", "2"])


def test_a_mixed_frame_trains_evaluates_and_explains(client):
    frame = pd.DataFrame(tickets())
    tags = frame.pop("tags")
    client.train(model="client-frame", features=frame, labels=tags.map(set))
    types = {column.name: column.type for column in client.version("client-frame").columns}
    assert types == {"text": "text", "plan": "categorical", "seats": "numeric"}

    indicators = tags.str.join("|").str.get_dummies()
    report = client.evaluate(model="client-frame", features=frame, labels=indicators).result
    assert report.n_rows == len(frame)
    assert report.metrics.micro_f1 > 0.9

    [prediction] = client.explain(model="client-frame", records=frame[:1]).predictions
    assert set(prediction.explanation) == set(prediction.labels) == set(tags[0])


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({}, "exactly one of"),
        ({"features": ROWS, "texts": ["a"]}, "exactly one of"),
        ({"features": 3}, "must be a list"),
        ({"features": ROWS, "ids": [1]}, "has 1, and the rows are 3"),
        ({"features": [[object()]]}, "cannot be sent as JSON"),
        ({"records": pd.DataFrame([[1, 2]], columns=["a", "a"])}, "repeats"),
    ],
)
def test_what_cannot_be_sent_is_refused_with_the_cause(client, named, request_, cause):
    with pytest.raises(InvalidInputError, match=cause):
        client.predict(model=named, **request_)


def test_a_sparse_label_matrix_is_sent_as_names_and_never_made_dense():
    # Dense, this would be ten billion cells.
    matrix = sparse.coo_array(([1, 1, 0], ([0, 0, 1], [7, 99_999, 3])), shape=(100_000, 100_000))
    sent = encode_labels(matrix, None)
    assert sent["labels"] == [["7", "99999"]] + [[]] * 99_999
    assert len(sent["label_names"]) == 100_000


@pytest.mark.parametrize("container", [np.array, sparse.csr_array, pd.DataFrame])
def test_a_label_that_is_neither_0_nor_1_is_refused_by_its_place(client, container):
    with pytest.raises(ResponseError, match="row 1, column 0"):
        client.train(features=ROWS, labels=container([[0, 1], [2, 0], [1, 1]]))


@pytest.mark.parametrize(
    "rows",
    [
        {"texts": []},
        {"features": [], "ids": []},
        {"features": np.empty((0, 4))},
        {"sparse": sparse.csr_array((0, 4))},
        {"features": pd.DataFrame(columns=NAMES)},
    ],
)
def test_no_rows_get_no_predictions(client, named, rows):
    for reply in (client.predict(model=named, **rows), client.explain(model=named, **rows)):
        assert (reply.model, reply.version, reply.predictions) == (named, 1, [])
    assert list(client.predict_batches(model=named, **rows)) == []
    with pytest.raises(ResponseError, match="nowhere"):
        client.predict(model="nowhere", **rows)
