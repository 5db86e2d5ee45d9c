"""The policy, the queue and measured quality, through real servers."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tagwright.service.policy import apply_policies
from tagwright.settings import Settings
from tagwright.store import Store
from tests.support.server import eventually, running_server, songs
from tests.support.tickets import PHRASES

REVIEW = {"precision": 0.9, "review": True}
STRANGE = [f"zebra{number} quantum marmalade" for number in range(20)]


def messages(n_rows, seed):
    """Texts that are all different, and their one tag each."""
    chance = random.Random(seed)
    tags = chance.choices(sorted(PHRASES), k=n_rows)
    texts = [f"{chance.choice(PHRASES[tag])}, ticket {seed}x{n}" for n, tag in enumerate(tags)]
    return {"texts": texts, "labels": [[tag] for tag in tags]}


class Model:
    def __init__(self, server, name, bundle=None, **policy):
        self.http, self.name, self.truth = server.http, name, {}
        if bundle is None:
            server.train(model=name, algorithm="bilas", **(rows := messages(150, 0)))
            self.truth = dict(zip(rows["texts"], rows["labels"], strict=True))
        else:
            self.http.post(f"/models/{name}/versions", content=bundle).raise_for_status()
            self.ask("PUT", "aliases/production", version=1)
        self.ask("PATCH", "policy", **policy)

    def ask(self, method, path, **body):
        reply = self.http.request(method, f"/models/{self.name}/{path}", json=body or None)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def predict(self, texts, **options):
        reply = self.http.post("/predict", json={"model": self.name, "texts": texts, **options})
        assert reply.is_success, reply.text
        return reply.json()

    def traffic(self, n_rows, seed, **meanings):
        rows = messages(n_rows, seed)
        for text, (tag,) in zip(rows["texts"], rows["labels"], strict=True):
            self.truth[text] = [meanings.get(tag, tag)]
        return self.predict(rows["texts"], ids=[f"{seed}-{n}" for n in range(n_rows)])

    def take(self, limit=1000):
        return self.ask("POST", "queue/next", limit=limit)["rows"]

    def answer(self, rows):
        labels = [self.truth[row["inputs"]["text"]] for row in rows]
        return self.ask("POST", "feedback", ids=[row["id"] for row in rows], labels=labels)

    def quality(self, query=""):
        return self.ask("GET", f"quality{query}")

    def n_traffic_rows(self):
        self.ask("GET", "queue")
        return self.ask("GET", "rows?source=traffic")["total"]


@pytest.fixture(scope="module")
def bundle(server):
    return Model(server, "reviewed").http.get("/models/reviewed/versions/1/bundle").content


@pytest.fixture
def model(server, bundle, request):
    name = request.node.name.replace("_", "-")[5:60]
    return Model(server, name, bundle, **REVIEW, spot_check=1)


def test_a_policy_changes_field_by_field_and_refuses_what_cannot_hold(model):
    assert model.ask("PATCH", "policy", keep_days=7) == REVIEW | {
        "spot_check": 1,
        "keep_days": 7,
        "retrain_after": None,
        "keep_versions": None,
    }
    for bad in ({"precision": None}, {"spot_check": 2}, {"reveiw": True}, {"keep_versions": 0}):
        assert model.http.patch(f"/models/{model.name}/policy", json=bad).status_code == 422
    assert model.http.get("/models/absent/policy").status_code == 404


def test_the_policy_gives_way_to_a_rule_of_the_request(model):
    assert model.traffic(1, 1)["precision_basis"]
    assert "precision_cut" not in model.predict(["wrong invoice"], threshold=0.5)
    assert "precision_cut" not in model.predict(["wrong invoice"], decision="probability")


def test_spot_checks_come_first_and_repeats_wait_once(model):
    model.ask("PATCH", "policy", spot_check=0)
    for _ in range(2):
        model.predict(STRANGE * 3)
    model.ask("PATCH", "policy", spot_check=1)
    model.traffic(40, 1)
    rows = model.take()
    assert [row["reason"] for row in rows] == ["spot_check"] * 40 + ["unsure"] * 20
    ids, in_order = [row["id"] for row in rows[:40]], [f"1-{n}" for n in range(40)]
    assert sorted(ids) == sorted(in_order)
    assert ids not in (in_order, in_order[::-1])
    assert rows[0]["suggested"] == model.truth[rows[0]["inputs"]["text"]]
    assert model.ask("POST", "queue/next") == {"rows": [], "waiting": 0}


def test_nothing_is_kept_without_review_or_of_previews(model, server):
    model.predict(["secret preview"], record=False)
    body = {"model": model.name, "texts": ["secret explained"]}
    server.http.post("/explain", json=body).raise_for_status()
    assert model.ask("GET", "traffic")["n_rows"] == 0
    model.ask("PATCH", "policy", review=False)
    model.predict(["secret traffic"])
    assert (model.ask("GET", "traffic")["n_rows"], model.n_traffic_rows()) == (1, 0)
    assert not any(b"secret " in file.read_bytes() for file in server.store.glob("tagwright.db*"))


def test_the_inference_protocol_is_reviewed_too(model):
    tensor = {"name": "texts", "datatype": "BYTES", "shape": [1]}
    for text, record in (("wrong invoice", True), ("delivery is late", False)):
        body = {"inputs": [tensor | {"data": [text]}], "parameters": {"record": record}}
        assert model.http.post(f"/v2/models/{model.name}/infer", json=body).json()["parameters"]
    assert [row["inputs"] for row in model.take()] == [{"text": "wrong invoice"}]


def test_one_input_sent_many_times_is_no_drift(model):
    model.predict(STRANGE[:1] * 300)
    traffic = model.ask("GET", "traffic")
    assert (traffic["n_rows"], traffic["drift"]) == (300, False)


def test_quality_follows_the_pool_as_it_now_reads(model):
    answers = model.traffic(120, 1)["predictions"]
    rows = model.take()
    assert model.ask("POST", "queue/skip", ids=[row["id"] for row in rows[100:]])["skipped"] == 20
    change = model.answer(rows[:100])["change"]
    quality = model.quality()
    assert (quality["n_checked"], quality["verdict"], quality["promised"]) == (100, "holds", 0.9)
    assert quality["precision"]["estimate"] == 1
    assert quality["automatic_share"] == sum(each["automatic"] for each in answers) / 120
    assert sum(day["n_checked"] for day in quality["series"]) == 100
    assert (
        f'tagwright_quality_checked{{model="{model.name}"}} 100' in model.http.get("/metrics").text
    )

    n_given = quality["labels"]["billing"]["n_given"]
    model.ask("PUT", "scheme", labels={"money": {"aliases": ["billing"]}})
    assert model.quality()["labels"]["money"]["n_given"] == n_given
    model.ask("POST", "feedback", ids=[row["id"] for row in rows[:50]], labels=[[]] * 50)
    assert 0.4 < model.quality("?version=production")["precision"]["estimate"] < 0.6
    model.ask("DELETE", f"changes/{change}")
    assert (model.quality()["n_checked"], model.quality()["waiting"]) == (50, 50)


def test_complaints_alone_are_no_measurement(model):
    model.traffic(100, 1)
    model.ask("GET", "queue")
    model.ask("POST", "feedback", ids=[f"1-{n}" for n in range(20)], labels=[[]] * 20)
    assert (model.quality()["n_checked"], model.quality()["verdict"]) == (0, "unknown")
    model.answer(model.take(20))
    assert model.quality()["precision"]["estimate"] == pytest.approx(0.8, abs=0.06)


def test_the_cut_rises_when_a_meaning_changes_and_falls_when_it_returns(model, server, bundle):
    own = model.traffic(200, 1)["precision_cut"]
    model.answer(model.take())
    assert model.quality()["verdict"] == "holds"
    assert model.predict(["wrong invoice"], record=False)["precision_cut"] == own
    model.traffic(100, 2, billing="login")
    model.answer(model.take())
    quality = model.quality()
    assert (quality["verdict"], quality["labels"]["billing"]["verdict"]) == ("short", "short")

    server.http.post(f"/models/{model.name}/versions", content=bundle).raise_for_status()
    for version in (1, 2):
        reply = model.predict(messages(60, 3)["texts"], version=version, record=False)
        assert (reply["precision_cut"] or 2) > own
        assert reply["precision_basis"] == "spot_checks"
    by_label = model.predict(messages(60, 3)["texts"], precision_by="label", record=False)
    given = Counter(label for each in by_label["predictions"] for label in each["labels"])
    assert given.keys() == {"login", "shipping"}

    model.traffic(400, 4)
    model.answer(model.take())
    eventually(lambda: model.predict(["wrong invoice"], record=False)["precision_cut"] == own)


def test_unjudged_traffic_expires(model):
    model.traffic(10, 1)
    model.answer(model.take(4))
    model.ask("POST", "queue/skip", ids=[model.take(1)[0]["id"]])
    model.ask("PATCH", "policy", keep_days=1e-6)
    eventually(lambda: model.n_traffic_rows() == 0)
    assert (model.ask("GET", "rows")["total"], model.quality()["n_checked"]) == (4, 4)


def test_unlabelled_rows_keep_their_suggestions_when_traffic_expires(server):
    model = Model(server, "ageing", **REVIEW, spot_check=1, keep_days=1e-6)
    model.ask("POST", "rows", texts=messages(5, 1)["texts"])
    assert server.finish(server.http.post("/models/ageing/retrain"))["status"] == "succeeded"
    model.traffic(1, 2)
    eventually(lambda: model.n_traffic_rows() == 0)
    unlabelled = [row for row in model.take() if row["reason"] == "unlabelled"]
    assert [bool(row["suggested"]) for row in unlabelled] == [True] * 5


def test_a_row_that_a_file_has_labelled_since_is_not_handed_out(model):
    model.traffic(10, 1)
    model.ask("GET", "queue")
    model.ask("POST", "rows", **messages(10, 1), ids=[f"1-{n}" for n in range(10)])
    model.traffic(2, 2)
    assert sorted(row["id"] for row in model.take(2)) == ["2-0", "2-1"]


def test_a_first_training_queues_its_suspects(server):
    rows = messages(150, 0)
    rows["texts"][0], rows["labels"][0] = PHRASES["login"][0], ["shipping"]
    server.train(model="doubted", ids=list(range(150)), **rows)
    taken = server.http.post("/models/doubted/queue/next", json={"limit": 100}).json()["rows"]
    assert {row["id"]: row["reason"] for row in taken}["0"] == "suspect"


def test_a_model_with_no_version_hands_out_its_unlabelled_rows(server):
    server.http.post("/models/unversioned/rows", json={"texts": STRANGE}).raise_for_status()
    first, rest = (
        server.http.post("/models/unversioned/queue/next", json={"limit": 15}).json() for _ in "ab"
    )
    assert (len(first["rows"]), first["waiting"], len(rest["rows"])) == (15, 5, 5)
    assert {row["reason"] for row in first["rows"]} == {"unlabelled"}
    assert server.http.get("/models/unversioned/quality").json()["verdict"] == "unknown"


def test_the_policy_prunes_all_but_the_newest_and_those_in_use(model, bundle):
    address = f"/models/{model.name}"
    for _ in range(5):
        model.http.post(f"{address}/versions", content=bundle).raise_for_status()
    for alias, version in (("production", 2), ("production", 3), ("canary", 4)):
        model.ask("PUT", f"aliases/{alias}", version=version)
    model.ask("PATCH", "policy", keep_versions=1)
    eventually(lambda: model.http.get(address).json()["n_versions"] == 4)
    assert [one["version"] for one in model.http.get(address).json()["versions"]] == [2, 3, 4, 6]


def test_the_policy_retrains_once_even_if_the_version_is_held(server):
    def jobs():
        return server.http.get("/jobs?model=self-training").json()["jobs"]

    def correct(rows):
        server.http.post("/models/self-training/feedback", json=rows).raise_for_status()

    server.train(model="self-training", algorithm="bilas", **songs(60))
    server.http.patch("/models/self-training/policy", json={"retrain_after": 50})
    correct(songs(49, seed=1))
    settings = Settings(store=server.store)
    with Store.open(settings) as store:
        apply_policies(store, settings)
        assert len(jobs()) == 1
        correct(songs(300, seed=2) | {"labels": songs(300, seed=3)["labels"]})
        eventually(lambda: [job["status"] for job in jobs()] == ["succeeded"] * 2)
        assert not jobs()[0]["promoted"]
        apply_policies(store, settings)
        assert len(jobs()) == 2


@pytest.mark.system
def test_replicas_share_the_queue_and_the_policy_and_a_kill_loses_no_answer(tmp_path):
    with running_server(tmp_path) as one, running_server(tmp_path) as other:
        model = Model(one, "shared", **REVIEW, spot_check=1)
        n_suspects = model.ask("GET", "queue")["waiting"]
        model.traffic(400, 1, billing="login")
        model.ask("GET", "queue")

        def work(server):
            seen = []
            while rows := server.http.post("/models/shared/queue/next", json={"limit": 5}).json()[
                "rows"
            ]:
                ids, labels = zip(
                    *((r["id"], model.truth[r["inputs"]["text"]]) for r in rows), strict=True
                )
                body = {"ids": ids, "labels": labels}
                server.http.post("/models/shared/feedback", json=body).raise_for_status()
                seen += ids
            return seen

        with ThreadPoolExecutor(8) as threads:
            seen = [row for rows in threads.map(work, [one, other] * 4) for row in rows]
        assert len(seen) == len(set(seen)) == 400 + n_suspects

        question = {"model": "shared", "texts": ["wrong invoice"], "record": False}

        def cuts():
            replies = [each.http.post("/predict", json=question).json() for each in (one, other)]
            return {(reply["precision_basis"], reply["precision_cut"]) for reply in replies}

        eventually(lambda: [basis for basis, _ in cuts()] == ["spot_checks"])
        model.ask("PATCH", "policy", retrain_after=100)
        eventually(lambda: model.ask("GET", "versions/latest")["version"] == 2)
        model.traffic(5, 2)
        model.answer(model.take(5))
        one.process.kill()
        assert other.http.get("/models/shared/quality").json()["n_checked"] == 405
        assert other.http.get("/jobs?model=shared").json()["total"] == 2


@pytest.mark.system
def test_a_review_key_sees_only_what_it_was_handed(tmp_path):
    with running_server(tmp_path, admin_keys="an-admin-key-of-some-length") as server:
        model = Model(server, "guarded", **REVIEW, spot_check=1)
        model.traffic(5, 1)

        def key(name, role, **fields):
            made = server.http.post("/keys", json={"name": name, "role": role, **fields}).json()
            return {"Authorization": f"Bearer {made['key']}"}

        def post(path, headers, **body):
            return server.http.post(path, json=body, headers=headers)

        ana, ben = key("ana", "review"), key("ben", "review")
        for refused in (key("app", "feedback"), key("eve", "review", models=["other"])):
            assert post("/models/guarded/queue/next", refused).status_code == 403
        assert server.http.patch("/models/guarded/policy", json={}, headers=ana).status_code == 403
        [row] = post("/models/guarded/queue/next", ana, limit=1).json()["rows"]
        question = {
            "model": "guarded",
            "texts": [row["inputs"]["text"]],
            "explain_labels": ["login", "billing", "shipping"],
        }
        for headers, shows_rows in ((ana, False), ({}, True)):
            [answer] = post("/explain", headers, **question).json()["predictions"]
            assert any(each["rows"] for each in answer["explanation"].values()) == shows_rows
        assert post("/explain", ben, **question).status_code == 403
        assert (
            post("/explain", ana, model="guarded", texts=["other"], ids=[row["id"]]).status_code
            == 403
        )


@pytest.mark.system
def test_keys_of_one_name_share_neither_handed_rows_nor_feedback(tmp_path, bundle):
    with running_server(tmp_path, admin_keys="an-admin-key-of-some-length") as server:
        model = Model(server, "namesakes", bundle, **REVIEW, spot_check=1)
        model.traffic(1, 1)
        made = [server.http.post("/keys", json={"name": "ana", "role": "review"}) for _ in range(2)]
        own, other = (each.json()["key"] for each in made)

        def send(key, method, path, **body):
            headers = {"Authorization": f"Bearer {key}"}
            address = f"/models/namesakes/{path}"
            return server.http.request(method, address, json=body or None, headers=headers)

        send(own, "POST", "queue/next")
        assert [send(key, "GET", "rows/1-0").status_code for key in (other, own)] == [403, 200]
        receipt = send(own, "POST", "feedback", ids=["1-0"], labels=[["login"]]).json()
        undo = f"changes/{receipt['change']}"
        assert [send(key, "DELETE", undo).status_code for key in (other, own)] == [403, 200]


def test_a_queued_row_is_answered_by_the_id_that_its_caller_sent(model):
    model.predict(["wrong invoice, padded", "forgot my password, padded"], ids=[" a ", " b "])
    assert sorted(row["id"] for row in model.take()) == ["a", "b"]
    assert model.ask("POST", "feedback", ids=[" a "], labels=[["billing"]])["changed"] == 1
    assert model.ask("POST", "queue/skip", ids=[" b "])["skipped"] == 1


def test_an_id_that_is_sent_twice_stays_with_its_first_row(model):
    model.ask("PATCH", "policy", spot_check=0.5)
    ids = [str(n) for n in range(20)]
    model.predict([f"{word} qq{n}" for word in ("zz", "yy") for n in ids], ids=ids * 2)
    texts = {row["id"]: row["inputs"]["text"] for row in model.take()}
    assert [texts[n] for n in ids] == [f"zz qq{n}" for n in ids]
