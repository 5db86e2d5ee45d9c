"""Gathers what the gate needs to know of a model's past."""

from contextlib import suppress
from typing import TYPE_CHECKING

from tagwright.errors import BundleError, EncoderError, InvalidInputError, NotFoundError
from tagwright.rows.labels import label_key
from tagwright.runtime.jobs.encoding import load_version
from tagwright.runtime.jobs.tasks import Run
from tagwright.runtime.jobs.training_data import TrainingData, pooled_rows
from tagwright.schemas.models import VersionInfo
from tagwright.schemas.requests import IF_BETTER, UNLESS_WORSE, TrainPlan
from tagwright.schemas.rows import Change
from tagwright.service.intake import version_columns
from tagwright.service.plans import has_kept_rows
from tagwright.store.models.catalog import read_entry
from tagwright.store.models.models import read_version
from tagwright.store.pool.changes import changes_since, read_model, trained_through
from tagwright.store.pool.reading import PoolReader

if TYPE_CHECKING:
    from tagwright.tagger import Tagger
    from tagwright.training.gate import GateContext

_MOST_EARLIER_VERSIONS = 50


def gate_context(
    run: Run,
    reader: PoolReader,
    production: VersionInfo,
    plan: TrainPlan,
    data: TrainingData,
    retrains: bool,
) -> "GateContext":
    from tagwright.training.gate import GateContext, best_version

    connection, model = reader.connection, reader.model
    fallbacks = read_entry(connection, model).fallbacks[:_MOST_EARLIER_VERSIONS]
    earlier = {number: read_version(connection, model, number) for number in fallbacks}
    best = best_version(production, earlier)
    benchmark = None if best is None else load_if_whole(run, model, best)
    since = changes_since(connection, model, trained_through(connection, model, production.version))
    emptied, pool = [], None
    if retrains and has_kept_rows(production):
        scheme = reader.history.scheme
        sent = filter(None, map(scheme.canonical, data.dataset.label_names))
        used = {label_key(each) for name in sent for each in (name, *scheme.ancestors(name))}
        emptied = [
            name
            for name in production.labels
            if label_key(scheme.canonical(name) or name) not in used
        ]
    elif not retrains:
        with suppress(InvalidInputError, BundleError, NotFoundError):
            pool = pooled_rows(reader, version_columns(run.store, model, production.version))
    return GateContext(
        model=model,
        rule=IF_BETTER if plan.promote == IF_BETTER else UNLESS_WORSE,
        against=production.version,
        incumbent_info=production,
        earlier=earlier,
        benchmark=None if best is None or benchmark is None else (best, benchmark),
        changes=data.changes,
        new_changes={
            each.id: _in_words(each) for each in since if each.kind in ("rows", "feedback")
        },
        emptied=emptied,
        rolled_back=read_model(connection, model).rolled_back,
        pool_rows=pool.dataset if pool else None,
    )


def load_if_whole(run: Run, model: str, version: int) -> "Tagger | None":
    """A file that an earlier version has lost must not stop a successor."""
    with suppress(NotFoundError, BundleError, EncoderError):
        return load_version(run, model, version)
    return None


def _in_words(change: Change) -> str:
    """With no name of a key or a file, since a predict key can read why a version was held."""
    what = "feedback" if change.kind == "feedback" else "rows added"
    return f"{what} on {change.created_at.day} {change.created_at:%B at %H:%M} UTC"
