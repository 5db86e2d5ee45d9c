from contextlib import ExitStack

import httpx
import pytest

from tests.support.replies import add_version
from tests.support.server import PATIENCE_SECONDS, running_server


@pytest.fixture(scope="module")
def shared(tmp_path_factory, songs_bundle):
    """A server that two teams share. It runs no jobs, so they stay queued."""
    folder = tmp_path_factory.mktemp("shared")
    with running_server(folder, admin_keys="root-key", embedded_worker=False) as server:
        for model in ("songs", "payroll"):
            add_version(server, model, songs_bundle)
        yield server


@pytest.fixture(scope="module")
def calling():
    """`calling(server, key)` is a client that sends that key, or none."""
    with ExitStack() as stack:

        def client(server, key):
            headers = {"Authorization": f"Bearer {key}"} if key else {}
            options = {"headers": headers, "timeout": PATIENCE_SECONDS, "trust_env": False}
            return stack.enter_context(httpx.Client(base_url=server.url, **options))

        yield client


@pytest.fixture(scope="module")
def with_key(calling):
    """`with_key(server, role, *models)` is a client with a new key, named after its role."""

    def client(server, role, *models, **fields):
        body = {"name": role, "role": role, "models": models or None, **fields}
        made = server.http.post("/keys", json=body).raise_for_status()
        return calling(server, made.json()["key"])

    return client
