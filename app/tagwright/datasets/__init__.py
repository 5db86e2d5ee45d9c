"""Bytes and request bodies in, validated rows and labels out."""

from tagwright.datasets.combining import join, relabel
from tagwright.datasets.conform import align, find_columns
from tagwright.datasets.dataset import Columns, Dataset, Rows, columns_of
from tagwright.datasets.files.reading import read_file
from tagwright.datasets.files.to_tag import BadRow, RowsToTag, as_request, stream_records
from tagwright.datasets.labels import label_key
from tagwright.datasets.requests.labelled import read_inline, read_labelled
from tagwright.datasets.requests.records import read_by_column, record_ids
from tagwright.datasets.requests.rows import read_rows
from tagwright.datasets.storage import fingerprint, load_dataset, save_dataset

__all__ = [
    "BadRow",
    "Columns",
    "Dataset",
    "Rows",
    "RowsToTag",
    "align",
    "as_request",
    "columns_of",
    "find_columns",
    "fingerprint",
    "join",
    "label_key",
    "load_dataset",
    "read_by_column",
    "read_file",
    "read_inline",
    "read_labelled",
    "read_rows",
    "record_ids",
    "relabel",
    "save_dataset",
    "stream_records",
]
