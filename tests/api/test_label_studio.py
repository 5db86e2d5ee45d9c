"""Label Studio's ML backend protocol, as its source speaks it and with a real one."""

import os
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress

import httpx
import pytest

from tests.api.test_review import messages
from tests.support.server import eventually, running_server

TAGS = '<Choice value="billing"/><Choice value="login"/><Choice value="Shipping"/>'
TEXT = "wrong invoice, ticket 5"


def interface(choices=TAGS, kind="Choices"):
    return f"""<View><Text name="mail" value="$body"/>
      <{kind} name="tags" toName="mail" choice="multiple">{choices}</{kind}>
      <Choices name="mood" toName="mail"><Choice value="calm"/></Choices></View>"""


def region(kind, picks, name="tags"):
    return {"from_name": name, "to_name": "mail", "type": kind, "value": {kind: picks}}


@pytest.fixture(scope="module")
def post(server):
    server.train(model="studio", algorithm="bilas", **messages(60, 0))
    return lambda path, **body: server.http.post(f"/label-studio/studio/{path}", json=body)


def test_a_project_connects_only_with_choices_and_a_model(server, post):
    assert server.http.get("/label-studio/studio/health").json() == {"status": "UP"}
    assert server.http.get("/label-studio/absent/health").status_code == 404
    assert post("setup", schema=interface(), hostname="x").json() == {"model_version": "studio-1"}
    for config in ("<View/>", "<View", '<!DOCTYPE a [<!ENTITY b "c">]><View>&b;</View>'):
        assert post("setup", schema=config).status_code == 422


def test_suggestions_are_in_the_words_of_the_interface(server, post):
    tasks = [{"id": 1, "data": {"body": TEXT}}, {"id": 2, "data": {"body": "delivery is late"}}]
    results = post("predict", tasks=tasks, label_config=interface()).json()["results"]
    assert [each["result"] for each in results] == [
        [region("choices", ["billing"])],
        [region("choices", ["Shipping"])],
    ]
    nested = interface(f'<Choice value="support">{TAGS}</Choice>', "Taxonomy")
    [result] = post("predict", tasks=tasks[:1], label_config=nested).json()["results"]
    assert result["result"] == [region("taxonomy", [["support", "billing"]])]
    assert server.http.get("/models/studio/traffic").json()["n_rows"] == 0


def test_annotations_judge_the_labels_that_the_interface_offers(server, post):
    def annotate(action, config, *result, **fields):
        annotation = {"result": result, **fields}
        event = {"task": {"data": {"body": TEXT}}, "project": {"label_config": config}}
        post("webhook", action=action, annotation=annotation, **event).raise_for_status()
        rows = server.http.get("/models/studio/rows?source=feedback").json()["rows"]
        return [(row["labels"], row["rejected"], row["complete"]) for row in rows]

    login, calm = region("choices", ["login"]), region("choices", ["calm"], "mood")
    assert annotate("ANNOTATION_CREATED", interface(), was_cancelled=True) == []
    two = interface('<Choice value="billing"/><Choice value="login"/>')
    assert annotate("ANNOTATION_CREATED", two, login, calm) == [(["login"], ["billing"], False)]
    assert annotate("ANNOTATION_UPDATED", interface()) == [([], [], True)]
    assert post("webhook", action="TASKS_DELETED", tasks=[{"id": 1}]).json() == {"stored": 0}


@contextmanager
def label_studio(folder):
    """From its own environment, with all that would reach the internet turned off."""
    python = os.environ["TAGWRIGHT_LABEL_STUDIO_PYTHON"]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    off = (
        "COLLECT_ANALYTICS",
        "LATEST_VERSION_CHECK",
        "ML_BLOCK_LOCAL_IP",
        "SSRF_PROTECTION_ENABLED",
    )
    environment = dict.fromkeys(off, "false") | {
        "SENTRY_DSN": "",
        "FRONTEND_SENTRY_DSN": "",
        "WEBHOOK_TIMEOUT": "60",
        "ML_TIMEOUT_HEALTH": "60",
        "ML_TIMEOUT_SETUP": "60",
        "HOME": str(folder),
        "PATH": os.defpath,
        "LABEL_STUDIO_BASE_DATA_DIR": str(folder),
    }
    command = [python, "-m", "label_studio.server", "start", "--no-browser", "--port", str(port)]
    command += [
        "--internal-host",
        "127.0.0.1",
        "--enable-legacy-api-token",
        "--user-token",
        "a-token",
    ]
    command += ["--username", "ana@example.com", "--password", "a-password"]
    folder.mkdir()
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(
            command, env=environment, cwd=folder, stdout=log, stderr=log, start_new_session=True
        ) as process,
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}",
            headers={"Authorization": "Token a-token"},
            timeout=240,
            trust_env=False,
        ) as http,
    ):

        def is_up():
            assert process.poll() is None, (folder / "log").read_text()
            with suppress(httpx.TransportError):
                return http.get("/health").is_success

        def api(method, path, body=None):
            reply = http.request(method, f"/api/{path}", json=body)
            assert reply.is_success, reply.text
            return reply.json() if reply.content else None

        try:
            eventually(is_up, 600)
            yield api
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.slow
def test_a_real_label_studio_gets_suggestions_and_sends_annotations(tmp_path):
    with (
        label_studio(tmp_path / "studio") as api,
        running_server(tmp_path / "server", admin_keys="an-admin-key-of-some-length") as server,
    ):
        server.train(algorithm="bilas", **messages(60, 0))
        key = server.http.post("/keys", json={"name": "studio", "role": "feedback"}).json()["key"]
        project = api("POST", "projects", {"title": "Mail", "label_config": interface()})["id"]
        task = api("POST", "tasks", {"project": project, "data": {"body": TEXT}})["id"]
        backend = {
            "project": project,
            "title": "Tagwright",
            "url": f"{server.url}/label-studio/default",
        }
        backend |= {"auth_method": "BASIC_AUTH", "basic_auth_user": "any", "basic_auth_pass": key}
        backend = api("POST", "ml", backend)
        assert backend["state"] == "CO"
        # Label Studio makes the webhook by itself, but gives it no key.
        [webhook] = api("GET", f"webhooks/?project={project}")
        api("PATCH", f"webhooks/{webhook['id']}/", {"headers": {"Authorization": f"Bearer {key}"}})

        chosen = {"selectedItems": {"all": False, "included": [task]}}
        api("POST", f"dm/actions?id=retrieve_tasks_predictions&project={project}", chosen)
        [prediction] = api("GET", f"predictions?task={task}")
        assert prediction["model_version"] == "default-1"
        assert prediction["result"] == [region("choices", ["billing"])]

        api("POST", f"tasks/{task}/annotations/", {"result": [region("choices", ["login"])]})
        [row] = eventually(lambda: server.http.get("/models/default/feedback").json()["feedback"])
        assert (row["row"], row["labels"]) == ({"texts": [TEXT]}, ["login"])

        admin = {"basic_auth_pass": "an-admin-key-of-some-length"}
        api(
            "PATCH",
            f"ml/{backend['id']}",
            {name: backend[name] for name in ("project", "url", "auth_method", "basic_auth_user")}
            | admin,
        )
        api("POST", f"ml/{backend['id']}/train")
        eventually(lambda: server.http.get("/models/default").json()["latest"] == 2)
