"""Whatever comes in, the result is the right dataset or a clear error."""

import csv
import io
import os
import random
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.sparse import csc_array

from tagwright.errors import InvalidInputError, TooLargeError
from tagwright.readers import read_file, read_inline, read_rows, stream_records
from tagwright.rows.dataset import Columns
from tests.support.files import dense, mat, npz, numbers, parquet_file, tags, xlsx

FUZZ_ROUNDS = int(os.environ.get("TAGWRIGHT_FUZZ_ROUNDS", "120"))
seeded = settings(max_examples=FUZZ_ROUNDS, derandomize=True, deadline=None, database=None)

TABLE = st.lists(
    st.tuples(
        st.text("ab é中,;|\t\"'\n\\#", max_size=12).map(lambda text: f"w{text}w"),
        st.integers(-(10**6), 10**6).map(lambda cents: cents / 100),
        st.sets(st.sampled_from(["a", "b c", "007", "NA", "é"]), min_size=1),
    ),
    min_size=1,
    max_size=6,
)


@seeded
@given(
    TABLE,
    st.sampled_from(",;\t|"),
    st.sampled_from(",;|"),
    st.sampled_from(".,"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["", "Export\n\n"]),
)
def test_a_table_survives_any_dialect(
    tmp_path_factory, rows, delimiter, separator, decimal, quoting, end, encoding, title
):
    # A quoted cell with both can leave lines that are just as good as plain TSV.
    assume(delimiter != "\t" or not any("\t" in text and "\n" in text for text, _, _ in rows))
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, quoting=quoting, lineterminator=end)
    writer.writerow(["text", "n", "tags"])
    for text, number, names in rows:
        writer.writerow([text, str(number).replace(".", decimal), separator.join(sorted(names))])
    path = tmp_path_factory.getbasetemp() / "dialect"
    path.write_bytes((title + file.getvalue()).encode(encoding))

    dataset = read_file(path)
    assert dataset.rows.strings["text"] == [text for text, _, _ in rows]
    assert numbers(dataset.rows) == [[number] for _, number, _ in rows]
    assert tags(dataset) == [sorted(names) for _, _, names in rows]


ARFF = (
    "@relation 'r: -C 1'\n@attribute a {0,1}\n@attribute id real\n@attribute c {x,'y z',w}\n"
    "@attribute v {YES,NO}\n@attribute s string\n@data\n"
)
SEEDS = {
    "csv": b'id,text,n,ok,tags\n1,"a, ""b""",1.5,yes,"a,b"\n2,c d,,no,[\'a\']\n3,e,-2e3,no,\n',
    "semicolons": b"Title;;\n\nn;m;tags\n1,5;1.200,5;a|b\n(2);3%;c\nTotal;4;\n",
    "tsv": b'some "words"\t1,2\tx1\n"more words\t3\tx2\nand more\t2\tx3\n',
    "dense arff": (ARFF + "1,2.5,x,NO,hi\n0,?,w,YES,ho\n").encode(),
    "quoted arff": (ARFF + "1,2.5,'y z',NO,'it\\'s',{2}\n{0 1,2 'y z'}\n").encode(),
    "sparse arff": (ARFF + "{0 1,1 2.5,2 w}\n{3 NO}\n{}\n").encode(),
    "svmlight": b"3 5 3\n0,2 0:1 4:2.5\n 1:1\n1 qid:1 3:1e3 # c\n",
    "jsonl": b'{"n": 1, "v": [1, 2], "m": {"k": "a"}, "tags": ["a"]}\n'
    b'{"n": null, "v": [3, 4.5], "m": {"k": true}, "tags": [{"name": "b"}]}\n',
    "json": b'{"features": [[1, 2], [3, 4]], "labels": [[0, 1], [1, 1]], "label_names":["a","b"]}',
    "xlsx": xlsx(["n", "tags"], [1, "a"]),
    "parquet": parquet_file({"n": [1.5, 2], "v": [[1], [2]], "tags": [["a"], []]}),
    # Not compressed, so that mutations reach the type codes, on which SciPy's reader can crash.
    "mat": mat(False, X=csc_array(np.eye(3)), Y=np.eye(3), label_names=np.array([*"abc"], object)),
    "npz": npz(X=np.eye(3), Y=np.eye(3)),
}
PIECES = [
    *(bytes([byte]) for byte in b"\"',;|\t\n\r {}[]%?:#@\\-.019e\0\xff"),
    *(
        b"1e999",
        b"9" * 25,
        b"NaN",
        b"null",
        b"true",
        b"[]",
        b"{}",
        b"\\ud800",
        b"tags",
        b"\xc2\xa0",
    ),
]


def mutated(content, rng):
    content = bytearray(content)
    if rng.random() < 0.1:
        # One changed byte, which even a format with checksums sometimes survives.
        content[rng.randrange(len(content))] ^= 1
        return bytes(content)
    for _ in range(rng.randint(1, 4)):
        start, other = rng.randrange(len(content) + 1), rng.randrange(len(content) + 1)
        piece = rng.choice([rng.choice(PIECES), b"", content[other : other + rng.randint(1, 20)]])
        content[start : start + rng.choice([0, 1, len(piece), 5])] = piece
    return bytes(content)


def check_invariants(dataset):
    summary, columns, rows = dataset.summary, dataset.columns, dataset.rows
    assert rows.numbers.shape == (summary.n_rows, columns.n_numeric)
    assert dataset.labels.shape == (summary.n_rows, len(set(summary.labels)))
    assert set(dataset.labels.data) <= {1}
    assert {len(cells) for cells in rows.strings.values()} <= {summary.n_rows}
    assert not np.isinf(dense(rows.numbers)).any()
    assert summary.model_validate_json(summary.model_dump_json()) == summary


@pytest.mark.parametrize("kind", SEEDS)
def test_a_mutated_file_gives_a_dataset_or_a_clear_error(write, kind):
    rng, outcomes = random.Random(kind), Counter()
    columns = read_file(write(SEEDS[kind])).columns
    for _ in range(FUZZ_ROUNDS):
        path = write(mutated(SEEDS[kind], rng))
        try:
            check_invariants(read_file(path, max_labels=1000))
            outcomes["read"] += 1
        except (InvalidInputError, TooLargeError) as error:
            assert error.detail.encode()  # noqa: PT017
            outcomes["refused"] += 1
        with suppress(InvalidInputError, TooLargeError):
            assert all(len(batch) for batch in stream_records(path, columns, batch_size=2))
            outcomes["streamed"] += 1
    assert outcomes.keys() == {"read", "refused", "streamed"}


SCALARS = st.sampled_from(
    [
        None,
        True,
        0,
        1,
        -1,
        2.5,
        10**400,
        2**63,
        float("nan"),
        float("inf"),
        "",
        "a",
        "1,5",
        "\ud800",
    ]
)
KEYS = st.sampled_from(["n", "c", "id", "tags", "indices", "values", "", " n", "\ud800"])
JSON = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3)
)
ROWS = st.lists(st.lists(JSON, max_size=2) | st.dictionaries(KEYS, JSON, max_size=2), max_size=2)


FIELDS = ["features", "sparse", "records", "texts"]
NUMBERS = st.sampled_from([None, 0, 2.5]) | SCALARS
NEARLY_RIGHT = {
    "features": st.lists(NUMBERS, min_size=1, max_size=1),
    "sparse": st.fixed_dictionaries({"indices": st.just([0]), "values": st.tuples(NUMBERS)}),
    "records": st.fixed_dictionaries({"n": NUMBERS, "c": JSON}),
    "texts": st.just("a") | SCALARS,
}


@pytest.mark.parametrize("field", FIELDS)
def test_any_json_gives_rows_or_a_clear_error(field):
    outcomes = Counter()

    @settings(seeded, max_examples=FUZZ_ROUNDS // 2)
    @given(st.lists(NEARLY_RIGHT[field], min_size=1, max_size=2) | ROWS | JSON)
    def check(value):
        for columns in (Columns(1, ("n",)), Columns(1, ("n",), ("c",)), Columns(0, (), (), ("c",))):
            try:
                rows = read_rows(columns, **{field: value})
            except InvalidInputError:
                outcomes["refused"] += 1
                continue
            assert rows.numbers.shape[1] == columns.n_numeric
            assert not np.isinf(dense(rows.numbers)).any()
            outcomes["read"] += 1
        for labels in ([["a"]], [["a"], []]):
            with suppress(InvalidInputError):
                check_invariants(read_inline(**{field: value}, labels=labels))
                outcomes["trained"] += 1

    check()
    assert outcomes.keys() == {"read", "refused", "trained"}


def test_any_json_gives_labels_or_a_clear_error():
    outcomes = Counter()
    two_rows = st.lists(st.lists(st.just("a") | SCALARS, max_size=2), min_size=2, max_size=2)

    @seeded
    @given(two_rows | ROWS | JSON, st.none() | st.just(["a", "b"]) | JSON)
    def check(labels, names):
        try:
            check_invariants(read_inline(features=[[1], [2]], labels=labels, label_names=names))
            outcomes["read"] += 1
        except InvalidInputError:
            outcomes["refused"] += 1

    check()
    assert outcomes.keys() == {"read", "refused"}
