"""The client's calls on models, jobs, uploads and feedback: all that take no rows."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO, Unpack
from urllib.parse import quote

import httpx

from tagwright.client.keywords import LabelKeywords, ReadKeywords
from tagwright.client.rows import to_json
from tagwright.client.transport import Reply, Transport, parse, route
from tagwright.errors import InvalidInputError, JobFailedError
from tagwright.schemas.base import PRODUCTION
from tagwright.schemas.datasets import DatasetInfo, DatasetList
from tagwright.schemas.encoders import Encoder, EncoderList
from tagwright.schemas.feedback import FeedbackList
from tagwright.schemas.jobs import Job, JobError, JobList, JobStatus
from tagwright.schemas.label_lists import LabelList
from tagwright.schemas.models import ModelDetail, ModelList, ModelSummary, VersionInfo
from tagwright.schemas.suspects import SuspectList
from tagwright.schemas.traffic import Traffic

File = str | os.PathLike[str] | BinaryIO
OnProgress = Callable[[Job], None]

_PAGE = 100
# A job outlives a restart of its server, so waiting for one bears a longer silence.
_PATIENCE_WHILE_WAITING = 3


class Management:
    _transport: Transport

    def models(self) -> list[ModelSummary]:
        models: list[ModelSummary] = []
        while True:
            page = self._get("/models", ModelList, limit=_PAGE, offset=len(models))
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
        return self._get(path, VersionInfo, labels=_unless_true(labels))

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
        return parse(self._send_json("PUT", path, {"version": version}), ModelDetail)

    def rollback(self, model: str) -> ModelDetail:
        """Return `production` to where it was before."""
        return parse(self._transport.send("POST", route("models", model, "rollback")), ModelDetail)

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
        target = Path(path)
        source = route("models", model, "versions", version, "bundle")
        partial = target.parent.resolve(strict=True) / f"{target.name}.{os.getpid()}.part"
        response = self._transport.send("GET", source, stream=True)
        try:
            with partial.open("wb") as file:
                file.writelines(response.iter_bytes())
            partial.replace(target)
        except httpx.RequestError as error:
            raise self._transport.unreachable(error) from error
        finally:
            response.close()
            partial.unlink(missing_ok=True)
        return target

    def import_version(self, model: str, bundle: File, *, promote: bool = False) -> VersionInfo:
        """Add a bundle as a new version. A model's first version is always promoted."""
        with _opened(bundle) as file:
            reply = self._transport.send(
                "POST",
                route("models", model, "versions"),
                params={"promote": True} if promote else None,
                content=file,
                headers={"Content-Type": "application/zip"},
            )
        return parse(reply, VersionInfo)

    def jobs(
        self,
        *,
        model: str | None = None,
        status: JobStatus | None = None,
        limit: int = _PAGE,
        offset: int = 0,
        labels: bool = True,
    ) -> list[Job]:
        """Newest first."""
        query = {"model": model, "status": status, "limit": limit, "offset": offset}
        return self._get("/jobs", JobList, **query, labels=_unless_true(labels)).jobs

    def job(self, job_id: str, *, labels: bool = True) -> Job:
        return self._get(route("jobs", job_id), Job, labels=_unless_true(labels))

    def cancel(self, job_id: str) -> Job:
        path = route("jobs", job_id, "cancel")
        return parse(self._transport.send("POST", path, repeatable=True), Job)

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
            if job.finished:
                why = job.error or JobError(code="cancelled", detail=f"Job {job.id} was cancelled.")
                raise JobFailedError(why.detail, code=why.code, job_id=job.id)
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError(f"Job {job.id} is still {job.status} after {timeout:g} s.")
            # The server holds the request open, and must answer before the client gives up.
            longest = 1 if on_progress else min(30, self._transport.timeout / 2)
            reply = self._transport.send(
                "GET",
                route("jobs", job.id),
                params={"wait": round(min(longest, left), 3)},
                retries=self._transport.retries * _PATIENCE_WHILE_WAITING,
            )
            job = parse(reply, Job)

    def upload(self, file: File, **options: Unpack[ReadKeywords]) -> DatasetInfo:
        """Store a file of labelled rows, and say how it was read."""
        return parse(self._post_file("/datasets", file, options), DatasetInfo)

    def encoders(self) -> list[Encoder]:
        """The pretrained text models that `train` may name."""
        return self._get("/encoders", EncoderList).encoders

    def datasets(self, *, limit: int = _PAGE, offset: int = 0) -> list[DatasetInfo]:
        return self._get("/datasets", DatasetList, limit=limit, offset=offset).datasets

    def dataset(self, dataset_id: str) -> DatasetInfo:
        return self._get(route("datasets", dataset_id), DatasetInfo)

    def delete_dataset(self, dataset_id: str) -> None:
        self._transport.send("DELETE", route("datasets", dataset_id))

    def feedback(self, model: str, *, limit: int = _PAGE, offset: int = 0) -> FeedbackList:
        path = route("models", model, "feedback")
        return self._get(path, FeedbackList, limit=limit, offset=offset)

    def delete_feedback(self, model: str, row_id: str | int) -> None:
        if row_id == "":
            raise InvalidInputError("The id is empty. To delete all, call `clear_feedback`.")
        # An id is the user's own, and may be a path or a URL. Escaped, no part of it is a step.
        escaped = quote(str(row_id), safe="").replace(".", "%2E")
        self._transport.send("DELETE", f"{route('models', model, 'feedback')}/{escaped}")

    def clear_feedback(self, model: str) -> None:
        self._transport.send("DELETE", route("models", model, "feedback"), params={"all": True})

    def suspects(
        self, model: str, version: int | str = PRODUCTION, *, limit: int = _PAGE, offset: int = 0
    ) -> SuspectList:
        """Training labels that are probably wrong, worst first."""
        path = route("models", model, "versions", version, "suspects")
        return self._get(path, SuspectList, limit=limit, offset=offset)

    def traffic(self, model: str, version: int | str = PRODUCTION, *, hours: int = 24) -> Traffic:
        """What a version has been predicting, and whether that has drifted."""
        return self._get(route("models", model, "traffic"), Traffic, version=version, hours=hours)

    def _get(self, path: str, kind: type[Reply], **query: Any) -> Reply:
        params = {name: value for name, value in query.items() if value is not None}
        return parse(self._transport.send("GET", path, params=params), kind)

    def _send_json(
        self,
        method: str,
        path: str,
        body: Mapping[str, Any],
        *,
        headers: Mapping[str, str] | None = None,
        repeatable: bool = True,
    ) -> httpx.Response:
        return self._transport.send(
            method,
            path,
            content=to_json({name: value for name, value in body.items() if value is not None}),
            headers={"Content-Type": "application/json", **(headers or {})},
            repeatable=repeatable,
        )

    def _post_file(
        self, path: str, file: File, fields: Mapping[str, Any], **request: Any
    ) -> httpx.Response:
        form = {name: _form_value(value) for name, value in fields.items() if value is not None}
        with _opened(file) as source:
            return self._transport.send("POST", path, data=form, files={"file": source}, **request)


def _unless_true(flag: bool) -> bool | None:
    """The default is not sent, since an older server would refuse the parameter."""
    return None if flag else False


def _opened(file: File) -> AbstractContextManager[BinaryIO]:
    """A caller's own file object is left open."""
    return Path(file).open("rb") if isinstance(file, str | os.PathLike) else nullcontext(file)


def _form_value(value: Any) -> str | bytes:
    if isinstance(value, os.PathLike):
        return Path(value).read_bytes()
    return value if isinstance(value, str) else to_json(value)
