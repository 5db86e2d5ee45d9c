"""A page of a report's labels, and replies without their lists of labels."""

from typing import Literal

from pydantic import BaseModel, Field

from tagwright.schemas.base import Request
from tagwright.schemas.jobs import Job
from tagwright.schemas.models import VersionInfo
from tagwright.schemas.report import LabelReport, Report

LabelOrder = Literal["name", "support", "precision", "recall", "f1", "auc"]

_NOTHING_SAID: dict[str, object] = {"label_descriptions": {}, "scheme": None}


class LabelQuery(Request):
    search: str = Field("", max_length=1000, description="Part of a name, in any letter case.")
    min_support: int = Field(0, ge=0, description="Only labels that this many rows have.")
    sort: LabelOrder = Field("support", description="A label that lacks the figure comes last.")
    descending: bool | None = Field(None, description="By default, only `support` descends.")
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, lt=2**31)


class ListedLabel(LabelReport):
    name: str


class LabelList(BaseModel):
    labels: list[ListedLabel]
    total: int = Field(description="The labels that match, on all pages.")


def page_of_labels(labels: dict[str, LabelReport], query: LabelQuery) -> LabelList:
    search = query.search.casefold()
    figures = {
        name: name.casefold() if query.sort == "name" else getattr(label, query.sort)
        for name, label in labels.items()
        if search in name.casefold() and label.support >= query.min_support
    }
    descending = query.sort == "support" if query.descending is None else query.descending
    names = [name for name, figure in figures.items() if figure is not None]
    names.sort(key=figures.__getitem__, reverse=descending)
    names += [name for name, figure in figures.items() if figure is None]
    page = names[query.offset : query.offset + query.limit]
    listed = [ListedLabel(name=name, **dict(labels[name])) for name in page]
    return LabelList(labels=listed, total=len(names))


def version_labels(version: VersionInfo) -> dict[str, LabelReport]:
    """A version with no report has names alone."""
    if version.report is not None:
        return version.report.labels
    unmeasured = LabelReport(support=0, precision=None, recall=None, f1=None, auc=None)
    return dict.fromkeys(version.labels, unmeasured)


def version_without_labels(version: VersionInfo) -> VersionInfo:
    emptied = {
        **_NOTHING_SAID,
        "labels": [],
        "cuts": version.cuts and {},
        "settings": version.settings and version.settings | _NOTHING_SAID,
        "report": _without_labels(version.report),
    }
    return version.model_copy(update=emptied)


def job_without_labels(job: Job) -> Job:
    settings = job.settings and job.settings | _NOTHING_SAID
    return job.model_copy(update={"result": _without_labels(job.result), "settings": settings})


def _without_labels(report: Report | None) -> Report | None:
    return report and report.model_copy(update={"labels": {}, "unseen_labels": {}})
