"""Stored models and their versions."""

from datetime import datetime

from pydantic import BaseModel, Field

from tagwright.schemas.info import ModelInfo
from tagwright.schemas.params import Algorithm
from tagwright.schemas.report import Metrics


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


class VersionInfo(ModelInfo):
    model: str
    version: int
    aliases: list[str]
    size_bytes: int
    created_at: datetime
    job_id: str | None = Field(description="Null for an imported version.")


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


class ModelList(BaseModel):
    models: list[ModelSummary]
    total: int
