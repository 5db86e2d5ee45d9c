"""What a retraining takes over from `production`, and what it needs of the pool."""

from typing import Any

from tagwright.errors import ConflictError
from tagwright.rows.scheme import Scheme, amended
from tagwright.schemas.models import VersionInfo
from tagwright.schemas.requests import TrainPlan
from tagwright.schemas.rows import RowFilter
from tagwright.store.pool.reading import PoolReader

# These became part of the model's scheme when the version was promoted.
_OF_LABELS = ("scheme", "label_map", "ignore_labels", "label_descriptions")


def retraining_plan(production: VersionInfo | None, changes: dict[str, Any]) -> TrainPlan:
    """`changes` has the fields that the caller gave."""
    settings: dict[str, Any] = {}
    if production is not None:
        # An import has its parameters as they were picked, and not as they were asked for.
        recorded = TrainPlan.model_fields.keys() - {"params", "scaling"}
        settings = production.settings or production.model_dump(include=recorded, exclude_none=True)
        settings = {name: value for name, value in settings.items() if name not in _OF_LABELS}
        if changes.get("encoder", production.encoder) is None:
            settings["fine_tune"] = False
        if changes.get("algorithm", production.algorithm) != production.algorithm:
            settings["params"] = {}
            if changes["algorithm"] == "tmlc":
                settings["shortlist"] = None
    return TrainPlan.parse(settings | {"absent_labels": "unknown"} | changes)


def retraining_scheme(current: Scheme, plan: TrainPlan, changes: dict[str, Any]) -> Scheme:
    said = {name: getattr(plan, name) for name in _OF_LABELS if name in changes}
    return Scheme.of(amended(current.described, **said)) if said else current


def has_kept_rows(version: VersionInfo) -> bool:
    return bool(version.data and version.data.kept)


def check_retrainable(reader: PoolReader, production: VersionInfo | None) -> None:
    """Feedback alone must not stand in for rows that were never kept."""
    if production is None or has_kept_rows(production):
        if not reader.page(RowFilter(), 1, 0):
            raise ConflictError(
                f"Model {reader.model!r} has no rows. Add some first, with labels or without.",
                code="data_not_kept",
            )
    elif not reader.has_file_rows():
        uploads = ", ".join(production.data.datasets[:10] if production.data else ())
        raise ConflictError(
            f"Version {production.version} of {production.model!r} has no kept rows: it was "
            "imported, made by an earlier release, or trained with `keep_data: false`. Give its "
            f"data as `datasets`, or train it again.{uploads and f' Its uploads were {uploads}.'}",
            code="data_not_kept",
        )
