"""The role and type that each input column gets."""

import pytest

from tests.support.files import numbers, warned


def table(name, cells):
    rows = [f'"{cell}",{i / 2},a\n' for i, cell in enumerate(cells)]
    return f"{name},x,tags\n" + "".join(rows)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("", [0, 1, 2], "id"),
        ("Unnamed: 0", [0, 1, 2], "id"),
        ("ticket_id", ["T-1", "T-2", "T-3"], "id"),
        ("orderId", [11, 12, 15], "id"),
        ("ref", [f"a{i}f" for i in range(20)], "id"),
        ("id", [0, 0, 0, 1], "numeric"),
        ("paid", [10, 20, 30], "numeric"),
        ("index", [0.5, 0.25, 3], "numeric"),
        ("count", [i // 2 for i in range(20)], "numeric"),
        ("count", range(20), "id"),
        ("count", ["", *range(0, 2000, 100)], "id"),
        ("line", [f"Row {i}" for i in range(20)], "id"),
        ("ref", [i * 7 % 41 + 900 for i in range(40)], "id"),
        ("ref", [i * 5 + i % 3 for i in range(20)], "id"),
        ("price", [i * 379 % 1009 for i in range(40)], "numeric"),
        ("key", ["C", "D", "E"], "categorical"),
        ("region", ["NA", "EU", "NA"], "categorical"),
        ("city", ["New York", "Oslo"] * 5, "categorical"),
        ("vip", ["Yes", "no", "NA"], "boolean"),
        ("vip", ["yes", "no", "maybe"], "categorical"),
        ("note", ["it broke on the first day", "it was late again today"], "text"),
        ("note", ["退款一直没有到账", "包裹还没有送到"], "text"),
        ("title", ["Blue", "1984"], "text"),
        ("when", ["2024-01-31", "2024-02-01T10:00:00Z"], "date"),
        ("when", ["31/01/2024", "1.2.2024", "31 Jan 2024"], "date"),
        ("created_at", [45322, 45323], "date"),
        ("blank", ["", ""], "empty"),
    ],
)
def test_a_column_is_typed_by_its_name_and_values(read, name, cells, kind):
    dataset = read(table(name, cells))
    reading = dataset.summary.columns[0]
    assert reading.type == kind
    left_out = kind in ("id", "date", "empty")
    assert (reading.role == "ignored") == left_out == warned(dataset, "Left out")
    assert dataset.summary.n_features == 2 - left_out


def test_the_column_that_names_the_rows_is_no_input_and_draws_no_warning(read):
    dataset = read(table("id", [7, 3, 9]))
    reading = dataset.summary.columns[0]
    assert (reading.type, reading.role, dataset.ids) == ("id", "ignored", ["7", "3", "9"])
    assert not warned(dataset, "Left out")
    assert dataset.summary.n_features == 1


def test_missing_numbers_are_counted(read):
    dataset = read(table("n", [1, "", "?", "NA", "NaN", 2]))
    assert [row[0] for row in numbers(dataset.rows)] == [1, None, None, None, None, 2]
    assert dataset.summary.columns[0].missing == 4
    assert warned(dataset, "4 missing values", "'n'")


def test_options_set_roles_and_types(read):
    text = "id,zip,code,x,y,tags\n1,007,5.0,1,2,a\n2,,12x,3,4,b\n"
    dataset = read(text, categorical_columns="zip,code", text_columns="id", ignore_columns="x")
    assert dataset.rows.strings == {"id": ["1", "2"], "zip": ["007", None], "code": ["5", "12x"]}
    assert (dataset.columns.numeric, dataset.columns.ignored) == (("y",), ("x", "tags"))


def test_a_lone_column_of_words_is_text(read):
    assert read("dish,tags\nsoup,a\ncake,b\n").columns.text == ("dish",)


def test_near_twin_categories_are_reported(read):
    assert warned(read(table("channel", ["chat", "mail", "CHAT"])), "'chat' and 'CHAT'")
