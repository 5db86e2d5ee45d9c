"""Reads a file only to say how it is understood. It runs in a parser process."""

from pathlib import Path

from tagwright.api.parsing.labelled_data import read_upload
from tagwright.schemas.datasets import DatasetSummary, ReadOptions
from tagwright.settings import Settings


def summarize_upload(
    path: Path, filename: str, options: ReadOptions, settings: Settings, labels_required: bool
) -> DatasetSummary:
    return read_upload(path, filename, options, settings, labels_required).summary
