"""What a model reads of a text. Bundles rely on it, so a change in what it gives needs a field."""

import re
from itertools import groupby
from typing import NamedTuple, Self

from tagwright.algorithms.stored import Part
from tagwright.rows.dataset import Columns, Rows
from tagwright.tagger.encoders.words import spellings
from tagwright.tagger.text.folding import fold_spelling
from tagwright.tagger.text.footers import mark_footers
from tagwright.tagger.text.lines import Kind, Line
from tagwright.tagger.text.markup import visible_lines
from tagwright.tagger.text.mime import mail_lines
from tagwright.tagger.text.quotes import forwarded, mark_quotes

_NOTHING_NEW = re.compile(
    r"(?:\W|fyi|fwd?|(?:please )?see below"
    r"|(?:hi|hello|hey|hallo|bonjour|hola|ciao)\b(?: (?:all|team|there)\b| \w+,)?)*+",
    re.I,
)
_LONGEST_SHOWN = 2000
# Among more text columns an empty one matters little, and copies would multiply the work.
_MOST_COLUMNS_FILLED = 4


class SetAside(NamedTuple):
    kind: Kind
    text: str


class TextPreparation(Part, frozen=True):
    cleans: bool
    """Whether markup, quoted mail and footers are set aside. Spelling is always folded."""

    @classmethod
    def of(cls, clean_text: bool) -> Self:
        return cls(clean_text)

    def apply(self, columns: Columns, rows: Rows) -> Rows:
        """Apply it once only: what markup showed as text may look like markup."""
        return self.fill_gaps(columns, self.prepare_cells(columns, rows))

    def prepare_cells(self, columns: Columns, rows: Rows) -> Rows:
        strings = dict(rows.strings)
        for name in columns.text:
            strings[name] = [cell and (self.prepare(cell) or None) for cell in strings[name]]
        return Rows(rows.numbers, strings)

    def fill_gaps(self, columns: Columns, rows: Rows) -> Rows:
        """Put a row's longest text in its empty text cells.

        A title's words mean in a body much what they mean in a title. An empty body would
        instead take away half of the evidence that the cuts were set for.
        """
        if not 1 < len(columns.text) <= _MOST_COLUMNS_FILLED:
            return rows
        by_row = zip(*(rows.strings[name] for name in columns.text), strict=True)
        longest = [max(cells, key=lambda cell: len(cell or "")) for cells in by_row]
        strings = dict(rows.strings)
        for name in columns.text:
            pairs = zip(strings[name], longest, strict=True)
            strings[name] = [cell or other for cell, other in pairs]
        return Rows(rows.numbers, strings)

    def prepare(self, text: str) -> str:
        return fold_spelling(self.kept(text)).strip()

    def kept(self, text: str) -> str:
        """What is read, in the writer's own spelling."""
        if not self.cleans or not ("\n" in text or "<" in text or "&" in text):
            return text
        return _read(_lines(text))

    def set_aside(self, text: str) -> list[SetAside]:
        lines = [line for line in _lines(text) if line.text.strip()] if self.cleans else []
        return [
            SetAside(kind, "\n".join(line.text for line in passage).strip()[:_LONGEST_SHOWN])
            for kind, passage in groupby(lines, lambda line: line.kind)
            if kind
        ]

    def as_written(self, text: str) -> dict[str, str]:
        """From each word of the prepared text to its first spelling in `text`."""
        kept = self.kept(text)
        folded = list(map(fold_spelling, kept))
        origins = [place for place, letters in enumerate(folded) for _ in letters]
        return {
            word: kept[origins[start] : origins[end - 1] + 1]
            for word, start, end in reversed(spellings("".join(folded)))
        }


def _lines(text: str) -> list[Line]:
    lines = mail_lines(text) or visible_lines(text)
    if len(lines) < 2:
        return lines
    mark_quotes(lines)
    mark_footers(lines)
    if _NOTHING_NEW.fullmatch(_read(lines)):
        lines = forwarded(lines)
        mark_footers(lines)
    if _NOTHING_NEW.fullmatch(_read(lines)):
        lines = [
            Line(each.text) if each.kind in ("signature", "notice") else each for each in lines
        ]
    return lines


def _read(lines: list[Line]) -> str:
    return "\n".join([line.text for line in lines if not line.kind]).strip()
