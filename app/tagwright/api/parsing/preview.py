"""Reads a file only to say how it is understood. It runs in a parser process."""

from pathlib import Path

from tagwright.readers import read_file
from tagwright.schemas.datasets import DatasetSummary, ReadOptions
from tagwright.settings import Settings


def preview_file(
    path: Path, filename: str, options: ReadOptions, settings: Settings, *, labels_required: bool
) -> DatasetSummary:
    return read_file(
        path,
        options,
        filename=filename,
        max_unpacked_bytes=settings.max_unpacked_bytes,
        max_labels=settings.max_labels,
        labels_required=labels_required,
    ).summary
