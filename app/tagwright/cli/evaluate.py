"""`tagwright evaluate`: a report on labelled rows, and an exit status for CI."""

import re
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Argument, BadParameter, Exit, Option

from tagwright.cli.jobs import see_through
from tagwright.cli.options import (
    CHECK_FAILED,
    Choices,
    Model,
    Reading,
    Service,
    Version,
    Wait,
    given,
    sending,
    split_names,
)
from tagwright.cli.terminal import count, note

if TYPE_CHECKING:
    from tagwright.schemas.jobs import Job

_REQUIREMENT = re.compile(r"\s*(\w+)(?:[.@](\d+))?\s*([<>]?)=\s*(\d*\.?\d+)\s*")
_BESIDE_METRICS = ("precision", "recall", "automatic_share", "novel_share", "empty_share")
_LOWER_IS_BETTER = re.compile(r".*_loss|.*_error|coverage|novel_share|empty_share")


class Requirement(NamedTuple):
    metric: str
    rank: str | None
    """The 5 of `precision_at.5`."""
    at_most: bool
    bound: float


def evaluate(
    service: Service,
    choices: Choices,
    reading: Reading,
    file: Annotated[Path | None, Argument(metavar="FILE", help="Labelled rows.")] = None,
    model: Model = "default",
    version: Version = "production",
    dataset: Annotated[str | None, Option(help="An upload's id, in place of a file.")] = None,
    feedback: Annotated[
        bool, Option("--feedback", help="Use the model's feedback, in place of a file.")
    ] = False,
    require: Annotated[
        list[str] | None,
        Option(metavar="METRIC=BOUND", help="Exit with status 4 unless it is this good or better."),
    ] = None,
    against: Annotated[
        str | None, Option(help="Another version. Exit with status 4 if this one is worse.")
    ] = None,
    wait: Wait = True,
) -> None:
    """Score a version on labelled rows."""
    if (file is not None) + (dataset is not None) + feedback != 1:
        raise BadParameter("Give exactly one of a file, --dataset and --feedback.")
    requirements = [_parse(text) for text in split_names(require) or []]
    if not wait and (requirements or against):
        raise BadParameter("--require and --against need the result. Leave out --no-wait.")
    request = given(choices, reading)
    request |= {"model": model, "version": version}
    request |= {"dataset": dataset, "feedback": feedback or None, "against": against}
    with sending(file) if file else nullcontext() as path:
        job = service.client.evaluate(path, wait=False, **request)
    job = see_through(service, job, wait=wait)

    failures = list(_failures(job, requirements))
    for failure in failures:
        note(failure, kind="error")
    if failures:
        raise Exit(CHECK_FAILED)


def _parse(text: str) -> Requirement:
    from tagwright.schemas.base import suggest
    from tagwright.schemas.report import Metrics

    match = _REQUIREMENT.fullmatch(text)
    if not match or float(match[4]) > 1:
        raise BadParameter(
            f"{text!r} is not a metric and a bound from 0 to 1, as in micro_f1=0.7.",
            param_hint="--require",
        )
    metric, rank, sign, bound = match.groups()
    known = (*Metrics.model_fields, *_BESIDE_METRICS)
    if metric not in known:
        hint = suggest(metric, known) or f" The metrics are {', '.join(known)}."
        raise BadParameter(f"There is no metric {metric!r}.{hint}", param_hint="--require")
    if metric.endswith("_at") != (rank is not None):
        advice = f"{metric}.5" if rank is None else metric
        raise BadParameter(f"Write it as {advice}={bound}.", param_hint="--require")
    at_most = sign == "<" if sign else bool(_LOWER_IS_BETTER.fullmatch(metric))
    return Requirement(metric, rank, at_most, float(bound))


def _failures(job: "Job", requirements: list[Requirement]) -> Iterator[str]:
    """What could not be measured fails too, since a gate must not pass in the dark."""
    if job.comparison and job.comparison.verdict in ("worse", "unknown"):
        finding = "is worse than" if job.comparison.verdict == "worse" else "cannot be judged by"
        yield f"Version {job.version} {finding} version {job.comparison.against}."
    if job.result is None:
        return
    report = job.result
    figures = dict(report) | dict(report.metrics)
    if requirements and report.new_rows:
        figures |= dict(report.new_rows.metrics)
        n_rows = count(report.new_rows.n_rows, "row")
        note(f"Metrics are required of the {n_rows} that the version was not trained on.")
    for metric, rank, at_most, bound in requirements:
        value = figures[metric]
        if isinstance(value, Mapping):
            metric, value = f"{metric}.{rank}", value.get(rank)
        wanted = f"at most {bound:g}" if at_most else f"at least {bound:g}"
        if value is None:
            yield f"{metric} must be {wanted}, and this report does not have it."
        elif value > bound if at_most else value < bound:
            yield f"{metric} is {value:.4f}, and must be {wanted}."
