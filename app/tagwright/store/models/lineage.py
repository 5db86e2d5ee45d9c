"""How each version was made, and the files of the rows that it keeps."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from tagwright.schemas.models import VersionData
from tagwright.store.database.tables import versions
from tagwright.store.models.catalog import read_entry


@dataclass(frozen=True)
class Lineage:
    """An imported version has only a number and a bundle.

    The feedback that a version took in is kept apart from its other rows. A retraining starts
    from those other rows and the feedback of that day, so what was deleted since does not return.
    """

    version: int
    bundle_id: str
    settings: dict[str, object] | None
    data: VersionData | None
    rows_file_id: str | None
    feedback_file_id: str | None

    @property
    def file_ids(self) -> list[str]:
        return [each for each in (self.rows_file_id, self.feedback_file_id) if each]


def read_lineage(connection: Connection, name: str, ref: int | str) -> Lineage:
    version = read_entry(connection, name).resolve(name, ref)
    wanted = versions.c["bundle_id", "settings", "data", "rows_file_id", "feedback_file_id"]
    row = connection.execute(select(*wanted).filter_by(model=name, version=version)).one()
    fields = row._asdict()
    fields["data"] = row.data and VersionData(**row.data)
    return Lineage(version, **fields)
