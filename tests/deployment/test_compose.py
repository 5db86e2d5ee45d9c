import httpx
import pytest

from tests.support.compose import LocalCompose, read_image, read_services
from tests.support.server import eventually, songs

pytestmark = pytest.mark.system

SINGLE, CLUSTER = "docker-compose.yml", "docker-compose.cluster.yml"
DEMO_ROW = {"model": "demo", "features": [0] * 128}


def client(compose, name, **options):
    compose.wait_until_healthy(name)
    return httpx.Client(base_url=compose.url(name), timeout=240, trust_env=False, **options)


@pytest.mark.parametrize("file", [SINGLE, CLUSTER])
def test_only_the_api_is_published_and_only_on_loopback(file):
    published = [
        (service["command"][:2], port["host_ip"])
        for service in read_services(file).values()
        for port in service.get("ports", [])
    ]
    assert published
    assert all(one == (["tagwright", "serve"], "127.0.0.1") for one in published)


@pytest.mark.parametrize(("file", "count"), [(SINGLE, 1), (CLUSTER, 3)])
def test_any_setting_reaches_every_server_and_worker(file, count):
    dotenv = "TAGWRIGHT_CONCURRENT_JOBS=2\nTAGWRIGHT_ADMIN_KEYS=a-key\nTAGWRIGHT_PORT=9000\n"
    built = [service for service in read_services(file, dotenv).values() if "build" in service]
    assert {service["pull_policy"] for service in built} == {"build"}
    ours = [service for service in built if service["command"][0] == "tagwright"]
    assert len(ours) == count
    for service in ours:
        variables = service["environment"]
        assert variables["TAGWRIGHT_CONCURRENT_JOBS"] == "2"
        assert variables["TAGWRIGHT_ADMIN_KEYS"] == "a-key"
        for port in service.get("ports", []):
            assert variables["TAGWRIGHT_PORT"] == str(port["target"])


@pytest.mark.parametrize(("file", "worker"), [(SINGLE, "tagwright"), (CLUSTER, "worker")])
def test_only_the_worker_gets_an_extra_and_only_when_asked(file, worker):
    def extras(**variables):
        services = read_services(file, **variables).items()
        found = {name: x.get("build", {}).get("args", {}).get("EXTRA") for name, x in services}
        return {name: extra for name, extra in found.items() if extra}

    assert extras() == {}
    assert extras(WORKER_EXTRA="tuning") == {worker: "tuning"}


def test_the_databases_health_check_uses_its_user():
    postgres = read_services(CLUSTER)["postgres"]
    words = postgres["healthcheck"]["test"]
    assert words[words.index("--username") + 1] == postgres["environment"]["POSTGRES_USER"]


def test_the_image_does_not_run_as_root():
    assert int(read_image()["USER"]) != 0


def test_the_single_service_serves_the_demo_and_keeps_it_in_its_volume(tmp_path):
    with LocalCompose(read_services(SINGLE), tmp_path) as compose:
        compose.up()
        with client(compose, "tagwright") as api:
            eventually(lambda: api.post("/predict", json=DEMO_ROW).is_success)
            before = api.post("/predict", json=DEMO_ROW).json()
        assert compose.processes["tagwright"].end() == 0
        compose.start("tagwright")
        with client(compose, "tagwright") as api:
            assert api.post("/predict", json=DEMO_ROW).json() == before
            assert api.get("/jobs").json()["total"] == 3


@pytest.mark.slow
def test_the_cluster_trains_through_one_replica_and_predicts_through_the_other(tmp_path):
    services = read_services(CLUSTER, TAGWRIGHT_ADMIN_KEYS="a-key", POSTGRES_PASSWORD="another")
    key = {"Authorization": "Bearer a-key"}
    with LocalCompose(services, tmp_path) as compose:
        compose.up()
        with (
            client(compose, "api-1", headers=key) as one,
            client(compose, "api-2", headers=key) as two,
        ):
            queued = one.post("/train", json=songs(200) | {"model": "songs"})
            job = one.get(queued.headers["Location"], params={"wait": 240}).json()
            assert job["status"] == "succeeded", job

            row = {"model": "songs", "features": [0.9, 0.1, 0.9, 0.5]}
            answer = two.post("/predict", json=row | {"version": job["version"]}).json()
            assert set(answer["predictions"][0]["labels"]) == {"calm", "sad"}
            assert one.post("/predict", json=row).json() == answer
            assert two.get("/jobs", params={"model": "demo"}).json()["total"] == 1
            assert two.get("/models", headers={"Authorization": ""}).status_code == 401
        assert "Client-tagwright" in compose.processes["dask-scheduler"].output()
