import pytest

from tagwright.readers import read_file
from tagwright.schemas.datasets import ReadOptions


@pytest.fixture
def write(tmp_path):
    """Saves text or bytes, by default under a name that says nothing about the format."""

    def write(content, name="upload"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    def read(content, *, limit=2**30, max_labels=None, required=True, **options):
        path, options = write(content), ReadOptions(**options)
        return read_file(
            path, options, max_unpacked_bytes=limit, max_labels=max_labels, labels_required=required
        )

    return read
