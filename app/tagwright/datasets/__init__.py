"""Bytes and request bodies in, validated rows and labels out."""

from tagwright.datasets.conform import align, find_columns
from tagwright.datasets.dataset import Columns, Dataset, Rows
from tagwright.datasets.files.reading import read_file
from tagwright.datasets.files.to_tag import RowsToTag, stream_records
from tagwright.datasets.labels import label_key
from tagwright.datasets.requests.labelled import read_inline, read_labelled
from tagwright.datasets.requests.records import read_by_column
from tagwright.datasets.requests.rows import read_rows
from tagwright.datasets.storage import fingerprint, load_dataset, save_dataset

__all__ = [
    "Columns",
    "Dataset",
    "Rows",
    "RowsToTag",
    "align",
    "find_columns",
    "fingerprint",
    "label_key",
    "load_dataset",
    "read_by_column",
    "read_file",
    "read_inline",
    "read_labelled",
    "read_rows",
    "save_dataset",
    "stream_records",
]
