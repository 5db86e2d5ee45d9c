"""PostgreSQL as others have set it up: behind a pooler, and with other defaults."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tagwright.errors import SettingsError
from tests.support.backends import pgbouncer
from tests.support.stores import finish, open_store, publish, queue, small_dataset

pytestmark = pytest.mark.system

NAME = "曲目 – ü.csv"


def alter(url, change):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f'ALTER DATABASE "{connection.info.dbname}" {change}')


def publish_side_by_side(place):
    """Enough of each query, on enough connections, for the driver to want to prepare it."""
    with open_store(place) as store, open_store(place) as other, ThreadPoolExecutor(4) as threads:
        for _ in range(24):
            queue(store)
        finished = threads.map(lambda one: finish(one, one.leases.claim()), [store, other] * 12)
        assert all(finished)
        assert [one.version for one in store.models.get("songs").versions] == list(range(1, 25))
        assert {job.attempts for job in store.jobs.page().jobs} == {1}


def test_behind_pgbouncers_transaction_pooling(postgres, local_place):
    with pgbouncer(postgres.create_database()) as url:
        publish_side_by_side(local_place | {"database_url": url})


@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
def test_whatever_the_default_isolation(postgres, local_place, level):
    url = postgres.create_database()
    alter(url, f"SET default_transaction_isolation = '{level}'")
    publish_side_by_side(local_place | {"database_url": url})


@pytest.mark.parametrize("encoding", ["UTF8", "SQL_ASCII"])
def test_whatever_the_default_client_encoding(postgres, local_place, monkeypatch, encoding):
    url = postgres.create_database(encoding=encoding)
    monkeypatch.setenv("PGCLIENTENCODING", "LATIN1")
    with open_store(local_place | {"database_url": url}) as store:
        assert store.datasets.add(small_dataset(), filename=NAME).filename == NAME
        with store.database.read() as connection:
            assert connection.exec_driver_sql("SELECT %s::text", (NAME,)).scalar() == NAME


def test_a_narrow_encoding_is_refused_unless_it_holds_a_store_already(
    postgres, local_place, monkeypatch, caplog
):
    place = local_place | {"database_url": postgres.create_database(encoding="LATIN1")}
    with pytest.raises(SettingsError, match=r"LATIN1.*UTF8"):
        open_store(place)
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(
            "tagwright.store.database.connection.check_encoding", lambda _: None
        )
        open_store(place).close()
    with open_store(place) as store:
        assert publish(store).version == 1
    assert "LATIN1" in caplog.text
