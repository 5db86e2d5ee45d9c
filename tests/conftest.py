import os
import time

import pytest

from tests.support.server import running_server, songs


def pytest_collection_modifyitems(items):
    """The tests against the release come first, so that no deadline reaches them."""
    items.sort(key=lambda item: item.path.parent.name != "releases")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """`.ci/run` sets the deadline, in seconds since 1970. Without one, every test runs."""
    deadline = float(os.environ.get("SLOW_TESTS_DEADLINE", "inf"))
    is_long = item.get_closest_marker("system") or item.get_closest_marker("slow")
    if is_long and time.time() > deadline:
        pytest.skip(f"Out of time on this machine: {item.nodeid}")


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
