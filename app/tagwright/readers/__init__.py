"""Bytes and request bodies in, validated rows and labels out."""

from tagwright.readers.combining import align, join
from tagwright.readers.conform import find_columns
from tagwright.readers.inline import read_inline
from tagwright.readers.pool_file import write_rows
from tagwright.readers.reading import read_file
from tagwright.readers.requests.rows import read_by_column, read_rows, record_ids
from tagwright.readers.scheme_table import read_scheme_table
from tagwright.readers.source import BadRow, LayoutError
from tagwright.readers.storage import fingerprint, load_dataset, save_dataset
from tagwright.readers.to_tag import RowsToTag, as_request, stream_records

__all__ = [
    "BadRow",
    "LayoutError",
    "RowsToTag",
    "align",
    "as_request",
    "find_columns",
    "fingerprint",
    "join",
    "load_dataset",
    "read_by_column",
    "read_file",
    "read_inline",
    "read_rows",
    "read_scheme_table",
    "record_ids",
    "save_dataset",
    "stream_records",
    "write_rows",
]
