import re
import subprocess
import sys

import pytest

from tagwright.schemas.keys import KeyRequest
from tagwright.settings import Settings
from tests.support.server import running_server


def test_the_docs_page_needs_nothing_from_outside(server):
    page = server.http.get("/docs").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(assets) == 3
    assert all(asset[0] == "/" and server.http.get(asset).is_success for asset in assets)
    assert '"validatorUrl": null' in page


def test_a_405_lists_every_method_of_its_path(server):
    for template, operations in server.http.get("/openapi.json").json()["paths"].items():
        path = template.format(name="a", version=1, alias="a", id="a")
        allowed = set(server.http.options(path).headers["Allow"].lower().split(", "))
        as_an_id = {"delete"} if path == "/keys/me" else set()
        assert allowed - {"head"} == set(operations) | as_an_id, path


def test_a_closing_slash_is_answered_in_place(server):
    body = {"model": "demo", "features": [0] * 128}
    assert server.http.post("/predict/", json=body).status_code == 200
    for path in ("/models/", "/models/demo/", "/health/live/", "/docs/"):
        assert server.http.get(path).status_code == 200, path


def test_every_example_runs_as_it_stands_and_changes_no_model_but_its_own(server):
    def other_models():
        models = server.http.get("/models?limit=1000").json()["models"]
        return {model["name"]: model for model in models if "docs-example" not in model["name"]}

    server.http.get("/jobs", params={"wait": 60})  # an earlier test's job may yet publish
    before, ran = other_models(), set()
    for template, operations in server.http.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            parameters = [one for one in operation.get("parameters", ()) if one["in"] == "path"]
            values = {one["name"]: one.get("example") for one in parameters}
            only_reads = method == "get" or template.startswith("/v2/")
            assert only_reads or values.get("name") in (None, "docs-example"), template
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
            bodies = [example["value"] for example in body.get("examples", {}).values()]
            if template == "/keys" and bodies:
                KeyRequest.parse(*bodies)  # run, it would close the server to the other tests
                continue
            for example in [None] if method == "get" and all(values.values()) else bodies:
                reply = server.http.request(method, template.format(**values), json=example)
                assert reply.is_success, (template, reply.text)
                if reply.status_code == 202:
                    assert server.finish(reply)["status"] == "succeeded"
                ran.add(operation["operationId"])
    assert {"predict", "explain", "train", "evaluate", "set_alias", "export_version"} <= ran
    assert {"model_infer", "version_infer", "add_rows", "put_scheme"} <= ran
    assert other_models() == before


def test_a_form_left_as_the_docs_page_fills_it_overrides_no_guess(server):
    content = server.http.get("/openapi.json").json()["paths"]["/train"]["post"]["requestBody"]
    fields = content["content"]["multipart/form-data"]["schema"]["properties"]
    untouched = {name: field["default"] for name, field in fields.items() if name != "file"}
    lines = b'{"x": 1, "tags": ["a"]}\n{"x": 2, "tags": ["b"]}\n{"x": 3, "tags": ["a"]}\n'
    reply = server.http.post("/train", files={"file": lines}, data=untouched | {"model": "form"})
    assert reply.status_code == 202, reply.text
    server.http.post(f"{reply.headers['Location']}/cancel")


def test_parameters_are_typed_for_each_algorithm(server):
    schemas = server.http.get("/openapi.json").json()["components"]["schemas"]
    choices = schemas["TrainRequest"]["properties"]["params"]["anyOf"]
    typed = [schemas[choice["$ref"].rpartition("/")[2]]["properties"] for choice in choices]
    assert [next(iter(properties)) for properties in typed] == ["t", "n_topics", "members"]


def test_every_setting_is_documented(pytestconfig):
    page = (pytestconfig.rootpath / "docs/reference/settings.md").read_text()
    documented = set(re.findall(r"^\| `([A-Z0-9_]+)`", page, re.MULTILINE))
    assert documented == {name.upper() for name in Settings.model_fields}


@pytest.mark.slow
def test_schemathesis_finds_no_server_error_and_no_reply_off_the_schema(server, tmp_path):
    demo = server.http.get("/models/demo/versions/1/bundle").content
    # With no worker, whatever is queued stays queued, so `wait` would hold each reply for long.
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"query.wait" = 0\n')
    with running_server(tmp_path, embedded_worker=False, max_queued_jobs=10_000) as target:
        target.http.post("/models/demo/versions", content=demo).raise_for_status()
        checks = "not_a_server_error,status_code_conformance,content_type_conformance"
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{target.url}/openapi.json"]
        command += ["--checks", f"{checks},response_schema_conformance", "--mode", "all"]
        command += ["--phases", "examples,coverage,fuzzing", "--max-examples", "25", "--seed", "1"]
        # The first key would close the server, and every later request would be a mere 401.
        command += ["--exclude-operation-id", "create_key"]
        command += ["--suppress-health-check", "all", "--generation-database", "none"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout[-8000:] + result.stderr
        assert "Traceback" not in target.log()
        assert not [line for line in target.log_lines() if line.get("status") == 500]
