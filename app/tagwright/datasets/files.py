"""From a file on disk to a dataset."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from tagwright.datasets import formats
from tagwright.datasets.archives import unpack
from tagwright.datasets.dataset import Dataset
from tagwright.datasets.encoding import to_utf8
from tagwright.datasets.source import DEFAULT_MAX_BYTES, Source
from tagwright.errors import InvalidInputError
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
    with prepared(given) as (format, source):
        reader = formats.reader(format)
        if formats.FORMATS[format].tabular:
            from tagwright.datasets.tables.build import dataset_from_table

            (table,) = reader.read_tables(source, None)
            dataset = dataset_from_table(table, source)
        else:
            dataset = reader.read_dataset(source)
    if not dataset.label_names:
        raise InvalidInputError("No row has a label. Check that the right column holds the labels.")
    return dataset


@contextmanager
def prepared(source: Source) -> Iterator[tuple[str, Source]]:
    """The file's format, and the file unpacked and decoded for that format's reader."""
    with TemporaryDirectory(prefix="tagwright-") as folder:
        source = unpack(source, Path(folder))
        if not source.head(1):
            raise InvalidInputError("The file is empty. Check the export that made it.")
        format = source.options.format or formats.detect_binary(source)
        if format is None or not formats.FORMATS[format].binary:
            source = to_utf8(source, Path(folder))
        yield format or formats.detect_text(source), source
