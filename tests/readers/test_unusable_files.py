"""Files that hold no data, or far too much."""

import bz2
import gzip
import io
import subprocess
import sys
import tracemalloc
import zipfile

import numpy as np
import pyarrow as pa
import pytest

from tagwright.errors import InvalidInputError, TooLargeError
from tests.support.files import mat, npz, parquet_file, xlsx, zipped

ROWS = b"x,tags\n" + b"".join(b"%d,a\n" % i for i in range(1000))
UNUSABLE = {
    "is empty": b"",
    "it is empty, or": b" \n\n",
    "header alone": b"x,y,tags\n",
    "no format.*csv": b"\x89PNG\r\n\x1a\n" + bytes(50),
    "no xls file": b"\xd0\xcf\x11\xe0" + bytes(50),
    "no format.*parquet": b"<!DOCTYPE html><p>Sign in",
    "no format.*arff": bytes(range(256)),
    "truncated.*gzip": gzip.compress(ROWS)[:-100],
    "truncated.*bzip2": bz2.compress(ROWS)[:-100],
    "truncated.*xlsx": xlsx(["x", "tags"], [1, "a"])[:-100],
    "truncated.*Parquet": parquet_file({"x": [1], "tags": ["a"]})[:-20],
    "truncated.*MATLAB": mat(X=np.eye(3), Y=np.eye(3))[:-20],
    "past the limit": b"a 99999999999:1\n",
    "the limit is": b"1 99999999999 1\n0 0:1\n",
}


@pytest.mark.parametrize("message", UNUSABLE)
def test_the_refusal_names_the_cause(read, message):
    with pytest.raises(InvalidInputError, match=message):
        read(UNUSABLE[message])


def npz_that_only_claims_its_size():
    file = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(file, header)
    archive = io.BytesIO(zipped({"X.npy": file.getvalue()}))
    with zipfile.ZipFile(archive, "a") as more:
        more.writestr("Y.npy", file.getvalue())
    return archive.getvalue()


def parquet_of_one_long_string():
    column = pa.DictionaryArray.from_arrays(np.zeros(10_000, np.int32), ["word " * 20_000])
    return parquet_file({"text": column, "tags": ["a"] * 10_000}, store_schema=False)


BOMBS = {
    "gzip": lambda: gzip.compress(bytes(2**20)) * 100,
    "bzip2": lambda: bz2.compress(bytes(2**20)) * 100,
    "zip": lambda: zipped({"data.csv": bytes(2**25)}),
    "xlsx": lambda: zipped({"xl/workbook.xml": bytes(2**25)}),
    "xlsx with far cells": lambda: xlsx(*[{1: "a", 16_000: "b"}] * 200),
    "npz": lambda: npz(X=np.zeros((2000, 2000)), Y=np.ones((2000, 1))),
    "npz of bytes": lambda: npz(X=np.zeros((1000, 1000), "u1"), Y=np.ones((1000, 1))),
    "npz header": npz_that_only_claims_its_size,
    "mat": lambda: mat(X=np.zeros((2000, 2000)), Y=np.ones((2000, 1))),
    "parquet runs": lambda: parquet_file({"x": np.zeros(4 * 10**6)}),
    "parquet dictionary": parquet_of_one_long_string,
    "jsonl of ever new keys": lambda: "".join(f'{{"k{i}": 1}}\n' for i in range(5000)),
}


@pytest.mark.parametrize("kind", BOMBS)
def test_a_bomb_is_refused_in_bounded_memory(read, kind):
    content = BOMBS[kind]()
    tracemalloc.start()
    try:
        with pytest.raises(TooLargeError, match="TAGWRIGHT_MAX_UNPACKED_BYTES"):
            read(content, limit=2**22)
        assert tracemalloc.get_traced_memory()[1] < 24 * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("run", ["1", " ", "[,", "\\'", '""'])
@pytest.mark.parametrize(
    "template",
    [
        "x\ty\n1\t[{0}x]\n{0}x\ta\n2\ta\n",
        "@relation r\n@attribute x real\n@attribute y {{0,1}}\n@data\n'{0}%,{{{0}x}}\n",
        "a 1:1\na {0}:{0}x\n",
    ],
    ids=["tsv", "arff", "svmlight"],
)
def test_a_long_run_of_characters_is_refused_without_backtracking(read, template, run):
    with pytest.raises(InvalidInputError):
        read(template.format(run * 100_000), label_columns="y")


def test_importing_the_package_loads_no_reader():
    script = "import sys, tagwright.readers\n"
    script += "print({'pyarrow', 'python_calamine', 'sklearn'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
