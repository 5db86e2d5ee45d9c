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


class VersionData(BaseModel):
    """What a version was trained on."""

    datasets: list[str] = Field(
        [], description="Uploads, with those of earlier retrainings. They may have been deleted."
    )
    absent_labels: AbsentLabels = "negative"
    n_feedback: int = 0
    retrained_from: int | None = None
    kept: bool = Field(False, description="Whether the version has its rows, for retraining.")


class VersionInfo(ModelInfo):
    model: str
    version: int
    n_labels: int | None = None
    aliases: list[str]
    size_bytes: int
    created_at: datetime
    job_id: str | None = Field(description="Null for an imported version.")
    settings: dict[str, Any] | None = Field(None, description="As asked for; null if imported.")
    data: VersionData | None = Field(None, description="Null for an imported version.")


class ModelSummary(BaseModel):
    name: str
    aliases: dict[str, int]
    latest: int
    n_versions: int
    updated_at: datetime
    load_errors: dict[int, str] = Field(
        {}, description="Versions that this server could not load, and why."
    )


class ModelDetail(ModelSummary):
    versions: list[VersionSummary]
    rollback_to: int | None = Field(None, description="What a rollback would return to.")


class ModelList(BaseModel):
    models: list[ModelSummary]
    total: int
