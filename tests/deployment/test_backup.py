"""The backup and restore steps for Compose, with folders for volumes and processes for services."""

import re
import shutil
import subprocess

import pytest

from tests.support.backends import Postgres, Seaweed
from tests.support.backups import check_restored, fill, steps
from tests.support.compose import read_services
from tests.support.stores import open_store, small_dataset

pytestmark = pytest.mark.system


def follow(script, file, volumes, folder):
    """`volumes` has each service's folder. The caller has stopped whatever uses them."""
    services = read_services(file)

    def on_this_machine(service, text):
        [volume] = services[service]["volumes"]
        assert volume["target"] in text
        return text.replace(volume["target"], str(volumes[service]))

    def copy(match):
        return on_this_machine(match[1], match[2])

    running = True
    for line in script.replace("\\\n", "").splitlines():
        if line in ("docker compose stop", "docker compose create"):
            running = False
        elif line in ("docker compose start", "docker compose up --detach"):
            running = True
        elif line == "docker compose down --volumes":
            for volume in volumes.values():
                shutil.rmtree(volume)
                volume.mkdir(0o700)
        elif line.startswith("export COMPOSE_FILE"):
            assert line.endswith(file)
        else:
            local = re.sub(r"docker compose run --rm -T (\w+) (.*)", copy, line)
            local = re.sub(r"(\w+):(/\S+)", copy, local).replace("docker compose cp", "cp -a")
            assert not running
            assert "docker" not in local.split()
            subprocess.run(["sh", "-ec", local], cwd=folder, check=True)
    assert running


def test_one_container(tmp_path):
    backup, restore = steps("Compose, one container")
    place = {"store": tmp_path / "volume"}
    how = ("docker-compose.yml", {"tagwright": place["store"]}, tmp_path)
    with open_store(place) as store:
        backed_up = fill(store)
    follow(backup, *how)
    with open_store(place) as store:
        store.models.delete("songs", force=True)
        store.datasets.add(small_dataset(seed=1))
    for _ in range(2):
        follow(restore, *how)
    assert len(list(place["store"].glob(".replaced/*/tagwright.db"))) == 2
    check_restored(place, backed_up)
    with open_store(place) as store:
        assert len(store.aside.unknown_files()) == 1


@pytest.mark.slow
def test_the_cluster(tmp_path):
    backup, restore = steps("Compose, the cluster")
    (tmp_path / "volume").mkdir()
    with Postgres() as postgres, Seaweed(tmp_path / "volume") as seaweed:
        place = {"database_url": postgres.create_database(), **seaweed.new_place()}
        volumes = {"postgres": postgres.folder / "data", "seaweedfs": tmp_path / "volume"}
        how = ("docker-compose.cluster.yml", volumes, tmp_path)
        with open_store(place) as store:
            backed_up = fill(store)
        with postgres.stopped(), seaweed.stopped():
            follow(backup, *how)
            follow(restore, *how)
        check_restored(place, backed_up)
