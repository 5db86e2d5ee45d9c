"""`tagwright train` and `tagwright retrain`: labelled files in, a version out."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import BadParameter, Exit, Option

from tagwright.cli.datasets import Files, Uploads, send_data
from tagwright.cli.display import show_reading, why_held
from tagwright.cli.jobs import see_through
from tagwright.cli.options import (
    CHECK_FAILED,
    AbsentLabels,
    Ids,
    Layout,
    Model,
    Names,
    Reading,
    Service,
    Wait,
    given,
    split_pair,
)
from tagwright.cli.scheme import read_scheme

if TYPE_CHECKING:
    from tagwright.schemas.jobs import Job

_Check = Annotated[
    bool, Option("--check", help="Exit with status 4 if the new version is not promoted.")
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
    fine_tune: Annotated[
        bool | None, Option(help="Train the encoder too. More accurate, and takes minutes.")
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
        bool | None,
        Option(help="Always or never take `production`. By default, unless it is worse."),
    ] = None
    if_better: Annotated[
        bool, Option("--if-better", help="Promote it only if it beats `production`.")
    ] = False
    keep_data: Annotated[bool | None, Option(help="Keep the rows, for retraining.")] = None
    snippets: Annotated[bool | None, Option(help="Keep the start of each text, to show.")] = None
    audit: Annotated[bool | None, Option(help="Hold every row out once, to find suspects.")] = None
    clean_text: Annotated[bool | None, Option(help="Set aside markup, quotes, signatures.")] = None
    trusted_columns: Annotated[
        Names, Option(metavar="A,B", help="Columns that name the labels, and that new rows have.")
    ] = None
    scheme: Annotated[Path | None, _labels("A scheme, as JSON or a table.", "FILE")] = None
    min_label_count: Annotated[int | None, _labels("Drop labels with fewer rows.")] = None
    ignore_labels: Annotated[Names, _labels("Labels to drop.", "A,B")] = None
    label_map: Annotated[Names, _labels("Rename or merge.", "OLD=NEW,OLD=NEW")] = None
    label_descriptions: Annotated[
        list[str] | None,
        _labels("What a label means, or a JSON file of such. May be repeated.", "LABEL=PHRASE"),
    ] = None
    absent_labels: AbsentLabels = None

    def keywords(self) -> dict[str, Any]:
        keywords = given(replace(self, param=None, label_descriptions=None))
        if keywords.pop("if_better"):
            if self.promote is False:
                raise BadParameter("Leave out --no-promote or --if-better.")
            keywords["promote"] = "if_better"
        if self.param:
            keywords["params"] = dict(map(_parse_param, self.param))
        if self.scheme:
            keywords["scheme"] = read_scheme(self.scheme, Layout())
        if (pairs := keywords.get("label_map")) is not None:
            keywords["label_map"] = dict(split_pair(p, "--label-map", "OLD=NEW") for p in pairs)
        if self.shortlist is not None:
            keywords["shortlist"] = _parse_param(f"shortlist={self.shortlist.lower()}")[1]
        if self.encoder == "":
            keywords["encoder"] = "null"  # The client leaves None out.
        if self.label_descriptions is not None:
            keywords["label_descriptions"] = _parse_descriptions(self.label_descriptions)
        return keywords


def train(
    service: Service,
    training: Training,
    reading: Reading,
    files: Files = None,
    model: Model = "default",
    datasets: Uploads = None,
    check: _Check = False,
    wait: Wait = True,
) -> None:
    """Train a new version of a model on one or more files, and show its report."""
    from tagwright.schemas.requests import TrainOptions

    if not files and not datasets:
        raise BadParameter("Give a file to train on, or an upload's id as --dataset.")
    _check_waits(check=check, wait=wait)
    request = training.keywords() | {"model": model}
    # Checked here, so that a slip is reported before a long upload rather than after it.
    TrainOptions.parse(request)
    request["wait"] = False
    job = send_data(service, service.client.train, request, datasets, files, reading)
    _finish(service, job, files, datasets, check=check, wait=wait)


def retrain(
    service: Service,
    training: Training,
    reading: Reading,
    ids: Ids,
    files: Files = None,
    model: Model = "default",
    datasets: Uploads = None,
    force: Annotated[
        bool, Option("--force", help="Train even if nothing has changed since the last time.")
    ] = False,
    check: _Check = False,
    wait: Wait = True,
) -> None:
    """Train as `production` was trained, on the model's rows and any new files.

    The new version is promoted unless it is worse. Options replace production's.
    """
    _check_waits(check=check, wait=wait)
    request = training.keywords() | given(ids)
    request |= {"model": model, "wait": False, "skip_unchanged": not force}
    service.client.model(model)  # A wrong name is reported before a long upload.
    job = send_data(service, service.client.retrain, request, datasets, files, reading)
    _finish(service, job, files, datasets, check=check, wait=wait)


def _check_waits(*, check: bool, wait: bool) -> None:
    if check and not wait:
        raise BadParameter("It needs the job's result. Leave out --no-wait.", param_hint="--check")


def _finish(
    service: Service, job: "Job", files: Files, uploads: Uploads, *, check: bool, wait: bool
) -> None:
    if job.status == "succeeded":
        same = f"Nothing has changed since {job.model} version {job.version} was trained."
        service.tell(job, " ".join([same, *why_held(job)]))
    else:
        # A lone file went with the request, so nothing has said yet how it was read.
        if job.dataset and len(files or []) == 1 and not uploads and not service.as_json:
            show_reading(service.client.dataset(job.dataset))
        job = see_through(service, job, wait=wait)
    if check and not job.promoted:
        raise Exit(CHECK_FAILED)


def encoders(service: Service) -> None:
    """List the pretrained text models that --encoder takes."""
    listed = service.client.encoders()
    rows = [(e.name, e.hub_id or "a folder", e.stored) for e in listed]
    service.table(listed, "encoders", ("name", "source", "stored"), rows)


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
