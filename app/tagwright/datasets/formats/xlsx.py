"""Excel workbooks. Formulas give the values that Excel saved with them."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice, zip_longest
from typing import Any

import openpyxl

from tagwright.datasets.archives import zip_members
from tagwright.datasets.cells import as_text, listing, show
from tagwright.datasets.source import Source, no_rows, refusing_damage
from tagwright.datasets.tables.header import SAMPLE_ROWS, Row, find_layout, known_names
from tagwright.datasets.tables.objects import to_column
from tagwright.datasets.tables.stray_rows import without_stray_rows
from tagwright.datasets.tables.table import Table
from tagwright.errors import InvalidInputError

_Values = tuple[int, tuple[Any, ...]]
_LAST_ROW = 2**20
_UNCOMPUTED = re.compile(rb'<c (?![^<>]*t="str")[^<>]*+><f[^<]*+</f>(<v ?/>|<v></v>)?</c>')


def read_tables(source: Source, batch_size: int | None) -> Iterator[Table]:
    notes = _formula_warning(source)
    with source.path.open("rb") as file, refusing_damage("xlsx"), warnings.catch_warnings():
        # openpyxl warns about styles and extensions, which hold no data.
        warnings.filterwarnings("ignore", module="openpyxl")
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as workbook:
            rows = list(_rows(_choose_sheet(workbook.worksheets, source, notes), source))
    if not rows:
        raise no_rows()
    margin = min(next(i for i, cell in enumerate(row) if cell is not None) for _, row in rows)
    width = max(len(row) for _, row in rows)
    source.check_size(8 * len(rows) * width)
    rows = [(number, (row + (None,) * (width - len(row)))[margin:]) for number, row in rows]

    layout = find_layout(_as_text(rows[:SAMPLE_ROWS]), source, "row")
    data = rows[layout.first_row :]
    if not data:
        raise no_rows()
    columns = [to_column(list(cells)) for cells in zip_longest(*(row for _, row in data))]
    numbers = [number for number, _ in data]
    table = Table("xlsx", layout.names, columns, lambda row: f"Row {numbers[row]}")
    yield without_stray_rows(
        replace(
            table,
            has_header=layout.has_header,
            unnamed=layout.unnamed,
            warnings=notes + layout.warnings,
        )
    )


def _formula_warning(source: Source) -> list[str]:
    """Programs write formulas without their results, and openpyxl then reports empty cells."""
    sheets = [name for name in zip_members(source) if name.startswith("xl/worksheets/")]
    with refusing_damage("xlsx"), zipfile.ZipFile(source.path) as archive:
        for name in sheets:
            with archive.open(name) as sheet:
                while block := sheet.read(2**20):
                    if b"</f>" in block and _UNCOMPUTED.search(block):
                        return [
                            "Some formulas have no saved result and were read as blank. Open the "
                            "workbook in a spreadsheet program and save it."
                        ]
    return []


def _rows(sheet: Any, source: Source) -> Iterator[_Values]:
    # The size that a sheet declares is often wrong, in either direction.
    sheet.reset_dimensions()
    n_cells = 0
    for number, row in enumerate(islice(sheet.iter_rows(values_only=True), _LAST_ROW), 1):
        n_cells += len(row)
        source.check_size(32 * n_cells)
        cells = [None if isinstance(cell, str) and not cell.strip() else cell for cell in row]
        while cells and cells[-1] is None:
            cells.pop()
        if cells:
            yield number, tuple(cells)


def _as_text(rows: list[_Values]) -> list[Row]:
    return [
        (number, ["" if cell is None else as_text(cell).strip() for cell in row])
        for number, row in rows
    ]


def _choose_sheet(sheets: list[Any], source: Source, notes: list[str]) -> Any:
    titles = [sheet.title for sheet in sheets]
    if (wanted := source.options.sheet) is not None:
        by_name = {str(position): sheet for position, sheet in enumerate(sheets, 1)}
        by_name |= {sheet.title.lower(): sheet for sheet in sheets}
        if wanted.lower() not in by_name:
            raise InvalidInputError(
                f"There is no sheet {show(wanted)}. The sheets are {listing(titles)}."
            )
        return by_name[wanted.lower()]
    if len(sheets) == 1:
        return sheets[0]
    known = known_names(source)

    def promise(sheet: Any) -> tuple[bool, bool, int]:
        """A sheet that names the labels, or else the first with a real table on it."""
        sample = _as_text(list(islice(_rows(sheet, source), 20)))
        rows = [row for _, row in sample if sum(map(bool, row)) > 1]
        named = any(cell.lower() in known for row in rows[:5] for cell in row)
        return sheet.sheet_state == "visible", named, len(rows)

    sheet = max(sheets, key=promise)
    notes.append(
        f"Of the sheets {listing(titles)}, {show(sheet.title)} was read. For another, set sheet."
    )
    return sheet
