"""From a file on disk to a dataset."""

from dataclasses import replace
from os import PathLike
from types import ModuleType

from tagwright.errors import InvalidInputError
from tagwright.readers.cells import TAG_NAMES
from tagwright.readers.formats import opened
from tagwright.readers.inline import read_inline
from tagwright.readers.label_checks import check_labels, settle_empty_rows
from tagwright.readers.pool_file import is_pool_file
from tagwright.readers.source import DEFAULT_MAX_BYTES, Source, no_rows, refusing_with
from tagwright.readers.tables.named_columns import mulan_parents
from tagwright.rows.dataset import Dataset
from tagwright.rows.labels import parents_among
from tagwright.schemas.datasets import ReadOptions

_MATRIX_FORMATS = ("arff", "svmlight", "npz", "mat")
"""Programs write these from finished data, and may well sort them by label."""
_HEADER = ("id", "text", *TAG_NAMES)


def read_file(
    path: str | PathLike[str],
    options: ReadOptions | None = None,
    *,
    filename: str | None = None,
    max_unpacked_bytes: int = DEFAULT_MAX_BYTES,
    max_labels: int | None = None,
    labels_required: bool = True,
) -> Dataset:
    """Read labelled rows. The content decides the format; `filename` only breaks ties.

    Without `labels_required`, rows that nobody has judged stay, and may be all there are.
    Raises InvalidInputError or TooLargeError for a file that cannot be used.
    """
    given = Source.of(path, filename, options, max_bytes=max_unpacked_bytes, max_labels=max_labels)
    given = replace(given, labels_required=labels_required)
    with opened(given) as (source, reader), refusing_with(source.layout):
        dataset = _read(source, reader)
    empty_tags = source.options.empty_tags
    if not dataset.label_names:
        empty_tags = empty_tags or "unlabelled"
    elif source.format in _MATRIX_FORMATS or is_pool_file(source.layout.columns or ()):
        empty_tags = empty_tags or "none"
    dataset = check_labels(settle_empty_rows(dataset, empty_tags), required=labels_required)
    if source.options.label_file:
        nested = mulan_parents(source.options.label_file)
        dataset = replace(dataset, parents=parents_among(dataset.label_names, nested))
    return dataset


def _read(source: Source, reader: ModuleType) -> Dataset:
    untagged = not (source.labels_required or source.options.label_columns)
    if untagged and source.name.endswith(".txt") and source.is_plain_text(_HEADER):
        with source.open_text() as file:
            texts = list(filter(None, map(str.strip, file)))
        # A tab parts a text from its tags in corpora that have no header.
        if texts and not any("\t" in text for text in texts):
            return read_inline(texts=texts, labels_required=False).warn(*source.warnings)
    if hasattr(reader, "read_tables"):
        from tagwright.readers.tables.build import dataset_from_table

        table = next(reader.read_tables(source, None), None)
        if not table:
            raise no_rows()
        source.layout.columns = table.names
        dataset = dataset_from_table(table, source)
        dataset.summary.sheets, dataset.summary.sheet = source.layout.sheets, source.layout.sheet
        return dataset
    for option in ("id_column", "time_column", "group_column", "feature_columns"):
        if getattr(source.options, option):
            raise InvalidInputError(
                f"{option} is for tables, and this file is {source.format}. Leave it out, or save "
                "the rows as Parquet or CSV."
            )
    return reader.read_dataset(source)
