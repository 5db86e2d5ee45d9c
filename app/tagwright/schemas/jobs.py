"""A background job, as callers see it."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from tagwright.schemas.comparison import Comparison
from tagwright.schemas.report import Report

JobKind = Literal["train", "evaluate"]
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Progress(BaseModel):
    stage: str
    fraction: float = Field(ge=0, le=1)


class JobError(BaseModel):
    code: str
    detail: str


class Job(BaseModel):
    id: str
    kind: JobKind
    model: str
    dataset: str | None = Field(None, description="The first of `datasets`, if there is one.")
    datasets: list[str] = Field([], description="The uploads that it reads.")
    status: JobStatus
    queue_position: int | None = Field(None, description="1 is next; null unless queued.")
    progress: Progress
    version: int | None = Field(description="The version published, or the one evaluated.")
    promoted: bool | None
    result: Report | None
    comparison: Comparison | None = Field(None, description="With `against`, or from the gate.")
    settings: dict[str, Any] | None = Field(None, description="What a training was asked for.")
    retrains: bool = Field(False, description="Whether it trains on the whole pool.")
    change: int | None = Field(None, description="The change that put its rows in the pool.")
    added: int | None = None
    changed: int | None = None
    unchanged: int | None = None
    error: JobError | None
    warnings: list[str] = Field([], description="From reading the data, then from the work itself.")
    attempts: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @property
    def finished(self) -> bool:
        return self.status not in ("queued", "running")


class JobList(BaseModel):
    jobs: list[Job]
    total: int
