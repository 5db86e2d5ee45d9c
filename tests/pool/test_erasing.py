"""An erased row is gone from every route, and then from every byte of the store."""

import io
import zipfile

import numpy as np

from tagwright.service.erasing import erase_row
from tests.support.pools import Pool
from tests.support.replies import refusal
from tests.support.server import eventually
from tests.support.stores import open_store
from tests.support.tickets import tickets, write_csv

SECRET = "Zebulon Quixotry wants the invoice for xylophones"


def holders(folder, words):
    """The files that have any of the words, as they are or inside an archive."""
    found = []
    for path in filter(lambda each: each.is_file(), folder.rglob("*")):
        try:
            contents = [path.read_bytes()]
        except FileNotFoundError:
            continue
        if zipfile.is_zipfile(io.BytesIO(contents[0])):
            with zipfile.ZipFile(io.BytesIO(contents[0])) as archive:
                contents += map(archive.read, archive.namelist())
        lowered = [each.lower() for each in contents]
        if any(word.lower().encode() in content for word in words for content in lowered):
            found.append(path.name)
    return found


def test_a_customer_is_forgotten(server, tmp_path):
    rows = [{name: row[name] for name in ("id", "text", "tags")} for row in tickets(60)]
    rows[7] |= {"text": SECRET, "tags": ["billing"]}
    file = {"file": ("tickets.csv", write_csv(tmp_path / "tickets.csv", rows).read_bytes())}
    words, model = ["Zebulon", "Quixotry", "xylophones"], "/models/forgetful"
    named = server.http.post("/datasets", files=file).json()["id"]
    server.train(
        model="forgetful", texts=[r["text"] for r in rows[8:]], labels=[r["tags"] for r in rows[8:]]
    )
    first = server.finish(
        server.http.post("/train", data={"model": "forgetful", "promote": "true"}, files=file)
    )
    server.http.post(
        f"{model}/feedback", json={"ids": ["T-0007"], "accepted": [["login"]]}
    ).raise_for_status()
    question = {"model": "forgetful", "texts": [SECRET], "explain_labels": ["billing"]}
    [explained] = server.http.post("/explain", json=question).json()["predictions"]
    assert SECRET in [row["snippet"] for row in explained["explanation"]["billing"]["rows"]]

    erased = server.http.delete(f"{model}/rows/T-0007").json()
    assert (erased["versions"], set(erased["datasets"])) == ([2], {named, first["dataset"]})
    assert server.http.delete(f"{model}/rows/T-0007").json() == erased
    [explained] = server.http.post("/explain", json=question).json()["predictions"]
    assert "Zebulon" not in str(explained["explanation"]["billing"]["rows"])
    for route in (
        "rows",
        "rows?format=csv",
        "feedback",
        "changes",
        "versions/2",
        "versions/2/suspects",
    ):
        assert "Zebulon" not in server.http.get(f"{model}/{route}").raise_for_status().text
    refusal(server.http.get(f"{model}/rows/T-0007"), 404)
    refusal(server.http.get(f"{model}/versions/2/bundle"), 409, "holds_erased_rows")
    refusal(server.http.delete(f"{model}/changes/{erased['change']}"), 409)

    # No file brings it back, whichever way it comes.
    assert "erased" in server.http.post(f"{model}/rows", files=file).json()["warnings"][-1]
    for keep_data in (False, True):
        job = server.train(model="forgetful", dataset=named, keep_data=keep_data, promote=False)
        assert job["result"]["n_rows"] == 59
    job = server.finish(server.http.post(f"{model}/retrain"))
    assert (job["promoted"], job["result"]["n_rows"]) == (True, 59)
    assert holders(server.store, words)
    for path in (f"{model}/versions/2", *(f"/datasets/{each}" for each in erased["datasets"])):
        server.http.delete(path).raise_for_status()
    eventually(lambda: not holders(server.store, words), 60)


def test_a_jobs_warnings_no_longer_quote_an_erased_row(server, tmp_path):
    rows = [{name: row[name] for name in ("id", "text", "tags")} for row in tickets(40)]
    rows[0] |= {"id": "o'varnish@example.com", "text": "Ottoline wants a refund"}
    rows[1] |= {"id": rows[0]["id"]}
    file = {"file": ("tickets.csv", write_csv(tmp_path / "tickets.csv", rows).read_bytes())}
    job = server.finish(server.http.post("/train", data={"model": "quoting"}, files=file))
    assert "varnish" in str(job["warnings"])
    [row] = server.http.get("/models/quoting/rows?q=Ottoline").json()["rows"]
    server.http.delete(f"/models/quoting/rows/{row['id']}").raise_for_status()
    after = server.http.get(f"/jobs/{job['id']}").json()
    assert "varnish" not in str(after)
    assert len(after["warnings"]) == len(job["warnings"])
    assert "such as '…'. If rows with one id" in " ".join(after["warnings"])


def test_a_deleted_model_leaves_only_the_uploads_that_were_made_by_name(server):
    def file(word):
        return {
            "file": f"text,tags\n{word} is late again,shipping\nthe {word} bill,billing\n".encode()
        }

    named = server.http.post("/datasets", files=file("Keepsake")).json()["id"]
    server.train(model="gone", dataset=named)
    server.finish(server.http.post("/train", data={"model": "gone"}, files=file("Ephemeral")))
    server.http.post(
        "/models/gone/feedback", json={"texts": ["Fleeting"], "labels": [[]]}
    ).raise_for_status()
    server.http.delete("/models/gone?force=true").raise_for_status()
    eventually(lambda: not holders(server.store, ["Ephemeral", "Fleeting"]), 60)
    assert len(holders(server.store, ["Keepsake"])) == 1


def test_no_page_of_the_database_keeps_a_stray_copy(local_place):
    """SQLite moves rows between pages as others come and go."""
    generator, erased = np.random.default_rng(0), []
    with open_store(local_place) as store:
        pool = Pool(store)
        texts = [f"w{n:05}x " + "padding " * generator.integers(1, 80) for n in range(600)]
        pool.add(texts=texts, ids=list(range(600)))
        for number in generator.permutation(600)[:150].tolist():
            erase_row(pool.call, "pool", str(number))
            erased.append(f"w{number:05}x")
        assert holders(local_place["store"], erased) == []
        assert pool.page().total == 450
