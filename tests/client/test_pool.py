"""A model's rows, scheme, policy and queue."""

import pandas as pd
import pytest

from tagwright.errors import InvalidInputError
from tests.support.tickets import tickets


def test_rows_come_before_any_version_and_a_change_is_taken_back(client, tmp_path):
    model, frame = "client-pool", pd.DataFrame(tickets(6))
    first = client.add_rows(model, features=frame[["text"]], labels=frame["tags"], ids=frame["id"])
    more = client.add_rows(model, texts=["no tag yet"], ids=["/a b"], id_prefix="..")
    assert (first.added, more.ids, client.model(model).latest) == (6, ["../a b"], None)
    assert [row.id for row in client.rows(model, labelled=False).rows] == more.ids
    assert [one.change for one in client.row(model, "../a b").history] == [more.change]

    assert client.take_back(model, more.change).state == "taken_back"
    assert [one.id for one in client.changes(model).changes] == [more.change, first.change]
    assert client.erase_row(model, "T-0000") == client.erase_row(model, "T-0000")
    client.export_rows(model, tmp_path / "rows.csv")
    assert list(pd.read_csv(tmp_path / "rows.csv")["id"]) == list(frame["id"][1:])
    with pytest.raises(InvalidInputError, match="not as xlsx"):
        client.export_rows(model, tmp_path / "rows.xlsx")


def test_a_scheme_comes_as_a_table_as_json_or_as_the_reply(client, tmp_path):
    model = "client-scheme"
    (tmp_path / "scheme.csv").write_text("label,parent\nbilling,\nrefund,billing\n")
    receipt = client.set_scheme(model, tmp_path / "scheme.csv")
    scheme = client.scheme(model)
    assert scheme.labels["refund"].parent == "billing"
    (tmp_path / "scheme.json").write_text(scheme.model_dump_json())
    for same in (receipt, tmp_path / "scheme.json"):
        client.set_scheme(model, {"closed": False})
        client.set_scheme(model, same)
        assert client.scheme(model) == scheme
    assert client.set_scheme(model, {}, dry_run=True).change is None
    assert client.scheme(model) == scheme


def test_spot_checks_are_answered_or_skipped_and_measure_quality(client):
    model, rows = "client-review", pd.DataFrame(tickets())
    client.train(model=model, texts=rows["text"], labels=rows["tags"])
    client.set_policy(model, precision=0.8, review=True, spot_check=1, keep_versions=3)
    policy = client.set_policy(model, keep_versions=None)
    assert (policy.precision, policy.keep_versions, client.policy(model)) == (0.8, None, policy)

    client.predict(model=model, texts="a preview", record=False)
    client.predict(model=model, texts=["courier lost my parcel", "wrong invoice"], ids=["a", "b"])
    taken = client.next_rows(model, 1000).rows
    assert {row.id for row in taken if row.reason == "spot_check"} == {"a", "b"}
    client.send_feedback(model, ids=["a"], labels=[["shipping"]])
    assert client.skip_rows(model, ["b"]).skipped == 1
    assert (client.quality(model).n_checked, client.queue(model).waiting) == (1, 0)
