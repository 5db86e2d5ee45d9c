from tests.support.replies import refusal

LABELLED = {"file": ("a.csv", b"x,tags\n1,a\n2,b\n3,a\n")}
UNLABELLED = {"file": ("a.csv", b"text\nI was charged twice today\nThe app crashes on start\n")}


def test_a_dry_run_reads_as_an_upload_does_and_keeps_nothing(server):
    before = server.http.get("/datasets").json()["total"]
    preview = server.http.post("/datasets?dry_run=true", files=LABELLED)
    assert preview.status_code == 200
    assert server.http.get("/datasets").json()["total"] == before
    upload = server.http.post("/datasets", files=LABELLED)
    assert preview.json().items() < upload.json().items()


def test_only_a_dry_run_takes_a_file_with_no_labels(server):
    reply = server.http.post("/datasets?dry_run=true&labels_required=false", files=UNLABELLED)
    assert (reply.json()["n_rows"], reply.json()["labels"]) == (2, [])
    reply = server.http.post("/datasets?labels_required=false", files=UNLABELLED)
    assert "/rows" in refusal(reply, 422)
