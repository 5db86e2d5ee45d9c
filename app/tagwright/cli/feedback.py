"""`tagwright feedback`: corrections, which the next retraining learns from."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from tagwright.cli.display import show_warnings
from tagwright.cli.options import (
    Model,
    Reading,
    Service,
    Yes,
    ask_first,
    given,
    sending,
    split_names,
)
from tagwright.cli.terminal import count, print_table, say, shortened, some_of

if TYPE_CHECKING:
    from tagwright.schemas.feedback import FeedbackList, FeedbackReceipt

_Labels = list[str] | None


def list_(
    service: Service,
    model: Model = "default",
    limit: Annotated[int, Option(help="How many.")] = 20,
    offset: Annotated[int, Option(help="How many to skip.")] = 0,
) -> None:
    """List a model's feedback."""
    service.show(service.client.feedback(model, limit=limit, offset=offset), _show_feedback)


def send(
    service: Service,
    reading: Reading,
    file: Annotated[Path, Argument(metavar="FILE", help="Labelled rows, as for `train`.")],
    model: Model = "default",
) -> None:
    """Send a labelled file. A row replaces the feedback or the training row that has its id."""
    with sending(file) as path:
        receipt = service.client.send_feedback(model, path, **given(reading))
    service.show(receipt, _show_receipt)


def correct(
    service: Service,
    row_id: Annotated[str | None, Argument(metavar="ID", help="The row's id.")] = None,
    model: Model = "default",
    row: Annotated[int | None, Option(help="A suspect's `row`, if it has no id.")] = None,
    version: Annotated[str | None, Option(help="Whose training row it is.")] = None,
    text: Annotated[str | None, Option(help="The text, if it is not a training row.")] = None,
    labels: Annotated[_Labels, Option(metavar="A,B", help="Its whole set; '' for none.")] = None,
    accept: Annotated[_Labels, Option(metavar="A,B", help="Labels that it has.")] = None,
    reject: Annotated[_Labels, Option(metavar="A,B", help="Labels that it lacks.")] = None,
) -> None:
    """Correct one row: a training row, such as a suspect, or a new text."""
    if (labels is None) == (accept is None and reject is None):
        raise BadParameter("Give either --labels, or --accept and --reject.")
    fields = {
        "ids": row_id,
        "training_rows": row,
        "texts": text,
        "labels": split_names(labels),
        "accepted": split_names(accept),
        "rejected": split_names(reject),
    }
    request: dict[str, Any] = {name: [one] for name, one in fields.items() if one is not None}
    service.show(service.client.send_feedback(model, version=version, **request), _show_receipt)


def delete(
    service: Service,
    row_id: Annotated[str | None, Argument(metavar="ID")] = None,
    model: Model = "default",
    everything: Annotated[bool, Option("--all", help="All of the model's feedback.")] = False,
    yes: Yes = False,
) -> None:
    """Delete feedback. Versions that have learned from it stay as they are."""
    if everything == (row_id is not None):
        raise BadParameter("Give either an id or --all.")
    if row_id is None:
        what = f"all feedback on {model}"
        ask_first(f"Delete {what}?", yes=yes)
        service.client.clear_feedback(model)
    else:
        what = f"the feedback {row_id}"
        service.client.delete_feedback(model, row_id)
    service.tell({"model": model, "id": row_id, "deleted": True}, f"Deleted {what}.")


COMMANDS = (list_, send, correct, delete)


def _show_receipt(receipt: "FeedbackReceipt") -> None:
    say(f"Stored {count(receipt.stored, 'row')} of feedback, which makes {receipt.total:,}.")
    if receipt.new_labels:
        say(f"New to the model: {some_of(receipt.new_labels)}.")
    show_warnings(receipt.warnings)


def _show_feedback(page: "FeedbackList") -> None:
    rows = []
    for one in page.feedback:
        has = one.accepted if one.labels is None else one.labels
        lacks = one.rejected if one.labels is None else ["(all others)"]
        [inputs] = one.row.values()
        cells = (", ".join(has or []), ", ".join(lacks or []), one.created_at)
        rows.append((one.id, *cells, shortened(str(inputs[0]))))
    print_table(("id", "has", "lacks", "sent", "row"), rows, if_empty="There is no feedback here.")
    if rows and len(rows) < page.total:
        say(f"{len(rows):,} of {page.total:,}; --limit and --offset show the others.")
