"""What a worker and its child process say to each other.

The child gets paths and never opens the store: at its low priority it could hold the database's
lock for a long time.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tagwright.schemas.info import ModelInfo
from tagwright.schemas.jobs import JobError, Progress
from tagwright.schemas.report import Report


@dataclass(frozen=True)
class Train:
    dataset: Path
    spec: dict[str, Any]
    bundle: Path
    """Where to write the result."""
    cores: int
    memory_bytes: int
    dask_address: str | None
    dask_patience_seconds: float


@dataclass(frozen=True)
class Evaluate:
    dataset: Path
    bundle: Path


@dataclass(frozen=True)
class Started:
    pid: int


@dataclass(frozen=True)
class Failed:
    error: JobError
    retry: bool = False
    """Whether another attempt could end differently."""
    trace: str | None = None


Order = Train | Evaluate
Outcome = ModelInfo | Report | Failed
Message = Started | Progress | Outcome
