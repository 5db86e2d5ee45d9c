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


def show_job(job: "Job") -> None:
    if job.status != "succeeded":
        stage = f": {job.progress.stage}, {job.progress.fraction:.0%}"
        say(
            f"Job {job.id} ({job.kind} {job.model}) is {job.status}"
            f"{stage if job.status == 'running' else ''}."
        )
        if job.error:
            say(job.error.detail)
        return
    if job.kind == "evaluate":
        say(f"Evaluated {job.model} version {job.version}.", style="bold")
    else:
        place = "now in production" if job.promoted else "not promoted"
        say(f"Trained {job.model} version {job.version}, {place}.", style="bold")
    if job.result:
        show_report(job.result)
    show_warnings([*job.warnings, *(job.result.warnings if job.result else [])])


def show_model(model: "ModelDetail") -> None:
    print_table(
        ("version", "aliases", "algorithm", "rows", "labels", "micro-F1", "created", "description"),
        (
            (
                version.version,
                ", ".join(version.aliases),
                version.algorithm,
                version.n_rows,
                version.n_labels,
                version.metrics and version.metrics.micro_f1,
                version.created_at,
                version.description or "",
            )
            for version in model.versions
        ),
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
    show_warnings([*info.warnings, *(info.report.warnings if info.report else [])])


def describe_aliases(model: "ModelSummary") -> str:
    return ", ".join(f"{alias}={version}" for alias, version in model.aliases.items())
