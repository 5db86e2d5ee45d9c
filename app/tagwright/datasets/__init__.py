"""Bytes and request bodies in, validated rows and labels out."""

from tagwright.datasets.alignment import align
from tagwright.datasets.dataset import Columns, Dataset, Rows
from tagwright.datasets.files import read_file
from tagwright.datasets.inline import read_inline, read_labelled
from tagwright.datasets.labels import label_key
from tagwright.datasets.rows import read_rows
from tagwright.datasets.storage import fingerprint, load_dataset, save_dataset
from tagwright.datasets.streaming import Batch, stream_records

__all__ = [
    "Batch",
    "Columns",
    "Dataset",
    "Rows",
    "align",
    "fingerprint",
    "label_key",
    "load_dataset",
    "read_file",
    "read_inline",
    "read_labelled",
    "read_rows",
    "save_dataset",
    "stream_records",
]
