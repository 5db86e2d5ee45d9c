"""`tagwright rows` and `tagwright changes`: a model's pool, and the writes that have made it."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, BadParameter, Option

from tagwright.cli.datasets import Uploads, send_data
from tagwright.cli.display import in_words, show_receipt
from tagwright.cli.erasing import erase
from tagwright.cli.options import (
    AbsentLabels,
    Ids,
    Model,
    Paging,
    Reading,
    Service,
    Yes,
    ask_first,
    given,
)
from tagwright.cli.terminal import print_table, say

if TYPE_CHECKING:
    from tagwright.schemas.rows import RowDetail


@dataclass
class Filters:
    q: Annotated[str | None, Option("--search", "--q", "-q", help="Words that it has.")] = None
    label: Annotated[str | None, Option(help="A label that it has.")] = None
    source: Annotated[
        Literal["file", "feedback", "traffic"] | None, Option(help="Where it came from.")
    ] = None
    labelled: Annotated[
        bool | None, Option("--labelled/--unlabelled", help="Whether anyone has judged it.")
    ] = None


def list_(service: Service, filters: Filters, paging: Paging, model: Model = "default") -> None:
    """List a model's rows, oldest first."""
    page = service.client.rows(model, **given(filters, paging))
    rows = [(r.id, r.labels, r.rejected, r.source, in_words(r.inputs)) for r in page.rows]
    service.table(page, "rows", ("id", "has", "lacks", "source", "row"), rows, page.total)


def add(
    service: Service,
    reading: Reading,
    ids: Ids,
    file: Annotated[Path | None, Argument(metavar="FILE", help="As for `train`.")] = None,
    model: Model = "default",
    datasets: Uploads = None,
    absent_labels: AbsentLabels = None,
) -> None:
    """Add rows, with labels or without. It makes the model if there is none."""
    if not file and not datasets:
        raise BadParameter("Give a file, or an upload's id as --dataset.")
    request = given(ids) | {"model": model, "absent_labels": absent_labels}
    files = [file] if file else None
    receipt = send_data(service, service.client.add_rows, request, datasets, files, reading)
    service.show(receipt, show_receipt)


def show(
    service: Service, row_id: Annotated[str, Argument(metavar="ID")], model: Model = "default"
) -> None:
    """Show a row, and what each change said of it."""
    service.show(service.client.row(model, row_id), _show_row)


def export(
    service: Service,
    filters: Filters,
    model: Model = "default",
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .csv, .jsonl or .parquet, if not a pipe.")
    ] = None,
    format: Annotated[
        Literal["csv", "jsonl", "parquet"] | None, Option(help="If the name does not say.")
    ] = None,
) -> None:
    """Save rows as a file that trains as it is."""
    if output is not None and str(output) != "-":
        service.client.export_rows(model, output, format=format, **given(filters))
        service.tell({"model": model, "path": str(output)}, f"Saved the rows as {output}.")
    elif sys.stdout.isatty():
        raise BadParameter("Name a file. `rows list` shows rows here.", param_hint="--output")
    else:
        format = format or ("jsonl" if service.as_json else "csv")
        service.client.export_rows(model, sys.stdout.buffer, format=format, **given(filters))


def list_changes(service: Service, paging: Paging, model: Model = "default") -> None:
    """List the writes to a model's rows and scheme, newest first."""
    page = service.client.changes(model, **given(paging))
    header = ("change", "kind", "state", "who", "when", "rows", "added", "changed", "file")
    rows = [
        (str(c.id), c.kind, c.state, c.who, c.created_at, c.n_rows, c.added, c.changed, c.filename)
        for c in page.changes
    ]
    service.table(page, "changes", header, rows, page.total)


def undo(
    service: Service,
    change: Annotated[int, Argument(metavar="CHANGE")],
    model: Model = "default",
    yes: Yes = False,
) -> None:
    """Take a change back. Versions that have learnt from it stay as they are."""
    ask_first(f"Take back change {change} of {model}?", yes=yes)
    taken = service.client.take_back(model, change)
    service.tell(
        taken, f"Took back change {change}. `tagwright retrain` makes a version without it."
    )


COMMANDS = (list_, add, show, export, erase)
CHANGE_COMMANDS = (list_changes, undo)


def _show_row(row: "RowDetail") -> None:
    say(f"{row.id}: {', '.join(row.labels) or '(no label)'}", style="bold")
    for name, value in row.inputs.items():
        say(f"{name}: {value}")
    say()
    history = [
        (str(h.change), h.state, h.who, h.created_at, h.source, h.labels, h.rejected, h.complete)
        for h in row.history
    ]
    print_table(("change", "state", "who", "when", "source", "has", "lacks", "complete"), history)
