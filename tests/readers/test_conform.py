"""What trains also predicts, and as it trained."""

import json
import random
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagwright.errors import InvalidInputError
from tagwright.readers import align, read_inline, read_rows, stream_records
from tagwright.rows.dataset import Columns
from tests.support.files import numbers

ABSENT = object()
SPELLINGS = {
    "price": [12, 0.5, "$12", "1,200.25", "1,234", "(3)", "12%", " 7 ", "NA", "NaN", None, ABSENT],
    "Weight": ["1,5", "1,234", "1.234", "1.200,5", "2", "−4,25", "3 €", "", ABSENT],
    "vip": [True, False, "yes", "NO", "wahr", 1, None, ABSENT],
    "plan": ["pro", " pro", "Free", 5, 5.0, True, "?", None, ABSENT],
    "text": ["it broke again", " late parcel ", "naïve 😀", 1984, "", None, ABSENT],
    "user": [{"age": 30}, {"age": "41", "city": "Oslo"}, {}, None, ABSENT],
    "words": [["a", "b"], ["c"], [], ABSENT],
    "vector": [[1, 2.5], [0, -1]],
}


def record_of(choose):
    values = {key: choose(spellings) for key, spellings in SPELLINGS.items()}
    return {key: value for key, value in values.items() if value is not ABSENT}


def test_a_training_record_gives_its_training_row_alone_or_among_others():
    accepted = []

    @settings(max_examples=60, derandomize=True, deadline=None, database=None)
    @given(st.integers(), st.integers(1, 8))
    def check(seed, n_rows):
        rng = random.Random(seed)
        records = [record_of(rng.choice) for _ in range(n_rows)]
        try:
            dataset = read_inline(records=records, labels=[["a"]] * n_rows)
        except InvalidInputError:
            return
        accepted.append(seed)
        together = read_rows(dataset.columns, records=records)
        assert (numbers(together), together.strings) == (
            numbers(dataset.rows),
            dataset.rows.strings,
        )
        for position, record in enumerate(records):
            shouted = {key.upper(): value for key, value in record.items()}
            alone, row = (
                read_rows(dataset.columns, records=[shouted]),
                dataset.rows.take([position]),
            )
            assert (numbers(alone), alone.strings) == (numbers(row), row.strings)

    check()
    assert len(accepted) > 30


def test_every_route_takes_the_training_records_and_scores_them_alike(server):
    rng = random.Random(0)
    records = [record_of(rng.choice) for _ in range(60)]
    labels = [["a"] if record["vector"][0] else ["b"] for record in records]
    server.train(model="conform", records=records, labels=labels, algorithm="bilas")

    def post(path, **body):
        reply = server.http.post(path, json=body)
        assert reply.is_success, reply.text
        return reply

    predictions = post("/predict", model="conform", records=records).json()["predictions"]
    chosen = [prediction["labels"] for prediction in predictions]
    job = server.finish(post("/evaluate", model="conform", records=records, labels=chosen))
    assert job["result"]["metrics"]["micro_f1"] == 1
    for record, prediction in zip(records[:20], predictions, strict=False):
        cells = {key: value for key, value in record.items() if key not in ("user", "vector")}
        cells |= {f"user.{key}": value for key, value in (record.get("user") or {}).items()}
        cells |= {f"vector[{i}]": value for i, value in enumerate(record["vector"])}
        if "words" in cells:
            cells["words"] = ", ".join(cells["words"])
        inputs = [tensor(name, value) for name, value in cells.items() if value is not None]
        outputs = post("/v2/models/conform/infer", inputs=inputs).json()["outputs"]
        gamma = next(output["data"] for output in outputs if output["name"] == "gamma")
        assert gamma == pytest.approx([prediction["gamma"][name] for name in "ab"], abs=1e-4)


def tensor(name, value):
    datatype = {str: "BYTES", bool: "BOOL"}.get(type(value), "FP64")
    return {"name": name, "shape": [1], "datatype": datatype, "data": [value]}


def test_only_a_key_that_a_training_record_lacked_may_be_absent(read, write):
    records = [{"n": 1, "m": 2, "tags": ["a"]}, {"n": 3, "tags": []}]
    columns = read(json.dumps(records)).columns
    assert numbers(read_rows(columns, records=[{"n": 5}])) == [[5, None]]
    assert numbers(align(read("N,tags\n5,a\n"), columns)) == [[5, None]]
    assert next(stream_records(write("N\n5\n"), columns)).rows == {"features": [[5, None]]}
    with pytest.raises(InvalidInputError, match="missing key 'n'"):
        read_rows(columns, records=[{"m": 5}])
    with pytest.raises(InvalidInputError, match=r"unknown key 'mm'. Did you mean 'm'"):
        read_rows(columns, records=[{"n": 5, "mm": 5}])
    with pytest.raises(InvalidInputError, match="lacks the model's columns 'n'"):
        align(read("m,tags\n5,a\n"), columns)


@pytest.mark.parametrize(("trained", "value"), [("1,5", 1.234), ("1,200.5", 1234)])
def test_training_settles_an_ambiguous_comma(read, write, trained, value):
    columns = read(f"x;tags\n{trained};a\n").columns
    rows = read_rows(columns, records=[{"x": "1,234"}, {"x": 1.234}, {"x": "2.5"}, {"x": "2,5"}])
    assert numbers(rows) == [[value], [1.234], [2.5], [2.5]]
    assert next(stream_records(write("x;id\n1,234;7\n"), columns)).rows == {"features": [[value]]}
    with pytest.raises(InvalidInputError, match=r"row 0, column 'x'.*ambiguous"):
        read_rows(Columns(1, ("x",)), records=[{"x": "1,234"}])


def test_the_stored_form_of_columns_is_frozen():
    """Bundles and datasets hold these fields by name. One may be added, with a default."""
    assert asdict(Columns(1)) == {
        "n_numeric": 1,
        "numeric": None,
        "categorical": (),
        "text": (),
        "ignored": (),
        "boolean": (),
        "optional": (),
        "decimal_comma": (),
        "thousands_comma": (),
        "vouched": False,
    }
