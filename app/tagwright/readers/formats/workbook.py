"""Excel and OpenDocument workbooks. Formulas give the values that were saved with them."""

import re
import zipfile
from collections.abc import Iterator
from itertools import islice

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tagwright.errors import InvalidInputError
from tagwright.readers.source import Source, refusing_damage
from tagwright.readers.tables.header import (
    SAMPLE_ROWS,
    Row,
    find_layout,
    known_names,
    without_stray_rows,
)
from tagwright.readers.tables.objects import to_column
from tagwright.readers.tables.table import Table
from tagwright.rows.values import as_text, listing, show

_Values = tuple[int, list[object]]
_NO_RESULT = re.compile(
    rb'<c [^<>]*t="e"|<c (?![^<>]*t="str")[^<>]*+><f[^<]*+</f>(<v ?/>|<v></v>)?</c>'
)


def read_tables(source: Source, batch_size: int | None) -> Iterator[Table]:
    format = source.format
    # Given a path, calamine would go by its suffix rather than by the content.
    with source.path.open("rb") as file, refusing_damage(format):
        notes = _formula_warning(source) if format == "xlsx" else []
        rows = list(
            _rows(_choose_sheet(CalamineWorkbook.from_filelike(file), source, notes), source)
        )
    layout = find_layout(_as_text(rows[:SAMPLE_ROWS]), source, "row")
    numbers, cells = zip(*rows[layout.first_row :], strict=True)
    table = Table(
        format,
        layout.names,
        [to_column(list(column)) for column in zip(*cells, strict=True)],
        lambda row: f"Row {numbers[row]}",
        layout.has_header,
        layout.unnamed,
        warnings=notes + layout.warnings,
    )
    yield without_stray_rows(table)


def _formula_warning(source: Source) -> list[str]:
    """calamine shows a formula that failed, or was never computed, as just another blank."""
    with zipfile.ZipFile(source.path) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and _NO_RESULT.search(archive.read(name)):
                return [
                    "Some formulas show an error or have no saved result, and were read as blank. "
                    "Open the workbook in a spreadsheet program, check them and save it."
                ]
    return []


def _rows(sheet: CalamineSheet, source: Source) -> Iterator[_Values]:
    source.check_size(32 * sheet.height * sheet.width)
    top, _ = sheet.start or (0, 0)
    for number, row in enumerate(sheet.to_python(), top + 1):
        cells: list[object] = [None if str(cell).strip() == "" else cell for cell in row]
        if cells.count(None) < len(cells):
            yield number, cells


def _as_text(rows: list[_Values]) -> list[Row]:
    return [
        (number, ["" if cell is None else as_text(cell).strip() for cell in row])
        for number, row in rows
    ]


def _choose_sheet(workbook: CalamineWorkbook, source: Source, notes: list[str]) -> CalamineSheet:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    source.layout.sheets = titles = [sheet.name for sheet in sheets]
    hidden = {sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible}
    known = known_names(source)

    def promise(title: str) -> tuple[bool, bool, int]:
        """A sheet that names the labels, or else the first with a real table on it."""
        sample = _as_text(list(islice(_rows(workbook.get_sheet_by_name(title), source), 20)))
        rows = [row for _, row in sample if sum(map(bool, row)) > 1]
        named = any(cell.lower() in known for row in rows[:5] for cell in row)
        return title not in hidden, named, len(rows)

    if (wanted := source.options.sheet) is not None:
        choices = {str(position): title for position, title in enumerate(titles, 1)}
        choices |= {title.lower(): title for title in titles}
        if wanted.lower() not in choices:
            raise InvalidInputError(
                f"There is no sheet {show(wanted)}. The sheets are {listing(titles)}."
            )
        chosen = choices[wanted.lower()]
    else:
        chosen = max(titles, key=promise) if len(titles) > 1 else titles[0]
    if len(titles) > 1:
        notes.append(
            f"Of the sheets {listing(titles)}, {show(chosen)} was read. For another, set sheet."
        )
    source.layout.sheet = chosen
    return workbook.get_sheet_by_name(chosen)
