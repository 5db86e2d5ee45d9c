import pytest

from tests.support.server import running_server, songs


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for every test that needs no settings of its own. Give each model a new name."""
    with running_server(tmp_path_factory.mktemp("server"), demo=True) as server:
        yield server


@pytest.fixture(scope="session")
def songs_bundle(server):
    """The export of the model `base-songs`, which was trained on `songs()` and must not change."""
    server.train(model="base-songs")
    return server.http.get("/models/base-songs/versions/1/bundle").content


@pytest.fixture(scope="session")
def odd_bundle(server):
    """Likewise for `base-odd`, whose labels sort differently as text and as numbers."""
    server.train(model="base-odd", **songs(names=("z", "10", "2", "a")))
    return server.http.get("/models/base-odd/versions/1/bundle").content
