"""A pool's export reads back whole, and a scheme can be a table."""

import csv
import io
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagwright.errors import InvalidInputError
from tagwright.readers import read_file, read_rows, read_scheme_table, stream_records, write_rows
from tagwright.rows.dataset import Columns
from tagwright.schemas.rows import Row
from tests.support.files import judgements, numbers, xlsx

FORMATS = ["csv", "jsonl", "parquet"]
TEXT = Columns(0, (), text=("text",))
TEXTS = ["=SUM(A1)", "'+1 from me", 'it\'s "two",\r\nlines é', "[1, 2]"]
POOLS = {
    "text": (TEXT, [{"text": text} for text in TEXTS]),
    "digits as text": (TEXT, [{"text": text} for text in ("007", "1.50", "1e3", None)]),
    "mixed": (
        Columns(3, ("time", "vip", "=n"), ("id", "group"), ("labels",), boolean=("vip",)),
        [
            {"time": i - 1.5, "vip": i % 2, "=n": None, "id": f"00{i}", "group": "-", "labels": t}
            for i, t in enumerate(TEXTS)
        ],
    ),
    "dense": (Columns(2), [{"features": [i / 3, None]} for i in range(4)]),
    "sparse": (
        Columns(99),
        [{"sparse": {"indices": [*range(i)], "values": [0.5] * i}} for i in range(4)],
    ),
    "named sparse": (Columns(2, ("p", "q")), [{"sparse": {"indices": [1], "values": [2]}}] * 4),
}
SAID = [
    {"labels": ["0", "a, b"], "rejected": [], "complete": True, "time": 5.5, "group": "01"},
    {"labels": [], "rejected": [], "complete": True, "time": None, "group": None},
    {"labels": ["0"], "rejected": ["=c"], "complete": False, "time": 1.7e9, "group": "@x"},
    {"labels": [], "rejected": [], "complete": False, "time": 0, "group": "01"},
]
IDS = ["007", "-1", "=A1", "4"]


def exported(columns, inputs, format):
    now = datetime.now(UTC)
    rows = [
        Row(id=id, inputs=given, source="file", updated_at=now, **said)
        for id, given, said in zip(IDS, inputs, SAID, strict=False)
    ]
    pieces = write_rows([rows[:1], [], rows[1:]], columns, format, has_times=True, has_groups=True)
    return b"".join(pieces)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("pool", POOLS)
def test_an_export_reads_back_whole(read, pool, format):
    columns, inputs = POOLS[pool]
    dataset = read(exported(columns, inputs, format), required=False)
    field = next((name for name in ("features", "sparse") if name in inputs[0]), "records")
    sent = read_rows(columns, **{field: [row.get(field, row) for row in inputs]})
    for name in ("n_numeric", "numeric", "categorical", "text", "boolean"):
        assert getattr(dataset.columns, name) == getattr(columns, name)
    assert (numbers(dataset.rows), dataset.rows.strings) == (numbers(sent), sent.strings)
    assert (dataset.ids, dataset.groups) == (IDS, [said["group"] for said in SAID])
    np.testing.assert_equal(dataset.times, [5.5, np.nan, 1.7e9, 0])
    absent = {"0": 0, "=c": 0, "a, b": 0}
    assert judgements(dataset) == [absent | {"0": 1, "a, b": 1}, absent, {"0": 1, "=c": 0}, {}]
    assert dataset.complete.tolist() == [True, True, False, False]


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_of_one_row_or_none(read, format):
    assert read(exported(TEXT, [{"text": "hi"}], format)).ids == ["007"]
    with pytest.raises(InvalidInputError, match="empty"):
        read(exported(TEXT, [], format))


def test_an_export_reads_back_without_its_mark(read):
    rows = csv.reader(io.StringIO(exported(*POOLS["text"], "csv").decode("utf-8-sig"), newline=""))
    csv.writer(edited := io.StringIO()).writerows(row[:-1] for row in rows)
    dataset = read(edited.getvalue().encode(), required=False)
    assert (dataset.rows.strings, dataset.columns.names) == ({"text": TEXTS}, ("text",))
    assert (dataset.ids, dataset.complete.tolist()) == (IDS, [True, True, False, False])
    assert "export of a model's rows" in dataset.summary.warnings[0]


WORDS = st.text("ab1 é,;|\t\"'\n\r\\=+-@[]{}<>#\u00a0", min_size=1, max_size=8).filter(str.strip)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(WORDS, min_size=1, max_size=4), WORDS.map(str.strip), st.sampled_from(FORMATS))
def test_any_text_and_any_label_read_back(tmp_path_factory, texts, label, format):
    fields = SAID[1] | {"labels": [label], "source": "file", "updated_at": datetime.now(UTC)}
    rows = [Row(id=str(i), inputs={"text": text}, **fields) for i, text in enumerate(texts)]
    path = tmp_path_factory.getbasetemp() / "export"
    path.write_bytes(b"".join(write_rows([rows], TEXT, format, has_times=False, has_groups=False)))
    dataset = read_file(path)
    assert dataset.rows.strings == {"text": [text.strip() for text in texts]}
    assert dataset.summary.label_counts == {label: len(texts)}


def test_an_export_streams():
    def batches():
        yield [Row(id="1", inputs={}, source="file", updated_at=datetime.now(UTC), **SAID[0])]
        raise AssertionError

    assert next(write_rows(batches(), TEXT, "parquet", has_times=False, has_groups=False))


def test_an_export_is_safe_to_open_and_can_be_edited_and_tagged(read, write):
    content = exported(*POOLS["text"], "csv")
    header, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row)
    rows[3][header.index("labels")] = "0; new"
    rows = [[*row, "looks right", ""] for row in rows[::-1]]
    edited = read(xlsx([*map(str.upper, header), "Remarks", ""], *rows))
    assert edited.columns.names == ("TEXT",)
    assert (edited.ids[0], edited.rows.strings["TEXT"][-1]) == ("4", TEXTS[0])
    assert judgements(edited)[0] == {"0": 1, "=c": 0, "a, b": 0, "new": 1}
    (batch,) = stream_records(write(content), TEXT)
    assert batch.rows == {"texts": TEXTS}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("pool", "field"), [("dense", "features"), ("sparse", "sparse")])
def test_an_export_of_numbers_can_be_tagged(write, pool, field, format):
    columns, inputs = POOLS[pool]
    batches = stream_records(write(exported(columns, inputs, format)), columns, batch_size=2)
    assert [row for batch in batches for row in batch.rows[field]] == [r[field] for r in inputs]


def test_rows_that_were_judged_to_have_no_label_may_lie_together(read):
    fields = {"inputs": {"text": "hi"}, "source": "file", "updated_at": datetime.now(UTC)}
    rows = [Row(id=str(i), **fields, **SAID[i // 50]) for i in range(100)]
    content = b"".join(write_rows([rows], TEXT, "csv", has_times=False, has_groups=False))
    assert read(content).complete.tolist() == [True] * 100


SCHEME = [
    ["Label", "description", "parent", "aliases", "group", "retired"],
    ["refund", "asks for money back", "007", "money back, repay", "", ""],
    ["007", "", "", '["a, b"]', "kind", "no"],
    ["total", "", "", "", "kind", "x"],
]


@pytest.mark.parametrize(
    "save", [lambda rows: xlsx(*rows), lambda rows: "\n".join(map("\t".join, rows))]
)
def test_a_scheme_from_a_table(write, save):
    refund = {"description": "asks for money back", "parent": "007"}
    assert read_scheme_table(write(save(SCHEME))) == {
        "labels": {
            "refund": refund | {"aliases": ["money back", "repay"]},
            "007": {"aliases": ["a, b"]},
            "total": {"retired": True},
        },
        "groups": {"kind": {"labels": ["007", "total"], "max": 1}},
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("label,parents\na,b\n", "no column 'parents'. Did you mean 'parent'"),
        ("name,parent\na,b\n", "a column 'label'"),
        ("label\na\nb\na\n", "Line 4.*no new label"),
        ("label,retired\na,soon\n", "Line 2, column 'retired'"),
    ],
)
def test_refusals_of_a_schemes_table(write, content, message):
    with pytest.raises(InvalidInputError, match=message):
        read_scheme_table(write(content))


@pytest.mark.parametrize("format", FORMATS)
def test_one_models_export_gives_another_the_same_pool(server, format):
    def post(model, **request):
        reply = server.http.post(f"/models/{model}-{format}/rows", **request)
        assert reply.is_success, reply.text

    def pool(model):
        rows = server.http.get(f"/models/{model}-{format}/rows").json()["rows"]
        fields = ("id", "inputs", "labels", "rejected", "complete")
        return [{name: row[name] for name in fields} for row in rows]

    post("source", json={"texts": TEXTS[:2], "labels": [["a"], []]})
    post("source", json={"texts": TEXTS[2:3], "rejected": [["a"]]})
    post("source", files={"file": ("new.txt", b"Hello, it broke\n")})
    export = server.http.get(f"/models/source-{format}/rows", params={"format": format})
    post("copy", files={"file": ("rows", export.content)})
    assert [row["complete"] for row in pool("source")] == [True, True, False, False]
    assert pool("copy") == pool("source")
