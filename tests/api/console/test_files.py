from importlib.resources import files

import pytest

STATIC = files("tagwright.api.console") / "static"


def test_every_file_is_served_under_a_strict_policy(server):
    names = [path.relative_to(STATIC).as_posix() for path in STATIC.rglob("*.*")]
    assert "main.js" in names
    for path in ["/", *(f"/console/{name}" for name in names)]:
        reply = server.http.get(path)
        assert reply.status_code == 200, path
        assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
        assert "unsafe" not in reply.headers["Content-Security-Policy"]


def test_an_unchanged_file_is_not_sent_again(server):
    tag = server.http.get("/console/main.js").headers["ETag"]
    assert server.http.get("/console/main.js", headers={"If-None-Match": tag}).status_code == 304


@pytest.mark.parametrize(
    "name", ["absent.js", "views", "..%2f__init__.py", "%00.js", "a" * 300 + ".js"]
)
def test_anything_else_is_not_found(server, name):
    reply = server.http.get(f"/console/{name}")
    assert (reply.status_code, reply.json()["code"]) == (404, "not_found")
