"""From a file on disk to a dataset."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tagwright.errors import InvalidInputError
from tagwright.readers import formats
from tagwright.readers.files.decode import to_utf8
from tagwright.readers.files.layout import refusing_with
from tagwright.readers.files.source import DEFAULT_MAX_BYTES, Source, no_rows
from tagwright.readers.files.unpack import unpack
from tagwright.rows.dataset import Dataset
from tagwright.rows.labels import accident_warnings
from tagwright.rows.values import count
from tagwright.schemas.datasets import ReadOptions


def read_file(
    path: str | PathLike[str],
    options: ReadOptions | None = None,
    *,
    filename: str | None = None,
    max_unpacked_bytes: int = DEFAULT_MAX_BYTES,
    max_labels: int | None = None,
) -> Dataset:
    """Read labelled rows. The content decides the format; `filename` only breaks ties.

    Raises InvalidInputError or TooLargeError for a file that cannot be used.
    """
    path = Path(path)
    name = (filename or path.name).lower()
    given = Source(path, name, options or ReadOptions(), max_unpacked_bytes, max_labels)
    with prepared(given) as source, refusing_with(source.layout):
        reader = formats.reader(source.format)
        if hasattr(reader, "read_tables"):
            from tagwright.readers.tables.build import dataset_from_table

            table = next(reader.read_tables(source, None), None)
            if not table:
                raise no_rows()
            source.layout.columns = table.names
            dataset = dataset_from_table(table, source)
            dataset.summary.sheets = source.layout.sheets
            dataset.summary.sheet = source.layout.sheet
        else:
            for option in ("id_column", "time_column", "group_column", "feature_columns"):
                if getattr(source.options, option):
                    raise InvalidInputError(
                        f"{option} is for tables, and this file is {source.format}. Leave it out, "
                        "or save the rows as Parquet or CSV."
                    )
            dataset = reader.read_dataset(source)
    if not dataset.label_names:
        raise InvalidInputError("No row has a label. Check that the right column holds the labels.")
    dataset = dataset.warn(*accident_warnings(dataset.summary.label_counts))
    if dataset.judged is None:
        return dataset
    labelled = np.diff(dataset.judged.sets.indptr)[dataset.judged.set_of_row] > 0
    if not labelled.any():
        raise InvalidInputError("No row has been judged on any label. Check unknown_labels.")
    if labelled.all():
        return dataset
    note = (
        f"Left out {count(int((~labelled).sum()), 'unlabelled row')}: null, skipped or not judged."
    )
    return dataset.take(np.flatnonzero(labelled)).warn(note)


@contextmanager
def prepared(source: Source) -> Iterator[Source]:
    """The file with its format, unpacked and decoded for that format's reader."""
    with TemporaryDirectory(prefix="tagwright-") as folder:
        source = unpack(source, Path(folder))
        if not source.head(1):
            raise InvalidInputError("The file is empty. Check the export that made it.")
        format = source.options.format or formats.detect(source, binary=True)
        if format is None or not formats.FORMATS[format].binary:
            source = to_utf8(source, Path(folder))
        yield replace(source, format=format or formats.detect(source, binary=False) or "csv")
