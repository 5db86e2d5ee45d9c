"""Files of rows for a model to tag."""

from pathlib import Path

import numpy as np
import pytest

from tagwright.errors import InvalidInputError
from tagwright.readers import read_file, stream_records
from tagwright.rows.dataset import Columns
from tests.support.files import npz, parquet_file, xlsx

TEXT = Columns(0, (), text=("body",))
MIXED = Columns(2, ("n", "vip"), ("zip",))
RECORDS = [{"n": 1.5, "vip": 1, "zip": "007"}, {"n": None, "vip": 0, "zip": None}]
FILES = {
    "csv": "id;Zip;vip;n;tags\n01;007;yes;1,5;a\n02;;no;NA;\n",
    "jsonl": '{"id": "01", "zip": "007", "vip": true, "n": 1.5}\n{"id": "02", "vip": false}\n',
    "xlsx": xlsx(["id", "n", "vip", "zip"], ["01", 1.5, True, "007"], ["02", None, False]),
    "parquet": parquet_file(
        {"id": ["01", "02"], "n": [1.5, None], "vip": [True, False], "zip": ["007", None]}
    ),
}


@pytest.mark.parametrize("kind", FILES)
def test_the_model_decides_the_columns_and_their_types(write, kind):
    (batch,) = stream_records(write(FILES[kind]), MIXED)
    assert (batch.rows, batch.ids) == ({"records": RECORDS}, ["01", "02"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("new.txt", "Hello, how are you?\n1984\n"),
        ("new.csv", 'body\n"Hello, how are you?"\n1984\n'),
        ("new.csv", 'id,message\n1,"Hello, how are you?"\n2,1984\n'),
        ("new.tsv", "ref\tbody\n7\tHello, how are you?\n8\t1984\n"),
        ("new.jsonl", '{"body": "Hello, how are you?"}\n{"body": 1984}\n'),
    ],
)
def test_texts(write, name, content):
    (batch,) = stream_records(write(content, name), TEXT)
    assert batch.rows == {"texts": ["Hello, how are you?", "1984"]}


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_text_file_gives_one_row_a_line_blank_or_not(write, end):
    lines = ["", "it broke", " ", "", "it is late", ""]
    batches = list(stream_records(write(end.join(lines) + end, "new.txt"), TEXT, batch_size=2))
    assert [text for batch in batches for text in batch.rows["texts"]] == [*map(str.strip, lines)]
    assert [number for batch in batches for number in batch.numbers] == [1, 2, 3, 4, 5, 6]


def test_the_one_text_column_of_a_file_without_a_header(write):
    texts = ["is this the first of them?", "no, this is the second"]
    (batch,) = stream_records(write(f"{texts[0]}\t4,27\n{texts[1]}\t3\n", "dev.tsv"), TEXT)
    assert batch.rows == {"texts": texts}


@pytest.mark.parametrize(
    "content",
    [
        "1,2\n3,\n",
        "id,p,q\n7,1,2\n8,3,\n",
        '{"features": [1, 2]}\n{"features": [3, null]}\n',
        npz(X=np.array([[1, 2], [3, np.nan]])),
        "@relation r\n@attribute p real\n@attribute q real\n@data\n1,2\n3,?\n",
    ],
    ids=lambda content: ascii(content[:8]),
)
def test_unnamed_numbers(write, content):
    (batch,) = stream_records(write(content), Columns(2))
    assert batch.rows == {"features": [[1, 2], [3, None]]}


def test_sparse_rows_stay_sparse_and_unknown_labels_do_not_matter(write):
    header = (
        "@relation 'r: -C 1'\n@attribute a {0,1}\n@attribute p real\n@attribute q real\n@data\n"
    )
    for content in (header + "{0 ?,1 5}\n", "1:5\n"):
        (batch,) = stream_records(write(content), Columns(2, ("p", "q")))
        assert batch.rows == {"sparse": [{"indices": [0], "values": [5]}]}


def test_batches_arrive_before_the_rest_is_parsed(write):
    path = write("n,vip,zip\n" + "1,no,x\n" * 250 + "12x,no,x\n")
    batches = stream_records(path, MIXED, batch_size=100)
    assert [len(next(batches)), len(next(batches))] == [100, 100]
    with pytest.raises(InvalidInputError, match="Line 252, column 'n': '12x'"):
        next(batches)


@pytest.mark.parametrize("batch_size", [1, 2, 100])
@pytest.mark.parametrize(
    "content",
    [
        'id,n,vip,zip\na,1,no,x\nb,12x,no,x\nc,1\nd,2,maybe,x\ne,3,no,"x\nf,4,yes,y\nTotal,10,,\n',
        '{"id": "a", "n": 1, "vip": false, "zip": "x"}\n{"id": "b", "n": "12x"}\n{"id": \n'
        '{"id": "d", "vip": "maybe"}\n7\n{"id": "f", "n": 4, "vip": true, "zip": "y"}\n',
    ],
    ids=["csv", "jsonl"],
)
def test_bad_rows_are_set_aside_with_their_place_and_reason(write, content, batch_size):
    batches = list(stream_records(write(content), MIXED, batch_size=batch_size, set_aside=True))
    good = [
        pair for batch in batches if batch for pair in zip(batch.numbers, batch.ids, strict=True)
    ]
    assert good == [(1, "a"), (6, "f")]
    bad = [row for batch in batches for row in batch.bad_rows]
    assert [(row.number, row.id) for row in bad] == [(2, "b"), (3, None), (4, "d"), (5, None)]
    assert (bad[0].cells["n"], "'12x'" in bad[0].reason, "'maybe'" in bad[2].reason) == (
        "12x",
        True,
        True,
    )
    assert bad[1].cells["line"] in content
    assert any("totals" in note for batch in batches for note in batch.warnings) == (
        "Total" in content
    )


def test_a_key_that_a_whole_batch_lacks_is_still_a_blank(write):
    batches = stream_records(write(FILES["jsonl"]), MIXED, batch_size=1)
    assert [batch.rows["records"][0] for batch in batches] == RECORDS


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("n,vip,zap\n1,no,x\n", {}, "lacks the model's columns 'zip'. Did you mean 'zap'"),
        ("n,vip,zip\n", {}, "no data rows"),
        ("n,vip,zip\n1,no,x\n", {"id_column": "ref"}, "no column 'ref'"),
    ],
)
def test_refusals(write, content, options, message):
    with pytest.raises(InvalidInputError, match=message):
        list(stream_records(write(content), MIXED, **options))


def test_the_examples_need_no_options():
    examples = Path(__file__).parents[2] / "examples"
    dataset = read_file(examples / "tickets.csv")
    assert (dataset.columns.text, dataset.labels.shape) == (("text",), (400, 8))
    (batch,) = stream_records(examples / "new-tickets.csv", dataset.columns)
    assert len(batch) == len(batch.ids) == 8
