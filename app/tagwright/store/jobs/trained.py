"""Publishes what a training job made: the version, its kept rows and, if it may, the alias."""

from dataclasses import dataclass

from sqlalchemy import Connection, Row, select, update

from tagwright.schemas.base import PRODUCTION
from tagwright.schemas.comparison import Comparison
from tagwright.schemas.info import ModelInfo
from tagwright.schemas.models import VersionData
from tagwright.store.database.tables import aliases, versions
from tagwright.store.feedback import Snapshot, read_totals
from tagwright.store.files.orphans import held_file_ids
from tagwright.store.jobs.repeats import signature
from tagwright.store.models.publishing import add_version, promote_for_job
from tagwright.store.uploads import StagedFile


@dataclass(frozen=True)
class Gate:
    """The ruling on a version that is to be promoted only if it is better."""

    comparison: Comparison
    passed: bool


@dataclass
class Trained:
    info: ModelInfo
    size_bytes: int
    settings: dict[str, object] | None = None
    data: VersionData | None = None
    rows: StagedFile | str | None = None
    """What to keep: a new file, or the id of one that the store has."""
    feedback_rows: StagedFile | None = None
    feedback: Snapshot | None = None
    gate: Gate | None = None
    warnings: tuple[str, ...] = ()
    warning_if_promoted: str | None = None


def publish_trained(
    connection: Connection, job: Row, bundle_id: str, trained: Trained
) -> tuple[list[str], dict[str, object]]:
    """Returns the warnings for the job, and the other values of its record."""
    name, gate = job.model, trained.gate
    version = add_version(connection, name, bundle_id, trained.size_bytes, trained.info, job.id)
    _record_origin(connection, name, version, trained)
    warnings = [*trained.warnings, *trained.info.warnings]

    obstacle = None
    if _lost_feedback(connection, name, trained.feedback):
        obstacle = "Feedback was deleted while the job ran, and this version may have learnt it."
        warnings.append(f"{obstacle} Retrain to leave it out.")
    if gate and _production(connection, name) != gate.comparison.against:
        obstacle = f"`{PRODUCTION}` moved while the job ran, so the comparison is out of date."
    wanted = job.promote if gate is None else gate.passed and obstacle is None
    promoted = wanted and promote_for_job(connection, name, version, job.number)
    if promoted and trained.warning_if_promoted:
        warnings.append(trained.warning_if_promoted)

    values: dict[str, object] = {"version": version, "promoted": promoted, "signature": None}
    if gate:
        comparison = values["comparison"] = gate.comparison.model_dump(mode="json")
        if gate.passed and not promoted:
            obstacle = obstacle or f"`{PRODUCTION}` was moved after the job was submitted."
            comparison["reason"] = f"{obstacle} It was not promoted: retrain, or do so yourself."
    if job.signature and trained.feedback and trained.data and obstacle is None:
        # The same request would do this work again for as long as these two stand.
        production = version if promoted else trained.data.retrained_from
        request = job.signature.partition(":")[0]
        values["signature"] = signature(request, production, trained.feedback.revision)
    return warnings, values


def _lost_feedback(connection: Connection, name: str, taken: Snapshot | None) -> bool:
    if taken is None or taken.n_rows == 0:
        return False
    return taken.deletions != read_totals(connection, name).feedback_deletions


def _record_origin(connection: Connection, name: str, version: int, trained: Trained) -> None:
    rows, feedback = trained.rows, trained.feedback_rows
    if isinstance(rows, StagedFile):
        rows = rows.settle(connection)
    elif rows not in held_file_ids(connection):
        rows = feedback = None  # The version that lent them was deleted while the job ran.
    data = trained.data and trained.data.model_dump() | {"kept": rows is not None}
    connection.execute(
        update(versions)
        .filter_by(model=name, version=version)
        .values(
            settings=trained.settings,
            data=data,
            rows_file_id=rows,
            feedback_file_id=feedback and feedback.settle(connection),
        )
    )


def _production(connection: Connection, name: str) -> int | None:
    return connection.scalar(select(aliases.c.version).filter_by(model=name, alias=PRODUCTION))
