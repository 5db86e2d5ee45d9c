"""Backup and restore of a store in use, by the steps of docs/reference/backup.md."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.backends import program
from tests.support.backups import check_restored, fill, steps
from tests.support.stores import open_store


def test_a_folder(tmp_path):
    backup, restore = steps("SQLite and a folder")
    place = {"store": tmp_path / "models"}
    with open_store(place) as store:
        backed_up = fill(store)
        subprocess.run(["sh", "-ec", backup], cwd=tmp_path, check=True)
        store.models.delete("songs", force=True)
    subprocess.run(["sh", "-ec", restore], cwd=tmp_path, check=True)
    check_restored(place, backed_up)

    before = {path: path.read_bytes() for path in tmp_path.glob("models/.replaced/*/*")}
    subprocess.run(["sh", "-ec", restore], cwd=tmp_path, check=True)
    assert before == {path: path.read_bytes() for path in before}
    assert len(list(tmp_path.glob("models/.replaced/*/tagwright.db"))) == 2
    check_restored(place, backed_up)
    check_restored({"store": tmp_path / "backup"}, backed_up)


@pytest.mark.system
def test_postgres_and_a_bucket(shared_place, postgres, seaweed, tmp_path):
    def run(script, place):
        variables = {
            "PATH": f"{Path(program('pg_dump')).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(tmp_path),
            "TAGWRIGHT_DATABASE_URL": place["database_url"],
            "BUCKET": place["store_url"].replace("s3://", "s3:"),
            "RCLONE_CONFIG_S3_TYPE": "s3",
            "RCLONE_CONFIG_S3_PROVIDER": "SeaweedFS",
            "RCLONE_CONFIG_S3_ENDPOINT": place["s3_endpoint"],
            "RCLONE_CONFIG_S3_ACCESS_KEY_ID": place["s3_access_key_id"],
            "RCLONE_CONFIG_S3_SECRET_ACCESS_KEY": place["s3_secret_access_key"],
        }
        subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=variables, check=True)

    backup, restore = steps("PostgreSQL and S3")
    restored = {"database_url": postgres.create_database(), **seaweed.new_place()}
    with open_store(shared_place) as store:
        backed_up = fill(store)
        run(backup, shared_place)
        store.models.delete("songs", force=True)
    run(restore, restored)
    check_restored(restored, backed_up)
