"""Stored models and their versions."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from tagwright.schemas.info import ModelInfo
from tagwright.schemas.params import Algorithm
from tagwright.schemas.report import Metrics

AbsentLabels = Literal["negative", "unknown"]


class VersionSummary(BaseModel):
    version: int
    algorithm: Algorithm
    description: str | None
    n_rows: int
    n_features: int
    n_labels: int
    metrics: Metrics | None
    aliases: list[str]
    size_bytes: int
    created_at: datetime
    held: str | None = Field(None, description="Why it was not promoted, until it is.")
    holds_erased_rows: bool = False


class VersionData(BaseModel):
    """What a version was trained on."""

    datasets: list[str] = Field(
        [], description="Uploads, with those of earlier retrainings. They may have been deleted."
    )
    absent_labels: AbsentLabels = "negative"
    n_feedback: int = 0
    retrained_from: int | None = None
    kept: bool = Field(False, description="Whether its rows are in the pool, for retraining.")
    last_change: int | None = Field(None, description="The pool's newest change at the time.")


class VersionInfo(ModelInfo):
    model: str
    version: int
    n_labels: int | None = None
    aliases: list[str]
    size_bytes: int
    created_at: datetime
    held: str | None = Field(None, description="Why it was not promoted, until it is.")
    holds_erased_rows: bool = False
    job_id: str | None = Field(description="Null for an imported version.")
    settings: dict[str, Any] | None = Field(None, description="As asked for; null if imported.")
    data: VersionData | None = Field(None, description="Null for an imported version.")


class ModelSummary(BaseModel):
    name: str
    aliases: dict[str, int]
    latest: int | None = Field(description="Null for a model that has no version yet.")
    n_versions: int
    updated_at: datetime
    load_errors: dict[int, str] = Field(
        {}, description="Versions that this server could not load, and why."
    )


class ModelDetail(ModelSummary):
    versions: list[VersionSummary]
    rollback_to: int | None = Field(None, description="What a rollback would return to.")
    rolled_back: bool = Field(False, description="Whether a rollback is holding new versions back.")
    rows_changed: int = Field(0, description="Since `production` was trained.")


class ModelList(BaseModel):
    models: list[ModelSummary]
    total: int
