"""Replies of the service, laid out for a person."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING

from tagwright.cli.terminal import count, note, print_table, say

if TYPE_CHECKING:
    from tagwright.schemas.datasets import DatasetInfo
    from tagwright.schemas.jobs import Job
    from tagwright.schemas.models import ModelDetail, ModelSummary, VersionInfo
    from tagwright.schemas.report import Report

_LABELS_SHOWN = 20
_NAMES_SHOWN = 8
_METHODS = {
    "cross_validation": "by cross-validation",
    "holdout": "held out of training",
    "evaluation": "of the evaluation data",
}


def show_warnings(warnings: Iterable[str]) -> None:
    for warning in dict.fromkeys(warnings):
        note(warning, kind="warning")


def show_reading(dataset: "DatasetInfo") -> None:
    note(
        f"Read {count(dataset.n_rows, 'row')} of {dataset.format} with "
        f"{count(dataset.n_features, 'input column')} and {count(len(dataset.labels), 'label')}."
    )
    groups: dict[str, list[str]] = {}
    for column in dataset.columns:
        group = {"feature": column.type, "label": "labels from", "ignored": "left out"}[column.role]
        groups.setdefault(group, []).append(column.name)
    for group, names in groups.items():
        more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
        note(f"  {group}: {', '.join(names[:_NAMES_SHOWN])}{more}")


def show_report(report: "Report") -> None:
    say(f"Scored on {count(report.n_rows, 'row')}, {_METHODS[report.method]}.")
    say()
    baseline = report.baseline.metrics.model_dump()
    print_table(
        ("metric", "model", "commonest labels"),
        ((name, value, baseline[name]) for name, value in report.metrics),
    )
    labels = sorted(report.labels.items(), key=lambda item: -item[1].support)
    say()
    print_table(
        ("label", "rows", "precision", "recall", "F1"),
        ((name, s.support, s.precision, s.recall, s.f1) for name, s in labels[:_LABELS_SHOWN]),
    )
    if len(labels) > _LABELS_SHOWN:
        say(f"and {count(len(labels) - _LABELS_SHOWN, 'rarer label')}; --json has them all.")
    if report.members:
        say()
        print_table(
            ("member", "average precision", "kept"),
            ((m.name, m.average_precision, "yes" if m.kept else "no") for m in report.members),
        )


def placement(promoted: bool | None) -> str:
    return "now in production" if promoted else "not promoted"


def show_jobs(jobs: list["Job"]) -> None:
    print_table(
        ("job", "kind", "model", "status", "version", "created"),
        ((job.id, job.kind, job.model, job.status, job.version, job.created_at) for job in jobs),
        if_empty="There are no such jobs.",
    )


def show_job(job: "Job") -> None:
    if job.status != "succeeded":
        state: str = job.status
        if job.status == "running":
            state += f": {job.progress.stage}, {job.progress.fraction:.0%}"
        say(f"Job {job.id} ({job.kind} {job.model}) is {state}.")
        if job.error:
            say(job.error.detail)
        return
    if job.kind == "evaluate":
        say(f"Evaluated {job.model} version {job.version}.", style="bold")
    else:
        say(f"Trained {job.model} version {job.version}, {placement(job.promoted)}.", style="bold")
    warnings = job.warnings
    if job.result:
        show_report(job.result)
        # An evaluation that an early release stored has its warnings in the report alone.
        warnings = warnings + job.result.warnings
    show_warnings(warnings)


def show_models(models: list["ModelSummary"]) -> None:
    rows = []
    for model in models:
        aliases = ", ".join(f"{alias}={version}" for alias, version in model.aliases.items())
        rows.append((model.name, aliases, model.latest, model.n_versions, model.updated_at))
    advice = "There are no models yet. Train one with `tagwright train FILE --model NAME`."
    print_table(("model", "aliases", "latest", "versions", "updated"), rows, if_empty=advice)


def show_model(model: "ModelDetail") -> None:
    rows = []
    for one in model.versions:
        names = (one.version, ", ".join(one.aliases), one.algorithm)
        figures = (one.n_rows, one.n_labels, one.metrics and one.metrics.micro_f1)
        rows.append((*names, *figures, one.created_at, one.description or ""))
    print_table(
        ("version", "aliases", "algorithm", "rows", "labels", "micro-F1", "created", "description"),
        rows,
    )
    show_warnings(f"Version {number}: {why}" for number, why in model.load_errors.items())


def show_version(info: "VersionInfo") -> None:
    aliases = f" ({', '.join(info.aliases)})" if info.aliases else ""
    say(f"{info.model} version {info.version}{aliases}", style="bold")
    if info.description:
        say(info.description)
    say(
        f"{info.algorithm}, trained on {count(info.n_rows, 'row')} with "
        f"{count(info.n_features, 'input column')} and {count(len(info.labels), 'label')}"
    )
    say(f"params: {json.dumps(info.params)}")
    if info.report:
        show_report(info.report)
    show_warnings(info.warnings)
