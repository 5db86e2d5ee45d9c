"""`tagwright train` and `tagwright retrain`: labelled files in, a version out."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, BadParameter, Exit, Option

from tagwright.cli.datasets import Uploads, upload_all
from tagwright.cli.display import show_reading
from tagwright.cli.jobs import see_through
from tagwright.cli.options import (
    CHECK_FAILED,
    Model,
    Reading,
    Service,
    Wait,
    given,
    sending,
    split_names,
    split_pair,
)

if TYPE_CHECKING:
    from tagwright.schemas.jobs import Job
from tagwright.cli.terminal import print_table

_Files = Annotated[
    list[Path] | None,
    Argument(metavar="FILE", help="One or more: CSV, xlsx, Parquet, ARFF… Later rows win."),
]


def _labels(help: str, metavar: str | None = None) -> object:
    return Option(help=help, metavar=metavar, rich_help_panel="Labels")


@dataclass
class Training:
    """An option that is left out is not sent, so that a retraining keeps production's."""

    algorithm: Annotated[
        Literal["bilas", "tmlc", "auto"] | None,
        Option(help="`bilas` at first. `auto` stacks several, and takes longer."),
    ] = None
    param: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="A parameter of the algorithm. May be repeated."),
    ] = None
    scaling: Annotated[
        str | None, Option(help="auto, minmax, standard, rank, tfidf, unit or none.")
    ] = None
    encoder: Annotated[
        str | None, Option(help="A pretrained text model, such as english. '' is none.")
    ] = None
    shortlist: Annotated[
        str | None,
        Option(metavar="N|false", help="Score only N labels a row. Past 1,000, about 100 are."),
    ] = None
    optimize: Annotated[
        str | None, Option(help="What cuts are tuned for: micro_f1, macro_f1, example_f1, hamming.")
    ] = None
    seed: Annotated[int | None, Option(help="The same data and seed give the same model.")] = None
    description: Annotated[str | None, Option(help="A note to keep with the version.")] = None
    promote: Annotated[
        bool | None, Option(help="Whether the new version takes `production`, come what may.")
    ] = None
    if_better: Annotated[
        bool, Option("--if-better", help="Promote it only if it beats `production`.")
    ] = False
    keep_data: Annotated[bool | None, Option(help="Keep the rows, for retraining.")] = None
    snippets: Annotated[bool | None, Option(help="Keep the start of each text, to show.")] = None
    audit: Annotated[bool | None, Option(help="Hold every row out once, to find suspects.")] = None
    min_label_count: Annotated[int | None, _labels("Drop labels with fewer rows.")] = None
    ignore_labels: Annotated[list[str] | None, _labels("Labels to drop.", "A,B")] = None
    label_map: Annotated[list[str] | None, _labels("Rename or merge.", "OLD=NEW,OLD=NEW")] = None
    label_descriptions: Annotated[
        list[str] | None,
        _labels("What a label means, or a JSON file of such. May be repeated.", "LABEL=PHRASE"),
    ] = None
    absent_labels: Annotated[
        Literal["negative", "unknown"] | None,
        _labels("What a label is on the rows of a file that never uses it."),
    ] = None

    def keywords(self) -> dict[str, Any]:
        keywords = given(self)
        if keywords.pop("if_better"):
            if self.promote is False:
                raise BadParameter("Leave out --no-promote or --if-better.")
            keywords["promote"] = "if_better"
        if pairs := keywords.pop("param", None):
            keywords["params"] = dict(map(_parse_param, pairs))
        if self.ignore_labels is not None:
            keywords["ignore_labels"] = split_names(self.ignore_labels)
        if (pairs := split_names(self.label_map)) is not None:
            keywords["label_map"] = dict(split_pair(p, "--label-map", "OLD=NEW") for p in pairs)
        if self.shortlist is not None:
            keywords["shortlist"] = _parse_param(f"shortlist={self.shortlist.lower()}")[1]
        if self.encoder == "":
            keywords["encoder"] = None
        if self.label_descriptions is not None:
            keywords["label_descriptions"] = _parse_descriptions(self.label_descriptions)
        return keywords


def train(
    service: Service,
    training: Training,
    reading: Reading,
    files: _Files = None,
    model: Model = "default",
    datasets: Uploads = None,
    wait: Wait = True,
) -> None:
    """Train a new version of a model on one or more files, and show its report."""
    from tagwright.schemas.requests import TrainOptions

    if not files and not datasets:
        raise BadParameter("Give a file to train on, or an upload's id as --dataset.")
    request = training.keywords()
    request["model"] = model
    # Checked here, so that a slip is reported before a long upload rather than after it.
    TrainOptions.parse(request)
    queue = partial(service.client.train, wait=False, **request)
    job = _submit(service, queue, datasets, files, reading)
    see_through(service, job, wait=wait)


def retrain(
    service: Service,
    training: Training,
    reading: Reading,
    files: _Files = None,
    model: Model = "default",
    datasets: Uploads = None,
    force: Annotated[
        bool, Option("--force", help="Train even if nothing has changed since the last time.")
    ] = False,
    check: Annotated[
        bool, Option("--check", help="Exit with status 4 if the new version is not promoted.")
    ] = False,
    wait: Wait = True,
) -> None:
    """Train as `production` was trained, on its rows, all feedback and any new files.

    The new version is promoted only if it is better. Options replace production's.
    """
    if check and not wait:
        raise BadParameter("It needs the job's result. Leave out --no-wait.", param_hint="--check")
    request = training.keywords()
    service.client.version(model)  # A wrong name is reported before a long upload.
    queue = partial(service.client.retrain, model, wait=False, skip_unchanged=not force, **request)
    job = _submit(service, queue, datasets, files, reading)
    if job.status == "succeeded":
        service.tell(job, f"Nothing has changed since {model} version {job.version} was trained.")
    else:
        job = see_through(service, job, wait=wait)
    if check and not job.promoted:
        raise Exit(CHECK_FAILED)


def _submit(
    service: Service,
    queue: Callable[..., "Job"],
    uploads: list[str] | None,
    files: list[Path] | None,
    reading: Reading,
) -> "Job":
    """A lone file goes with its request, so that a refusal or a repeat leaves no upload."""
    if uploads or not files or len(files) > 1:
        return queue(datasets=upload_all(service, uploads, files, reading) or None)
    with sending(files[0]) as path:
        job = queue(path, **given(reading))
    if job.dataset and not job.finished and not service.as_json:
        show_reading(service.client.dataset(job.dataset))
    return job


def encoders(service: Service) -> None:
    """List the pretrained text models that --encoder takes."""
    listed = service.client.encoders()
    rows = [(e.name, e.hub_id or "a folder", "yes" if e.stored else "no") for e in listed]
    service.show({"encoders": listed}, lambda _: print_table(("name", "source", "stored"), rows))


def _parse_descriptions(values: list[str]) -> dict[str, str]:
    described = {}
    for value in values:
        if "=" in value and not value.startswith("{"):
            label, phrase = split_pair(value, "--label-descriptions", "LABEL=PHRASE")
            described[label] = phrase
            continue
        try:
            described |= json.loads(value if value.startswith("{") else Path(value).read_bytes())
        except (ValueError, TypeError):
            raise BadParameter(
                f"{value[:80]} is not a JSON object from labels to phrases.",
                param_hint="--label-descriptions",
            ) from None
    return described


def _parse_param(pair: str) -> tuple[str, object]:
    """A value is JSON where it can be, and text otherwise."""
    name, value = split_pair(pair, "--param", "NAME=VALUE, as in r=0.5")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value
