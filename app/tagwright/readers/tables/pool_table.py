"""A table that `write_rows` wrote, and that people may have edited in a spreadsheet since."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from tagwright.readers.cells import as_tag
from tagwright.readers.pool_file import FORMULA, MARK, ROLES, SPARSE, is_pool_file
from tagwright.readers.requests.features import read_numbers
from tagwright.readers.tables.column_types import infer_type
from tagwright.readers.tables.indicators import indicator
from tagwright.readers.tables.named_columns import NamedColumns
from tagwright.readers.tables.table import Table, is_string
from tagwright.readers.tables.tags import listed_tags
from tagwright.rows.dataset import Columns, Rows
from tagwright.rows.labels import Labels, from_verdicts, label_key, no_labels
from tagwright.rows.values import show
from tagwright.schemas.datasets import ColumnType

_KINDS: tuple[ColumnType, ...] = ("text", "categorical", "boolean", "numeric")


def without_escapes(table: Table) -> Table:
    if not is_pool_file(table.names) or table.format in ("jsonl", "parquet"):
        return table
    escape = f"^'({FORMULA})"
    columns = [
        pc.replace_substring_regex(column, escape, r"\1") if is_string(column) else column
        for column in table.columns
    ]
    return replace(table, names=[re.sub(escape, r"\1", n) for n in table.names], columns=columns)


class PoolFile:
    def __init__(self, table: Table) -> None:
        self.table = table = without_escapes(table)
        names = list(map(str.lower, table.names))
        marks = [names.index(MARK)] if MARK in names else []
        described = (cell for at in marks for cell in self._decoded(at, dict))
        self._described: dict[str, Any] = next(filter(None, described), {})
        if not marks:
            table.warnings.append(
                "The file was read as an export of a model's rows, by its columns 'labels', "
                "'rejected' and 'complete'. If it is none, rename 'complete'."
            )
        types = {name.lower(): kind for kind in _KINDS for name in self._names(kind)}
        self._roles = {
            name.lstrip("_"): position
            for position, name in sorted(enumerate(names), key=lambda each: len(each[1]))
            if name.lstrip("_") in ROLES and name not in types
        }
        stated: dict[int, ColumnType] = dict.fromkeys([*marks, *self._roles.values()], "id")
        self._unused = set(stated)
        for position, name in enumerate(names if "text" in self._described else ()):
            if position not in stated:
                stated[position] = types.get(name) or self._number_or_remark(position)
        self.table = replace(table, types=stated, partial=frozenset(self._names("optional")))

    def _number_or_remark(self, position: int) -> ColumnType:
        kind = infer_type("", self.table.columns[position])
        if kind == "numeric" or (kind == "empty" and position not in self.table.unnamed):
            return "numeric"
        if kind != "empty":
            name = show(self.table.names[position])
            self.table.warnings.append(f"Left out {name}, which the export did not have.")
        self._unused.add(position)
        return kind

    def with_roles(self, named: NamedColumns) -> NamedColumns:
        def filled(role: str) -> list[int]:
            position = self._roles.get(role)
            if position is None or self.table.columns[position].null_count == len(self.table):
                return []
            return [position]

        labels = [self._roles[role] for role in ROLES[1:4] if role in self._roles]
        unused = self._unused - {*labels, *named.inputs}
        facts = {role: getattr(named, role) or filled(role) for role in ("id", "time", "group")}
        return replace(named, labels=labels, ignored=[*named.ignored, *unused], **facts)

    def labels(self, max_labels: int | None) -> Labels:
        if "labels" not in self._roles:
            return no_labels(len(self.table))
        accepted, rejected, complete = (
            self.table.values(self._roles[role])
            if role in self._roles
            else [None] * len(self.table)
            for role in ROLES[1:4]
        )
        # Tags that were typed into an unlabelled row are all that it has, as in any other file.
        whole = [
            indicator(as_tag(said)) == 1 if as_tag(said) else tags not in (None, "")
            for said, tags in zip(complete, accepted, strict=True)
        ]
        yes, no = list(map(_tags, accepted)), list(map(_tags, rejected))
        # Whoever adds a tag in a spreadsheet may not think of taking it off the rejected ones.
        no = [
            [tag for tag in tags if label_key(tag) not in map(label_key, given)]
            for tags, given in zip(no, yes, strict=True)
        ]
        return from_verdicts(yes, no, max_labels, np.array(whole, bool))

    def vectors(self, width: int | None = None) -> tuple[Columns, Rows] | None:
        """The inputs, if they are in one list a row and not in columns."""
        names = self.table.names
        given = self._described.get("feature_names")
        if self._described and "n_features" not in self._described:
            return None
        width = width or self._described.get("n_features")
        if set(SPARSE) <= set(names):
            pairs = zip(*(self._decoded(names.index(name), list) for name in SPARSE), strict=True)
            sparse = [{"indices": indices, "values": values} for indices, values in pairs]
            return read_numbers(None, sparse, given, width)
        if "features" in names:
            return read_numbers(self._decoded(names.index("features"), list), None, given, width)
        return None

    def _names(self, kind: str) -> list[str]:
        names = self._described.get(kind)
        return list(map(str, names)) if isinstance(names, list) else []

    def _decoded(self, position: int, kind: type) -> list[Any]:
        values = self.table.values(position)
        for row, value in enumerate(values):
            with suppress(ValueError, RecursionError):
                values[row] = json.loads(value) if isinstance(value, str) else value
            if values[row] not in (None, "") and not isinstance(values[row], kind):
                raise self.table.refuse(row, position, "is damaged. Export the rows again.")
        return values


def _tags(cell: object) -> list[str]:
    if isinstance(cell, str):
        listed = listed_tags(cell)
        cell = re.split("[,;|]", cell) if listed is None else listed
    return list(map(as_tag, cell if isinstance(cell, list) else [cell]))
