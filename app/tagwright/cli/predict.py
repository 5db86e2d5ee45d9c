"""`tagwright predict`: a file of any length in, its labels out."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, BadParameter, Option

from tagwright.cli.options import Layout, Model, Service, Version, given, readable
from tagwright.cli.terminal import console, count, note
from tagwright.cli.writers import csv_writer, destination, json_lines_writer

if TYPE_CHECKING:
    from tagwright.datasets import Columns
    from tagwright.schemas.models import VersionInfo

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


@dataclass
class Choices:
    """The options that choose a row's labels."""

    decision: Annotated[
        Literal["probability", "gamma"] | None, Option(help="The rule that picks labels.")
    ] = None
    threshold: Annotated[float | None, Option(help="One cut on every probability.")] = None
    min_labels: Annotated[int, Option(help="The fewest labels for a row.")] = 0
    max_labels: Annotated[int | None, Option(help="The most labels for a row.")] = None


def predict(
    file: Annotated[Path, Argument(metavar="FILE", help="Rows with the model's columns.")],
    service: Service,
    choices: Choices,
    layout: Layout,
    model: Model = "default",
    version: Version = "production",
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .csv or .jsonl file.", show_default="stdout")
    ] = None,
    scores: Annotated[bool, Option("--scores", help="Add each label's scores to a CSV.")] = False,
    id_column: Annotated[
        str | None, Option(help="The column to copy to the output.", show_default="id")
    ] = None,
) -> None:
    """Label every row of a file, as CSV or, with --json, JSON Lines."""
    from tagwright.datasets import stream_records
    from tagwright.schemas.datasets import ReadOptions

    reading = ReadOptions.parse(given(layout))
    if output is not None and output.exists() and file.exists() and output.samefile(file):
        raise BadParameter("It would replace the file being read.", param_hint="--output")
    as_json = service.as_json or (output is not None and output.suffix.lower() in _JSON_SUFFIXES)
    request = given(choices) | {"max_scores": None if as_json or scores else 0}
    info = service.client.version(model, version)
    request |= {"model": model, "version": info.version}

    done = 0
    screen = console(stderr=True)
    screen.quiet = output is None  # A spinner would be drawn over the rows.
    with readable(file) as path, destination(output) as stream, screen.status("") as status:
        for batch in stream_records(path, _columns(info), reading, id_column=id_column):
            ids = batch.ids or range(done + 1, done + len(batch) + 1)
            reply = service.client.predict(ids=ids, **request, **batch.rows)
            # The first answer settles the header, and shows most faults before anything is written.
            if not done:
                id_name = (id_column or "id") if batch.ids else "row"
                if as_json:
                    write = json_lines_writer(stream, id_column=id_name)
                else:
                    write = csv_writer(stream, info, id_column=id_name, scores=scores)
            for prediction in reply.predictions:
                write(prediction)
            done += len(batch)
            status.update(f"Predicting: {done:,} rows done")
    note(f"Labelled {count(done, 'row')} with {model} version {info.version}.")


def _columns(info: "VersionInfo") -> "Columns":
    from tagwright.datasets import Columns

    if info.columns is None:
        return Columns(info.n_features)
    numeric, categorical, text = (
        tuple(column.name for column in info.columns if column.type == kind)
        for kind in ("numeric", "categorical", "text")
    )
    return Columns(
        len(numeric),
        numeric,
        categorical,
        text,
        tuple(info.ignored_columns),
        optional=tuple(column.name for column in info.columns if column.optional),
        decimal_comma=tuple(column.name for column in info.columns if column.decimal == ","),
        thousands_comma=tuple(column.name for column in info.columns if column.decimal == "."),
    )
