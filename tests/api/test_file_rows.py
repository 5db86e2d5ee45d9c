"""Reading a file as the rows of a request."""

import pytest

TICKETS = "/models/demo-tickets/versions/production/rows"


def test_a_files_first_rows_go_to_predict_as_they_are(server):
    table = "id;tags;Text\nA;x;caf\xe9 refund\nB;y;login\nC;z;late\n".encode("cp1252")
    options = {"encoding": "cp1252"}
    reply = server.http.post(f"{TICKETS}?limit=2", files={"file": ("a.csv", table)}, data=options)
    rows = reply.json()
    assert (rows.pop("more"), type(rows.pop("warnings"))) == (True, list)
    assert rows == {"texts": ["café refund", "login"], "ids": ["A", "B"]}
    predicted = server.http.post("/predict", json={"model": "demo-tickets", **rows}).json()
    assert [one["id"] for one in predicted["predictions"]] == ["A", "B"]


def test_plain_text_has_one_row_a_line(server):
    reply = server.http.post(f"{TICKETS}?limit=2", files={"file": ("a.txt", b"one, two\nthree\n")})
    assert reply.json() == {"texts": ["one, two", "three"], "more": False, "warnings": []}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"file": b"1,2\n3,4\n"}, "128"),
        ({"file": b""}, "empty"),
        ({"sheet": (None, "1")}, "`file`"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(server, files, cause):
    reply = server.http.post("/models/demo/versions/1/rows", files=files)
    assert reply.status_code == 422
    assert cause in reply.json()["detail"]
