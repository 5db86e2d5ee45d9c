"""CSV and TSV as people and spreadsheets save them."""

import bz2
import gzip
import lzma

import pytest

from tagwright.errors import InvalidInputError
from tagwright.readers import fingerprint
from tests.support.files import numbers, tags, warned, zipped

CLEAN = 'größe,price,tags\n1.5,1200.25,"a,b"\n-2.25,3,b\n0.125,4.5,\n'
SEMICOLONS = "größe;price;tags\n1,5;1200,25;a,b\n-2,25;3;b\n0,125;4,5;\n"


SAME = {
    "semicolons and decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1200", "1.200"),
    "thousands spaces": SEMICOLONS.replace("1200", "1\u00a0200"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "currency": CLEAN.replace("1200.25", "$1200.25"),
    "bracketed minus": CLEAN.replace("-2.25", "(2.25)"),
    "trailing minus": CLEAN.replace("-2.25", "2.25-"),
    "typeset minus": CLEAN.replace("-2.25", "−2.25"),
    "tabs": SEMICOLONS.replace(";", "\t"),
    "pipes": SEMICOLONS.replace(";", "|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip("\n"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "rows of spaces": CLEAN.replace("\n", "\n  \n"),
    "title": "Sales, by size\n\n" + CLEAN,
    "title as wide as the table": "Sales, by size, 2024\n" + CLEAN,
    "title wider than the table": "Sales, by size, by price, 2024\n" + CLEAN,
    "padded title": "Sales;;\n;;\n" + SEMICOLONS,
    "export details": "From:,2024-01-01\nBy:,Ann\n\n" + CLEAN,
    "group names": "Measures,,Labels\n" + CLEAN,
    "Excel's hint": "sep=;\n" + SEMICOLONS,
    "trailing column": CLEAN.replace("\n", ",\n"),
    "trailing delimiter in rows": CLEAN.replace("\n", ",\n").replace("tags,", "tags"),
    "trailing delimiter in header": CLEAN.replace("tags", "tags,"),
    "spaces": 'größe , price , tags \n 1.5 , 1200.25 , "a,b" \n-2.25, 3, b\n0.125 ,4.5, \n',
    "totals": CLEAN + "Total,1207.75,\n",
    "joined files": CLEAN.replace("0.125", "größe,price,tags\n0.125"),
    "gzip": gzip.compress(CLEAN.encode("utf-16"), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped({"export/data.csv": CLEAN, "__MACOSX/export/._data.csv": "x"}),
}


def test_a_clean_file(read):
    dataset = read(CLEAN)
    assert dataset.columns.numeric == ("größe", "price")
    assert numbers(dataset.rows) == [[1.5, 1200.25], [-2.25, 3], [0.125, 4.5]]
    assert tags(dataset) == [["a", "b"], ["b"], []]
    assert dataset.summary.label_counts == {"a": 1, "b": 2}
    assert dataset.summary.warnings == []


@pytest.mark.parametrize("variant", SAME)
def test_a_variant_gives_the_same_dataset(read, variant):
    assert fingerprint(read(SAME[variant])) == fingerprint(read(CLEAN))


@pytest.mark.parametrize(
    ("variant", "word"),
    [
        ("title", "Skipped"),
        ("totals", "totals"),
        ("joined files", "repeat"),
        ("Windows-1252", "encoding"),
        ("thousands points", "decimal mark"),
        ("currency", "Currency"),
    ],
)
def test_a_guess_is_a_warning(read, variant, word):
    assert warned(read(SAME[variant]), word)


def test_an_ambiguous_comma_needs_the_option(read):
    text = "x;tags\n1,234;a\n5;b\n"
    with pytest.raises(InvalidInputError, match=r"Line 2, column 'x': '1,234'.*decimal"):
        read(text)
    assert numbers(read(text, decimal=",").rows) == [[1.234], [5]]
    assert numbers(read(text, decimal=".").rows) == [[1234], [5]]


def test_other_columns_settle_an_ambiguous_mark(read):
    assert numbers(read("x;y;z;tags\n1,234;1.234;0,5;a\n").rows) == [[1.234, 1234, 0.5]]
    assert numbers(read('x,y,tags\n"1,234",0.5,a\n').rows) == [[1234, 0.5]]
    assert warned(read("x;tags\n1.234;a\n56;b\n"), "1.234", "thousands")


@pytest.mark.parametrize(
    "text",
    ["€5 or £6", "é", "Déjà\xa0» dit-il", "“Größe” – 5 m², 20 °C ±½", "¿Año? ¡Sí!", "Ærø på Þór"],
)
def test_short_western_files_are_read_as_windows_1252(read, text):
    assert read(f"text\ttags\n{text}\ta\n".encode("cp1252")).rows.strings == {"text": [text]}


def test_another_script_in_a_legacy_encoding_needs_the_option(read):
    content = "text,tags\nПривет мир,a\n".encode("cp1251")
    with pytest.raises(InvalidInputError, match="encoding=cp1251"):
        read(content)
    assert read(content, encoding="cp1251").rows.strings == {"text": ["Привет мир"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,tags\n1,2,a\n\n3,b\n4,5,a\n", "Line 4 has 2 cells"),
        ("x,y,tags\n1,2,a\n3,4,a,b\n4,5,a\n", "Line 3 has 4 cells"),
        ("text,tags\nfine,a\nhello, world,\nfine too,b\n", "Line 3 has 3 cells"),
        ('text,tags\n"two\nlines",a\nshort\n', "Line 4 has 1 cell"),
        ("x,y,tags\n" + "1,2,a\n" * 500 + "1,2\n", "Line 502 has 2 cells"),
        ("x,y,x,tags\n1,2,3,a\n", "'x' is repeated"),
        ('text,tags\n"never closed,a\nnext,b\n', "Line 2: a quote"),
        ('text,tags\nfine,a\ncut,"a', "Line 3: a quote"),
        ("x,tags\n1,a\n,\n2,a\n12x,b\n", "Line 5, column 'x': '12x'"),
        ("x,tags\n" + "1.5,a\n" * 5000 + "12x,b\n", "Line 5002, column 'x': '12x'"),
        ("x,tags\n1,a\n1e39,b\n", "Line 3, column 'x'.*too large"),
        ("x;tags\n1.5;a\n2.5;a\n3,5;b\n", "Line 4, column 'x': '3,5'"),
        ("1,2,x,0,1\n1,2,3,0,1\n4,5,6,1,0\n", "header=true"),
        (b"text,tags\ncaf\xc3\xa9,a\ncaf\xe9,b\n", "Line 3 is not valid utf-8"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_is_refused_with_its_place(read, text, message):
    with pytest.raises(InvalidInputError, match=message):
        read(text)


@pytest.mark.parametrize(
    "texts",
    [
        ['"Quoted" and more', "plain one", '"never closed', "plain two", 'closed here"'],
        ['"never closed', "plain one", 'closed here"'],
        ['"', 'a 5" disk'],
    ],
)
def test_plain_tsv_keeps_one_row_a_line(read, texts):
    dataset = read("text\ttags\n" + "".join(f"{text}\ta\n" for text in texts))
    assert dataset.rows.strings["text"] == texts


@pytest.mark.parametrize("delimiter", "\t,;")
def test_quoted_cells_hold_quotes_and_line_breaks(read, delimiter):
    text = 'text|tags\n"He said ""no"""|a\n"two\nlines"|b\n'.replace("|", delimiter)
    assert read(text).rows.strings["text"] == ['He said "no"', "two\nlines"]


def test_tabs_in_most_quoted_cells_are_no_delimiters(read):
    assert read('text\ttags\n"a\tb"\tx\n"c\td"\ty\n').rows.strings["text"] == ["a\tb", "c\td"]


def test_stray_quotes_in_csv_swallow_nothing(read):
    dataset = read('text,tags\n"Title" and more,a\na 5" disk,b\n"x, y",c\n')
    assert dataset.rows.strings["text"] == ['"Title" and more', 'a 5" disk', "x, y"]


def test_a_corpus_without_a_header_needs_no_options(read):
    lines = [f"some words, number {i}\t{i % 3},7\tk{i:03}z\n" for i in range(12)]
    dataset = read("".join(lines))
    assert (dataset.columns.text, dataset.columns.ignored) == (("1",), ("2", "3"))
    assert tags(dataset)[:2] == [["0", "7"], ["1", "7"]]
    assert warned(dataset, "Line 1 was read as data")


def test_a_first_row_with_no_tags_is_no_title(read):
    text = "the first of the texts\t\nthe second of the texts\ta\nthe third of them all\ta\n"
    assert tags(read(text, label_columns="2")) == [[], ["a"], ["a"]]


@pytest.mark.parametrize("header", ["", "p,q,a,b\n", "0,1,2,3\n"])
def test_a_header_is_told_from_numbers(read, header):
    dataset = read(header + "0.5,2,0,1\n1.5,3,1,0\n", label_columns="last:2")
    assert numbers(dataset.rows) == [[0.5, 2], [1.5, 3]]


def test_options_overrule_the_guesses(read):
    dataset = read("1 2 3\n4 5 a\n", header=True, delimiter="space", label_columns="3")
    assert (numbers(dataset.rows), tags(dataset)) == ([[4, 5]], [["a"]])


def test_a_text_longer_than_a_parser_block(read):
    text = "word " * 500_000 + "end"
    assert read(f'text,tags\n"{text}",a\nshort,b\n').rows.strings["text"] == [text, "short"]
