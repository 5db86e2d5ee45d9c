import pytest

from tests.support.server import running_server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for every test that needs no settings of its own. Give each model a new name."""
    with running_server(tmp_path_factory.mktemp("server"), demo=True) as server:
        yield server
