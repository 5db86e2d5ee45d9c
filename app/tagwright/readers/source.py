"""A file that is being read, with the options and limits that apply to it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Self, TextIO, get_args

from tagwright.errors import InvalidInputError, TagwrightError, TooLargeError
from tagwright.readers.cells import as_list
from tagwright.schemas.datasets import Format, ReadOptions
from tagwright.schemas.layout import FileLayout

DEFAULT_MAX_BYTES = 4 * 2**30


@dataclass(frozen=True)
class Source:
    path: Path
    """By the time a reader sees it: unpacked and, if it is text, UTF-8."""
    name: str
    """The name that the user knows it by, in lower case."""
    options: ReadOptions
    max_bytes: int = DEFAULT_MAX_BYTES
    max_labels: int | None = None
    model_columns: frozenset[str] | None = None
    """Set when the rows are read for a model to tag, so that no labels are looked for."""
    bad_lines: dict[str, tuple[str, str]] | None = None
    """Where bad rows are set aside: by place, what is wrong with a line, and its text."""
    labels_required: bool = True
    format: str = ""
    warnings: list[str] = field(default_factory=list)
    layout: FileLayout = field(default_factory=FileLayout)

    @classmethod
    def of(
        cls, path: str | PathLike[str], name: str | None, options: ReadOptions | None, **fields: Any
    ) -> Self:
        return cls(
            Path(path), (name or Path(path).name).lower(), options or ReadOptions(), **fields
        )

    @property
    def labelled(self) -> bool:
        return self.model_columns is None

    @property
    def unknown_labels(self) -> list[str]:
        return as_list(self.options.unknown_labels)

    def refuse_line(self, number: int, text: str, error: InvalidInputError) -> None:
        """Raise the error, unless bad rows are set aside: then the reader gives a blank row."""
        if self.bad_lines is None:
            raise error
        self.bad_lines[f"Line {number}"] = (error.detail, text)

    def head(self, size: int = 2**16) -> bytes:
        with self.path.open("rb") as file:
            return file.read(size)

    def open_text(self) -> TextIO:
        return self.path.open(encoding="utf-8-sig", newline="")

    def is_plain_text(self, header: Iterable[str]) -> bool:
        """Whether it has one text a line, commas and all. A name of `header` would show a table."""
        options = self.options
        if self.format != "csv" or options.format or options.delimiter or options.header:
            return False
        with self.open_text() as file:
            first = file.readline().lower()
        # Excel notes its delimiter as `sep=;`.
        if first.startswith("sep=") or self.name.endswith((".csv", ".tsv")):
            return False
        cells = {cell.strip('" \r\n') for mark in ",;\t|" for cell in first.split(mark)}
        return cells.isdisjoint(map(str.lower, header))

    def check_size(self, n_bytes: float) -> None:
        """Call this before making room for what a file only claims to hold."""
        check_size(n_bytes, self.max_bytes)


@dataclass(frozen=True)
class BadRow:
    number: int
    id: str | None
    reason: str
    cells: dict[str, str | None]
    """By column, or under `line` for a line that could not be cut into cells."""


def check_size(n_bytes: float, limit: int) -> None:
    if n_bytes > limit:
        raise TooLargeError(
            f"The file unpacks to more than the limit of {limit:,} bytes. Send fewer rows or "
            "columns, or raise TAGWRIGHT_MAX_UNPACKED_BYTES."
        )


def unreadable() -> InvalidInputError:
    return InvalidInputError(
        f"The file is of no format that can be read: {', '.join(get_args(Format))}. If it is text "
        "in another encoding than UTF-8, name that in the option encoding, as in encoding=cp1251."
    )


def no_rows() -> InvalidInputError:
    return InvalidInputError("The file has no data rows: it is empty, or holds a header alone.")


@contextmanager
def refusing_damage(kind: str) -> Iterator[None]:
    """Turn a library's failure on a damaged file, which can be of any type, into a refusal."""
    try:
        yield
    except TagwrightError:
        raise
    except Exception as error:
        reason = ascii(str(error)[:150] or type(error).__name__)[1:-1]
        raise InvalidInputError(
            f"The file is truncated, damaged or no {kind} file ({reason}). Save it again."
        ) from error


class LayoutError(InvalidInputError):
    """A file cannot be used as it was read, and `layout` shows how else it might be."""

    def __init__(self, detail: str, *, code: str | None = None, **known: object) -> None:
        super().__init__(detail, code=code)
        self.layout = FileLayout.model_validate(known)


@contextmanager
def refusing_with(layout: FileLayout) -> Iterator[None]:
    """`layout` is filled in by the readers as they go."""
    try:
        yield
    except InvalidInputError as error:
        known = layout.model_dump(exclude_defaults=True)
        if not known:
            raise
        if isinstance(error, LayoutError):
            known |= error.layout.model_dump(exclude_defaults=True)
        raise LayoutError(error.detail, code=error.code, **known) from None
