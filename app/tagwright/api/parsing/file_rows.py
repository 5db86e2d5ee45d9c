"""Reads the first rows of a file for a model. It runs in a parser process."""

from collections import defaultdict
from pathlib import Path

from tagwright.errors import TooLargeError
from tagwright.readers import stream_records
from tagwright.rows.dataset import Columns
from tagwright.schemas.datasets import ReadOptions
from tagwright.schemas.file_rows import FileRows
from tagwright.settings import Settings


def read_first_rows(
    path: Path,
    filename: str,
    options: ReadOptions,
    columns: Columns,
    limit: int,
    settings: Settings,
) -> bytes:
    """A `FileRows`, as JSON."""
    # One row more than is wanted shows whether there are more.
    batches = stream_records(
        path,
        columns,
        options,
        batch_size=limit + 1,
        filename=filename,
        max_unpacked_bytes=settings.max_unpacked_bytes,
    )
    lists: dict[str, list[object]] = defaultdict(list)
    warnings, n_rows = [], 0
    for batch in batches:
        for name, values in (batch.rows | {"ids": batch.ids}).items():
            if values:
                lists[name] += values
        warnings += batch.warnings
        n_rows += len(batch)
        if n_rows > limit:
            break
    first = {name: values[:limit] for name, values in lists.items()}
    rows = FileRows.model_validate({**first, "more": n_rows > limit, "warnings": warnings})
    reply = rows.model_dump_json(exclude_unset=True).encode()
    if len(reply) > settings.max_body_bytes:
        raise TooLargeError(
            f"These rows take more than the {settings.max_body_bytes:,} bytes that a request may "
            "have. Ask for fewer with `limit`, or tag the file with `tagwright predict`."
        )
    return reply
