"""Predictions as CSV or JSON Lines, written as they come."""

import csv
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, TextIO

from tagwright.cli.terminal import printable

if TYPE_CHECKING:
    from tagwright.schemas.models import VersionInfo
    from tagwright.schemas.prediction import Prediction

Writer = Callable[["Prediction"], None]

_SEPARATOR = "|"
# A spreadsheet runs a cell that starts so, even after spaces, and in East Asian locales in the
# full-width forms too. Where `;` separates its cells, it also starts one after that character.
_FORMULA = re.compile(r"(^|;)(?=\s*[=+\-@＝＋－＠]|[\t\r])")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def inert(cell: str) -> str:
    """`cell` in a form that no spreadsheet takes for a formula."""
    return cell if _NEGATIVE_NUMBER.fullmatch(cell) else _FORMULA.sub(r"\1'", cell)


def csv_writer(stream: TextIO, info: "VersionInfo", *, id_column: str, scores: bool) -> Writer:
    """Write the header, and return what writes a row."""
    # The writer quotes a carriage return only while it is part of its own line ending.
    rows = csv.writer(SimpleNamespace(write=lambda line: stream.write(line[:-2] + "\n")))
    clean = (lambda cell: inert(printable(cell))) if stream.isatty() else inert
    scored = info.labels if scores else []
    kinds = ("gamma",) if info.cuts is None else ("probability", "gamma")
    header = [id_column, "labels", *(f"{kind}:{label}" for kind in kinds for label in scored)]
    rows.writerow(map(clean, [*header, "gamma_threshold"] if scores else header))
    as_lists = any(_SEPARATOR in label for label in info.labels)

    def write(prediction: "Prediction") -> None:
        labels = prediction.labels
        joined = json.dumps(labels, ensure_ascii=False) if as_lists else _SEPARATOR.join(labels)
        numbers: list[float] = []
        if scores:
            for by_label in filter(None, (prediction.probabilities, prediction.gamma)):
                numbers += (by_label[label] for label in scored)
            numbers.append(prediction.gamma_threshold)
        rows.writerow([clean(str(prediction.id)), clean(joined), *numbers])

    return write


def json_lines_writer(stream: TextIO, *, id_column: str) -> Writer:
    def write(prediction: "Prediction") -> None:
        fields = {id_column: prediction.id} | prediction.model_dump(exclude={"id", "explanation"})
        stream.write(json.dumps(fields, ensure_ascii=stream.isatty()) + "\n")

    return write


@contextmanager
def destination(path: Path | None) -> Iterator[TextIO]:
    """Standard output, or a file that takes the place of `path` only once it is whole."""
    if path is None or str(path) == "-":
        if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8")
        yield sys.stdout
        sys.stdout.flush()  # A closed pipe must show here, where it ends the command quietly.
    elif path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
        with path.open("w", encoding="utf-8", newline="") as stream:
            yield stream
    else:
        target = (path.parent.resolve(strict=True) / path.name).resolve()
        partial = target.with_name(f"{target.name}.{os.getpid()}.part")
        try:
            with partial.open("w", encoding="utf-8", newline="") as stream:
                yield stream
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
