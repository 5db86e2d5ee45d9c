"""Replies of the service, laid out for a person."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from tagwright.cli.terminal import count, note, print_table, say, shortened, some_of

if TYPE_CHECKING:
    from tagwright.schemas.comparison import Comparison
    from tagwright.schemas.datasets import DatasetInfo
    from tagwright.schemas.jobs import Job
    from tagwright.schemas.models import ModelDetail, VersionInfo
    from tagwright.schemas.report import Metrics, Report
    from tagwright.schemas.rows import WriteReceipt

LABELS_SHOWN = 20
LABEL_HEADER = ("label", "rows", "precision", "recall", "F1")
_SPLITS = {"time": "the latest, held out of training", "group": "held out by group"}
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
        roles = {"feature": column.type, "label": "labels from", "ignored": "left out"}
        groups.setdefault(roles.get(column.role, column.role), []).append(column.name)
    for group, names in groups.items():
        note(f"  {group}: {some_of(names)}")


def show_dataset(dataset: "DatasetInfo") -> None:
    say(f"Upload {dataset.id}", style="bold")
    show_reading(dataset)
    show_warnings(dataset.warnings)


def show_receipt(receipt: "WriteReceipt") -> None:
    counts = f"{receipt.changed:,} changed and {receipt.unchanged:,} unchanged"
    say(f"Change {receipt.change}: {count(receipt.added, 'row')} added, {counts}.")
    if receipt.new_labels:
        say(f"New to the model: {some_of(receipt.new_labels)}.")
    show_warnings(receipt.warnings)


def in_words(values: Mapping[str, object], *, whole: bool = False) -> str:
    """A row's inputs, or an event's details, on one line."""
    text = ", ".join(f"{name}: {value}" for name, value in values.items())
    return " ".join(text.split()) if whole else shortened(text)


def show_report(report: "Report") -> None:
    method = _SPLITS.get(report.split or "") or _METHODS.get(report.method, report.method)
    say(f"Scored on {count(report.n_rows, 'row')}, {method}.")
    say()
    columns = {"model": report.metrics, "commonest labels": report.baseline.metrics}
    if report.new_rows:
        columns[f"on the {count(report.new_rows.n_rows, 'new row')}"] = report.new_rows.metrics
    figures = [dict(_figures(metrics)) for metrics in columns.values()]
    print_table(
        ("metric", *columns), ((name, *(each.get(name) for each in figures)) for name in figures[0])
    )
    labels = sorted(report.labels.items(), key=lambda item: -item[1].support)
    say()
    print_table(
        LABEL_HEADER,
        [(name, s.support, s.precision, s.recall, s.f1) for name, s in labels[:LABELS_SHOWN]],
    )
    if len(labels) > LABELS_SHOWN:
        say(f"and {count(len(labels) - LABELS_SHOWN, 'rarer label')}; --json has them all.")
    if report.automatic_share is not None:
        say()
        print_table(
            ("precision", "recall", "rows with nothing to review"),
            [(report.precision, report.recall, report.automatic_share)],
        )
    elif report.precision_levels:
        say()
        print_table(
            ("--precision", "cut", "recall", "rows with nothing to review"),
            (
                (name, level.cut, level.recall, level.automatic_share)
                for name, level in report.precision_levels.items()
            ),
        )
    if report.members:
        say()
        print_table(
            ("member", "average precision", "kept"),
            ((m.name, m.average_precision, m.kept) for m in report.members),
        )


def _figures(metrics: "Metrics") -> Iterator[tuple[str, float | None]]:
    """By the names that `evaluate --require` takes."""
    for name, value in metrics:
        if isinstance(value, dict):
            yield from ((f"{name}.{rank}", each) for rank, each in value.items())
        else:
            yield name, value


def _show_comparison(job: "Job", comparison: "Comparison") -> None:
    if comparison.against is not None:
        say(f"Against version {comparison.against}: {comparison.verdict}.", style="bold")
    for line in why_held(job) or [comparison.reason]:
        say(line)
    if comparison.labels:
        changes = [f"{name} {change:+.2f}" for name, change in comparison.labels.items()]
        say(f"The largest changes of F1: {some_of(changes)}.")


def why_held(job: "Job") -> list[str]:
    """Nothing, unless the gate held the job's version back."""
    if job.promoted is not False or job.comparison is None:
        return []
    advice = f"To use it anyway, run `tagwright models promote {job.model} {job.version}`."
    return [f"Version {job.version} was held back.", job.comparison.reason, advice]


def stage_of(job: "Job") -> str:
    if job.queue_position:
        return f"queued, number {job.queue_position:,} in line"
    return job.progress.stage


def placement(promoted: bool | None) -> str:
    return "now in production" if promoted else "not promoted"


def show_job(job: "Job") -> None:
    if job.status != "succeeded":
        state: str = job.status
        if job.queue_position:
            state = stage_of(job)
        elif job.status == "running":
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
    if job.comparison:
        say()
        _show_comparison(job, job.comparison)
        said = f"Version {job.version} was held back"
        warnings = [each for each in warnings if not each.startswith(said)]
    show_warnings(warnings)


def show_model(model: "ModelDetail") -> None:
    rows = []
    for one in model.versions:
        names = (one.version, one.aliases, one.algorithm)
        figures = (one.n_rows, one.n_labels, one.metrics and one.metrics.micro_f1)
        rows.append((*names, *figures, one.created_at, one.description or ""))
    print_table(
        ("version", "aliases", "algorithm", "rows", "labels", "micro-F1", "created", "description"),
        rows,
        if_empty=f"{model.name} has no version yet. `tagwright retrain` trains one on its rows.",
    )
    for one in model.versions:
        if one.held:
            say(f"Version {one.version} was held back. {one.held}")
        if one.holds_erased_rows:
            say(f"Version {one.version} holds an erased row. `tagwright rows erase` deletes it.")
    if model.rolled_back:
        say("`production` was rolled back, so new versions are held until it is moved.")
    show_warnings(f"Version {number}: {why}" for number, why in model.load_errors.items())


def show_version(info: "VersionInfo") -> None:
    aliases = f" ({', '.join(info.aliases)})" if info.aliases else ""
    say(f"{info.model} version {info.version}{aliases}", style="bold")
    if info.held:
        say(f"It was held back. {info.held}")
    if info.description:
        say(info.description)
    say(
        f"{info.algorithm}{' with a fine-tuned encoder' * info.fine_tune}, "
        f"trained on {count(info.n_rows, 'row')} with "
        f"{count(info.n_features, 'input column')} and {count(len(info.labels), 'label')}"
    )
    say(f"params: {json.dumps(info.params)}")
    if info.report:
        show_report(info.report)
    show_warnings(info.warnings)
