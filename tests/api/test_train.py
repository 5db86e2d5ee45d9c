import gzip
import io
import json
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import psutil
import pytest

from tests.support.replies import predict, refusal
from tests.support.server import songs


def songs_csv(tags="tags"):
    data = songs()
    lines = [
        ",".join([*map(str, row), "|".join(labels)])
        for row, labels in zip(data["features"], data["labels"], strict=True)
    ]
    return "\n".join([f"a,b,c,d,{tags}", *lines]).encode()


def upload(server, route, content, name="songs.csv", **fields):
    return server.http.post(route, files={"file": (name, content)}, data=fields)


def test_a_job_is_answered_at_once_and_its_version_serves_once_reported(server):
    reply = server.http.post("/train", json={"model": "at-once", "algorithm": "tmlc", **songs()})
    assert reply.json()["status"] in ("queued", "running")
    assert reply.headers["Location"] == f"/jobs/{reply.json()['id']}"
    job = server.finish(reply)
    assert (job["status"], job["version"], job["promoted"]) == ("succeeded", 1, True)
    assert predict(server, "at-once")["algorithm"] == "tmlc"
    assert server.http.get("/jobs?model=at-once&wait=5").json() == {"jobs": [job], "total": 1}
    assert server.http.post(f"/jobs/{job['id']}/cancel").json() == job


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"model": "../x"}, "lower-case"),
        ({"algorithm": "forest"}, "bilas"),
        ({"params": {"lerner": "svm"}}, "Did you mean 'learner'?"),
        ({"params": {"r": float("nan")}}, "r:"),
        ({"algorithm": "tmlc", "scaling": "standard"}, "minmax"),
        ({"algorithm": "tmlc", "scaling": "none", "features": [[-1.0]] * 40}, "negative"),
        ({"labels": [["a"]]}, "40"),
        ({"labels": [[0, 1]] * 40}, "ambiguous"),
        ({"features": [[float("inf")]] * 40}, "row 0"),
        ({"dataset": "abc"}, "Leave out"),
        ({"seed": 10**30}, "seed"),
    ],
)
def test_what_can_be_checked_is_refused_before_queueing(server, fields, cause):
    body = json.dumps({"model": "never", **songs(), **fields})
    assert cause in refusal(server.http.post("/train", content=body), 422)
    assert server.http.get("/jobs?model=never").json()["total"] == 0


def test_a_large_body_is_read_like_a_small_one(server):
    data = songs(12_000)
    reply = server.http.post("/train", json={"model": "large", **data})
    assert server.http.post(f"{reply.headers['Location']}/cancel").json()["model"] == "large"
    data["features"][-1][3] = "x"
    assert "column 3" in refusal(server.http.post("/train", json=data), 422)


def test_a_repeated_idempotency_key_returns_the_first_job(server):
    def submit(**fields):
        body = {"model": "once", **songs(), **fields}
        return server.http.post("/train", json=body, headers={"Idempotency-Key": "first try"})

    first = submit().json()["id"]
    assert submit().json()["id"] == first
    refusal(submit(seed=1), 422, "idempotency_mismatch")
    server.http.post(f"/jobs/{first}/cancel")


def test_a_form_trains_from_a_file_and_keeps_it(server):
    fields = {"model": "from-form", "params": '{"r": 0.4}', "seed": "3", "description": ""}
    content = gzip.compress(songs_csv("moods, mostly").replace(b"moods, mostly", b'"mood, main"'))
    reply = upload(server, "/train?wait=200", content, label_columns='["mood, main"]', **fields)
    job = reply.json()
    assert job["status"] == "succeeded"
    version = server.http.get("/models/from-form/versions/1").json()
    assert (version["params"]["r"], version["seed"], version["description"]) == (0.4, 3, None)
    by_name = predict(
        server, "from-form", features=None, records=[{"d": 0.5, "c": 0.9, "b": 0.1, "a": 0.9}]
    )
    assert by_name == predict(server, "from-form")
    assert server.http.get(f"/datasets/{job['dataset']}").json()["filename"] == "songs.csv"


def test_feature_names_name_the_columns_of_a_file_that_has_none(server):
    X, file = np.array(songs()["features"]), io.BytesIO()
    np.savez(file, X=X, Y=X[:, :2] > 0.5)
    fields = {"name": "songs.npz", "model": "named"}
    assert "4" in refusal(upload(server, "/train", file, feature_names="a,b", **fields), 422)
    server.finish(upload(server, "/train", file, feature_names="p, q, r, s", **fields))
    columns = server.http.get("/models/named/versions/1").json()["columns"]
    assert [column["name"] for column in columns] == ["p", "q", "r", "s"]


def test_an_upload_is_described_listed_and_deleted(server):
    reply = upload(server, "/datasets", songs_csv(), name="C:\\data\\..\\my songs.csv")
    assert reply.status_code == 201
    info, location = reply.json(), reply.headers["Location"]
    assert (info["n_rows"], info["n_features"], info["filename"]) == (40, 4, "my songs.csv")
    assert server.http.get(location).json() == info
    assert info in server.http.get("/datasets").json()["datasets"]
    assert server.http.delete(location).status_code == 204
    refusal(server.http.get(location), 404)
    refusal(server.http.post("/train", json={"dataset": info["id"]}), 404)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("name", ["r.xml", None])
def test_a_label_file_may_be_a_part_of_its_own(server, encoding, name):
    arff = "@relation r\n@attribute x numeric\n@attribute é {0,1}\n@data\n1,0\n2,1\n".encode()
    xml = '<labels><label name="é"/></labels>'.encode(encoding)
    files = {"file": (name and "r.arff", gzip.compress(arff)), "label_file": (name, xml)}
    assert server.http.post("/datasets", files=files).json()["labels"] == ["é"]


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ({"content": b"a,tags\n1,x"}, 415, "file=@"),
        ({"files": {"header": (None, "true")}}, 422, "no `file`"),
        ({"files": {"file": (None, "songs.csv")}}, 422, "file=@"),
        ({"files": {"file": ("empty.csv", b"")}}, 422, "empty"),
        ({"files": [("file", ("a", b"1")), ("file", ("b", b"2"))]}, 422, "more than one"),
        ({"files": {"file": ("a", b"1"), "delimeter": (None, ";")}}, 422, "'delimiter'"),
        ({"files": {"file": ("a", b"1"), "sheet": (None, b"x" * 9 * 2**20)}}, 413, "sheet"),
    ],
)
def test_a_bad_form_is_refused_with_the_fix(server, request_, status, cause):
    assert cause in refusal(server.http.post("/datasets", **request_), status)


@pytest.mark.parametrize(
    ("boundary", "content"),
    [
        ("", b"x"),
        ("; boundary=b", b"no boundary here"),
        ("; boundary=b", b"--b\r\n\r\nno name\r\n--b--\r\n"),
        ("; boundary=b", b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\na,tags\n1,x'),
        ("; boundary=" + "b" * 5000, b"x"),
    ],
    ids=["no boundary", "not multipart", "nameless", "cut short", "long boundary"],
)
def test_broken_multipart_is_refused(server, boundary, content):
    headers = {"Content-Type": f"multipart/form-data{boundary}"}
    refusal(server.http.post("/datasets", content=content, headers=headers), 422, "invalid_form")


@pytest.mark.usefixtures("songs_bundle")
def test_evaluate_takes_rows_a_file_or_an_upload(server):
    model = {"model": "base-songs"}
    inline = server.finish(server.http.post("/evaluate", json=model | songs()))
    from_file = server.finish(upload(server, "/evaluate", songs_csv(), version="1", **model))
    by_id = server.http.post("/evaluate", json=model | {"dataset": from_file["dataset"]})
    assert inline["result"]["metrics"]["micro_f1"] > 0.7
    assert inline["result"]["metrics"] == from_file["result"]["metrics"]
    assert inline["result"]["metrics"] == server.finish(by_id)["result"]["metrics"]
    narrow = model | {"features": [[1, 2]], "labels": [["calm"]]}
    refusal(server.http.post("/evaluate", json=narrow), 422)


@pytest.mark.usefixtures("songs_bundle")
def test_an_evaluation_job_carries_its_reports_warnings(server):
    body = {"model": "base-songs"} | songs(names=("calm", "happy", "gloomy"))
    job = server.finish(server.http.post("/evaluate", json=body))
    assert list(job["result"]["unseen_labels"]) == ["gloomy"]
    assert job["warnings"] == job["result"]["warnings"]
    assert "'gloomy'" in job["warnings"][-1]


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/jobs/%00", 404, "job"),
        ("/jobs?limt=1", 422, "Did you mean 'limit'?"),
        ("/jobs?wait=nan", 422, "wait"),
        ("/jobs?offset=" + "9" * 30, 422, "offset"),
    ],
)
def test_bad_parameters_are_refused(server, path, status, cause):
    assert cause in refusal(server.http.get(path), status)


def test_large_data_is_stored_and_queued_but_never_enters_the_server(server):
    X, file = np.zeros((4000, 4000), np.uint8), io.BytesIO()  # 128 MB once it is read
    np.savez_compressed(file, X=X, Y=np.arange(8000).reshape(-1, 2) % 3 == 0)
    process, sizes = psutil.Process(server.process.pid), []

    def watched(send):
        before = process.memory_info().rss
        with ThreadPoolExecutor(1) as pool:
            sending = pool.submit(send)
            while not wait([sending], timeout=0.005).done:
                sizes.append(process.memory_info().rss - before)
        return sending.result()

    stored = watched(lambda: upload(server, "/datasets", file.getvalue(), "z.npz")).json()
    assert (stored["n_rows"], stored["filename"]) == (4000, "z.npz")
    by_id = {"model": "large", "dataset": stored["id"]}
    refused = watched(lambda: server.http.post("/train", json=by_id | {"feature_names": ["a"]}))
    assert "4,000 different names" in refusal(refused, 422)
    queued = watched(lambda: upload(server, "/train", file.getvalue(), "z.npz", model="large"))
    assert server.http.post(f"{queued.headers['Location']}/cancel").json()["model"] == "large"
    for dataset in (stored["id"], queued.json()["dataset"]):
        server.http.delete(f"/datasets/{dataset}").raise_for_status()
    assert max(sizes) < 4 * X.nbytes
