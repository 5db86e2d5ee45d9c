"""Keeps the store out of other people's folders, and each database with its own files."""

import json
import os
import re
from itertools import islice
from pathlib import Path

from sqlalchemy import select

from tagwright.errors import SettingsError
from tagwright.store import keys, tables
from tagwright.store.database import Database
from tagwright.store.files import Files, MissingFileError
from tagwright.store.orphans import recorded_keys
from tagwright.store.scratch import scratch_folder

_SOURCE_FILE = re.compile(
    r".+\.(pyi?|ipynb|[jt]sx?|go|rs|java|kt|scala|rb|php|cs|c|cpp|h|swift|dart|ex|[rR]|jl|sql)"
)
_FOLDERS_SEARCHED = 200


def prepare_folder(folder: Path) -> None:
    """Create `folder` if need be. Refuse it if it is unmarked and holds source code."""
    advice = "Choose another folder with --store or TAGWRIGHT_STORE."
    try:
        folder.mkdir(parents=True, exist_ok=True)
        marked = (folder / keys.MARKER).exists()
    except OSError as error:
        raise SettingsError(f"{folder} cannot be the store ({error.strerror}). {advice}") from None
    if not marked and (source := _find_source(folder)):
        raise SettingsError(
            f"{folder} holds source code ({source}), so it is not a Tagwright store. {advice}"
        )
    if not os.access(folder, os.W_OK):
        raise SettingsError(f"This user may not write to {folder}. Change its owner. {advice}")


def _find_source(folder: Path) -> Path | None:
    for parent, _, names in islice(os.walk(folder), _FOLDERS_SEARCHED):
        for name in names:
            if _SOURCE_FILE.fullmatch(name):
                return Path(parent, name).relative_to(folder)
    return None


def pair(database: Database, files: Files) -> None:
    """Mark `files` as this database's, or refuse if the two do not belong together.

    To the wrong database every file is an orphan, and it would collect them all.
    """
    with database.read() as connection:
        store_id = connection.execute(select(tables.store.c.id)).scalar_one()
        recorded = recorded_keys(connection)
    if _owner(files) == store_id:
        return
    present = {
        key
        for prefix in (keys.BUNDLES, keys.DATASETS)
        for key in files.modified(prefix)
        if keys.is_own_key(key)
    }
    # A process that started beside this one may have marked the place and written to it since.
    if (present or recorded) and not present & recorded and _owner(files) != store_id:
        raise SettingsError(_mismatch(files, has_files=bool(present)))
    mark(files, store_id)


def mark(files: Files, store_id: str | None) -> None:
    with scratch_folder(files.scratch_root) as folder:
        marker = folder / keys.MARKER
        marker.write_text(json.dumps({"format": 1, "id": store_id}) + "\n")
        files.put(keys.MARKER, marker)


def _owner(files: Files) -> str | None:
    try:
        return json.loads(b"".join(files.stream(keys.MARKER)[1]))["id"]
    except (MissingFileError, ValueError, KeyError, TypeError):
        return None


def _mismatch(files: Files, *, has_files: bool) -> str:
    if has_files:
        return (
            f"The files in {files.location} belong to another database. Set "
            "TAGWRIGHT_DATABASE_URL to that one or restore it, or choose an empty place for files."
        )
    return (
        f"The database records files that are not in {files.location}. Set TAGWRIGHT_STORE_URL "
        "or --store to where they are, or copy them there."
    )
