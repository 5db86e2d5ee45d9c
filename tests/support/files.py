"""Small files in every format, and a plain view of what was read from them."""

import io
import zipfile
from xml.sax.saxutils import escape

import numpy as np
import openpyxl
import pyarrow as pa
import scipy.io
import xlwt
from pyarrow import parquet


def zipped(entries):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return file.getvalue()


def xlsx(*rows, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, content in (sheets or {"Sheet": rows}).items():
        sheet = workbook.create_sheet(title)
        for row in content:
            sheet.append(row)
    return _saved(workbook.save)


def ods(*rows):
    def cell(text):
        content = f"<text:p>{escape(text)}</text:p>"
        return f'<table:table-cell office:value-type="string">{content}</table:table-cell>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )

    def save(file):
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest/>")
            archive.writestr(
                "content.xml",
                f"<office:document-content {spaces}><office:body><office:spreadsheet>"
                f'<table:table table:name="Sheet">{body}</table:table>'
                "</office:spreadsheet></office:body></office:document-content>",
            )

    return _saved(save)


def xls(*rows):
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Sheet")
    for number, row in enumerate(rows):
        for column, cell in enumerate(row):
            sheet.write(number, column, cell)
    return _saved(workbook.save)


def parquet_file(columns, metadata=None, **options):
    table = pa.table(columns)
    if metadata:
        table = table.replace_schema_metadata(metadata)
    return _saved(lambda file: parquet.write_table(table, file, **options))


def npz(**arrays):
    return _saved(lambda file: np.savez_compressed(file, **arrays))


def mat(compress=True, **arrays):
    return _saved(lambda file: scipy.io.savemat(file, arrays, do_compression=compress))


def _saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def dense(matrix):
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def numbers(rows):
    return [[None if x != x else x for x in row] for row in dense(rows.numbers).tolist()]


def tags(dataset):
    names = np.array(dataset.label_names, object)
    return [sorted(names[row > 0]) for row in dataset.labels.toarray()]


def judgements(dataset):
    """For each row, the labels that were judged, as 1 or 0."""
    values = dataset.labels.toarray()
    judged = dataset.judged.toarray() if dataset.judged else np.ones_like(values)
    return [
        {name: int(row[i]) for i, name in enumerate(dataset.label_names) if known[i]}
        for row, known in zip(values, judged, strict=True)
    ]


def warned(dataset, *words):
    return any(all(word in warning for word in words) for warning in dataset.summary.warnings)
