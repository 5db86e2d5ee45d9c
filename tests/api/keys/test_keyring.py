"""The first key, the last, and how a process keeps up with the keys that others make."""

import asyncio
import json
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import Engine, event

from tagwright.api.server import check_exposure
from tagwright.errors import SettingsError, UnauthorizedError
from tagwright.runtime.keyring import Keyring
from tagwright.schemas.keys import KeyRequest
from tagwright.service import keys
from tagwright.service.access import OPERATOR, Call
from tagwright.settings import Settings
from tagwright.store import Store
from tests.support.backends import Postgres
from tests.support.replies import ROW, add_version, refusal
from tests.support.server import environment, eventually, running_server

WANTED = KeyRequest(name="ana", role="admin")


@pytest.fixture
def call(tmp_path):
    settings = Settings(store=tmp_path / "store")
    with Store.open(settings) as store:
        yield Call(store, settings, OPERATOR)


def test_deleting_the_last_key_does_not_open_the_service(call):
    with closing(Keyring(call.store, call.settings)) as keyring:
        assert keyring.caller(None).name == "(anonymous)"
    keys.delete_key(call, keys.create_key(call, WANTED).id)
    with closing(Keyring(call.store, call.settings)) as keyring, pytest.raises(UnauthorizedError):
        keyring.caller(None)


def test_a_stored_key_allows_an_address_beyond_loopback(call):
    with pytest.raises(SettingsError, match="tagwright keys create"):
        check_exposure("0.0.0.0", call.settings)
    keys.create_key(call, WANTED)
    check_exposure("0.0.0.0", call.settings)


def test_refusing_an_address_makes_no_store(tmp_path):
    with pytest.raises(SettingsError):
        check_exposure("0.0.0.0", Settings(store=tmp_path / "store"))
    assert not (tmp_path / "store").exists()


def test_checking_a_key_makes_no_query(call):
    known, deleted = (keys.create_key(call, WANTED) for _ in range(2))
    keys.delete_key(call, deleted.id)
    statements = []

    def note(*arguments):
        statements.append(arguments[2])

    async def check(keyring, key):
        await keyring.expect(key.encode())
        return keyring.caller(key.encode())

    with closing(Keyring(call.store, call.settings)) as keyring:
        event.listen(Engine, "before_cursor_execute", note)
        try:
            assert asyncio.run(check(keyring, known.key)).name == "ana"
            for key in ("", "wrong", deleted.key, f"tw_1_{'0' * 48}", f"tw_999_{'0' * 48}"):
                with pytest.raises(UnauthorizedError):
                    asyncio.run(check(keyring, key))
            assert statements == []
            asyncio.run(keyring.settle())
            assert statements
        finally:
            event.remove(Engine, "before_cursor_execute", note)


def test_a_key_is_not_made_without_its_event(call):
    with call.store.database.write() as connection:
        connection.exec_driver_sql("DROP TABLE events")
    with pytest.raises(Exception, match="events"):
        keys.create_key(call, WANTED)
    assert keys.list_keys(call, 10, 0).total == 0


@pytest.mark.system
def test_the_first_key_is_made_on_the_servers_machine(tmp_path, calling):
    def run(*arguments, **settings):
        command = [sys.executable, "-m", "tagwright", *arguments]
        options = {"cwd": tmp_path, "env": environment(**settings), "text": True}
        return subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout

    with running_server(tmp_path, embedded_worker=False) as server:
        assert server.http.get("/keys").json() == {"keys": [], "total": 0}
        key = run("keys", "create", "ana", "--role", "admin", "--store", server.store).strip()
        assert calling(server, key).get("/keys/me").json()["name"] == "ana"
        refusal(server.http.get("/models"), 401)

        [listed] = json.loads(run("keys", "--json", url=server.url, key=key))["keys"]
        run("keys", "delete", listed["id"], "--yes", url=server.url, key=key)
        refusal(calling(server, key).get("/models"), 401)
        refusal(server.http.get("/models"), 401)
        rows = [row.split()[2:4] for row in run("events", store=server.store).splitlines()[-2:]]
        assert rows == [["ana", "delete_key"], ["(operator)", "create_key"]]


@pytest.mark.system
def test_two_replicas_over_postgresql(tmp_path, songs_bundle, calling):
    def status(server, key):
        body = {"model": "songs", "features": ROW}
        return calling(server, key["key"]).post("/predict", json=body).status_code

    with Postgres() as postgres:
        settings = {"database_url": postgres.create_database(), "store": tmp_path / "files"}
        settings |= {"admin_keys": "root-key", "embedded_worker": False}
        with (
            running_server(tmp_path / "first", **settings) as first,
            running_server(tmp_path / "second", **settings) as second,
        ):
            add_version(first, "songs", songs_bundle)
            body = {"name": "shop", "role": "predict", "models": ["songs"]}
            kept, lost = (first.http.post("/keys", json=body).json() for _ in range(2))
            assert status(second, lost) == 200

            first.http.delete(f"/keys/{lost['id']}").raise_for_status()
            assert status(first, lost) == 401
            eventually(lambda: status(second, lost) == 401)

            soon = datetime.now(UTC) + timedelta(seconds=3)
            brief = first.http.post("/keys", json=body | {"expires_at": soon.isoformat()}).json()
            for server in (first, second):
                client = calling(server, brief["key"])
                eventually(lambda client=client: "expired" in client.get("/models").text)

            with postgres.stopped():
                eventually(lambda: "Cannot read the keys" in second.log())
                for server in (first, second):
                    assert (status(server, kept), status(server, lost)) == (200, 401)
                refusal(first.http.delete(f"/keys/{kept['id']}"), 503)
            eventually(lambda: second.http.delete(f"/keys/{kept['id']}").is_success)
            eventually(lambda: status(first, kept) == 401)
