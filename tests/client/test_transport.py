"""What the client does when the network fails it."""

import socket

import numpy as np
import pytest

from tagwright import Client
from tagwright.errors import ResponseError, UnreachableError
from tests.support.proxy import CUT_REPLY, LOSE_REPLY, running_proxy
from tests.support.server import songs
from tests.support.tickets import tickets, write_csv

ROW = np.zeros(128)


@pytest.fixture
def proxy(server):
    with running_proxy(server.url) as proxy:
        yield proxy


@pytest.fixture
def far(proxy):
    with Client(proxy.url, retries=1, batch_size=1) as client:
        yield client


@pytest.fixture(scope="module")
def bundle(client, tmp_path_factory):
    return client.export_version("demo", tmp_path_factory.mktemp("bundle") / "demo.zip")


@pytest.mark.parametrize("fault", [429, 502, 503, 504, LOSE_REPLY, CUT_REPLY])
def test_a_prediction_is_tried_again(far, proxy, fault):
    proxy.faults = [fault]
    assert far.predict(model="demo", features=ROW).model == "demo"
    assert len(proxy.requests) == 2


@pytest.mark.parametrize(("faults", "tries"), [([503] * 5, 2), ([400], 1), ([500], 1)])
def test_tries_are_bounded_and_a_proxys_page_is_a_clear_error(far, proxy, faults, tries):
    proxy.faults = list(faults)
    with pytest.raises(ResponseError, match=f"answered {faults[0]}"):
        far.models()
    assert len(proxy.requests) == tries


@pytest.mark.parametrize("source", ["rows", "file"])
def test_a_lost_reply_to_train_makes_one_job(far, proxy, client, tmp_path, source):
    data = songs() if source == "rows" else {"file": write_csv(tmp_path / "a.csv", tickets())}
    proxy.faults = [LOSE_REPLY]
    job = far.train(model=f"client-once-{source}", wait=False, **data)
    assert proxy.requests == [("POST", "/train")] * 2
    assert [one.id for one in client.jobs(model=job.model)] == [job.id]
    client.cancel(job.id)


def test_a_change_that_may_have_happened_is_not_repeated(far, proxy, client, bundle):
    proxy.faults = [429, None]
    far.import_version("client-twice", bundle)
    client.import_version("client-twice", bundle, promote=True)
    proxy.faults = [LOSE_REPLY, LOSE_REPLY]
    with pytest.raises(UnreachableError):
        far.import_version("client-twice", bundle, promote=True)
    with pytest.raises(UnreachableError):
        far.rollback("client-twice")
    model = client.model("client-twice")
    assert (model.latest, model.aliases) == (3, {"production": 2})


def test_one_version_answers_every_batch_while_the_alias_moves(far, proxy, client, bundle):
    for _ in range(2):
        client.import_version("client-moving", bundle)
    proxy.faults = [None, lambda: client.promote("client-moving", 2)]
    replies = far.predict_batches(model="client-moving", features=[ROW] * 3)
    assert [reply.version for reply in replies] == [1, 1, 1]
    assert client.predict(model="client-moving", features=ROW).version == 2


def test_a_broken_download_leaves_the_old_file(far, proxy, tmp_path):
    target = tmp_path / "model.zip"
    target.write_text("old")
    proxy.faults = [CUT_REPLY]
    with pytest.raises(UnreachableError):
        far.export_version("demo", target)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_no_server_is_an_error_with_the_address_but_not_its_password():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        expected = f"No server answers at http://{address} "
        with (
            Client(f"http://me:secret@{address}", retries=0) as client,
            pytest.raises(UnreachableError, match=expected),
        ):
            client.models()
