import pytest

from tagwright import Client


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url) as client:
        yield client
