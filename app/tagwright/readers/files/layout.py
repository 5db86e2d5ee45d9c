"""Gives the refusal of a file what had been learnt of the file by then."""

from collections.abc import Iterator
from contextlib import contextmanager

from tagwright.errors import InvalidInputError
from tagwright.schemas.layout import FileLayout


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
