import numpy as np
import pandas as pd
import pytest

from tagwright import Client
from tagwright.errors import InvalidInputError, UnreachableError
from tests.support.proxy import LOSE_REPLY, running_proxy
from tests.support.tickets import tickets


@pytest.fixture(scope="module")
def frame():
    return pd.DataFrame(tickets(120)).set_index("id")


@pytest.fixture(scope="module")
def trained(client, frame):
    first = frame[:60]
    return client.train(
        model="client-feedback",
        features=first.drop(columns="tags"),
        labels=first["tags"],
        ids=first.index,
        times=pd.date_range("2026-01-01", periods=60),
    )


@pytest.fixture
def model(client, trained):
    client.clear_feedback(trained.model)
    return trained.model


def test_a_frame_is_feedback_and_a_retraining_learns_from_it(client, trained, model, frame):
    assert trained.result.split == "time"
    later = frame[60:]
    receipt = client.send_feedback(
        model, features=later.drop(columns="tags"), labels=later["tags"], ids=later.index
    )
    assert (receipt.stored, receipt.ids) == (60, list(later.index))
    assert client.evaluate(model=model, feedback=True).result.n_rows == 60
    job = client.retrain(model, promote=False)
    assert client.version(model, job.version).n_rows == 120


@pytest.mark.parametrize("row_id", ["..", ".", "a/b", "../../jobs", "50% ?#é", np.int64(7)])
def test_any_id_deletes_its_own_feedback_alone(client, model, row_id):
    record = {"text": "wrong invoice", "plan": "pro", "seats": 1}
    client.send_feedback(model, records=[record] * 2, accepted=[{"login"}] * 2, ids=[row_id, "b"])
    client.delete_feedback(model, row_id)
    with pytest.raises(InvalidInputError, match="clear_feedback"):
        client.delete_feedback(model, "")
    assert [one.id for one in client.feedback(model).feedback] == ["b"]


def test_a_lost_receipt_never_stores_a_row_twice(client, server, model):
    rows = {"records": [{"text": "late", "plan": "pro", "seats": 1}], "labels": [["shipping"]]}
    with running_proxy(server.url) as proxy, Client(proxy.url) as far:
        proxy.faults = [LOSE_REPLY]
        assert far.send_feedback(model, ids=["a"], **rows).total == 1
        proxy.faults = [LOSE_REPLY]
        with pytest.raises(UnreachableError):
            far.send_feedback(model, **rows)
    # With no id, the second is known by its inputs, which are those of the first.
    assert client.feedback(model).total == 1
