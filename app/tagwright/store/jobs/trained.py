"""Publishes what a training job made: the version and, if it may, the alias."""

from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection, Row, update

from tagwright.schemas.base import PRODUCTION
from tagwright.schemas.comparison import Comparison
from tagwright.schemas.info import ModelInfo
from tagwright.schemas.models import VersionData
from tagwright.schemas.scheme import LabelScheme
from tagwright.schemas.suspects import Suspect
from tagwright.store.access.events import record_event
from tagwright.store.database.tables import versions
from tagwright.store.jobs.repeats import signature
from tagwright.store.models.catalog import production_of
from tagwright.store.models.publishing import add_version, promote_for_job
from tagwright.store.pool.changes import PoolState, last_change, read_model
from tagwright.store.pool.labels import propose_scheme
from tagwright.store.pool.reading import PoolReader
from tagwright.store.pool.tables import changes
from tagwright.store.review import refill_queue

_SUSPECTS_TO_ASK = 50


class ReviewRows(NamedTuple):
    """Rows of the pool that a version would have people judge, best first."""

    numbers: list[int]
    suggested: list[list[str]]


@dataclass
class Trained:
    info: ModelInfo
    size_bytes: int
    checksum: str | None = None
    settings: dict[str, object] | None = None
    data: VersionData | None = None
    pool: PoolState = field(default_factory=PoolState)
    """What it was trained on."""
    scheme: LabelScheme | None = None
    """Its own, if its request said something of the labels."""
    comparison: Comparison | None = None
    """The gate's, if the job asked for a gate."""
    passed: bool = True
    warnings: list[str] = field(default_factory=list)
    warning_if_promoted: str | None = None
    to_ask: ReviewRows = field(default_factory=lambda: ReviewRows([], []))
    """Unlabelled rows."""
    suspects: list[Suspect] = field(default_factory=list)


def is_outdated_by_erasure(connection: Connection, model: str, trained: Trained) -> bool:
    """A row that was erased while the job ran must not be in its version."""
    return last_change(connection, model, changes.c.kind == "erase") > trained.pool.last_change


def publish_trained(
    connection: Connection, job: Row, bundle_id: str, trained: Trained
) -> tuple[list[str], dict[str, object]]:
    """Returns the warnings for the job, and the other values of its record."""
    name, comparison, pool = job.model, trained.comparison, trained.pool
    version = _add(connection, job, bundle_id, trained)
    warnings, obstacle = [*trained.warnings, *trained.info.warnings], None
    if job.retrains and pool.removals != read_model(connection, name).removals:
        obstacle = "A change was taken back while the job ran, and this version may have learnt it."
        warnings.append(f"{obstacle} Retrain to leave it out.")
    if comparison and production_of(connection, name) != comparison.against:
        obstacle = f"`{PRODUCTION}` moved while the job ran, so the comparison is out of date."
    wanted = job.promote if comparison is None else trained.passed and obstacle is None
    promoted = wanted and promote_for_job(connection, name, version, job.number)
    values: dict[str, object] = {"version": version, "promoted": promoted, "signature": None}
    if promoted:
        record_event(connection, job.who, "promote", name, version=version, job=job.id)
        warnings += filter(None, [trained.warning_if_promoted])
        refill_queue(connection, name, *trained.to_ask, "unlabelled")
        refill_queue(connection, name, *_unsettled(connection, name, trained.suspects), "suspect")
    elif comparison:
        if trained.passed:
            obstacle = obstacle or f"`{PRODUCTION}` was moved after the job was submitted."
            comparison.reason = f"Not promoted. {obstacle} Retrain, or promote it yourself."
        held = update(versions).filter_by(model=name, version=version)
        connection.execute(held.values(held=comparison.reason))
        reason = comparison.reason.removeprefix("Not promoted. ")
        warnings.append(f"Version {version} was held back, and is not in `{PRODUCTION}`. {reason}")
    if comparison:
        values["comparison"] = comparison.model_dump(mode="json")
    if job.signature and trained.data and obstacle is None:
        # The same request would do this work again for as long as these two stand.
        production = version if promoted else trained.data.retrained_from
        values["signature"] = signature(job.signature.partition(":")[0], production, pool.revision)
    return warnings, values


def _unsettled(connection: Connection, model: str, suspects: list[Suspect]) -> ReviewRows:
    """The rows of the worst suspects that nobody has settled, each with its suspects turned."""
    doubted: dict[int, set[str]] = {}
    for suspect, row in PoolReader(connection, model).unsettled(suspects):
        if row and len(doubted) < _SUSPECTS_TO_ASK:
            labels = doubted.setdefault(row.number, set(row.merged.labels))
            labels ^= {suspect.label}
    return ReviewRows(list(doubted), list(map(sorted, doubted.values())))


def _add(connection: Connection, job: Row, bundle_id: str, trained: Trained) -> int:
    version = add_version(
        connection,
        job.model,
        bundle_id,
        trained.size_bytes,
        trained.info,
        job.id,
        trained.checksum,
        settings=trained.settings,
        data=trained.data and trained.data.model_dump(),
        base=trained.pool.base,
        # A `/train` learns none of the feedback, however old.
        last_change=trained.pool.last_change if job.retrains else 0,
    )
    own = (changes.c.id == job.change) & (changes.c.kind == "train")
    connection.execute(update(changes).where(own).values(version=version))
    # A scheme that a person has stored since is their later word.
    edited = last_change(
        connection, job.model, changes.c.kind == "scheme", changes.c.version.is_(None)
    )
    if trained.scheme is not None and edited <= trained.pool.last_change:
        propose_scheme(connection, job.model, job.who, trained.scheme, version)
    return version
