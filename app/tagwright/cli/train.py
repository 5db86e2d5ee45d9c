"""`tagwright train` and `tagwright evaluate`: a labelled file in, a report out."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

from tagwright.cli import options
from tagwright.cli.display import show_reading
from tagwright.cli.jobs import see_through
from tagwright.cli.terminal import console

_File = Annotated[Path, Argument(metavar="FILE", help="Labelled rows: CSV, xlsx, Parquet, ARFF…")]


def train(
    context: Context,
    file: _File,
    model: options.Model = "default",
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
    wait: options.Wait = True,
    as_json: options.Json = False,
    label_columns: options.LabelColumns = None,
    label_separator: options.LabelSeparator = None,
    label_file: options.LabelFile = None,
    text_columns: options.TextColumns = None,
    categorical_columns: options.CategoricalColumns = None,
    ignore_columns: options.IgnoreColumns = None,
    header: options.Header = None,
    delimiter: options.Delimiter = None,
    decimal: options.DecimalMark = None,
    encoding: options.Encoding = None,
    format: options.Format = None,
    sheet: options.Sheet = None,
    index_base: options.IndexBase = None,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """Train a new version of a model on a file, and show its report."""
    from tagwright.schemas.requests import TrainOptions

    # Checked here, so that a slip is reported before a long upload rather than after it.
    given = {name: context.params.get(name) for name in TrainOptions.model_fields}
    request = TrainOptions.parse(given | {"params": options.parse_params(param or [])})
    reading = options.read_options(context.params)
    with options.readable(file) as path, options.connect(url, key) as client:
        with console(stderr=True).status("Sending and reading the file"):
            job = client.train(path, wait=False, **dict(request), **reading)
        if job.dataset and not as_json:
            show_reading(client.dataset(job.dataset))
        see_through(client, job, as_json=as_json, wait=wait)


def evaluate(
    context: Context,
    file: _File,
    model: options.Model = "default",
    version: options.Version = "production",
    wait: options.Wait = True,
    as_json: options.Json = False,
    label_columns: options.LabelColumns = None,
    label_separator: options.LabelSeparator = None,
    label_file: options.LabelFile = None,
    text_columns: options.TextColumns = None,
    categorical_columns: options.CategoricalColumns = None,
    ignore_columns: options.IgnoreColumns = None,
    header: options.Header = None,
    delimiter: options.Delimiter = None,
    decimal: options.DecimalMark = None,
    encoding: options.Encoding = None,
    format: options.Format = None,
    sheet: options.Sheet = None,
    index_base: options.IndexBase = None,
    url: options.Url = None,
    key: options.Key = None,
) -> None:
    """Score a version on a labelled file."""
    reading = options.read_options(context.params)
    with options.readable(file) as path, options.connect(url, key) as client:
        with console(stderr=True).status("Sending and reading the file"):
            job = client.evaluate(path, wait=False, model=model, version=version, **reading)
        see_through(client, job, as_json=as_json, wait=wait)
