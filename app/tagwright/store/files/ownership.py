"""Keeps the store out of other people's folders, and each database with its own files."""

import json
import os
import re
from pathlib import Path

from sqlalchemy import select

from tagwright.errors import SettingsError
from tagwright.store.database import tables
from tagwright.store.database.connection import Database
from tagwright.store.files import names
from tagwright.store.files.orphans import recorded_keys, stored_files
from tagwright.store.files.places import Files, MissingFileError
from tagwright.store.files.scratch import disk_faults_reported, scratch_folder

# What a checkout or a new volume brings along, and what a store that has lost its marker holds.
_EXPECTED = re.compile(
    r"\..*|README\.md|lost\+found|tagwright\.db.*|bundles|datasets|scratch|set-aside"
    r"|encoders|embeddings"
)


def claim_folder(folder: Path) -> Path:
    """Create and mark `folder` if need be. An unmarked one must hold nothing of anyone else's."""
    folder = folder.expanduser().absolute()
    advice = "Choose another folder with --store or TAGWRIGHT_STORE."
    try:
        folder.mkdir(parents=True, exist_ok=True)
        present = [path.name for path in folder.iterdir()]
    except OSError as error:
        raise SettingsError(f"{folder} cannot be the store ({error.strerror}). {advice}") from None
    if not os.access(folder, os.W_OK):
        raise SettingsError(f"This user may not write to {folder}. Change its owner. {advice}")
    if names.MARKER not in present:
        if foreign := [name for name in present if not _EXPECTED.fullmatch(name)]:
            raise SettingsError(
                f"{folder} holds {min(foreign)} and no {names.MARKER}, so it is not a Tagwright "
                f"store. {advice} To use it all the same, create that file in it, empty."
            )
        with disk_faults_reported():
            (folder / names.MARKER).touch()
    return folder


def pair(database: Database, files: Files) -> None:
    """Mark `files` as this database's, or refuse if the two do not belong together.

    To the wrong database every file is an orphan, and it would collect them all.
    """
    with database.read() as connection:
        store_id = connection.execute(select(tables.store.c.id)).scalar_one()
        recorded = recorded_keys(connection)
    if _owner(files) == store_id:
        return
    present = stored_files(files).keys()
    both_empty = not present and not recorded
    # A process that started beside this one may have marked the place and written to it since.
    if not (both_empty or present & recorded or _owner(files) == store_id):
        raise SettingsError(_mismatch(files, has_files=bool(present)))
    with scratch_folder(files.scratch_root) as folder:
        marker = folder / names.MARKER
        marker.write_text(json.dumps({"format": 1, "id": store_id}) + "\n")
        files.put(names.MARKER, marker)


def _owner(files: Files) -> str | None:
    try:
        _, chunks = files.stream(names.MARKER)
        return json.loads(b"".join(chunks))["id"]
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
