"""`tagwright predict`: a file of any length in, its labels out."""

import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, BadParameter, Context, Option

from tagwright.cli import options
from tagwright.cli.terminal import console, count, note
from tagwright.cli.writers import csv_writer, destination, json_lines_writer

if TYPE_CHECKING:
    from tagwright.client import Client
    from tagwright.datasets import Batch, Columns
    from tagwright.schemas.models import VersionInfo
    from tagwright.schemas.prediction import Prediction

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_CHOICES = ("decision", "threshold", "min_labels", "max_labels")


def predict(
    context: Context,
    file: Annotated[Path, Argument(metavar="FILE", help="Rows with the model's columns.")],
    model: options.Model = "default",
    version: options.Version = "production",
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .csv or .jsonl file.", show_default="stdout")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Write JSON Lines, with scores.")] = False,
    scores: Annotated[bool, Option("--scores", help="Add each label's scores to a CSV.")] = False,
    id_column: Annotated[
        str | None, Option(help="The column to copy to the output.", show_default="id")
    ] = None,
    decision: Annotated[
        Literal["probability", "gamma"] | None, Option(help="The rule that picks labels.")
    ] = None,
    threshold: Annotated[float | None, Option(help="One cut on every probability.")] = None,
    min_labels: Annotated[int, Option(help="The fewest labels for a row.")] = 0,
    max_labels: Annotated[int | None, Option(help="The most labels for a row.")] = None,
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
    """Label every row of a file, as CSV or JSON Lines."""
    from tagwright.schemas.datasets import ReadOptions

    reading = ReadOptions.parse(options.read_options(context.params))
    if output is not None and output.exists() and file.exists() and output.samefile(file):
        raise BadParameter("It would replace the file being read.", param_hint="--output")
    as_json = as_json or (output is not None and output.suffix.lower() in _JSON_SUFFIXES)
    choices = {name: context.params[name] for name in _CHOICES}
    choices["max_scores"] = None if as_json or scores else 0

    with options.readable(file) as path, options.connect(url, key) as client:
        info = client.version(model, version)
        from tagwright.datasets import stream_records

        batches = stream_records(path, _columns(info), reading, id_column=id_column)
        predictions = _predictions(client, info, batches, choices)
        # The first answer settles the header, and shows most faults before anything is written.
        first = next(predictions)
        id_column = "row" if isinstance(first.id, int) else id_column or "id"
        with destination(output) as stream:
            write = (
                json_lines_writer(stream, id_column=id_column)
                if as_json
                else csv_writer(stream, info, id_column=id_column, scores=scores)
            )
            rows = chain([first], predictions)
            for prediction in rows if stream is sys.stdout else _counted(rows, info):
                write(prediction)


def _predictions(
    client: "Client", info: "VersionInfo", batches: Iterator["Batch"], choices: dict[str, Any]
) -> Iterator["Prediction"]:
    """All from one version. Rows with no id are numbered from 1."""
    done = 0
    for batch in batches:
        ids = batch.ids or range(done + 1, done + len(batch) + 1)
        request: dict[str, Any] = {**choices, **batch.rows}
        for reply in client.predict_batches(
            model=info.model, version=info.version, ids=ids, **request
        ):
            yield from reply.predictions
        done += len(batch)


def _counted(predictions: Iterator["Prediction"], info: "VersionInfo") -> Iterator["Prediction"]:
    with console(stderr=True).status("Predicting") as status:
        for done, prediction in enumerate(predictions, 1):
            if done % 1000 == 0:
                status.update(f"Predicting: {done:,} rows done")
            yield prediction
    note(f"Labelled {count(done, 'row')} with {info.model} version {info.version}.")


def _columns(info: "VersionInfo") -> "Columns":
    from tagwright.datasets import Columns

    if info.columns is None:
        return Columns(info.n_features)
    numeric, categorical, text = (
        tuple(column.name for column in info.columns if column.type == kind)
        for kind in ("numeric", "categorical", "text")
    )
    return Columns(len(numeric), numeric, categorical, text, tuple(info.ignored_columns))
