"""Which S3 settings count. Every endpoint is on loopback, and keys are always given."""

import os
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tagwright.errors import StorageFullError, UnavailableError
from tagwright.settings import Settings
from tagwright.store.files.bucket import Bucket
from tests.support.stores import open_store, publish

KEYS = {"s3_access_key_id": "ours", "s3_secret_access_key": "our-secret"}
ERROR = """<?xml version="1.0" encoding="UTF-8"?>
<Error>
  <Code>{}</Code>
  <Message>The region &apos;here&apos; is wrong</Message>
  <CanonicalRequest>x-amz-security-token:hunter2</CanonicalRequest>
</Error>"""


class Refusing(BaseHTTPRequestHandler):
    """Notes each request's headers, and refuses it in the words that Amazon would use."""

    def do_GET(self):
        self.server.requests.append(self.headers)
        body = ERROR.format(self.server.code).encode()
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        """Stay out of the tests' output."""


@contextmanager
def refusing_server(status=400, code="AuthorizationHeaderMalformed"):
    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        server.requests, server.status, server.code = [], status, code
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def endpoint():
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(refusing_server(**options))


@pytest.fixture(autouse=True)
def ambient(monkeypatch, endpoint):
    """The server of another program on this machine, with that program's variables."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    server = endpoint()
    for name in ("ENDPOINT_URL_S3", "ENDPOINT_URL", "ENDPOINT", "METADATA_ENDPOINT"):
        monkeypatch.setenv(f"AWS_{name}", server.url)
    for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN"):
        monkeypatch.setenv(f"AWS_{name}", "ambient")
    return server


def refused(kind=UnavailableError, **settings):
    with pytest.raises(kind) as refusal:
        Bucket("s3://bucket", Settings(**settings)).stream("file")
    return refusal.value.detail


@pytest.mark.parametrize("token", [None, "our-token"])
def test_our_settings_are_not_mixed_with_ambient_ones(ambient, endpoint, token):
    ours = endpoint()
    refused(s3_endpoint=ours.url, s3_session_token=token, **KEYS)
    [headers] = ours.requests
    assert "Credential=ours/" in headers["Authorization"]
    assert (headers["x-amz-security-token"], ambient.requests) == (token, [])


@pytest.mark.parametrize("variable", ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"])
def test_without_ours_the_ambient_ones_hold_together(endpoint, monkeypatch, variable):
    named = endpoint()
    monkeypatch.delenv("AWS_ENDPOINT_URL_S3")
    monkeypatch.setenv(variable, named.url)
    refused()
    [headers] = named.requests
    assert "Credential=ambient/" in headers["Authorization"]
    assert headers["x-amz-security-token"] == "ambient"


@pytest.mark.parametrize(
    ("variables", "region"),
    [
        ({}, "us-east-1"),
        ({"AWS_DEFAULT_REGION": "c"}, "c"),
        ({"AWS_DEFAULT_REGION": "c", "AWS_REGION": "b"}, "b"),
        ({"AWS_REGION": "b", "TAGWRIGHT_S3_REGION": "us-east-1"}, "us-east-1"),
    ],
)
def test_the_region_that_signs(ambient, monkeypatch, variables, region):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    refused(s3_endpoint=ambient.url, **KEYS)
    assert f"/{region}/s3/" in ambient.requests[0]["Authorization"]


@pytest.mark.parametrize("status", [400, 403, 503])
def test_an_error_keeps_its_cause_and_nothing_else(endpoint, status):
    detail = refused(s3_endpoint=endpoint(status=status, code="Cause").url, **KEYS)
    assert "(Cause: The region 'here' is wrong)" in detail
    assert "hunter2" not in detail


def test_a_quota_is_a_full_store(endpoint):
    refused(StorageFullError, s3_endpoint=endpoint(status=403, code="QuotaExceeded").url, **KEYS)


@pytest.mark.system
def test_a_real_server_beside_ambient_settings(ambient, seaweed, local_place):
    place = local_place | seaweed.new_place()
    with open_store(place) as store:
        assert publish(store).version == 1
    with pytest.raises(UnavailableError, match="SignatureDoesNotMatch"):
        open_store(place | {"s3_secret_access_key": "wrong"})
    assert ambient.requests == []
