"""A text as lines, each of which is read or set aside."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["markup", "headers", "quote", "signature", "notice"]


@dataclass(slots=True)
class Line:
    text: str
    kind: Kind | None = None
    """Why it is set aside, or None if it is read."""


def mark(lines: list[Line], kind: Kind) -> None:
    for line in lines:
        line.kind = kind
