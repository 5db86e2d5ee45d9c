"""`tagwright explain`: why a few rows get their labels."""

from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from tagwright.cli.options import (
    Choices,
    Layout,
    Model,
    Service,
    Version,
    given,
    readable,
    split_names,
)
from tagwright.cli.terminal import say, shortened

if TYPE_CHECKING:
    from tagwright.schemas.models import VersionInfo
    from tagwright.schemas.prediction import Explanation, PredictResponse

_PARTS_SHOWN = 5
_ROWS_SHOWN = 3


def explain(
    service: Service,
    choices: Choices,
    layout: Layout,
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="Rows with the model's columns.")
    ] = None,
    text: Annotated[
        list[str] | None, Option(help="A text, in place of a file. May be repeated.")
    ] = None,
    model: Model = "default",
    version: Version = "production",
    explain_labels: Annotated[
        list[str] | None,
        Option("--labels", "--explain-labels", metavar="A,B", help="These, chosen or not."),
    ] = None,
    limit: Annotated[int, Option(min=1, help="How many rows, from the file's top.")] = 10,
    id_column: Annotated[str | None, Option(help="The rows' ids, if not in `id`.")] = None,
) -> None:
    """Show the words, features and training rows behind each label."""
    if (file is None) == (text is None):
        raise BadParameter("Give either a file or --text.")
    info = service.client.version(model, version)
    request = given(choices)
    request["record"] = False
    request["explain_labels"] = split_names(explain_labels)
    request |= _first_rows(file, info, layout, limit, id_column) if file else {"texts": text}
    service.show(service.client.explain(model=model, version=info.version, **request), _show)


def _first_rows(
    file: Path, info: "VersionInfo", layout: Layout, limit: int, id_column: str | None
) -> dict[str, Any]:
    from tagwright.readers import stream_records
    from tagwright.rows.dataset import columns_of
    from tagwright.schemas.datasets import ReadOptions

    reading = ReadOptions.parse(given(layout))
    with readable(file) as path:
        batches = stream_records(
            path, columns_of(info), reading, batch_size=limit, id_column=id_column
        )
        with closing(batches):
            first = next(batches)
    return {**first.rows, "ids": first.ids or first.numbers}


def _show(reply: "PredictResponse") -> None:
    for number, prediction in enumerate(reply.predictions, 1):
        title = f"{prediction.id or number}: {', '.join(prediction.labels) or '(no label)'}"
        if prediction.review:
            title += f"; to review: {', '.join(prediction.review)}"
        if prediction.corrected:
            title += "; as a person corrected it"
        if prediction.novel:
            title += "; novel, unlike the training rows"
        say(title, style="bold")
        for label, explanation in (prediction.explanation or {}).items():
            _show_label(label, explanation)


def _show_label(label: str, why: "Explanation") -> None:
    figures = f"Γ {why.gamma:.2f}"
    if why.probability is not None and why.cut is not None:
        figures = f"probability {why.probability:.2f} against a cut of {why.cut:.2f}, {figures}"
    if why.shortlisted is False:
        figures = "not on this row's shortlist"
    say(f"  {label}: {figures}")
    words = ((f'"{word.text}"', word.weight) for word in why.words)
    features = ((feature.name, feature.weight) for feature in why.features)
    parts = sorted(chain(words, features), key=lambda part: -abs(part[1]))
    for side, sign in (("for", 1), ("against", -1)):
        named = [f"{name} {weight:+.1f}" for name, weight in parts if weight * sign > 0]
        if named:
            say(f"    {side}: {', '.join(named[:_PARTS_SHOWN])}")
    for row in why.rows[:_ROWS_SHOWN]:
        name = row.id or f"row {row.row}"
        say(f"    like {name}: {shortened(row.snippet) or ', '.join(row.labels)}")
