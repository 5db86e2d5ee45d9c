"""A background job, as callers see it."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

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
    dataset: str | None = Field(None, description="The upload that it reads; null for inline rows.")
    status: JobStatus
    progress: Progress
    version: int | None = Field(description="The version published, or the one evaluated.")
    promoted: bool | None
    result: Report | None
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
