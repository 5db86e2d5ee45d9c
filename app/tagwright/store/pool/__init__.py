"""Each model's pool of rows: what people have judged, change by change."""

from tagwright.store.pool.changes import rows_changed_since
from tagwright.store.pool.labels import read_scheme
from tagwright.store.pool.reading import read_rows, unlabelled
from tagwright.store.pool.records import find_rows
from tagwright.store.pool.traffic import add_traffic, remove_traffic

__all__ = [
    "add_traffic",
    "find_rows",
    "read_rows",
    "read_scheme",
    "remove_traffic",
    "rows_changed_since",
    "unlabelled",
]
