"""`tagwright feedback`: corrections, which the next retraining learns from."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from tagwright.cli.display import show_receipt
from tagwright.cli.options import (
    Ids,
    Model,
    Names,
    Paging,
    Reading,
    Service,
    Yes,
    ask_first,
    given,
    sending,
    split_names,
)
from tagwright.cli.terminal import count, say, shortened

if TYPE_CHECKING:
    from tagwright.schemas.feedback import FeedbackReceipt


def list_(service: Service, paging: Paging, model: Model = "default") -> None:
    """List a model's feedback, newest first."""
    page = service.client.feedback(model, **given(paging))
    rows = []
    for one in page.feedback:
        judged = (
            (one.accepted, one.rejected) if one.labels is None else (one.labels, "(all others)")
        )
        [[inputs]] = one.row.values()
        rows.append((one.id, *judged, one.created_at, shortened(str(inputs))))
    service.table(page, "corrections", ("id", "has", "lacks", "sent", "row"), rows, page.total)


def send(
    service: Service,
    reading: Reading,
    ids: Ids,
    file: Annotated[Path, Argument(metavar="FILE", help="Labelled rows, as for `train`.")],
    model: Model = "default",
) -> None:
    """Send a labelled file. What it says of a row outranks what any file said."""
    with sending(file) as path:
        receipt = service.client.send_feedback(model, path, **given(reading, ids))
    service.show(receipt, _show_receipt)


def correct(
    service: Service,
    row_id: Annotated[str | None, Argument(metavar="ID", help="The row's id.")] = None,
    model: Model = "default",
    row: Annotated[int | None, Option(help="A suspect's `row`, if it has no id.")] = None,
    version: Annotated[str | None, Option(help="Whose training row it is.")] = None,
    text: Annotated[str | None, Option(help="The text, if it is not a training row.")] = None,
    labels: Annotated[Names, Option(metavar="A,B", help="Its whole set; '' for none.")] = None,
    accept: Annotated[Names, Option(metavar="A,B", help="Labels that it has.")] = None,
    reject: Annotated[Names, Option(metavar="A,B", help="Labels that it lacks.")] = None,
) -> None:
    """Correct one row: one that the pool or the queue has, or a new text."""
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
    show_receipt(receipt)
