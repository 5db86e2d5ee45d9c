"""The client's calls on models, versions, jobs and uploads."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Unpack

from tagwright.client.calls import PAGE, Calls, File, opened, present
from tagwright.client.keywords import LabelKeywords, ReadKeywords
from tagwright.client.transport import route
from tagwright.errors import JobFailedError
from tagwright.schemas.base import PRODUCTION
from tagwright.schemas.datasets import DatasetInfo, DatasetList
from tagwright.schemas.encoders import Encoder, EncoderList
from tagwright.schemas.jobs import Job, JobError, JobList, JobStatus
from tagwright.schemas.label_lists import LabelList
from tagwright.schemas.models import ModelDetail, ModelList, ModelSummary, VersionInfo
from tagwright.schemas.suspects import SuspectList
from tagwright.schemas.traffic import Traffic

OnProgress = Callable[[Job], None]

# A job outlives a restart of its server, so waiting for one bears a longer silence.
_PATIENCE_WHILE_WAITING = 3


class Management(Calls):
    def models(self) -> list[ModelSummary]:
        models: list[ModelSummary] = []
        while True:
            page = self._get("/models", ModelList, limit=PAGE, offset=len(models))
            models += page.models
            if not page.models or len(models) >= page.total:
                return models

    def model(self, name: str) -> ModelDetail:
        return self._get(route("models", name), ModelDetail)

    def version(
        self, model: str, version: int | str = PRODUCTION, *, labels: bool = True
    ) -> VersionInfo:
        """A version's parameters, columns and report. `version` is a number or an alias.

        Here and in `job` and `jobs`, `labels=False` leaves out the lists of labels.
        """
        path = route("models", model, "versions", version)
        return self._get(path, VersionInfo, labels=labels)

    def labels(
        self, model: str, version: int | str = PRODUCTION, **query: Unpack[LabelKeywords]
    ) -> LabelList:
        """A page of the labels in a version's report."""
        return self._get(route("models", model, "versions", version, "labels"), LabelList, **query)

    def job_labels(self, job_id: str, **query: Unpack[LabelKeywords]) -> LabelList:
        """The same for a job's report, such as an evaluation's."""
        return self._get(route("jobs", job_id, "labels"), LabelList, **query)

    def promote(self, model: str, version: int | str, *, alias: str = PRODUCTION) -> ModelDetail:
        """Point `alias` at `version`."""
        path = route("models", model, "aliases", alias)
        return self._send("PUT", path, ModelDetail, {"version": version}, repeatable=True)

    def rollback(self, model: str, *, to: int | None = None) -> ModelDetail:
        """Return `production` to where it was before. With `to`, only if that is this version."""
        path = route("models", model, "rollback")
        return self._call("POST", path, ModelDetail, params=present({"to": to}))

    def delete_alias(self, model: str, alias: str) -> None:
        self._transport.send("DELETE", route("models", model, "aliases", alias))

    def delete_version(self, model: str, version: int) -> None:
        self._transport.send("DELETE", route("models", model, "versions", version))

    def delete_model(self, model: str, *, force: bool = False) -> None:
        """With `force`, delete it even while it has aliases, and cancel its jobs."""
        self._transport.send("DELETE", route("models", model), params={"force": force})

    def export_version(
        self, model: str, path: str | os.PathLike[str], *, version: int | str = PRODUCTION
    ) -> Path:
        """Save a version's bundle. `path` is replaced only by a whole one."""
        self._download(route("models", model, "versions", version, "bundle"), path)
        return Path(path)

    def import_version(self, model: str, bundle: File, *, promote: bool = False) -> VersionInfo:
        """Add a bundle as a new version. A model's first version is always promoted."""
        path, headers = route("models", model, "versions"), {"Content-Type": "application/zip"}
        with opened(bundle) as file:
            return self._call(
                "POST",
                path,
                VersionInfo,
                params={"promote": promote},
                content=file,
                headers=headers,
            )

    def jobs(
        self,
        *,
        model: str | None = None,
        status: JobStatus | None = None,
        limit: int = PAGE,
        offset: int = 0,
        labels: bool = True,
    ) -> list[Job]:
        """Newest first."""
        query = {"model": model, "status": status, "limit": limit, "offset": offset}
        return self._get("/jobs", JobList, **query, labels=labels).jobs

    def job(self, job_id: str, *, labels: bool = True) -> Job:
        return self._get(route("jobs", job_id), Job, labels=labels)

    def cancel(self, job_id: str) -> Job:
        return self._call("POST", route("jobs", job_id, "cancel"), Job, repeatable=True)

    def wait(
        self, job: Job | str, *, timeout: float | None = None, on_progress: OnProgress | None = None
    ) -> Job:
        """Wait for a job to succeed, calling `on_progress` with it about once a second.

        Raises `JobFailedError` if it fails or is cancelled, and `TimeoutError` after `timeout`
        seconds, which leaves it running.
        """
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        job = self.job(job) if isinstance(job, str) else job
        while True:
            if on_progress:
                on_progress(job)
            if job.status == "succeeded":
                return job
            if job.finished_at:  # not `status`, of which a newer server may have more
                why = job.error or JobError(code="cancelled", detail=f"Job {job.id} was cancelled.")
                raise JobFailedError(why.detail, code=why.code, job_id=job.id)
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError(f"Job {job.id} is still {job.status} after {timeout:g} s.")
            # The server holds the request open, and must answer before the client gives up.
            longest = 1 if on_progress else min(30, self._transport.timeout / 2)
            job = self._call(
                "GET",
                route("jobs", job.id),
                Job,
                params={"wait": round(min(longest, left), 3)},
                retries=self._transport.retries * _PATIENCE_WHILE_WAITING,
            )

    def upload(self, file: File, **options: Unpack[ReadKeywords]) -> DatasetInfo:
        """Store a file of labelled rows, and say how it was read."""
        return self._send("POST", "/datasets", DatasetInfo, options, file)

    def encoders(self) -> list[Encoder]:
        """The pretrained text models that `train` may name."""
        return self._get("/encoders", EncoderList).encoders

    def datasets(self, *, limit: int = PAGE, offset: int = 0) -> list[DatasetInfo]:
        return self._get("/datasets", DatasetList, limit=limit, offset=offset).datasets

    def dataset(self, dataset_id: str) -> DatasetInfo:
        return self._get(route("datasets", dataset_id), DatasetInfo)

    def delete_dataset(self, dataset_id: str) -> None:
        self._transport.send("DELETE", route("datasets", dataset_id))

    def suspects(
        self, model: str, version: int | str = PRODUCTION, *, limit: int = PAGE, offset: int = 0
    ) -> SuspectList:
        """Training labels that are probably wrong, worst first."""
        path = route("models", model, "versions", version, "suspects")
        return self._get(path, SuspectList, limit=limit, offset=offset)

    def traffic(self, model: str, version: int | str = PRODUCTION, *, hours: int = 24) -> Traffic:
        """What a version has been predicting, and whether that has drifted."""
        return self._get(route("models", model, "traffic"), Traffic, version=version, hours=hours)
