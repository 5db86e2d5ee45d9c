"""A scheme of labels, from a table with one row a label."""

from dataclasses import replace
from os import PathLike
from typing import Any

from tagwright.errors import InvalidInputError
from tagwright.readers.cells import as_list, as_tag
from tagwright.readers.conform import find_columns
from tagwright.readers.formats import opened
from tagwright.readers.source import DEFAULT_MAX_BYTES, Source, no_rows
from tagwright.rows.values import listing, show
from tagwright.schemas.base import suggest
from tagwright.schemas.datasets import ReadOptions

_COLUMNS = ("label", "description", "parent", "aliases", "group", "retired")


def read_scheme_table(
    path: str | PathLike[str],
    filename: str | None = None,
    options: ReadOptions | None = None,
    *,
    max_unpacked_bytes: int = DEFAULT_MAX_BYTES,
) -> dict[str, Any]:
    """The scheme as `PUT /scheme` takes it in JSON. A group's labels exclude each other."""
    from tagwright.readers.tables.indicators import indicator
    from tagwright.readers.tables.tags import listed_tags

    given = Source.of(path, filename, options, max_bytes=max_unpacked_bytes)
    labels: dict[str, Any] = {}
    groups: dict[str, Any] = {}
    with opened(replace(given, model_columns=frozenset(_COLUMNS))) as (source, reader):
        if not hasattr(reader, "read_tables"):
            raise InvalidInputError(f"A scheme is a table, and this file is {source.format}.")
        # As one batch, in which every cell stays text.
        table = next(reader.read_tables(source, 2**31 - 1), None)
        if not table:
            raise no_rows()
        found = find_columns(table.names, _COLUMNS)
        spared = find_columns(table.names, as_list(source.options.ignore_columns)).values()
        _check_header(table.names, found, {*found.values(), *spared, *table.unnamed})
        for row, values in enumerate(zip(*map(table.values, found.values()), strict=True)):
            cells = dict(zip(found, values, strict=True))
            aliases = cells.pop("aliases", None)
            entry: dict[str, Any] = {key: as_tag(cell).strip() for key, cell in cells.items()}
            label, group = entry.pop("label"), entry.pop("group", "")
            if not label or label in labels:
                raise table.refuse(row, found["label"], "is no new label. Give each one row.")
            if (retired := indicator(entry.get("retired") or "no")) is None:
                raise table.refuse(row, found["retired"], "is not a yes or a no.")
            if not isinstance(aliases, list):
                listed = listed_tags(text := as_tag(aliases))
                mark = next((mark for mark in "\n|;" if mark in text), ",")
                aliases = listed if isinstance(listed, list) else text.split(mark)
            entry["aliases"] = [alias for alias in map(str.strip, map(as_tag, aliases)) if alias]
            entry["retired"] = retired == 1
            labels[label] = {key: value for key, value in entry.items() if value}
            if group:
                groups.setdefault(group, {"labels": [], "max": 1})["labels"].append(label)
    return {"labels": labels, "groups": groups}


def _check_header(names: list[str], found: dict[str, int], known: set[int]) -> None:
    unknown = [name for position, name in enumerate(names) if position not in known]
    if unknown or "label" not in found:
        fault = f"no column {show(unknown[0])}" if "label" in found else "a column 'label'"
        hint = suggest(unknown[0], _COLUMNS) if unknown else ""
        raise InvalidInputError(
            f"A scheme's table has {fault}.{hint} Its columns are {listing(_COLUMNS)}; name any "
            "other in ignore_columns."
        )
