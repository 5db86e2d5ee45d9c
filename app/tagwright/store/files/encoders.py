"""The files of pretrained encoders, each kept once under its checksum.

No record names them and the collector leaves them alone: the operator's table bounds their number,
and a version that lost its encoder could not answer.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from tagwright.errors import EncoderError
from tagwright.pretrained.files import ModelFiles
from tagwright.pretrained.loading import find_in_table
from tagwright.pretrained.table import Entry, Table, has_extra
from tagwright.schemas.encoders import Encoder, EncoderDetails, EncoderList
from tagwright.store.files.places import Files, MissingFileError
from tagwright.store.files.scratch import scratch_folder

_FOLDER = "encoders"


class Encoders:
    def __init__(self, files: Files, table: Table) -> None:
        self._files = files
        self.table = table

    def listing(self) -> EncoderList:
        present = self._files.modified(_FOLDER)
        encoders = []
        for entry in self.table.entries.values():
            checksum = self.checksum_of(entry)
            encoders.append(
                Encoder(
                    name=entry.name,
                    hub_id=entry.hub_id,
                    description=entry.description,
                    license=entry.license,
                    checksum=checksum,
                    stored=checksum is not None and _archive_key(checksum) in present,
                )
            )
        return EncoderList(encoders=encoders, total=len(encoders), available=has_extra())

    def checksum_of(self, entry: Entry) -> str | None:
        """The one that pins it, or else that of the files that last came from its source."""
        if entry.checksum is not None:
            return entry.checksum
        try:
            return json.loads(b"".join(self._files.stream(_source_key(entry))[1]))["checksum"]
        except (MissingFileError, ValueError):
            return None

    @contextmanager
    def archive(self, checksum: str) -> Iterator[Path]:
        try:
            with self._files.fetch(_archive_key(checksum)) as path:
                yield path
        except MissingFileError:
            raise missing_encoder(checksum) from None

    def read(self, name: str, details: EncoderDetails) -> ModelFiles:
        """A stored version's encoder. This never downloads."""
        with self.archive(details.checksum) as path:
            return ModelFiles.unpack(path, details.checksum)

    def add(self, checksum: str, archive: Path, entry: Entry | None = None) -> None:
        """Store an archive from a scratch folder, and note that it came from `entry`."""
        if archive.exists():  # Otherwise the store has it, if only since an earlier try.
            self._files.put(_archive_key(checksum), archive)
        if entry is not None and self.checksum_of(entry) != checksum:
            note = archive.with_suffix(".json")
            note.write_text(json.dumps({"source": entry.source, "checksum": checksum}) + "\n")
            self._files.put(_source_key(entry), note)

    def admit(self, name: str, details: EncoderDetails) -> ModelFiles:
        """The encoder of a bundle from outside, which the table must have. It is stored here."""
        candidates = self.table.candidates(name, details)
        if details.checksum in map(self.checksum_of, candidates):
            with suppress(EncoderError):
                return self.read(name, details)
        with scratch_folder(self._files.scratch_root) as folder:
            entry, files = find_in_table(name, details, self.table, folder)
            files.pack(folder / "encoder.zip")
            self.add(files.checksum, folder / "encoder.zip", entry)
        return files


def missing_encoder(checksum: str) -> EncoderError:
    return EncoderError(
        f"The file {_archive_key(checksum)} is missing from the store. Restore it from a backup. "
        "Training with that encoder also stores it again."
    )


def _archive_key(checksum: str) -> str:
    return f"{_FOLDER}/{checksum}.zip"


def _source_key(entry: Entry) -> str:
    return f"{_FOLDER}/source-{sha256(entry.source.encode()).hexdigest()}.json"
