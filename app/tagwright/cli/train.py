"""`tagwright train` and `tagwright evaluate`: a labelled file in, a report out."""

import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Context, Option

from tagwright.cli.display import show_reading
from tagwright.cli.jobs import see_through
from tagwright.cli.options import Model, Reading, Service, Version, Wait, given, readable
from tagwright.cli.terminal import console

_File = Annotated[Path, Argument(metavar="FILE", help="Labelled rows: CSV, xlsx, Parquet, ARFF…")]


def train(
    context: Context,
    file: _File,
    service: Service,
    reading: Reading,
    model: Model = "default",
    algorithm: Annotated[
        Literal["bilas", "tmlc", "auto"], Option(help="`auto` stacks several, and takes longer.")
    ] = "bilas",
    param: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="A parameter of the algorithm. May be repeated."),
    ] = None,
    scaling: Annotated[str, Option(help="auto, minmax, standard, tfidf or none.")] = "auto",
    optimize: Annotated[
        str, Option(help="What to tune the cuts for: micro_f1, macro_f1, example_f1 or hamming.")
    ] = "micro_f1",
    promote: Annotated[bool, Option(help="Give the new version the alias `production`.")] = True,
    seed: Annotated[int, Option(help="The same data and seed give the same model.")] = 0,
    description: Annotated[str | None, Option(help="A note to keep with the version.")] = None,
    wait: Wait = True,
) -> None:
    """Train a new version of a model on a file, and show its report."""
    from tagwright.schemas.requests import TrainOptions

    # Checked here, so that a slip is reported before a long upload rather than after it.
    flags = {name: context.params.get(name) for name in TrainOptions.model_fields}
    request = TrainOptions.parse(flags | {"params": _parse_params(param or [])})
    with readable(file) as path, console(stderr=True).status("Sending and reading the file"):
        job = service.client.train(path, wait=False, **dict(request), **given(reading))
    if job.dataset and not service.as_json:
        show_reading(service.client.dataset(job.dataset))
    see_through(service, job, wait=wait)


def evaluate(
    file: _File,
    service: Service,
    reading: Reading,
    model: Model = "default",
    version: Version = "production",
    wait: Wait = True,
) -> None:
    """Score a version on a labelled file."""
    request = given(reading) | {"model": model, "version": version}
    with readable(file) as path, console(stderr=True).status("Sending and reading the file"):
        job = service.client.evaluate(path, wait=False, **request)
    see_through(service, job, wait=wait)


def _parse_params(pairs: list[str]) -> dict[str, object]:
    """`NAME=VALUE` pairs. A value is JSON where it can be, and text otherwise."""
    params = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise BadParameter(f"{pair!r} is not NAME=VALUE, as in r=0.5.", param_hint="--param")
        try:
            params[name] = json.loads(value)
        except ValueError:
            params[name] = value
    return params
