"""Everything that the commands print goes through here, so that users' text stays text."""

import json
import re
from collections.abc import Iterable, Sequence
from datetime import datetime

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

# Control characters drive a terminal, and the bidirectional overrides reorder what follows them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_WORD = re.compile(r"\S{0,32}")
_PIPE_WIDTH = 1000
_NAMES_SHOWN = 8
_TEXT_SHOWN = 80
_Row = Sequence[object]


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def console(*, stderr: bool = False) -> Console:
    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        made.width = _PIPE_WIDTH
    return made


def say(text: str = "", *, style: str = "") -> None:
    console().print(Text(printable(text), style), soft_wrap=True)


def note(text: str, *, kind: str = "") -> None:
    """One line on standard error, where it stays out of a pipe's data."""
    prefix = (f"{kind}: ", "bold red" if kind == "error" else "yellow") if kind else ""
    console(stderr=True).print(Text.assemble(prefix, printable(text)), soft_wrap=True)


def print_json(reply: object) -> None:
    """Print one of the client's replies, or a list or a map of them."""
    print(json.dumps(reply, indent=2, default=lambda part: part.model_dump(mode="json")))


def print_table(header: Sequence[str], rows: Iterable[_Row], if_empty: str = "") -> None:
    rows = list(rows)
    if not rows:
        say(if_empty)
        return
    texts = [[printable(_cell(value)) for value in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for position, title in enumerate(header):
        numeric = all(isinstance(row[position], int | float | None) for row in rows)
        # A narrow terminal wraps the prose, and leaves ids and names whole for copying.
        whole = all(_WORD.fullmatch(row[position]) for row in texts)
        table.add_column(title, justify="right" if numeric else "left", no_wrap=whole)
    for row in texts:
        table.add_row(*map(Text, row))
    console().print(table)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some_of(names: Sequence[str]) -> str:
    shown = ", ".join(map(shortened, names[:_NAMES_SHOWN]))
    left = len(names) - _NAMES_SHOWN
    return f"{shown} and {left:,} more" if left > 0 else shown


def shortened(text: str | None) -> str:
    text = " ".join((text or "").split())
    return text if len(text) <= _TEXT_SHOWN else text[: _TEXT_SHOWN - 1] + "…"


def _cell(value: object) -> str:
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case list():
            return ", ".join(value)
        case float():
            return f"{value:.3f}"
        case int():
            return f"{value:,}"
        case datetime():
            return f"{value.astimezone():%Y-%m-%d %H:%M}"
    return str(value)
