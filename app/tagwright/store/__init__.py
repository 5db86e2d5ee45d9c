"""Models, versions, aliases, datasets and jobs: records in a database, contents in files.

The database is the one source of truth. A file is written whole before its record and removed
after it, so a crash can leave a spare file but never a record without one.
"""

from tagwright.store.models.catalog import Catalog, CatalogEntry
from tagwright.store.store import Store

__all__ = ["Catalog", "CatalogEntry", "Store"]
