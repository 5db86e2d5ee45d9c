"""The embeddings of a version's training texts, which spare a retraining that work.

They can be computed again, so no record names them, and they go when their bundle goes.
"""

import time
from contextlib import AbstractContextManager
from pathlib import Path

from sqlalchemy import select

from tagwright.store.database.connection import Database
from tagwright.store.database.tables import versions
from tagwright.store.files import names
from tagwright.store.files.places import Files


class Embeddings:
    def __init__(self, database: Database, files: Files) -> None:
        self._database = database
        self._files = files

    def file(self, bundle_id: str) -> AbstractContextManager[Path]:
        return self._files.fetch(names.embeddings_key(bundle_id))

    def add(self, bundle_id: str, path: Path) -> None:
        self._files.put(names.embeddings_key(bundle_id), path)

    def collect(self, grace_seconds: float) -> int:
        """Remove those that a crash has left without a version."""
        written = self._files.modified(names.EMBEDDINGS)
        with self._database.read() as connection:
            wanted = set(connection.scalars(select(versions.c.bundle_id)))
        removed = 0
        for key, when in written.items():
            bundle_id = Path(key).stem
            is_own = names.is_id(bundle_id) and key == names.embeddings_key(bundle_id)
            if is_own and bundle_id not in wanted and when < time.time() - grace_seconds:
                self._files.delete(key)
                removed += 1
        return removed
