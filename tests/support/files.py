"""Small files in every format, and a plain view of what was read from them."""

import io

import numpy as np
import openpyxl
import pyarrow as pa
import scipy.io
from pyarrow import parquet


def xlsx(*rows, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, content in (sheets or {"Sheet": rows}).items():
        sheet = workbook.create_sheet(title)
        for row in content:
            sheet.append(row)
    return _saved(workbook.save)


def parquet_file(columns, **options):
    return _saved(lambda file: parquet.write_table(pa.table(columns), file, **options))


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
