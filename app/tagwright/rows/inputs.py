"""One row's inputs, in the form that a pool keeps them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from scipy.sparse import csr_array

from tagwright.rows.dataset import Columns, Rows

_VALUE, _ENTRY = np.dtype("<f8"), np.dtype([("index", "<i4"), ("value", "<f8")])
# An edited text keeps most of its runs of characters. Another text on its subject does not.
_RUN, _COMPARED_CHARACTERS, _RELATED_SHARE = 5, 5000, 0.6


class Layout(NamedTuple):
    """What the rows of one write share."""

    columns: Columns
    sparse: bool


class Inputs(NamedTuple):
    layout: Layout
    numbers: bytes
    """Each column's value, or for a sparse row pairs of an index and a value."""
    strings: bytes
    """A JSON list: the categorical columns, then the text columns."""

    def cells(self) -> dict[str, str | None]:
        names = (*self.layout.columns.categorical, *self.layout.columns.text)
        return dict(zip(names, msgspec.json.decode(self.strings), strict=True))

    def by_name(self) -> dict[str, Any]:
        """As callers see them."""
        names = self.layout.columns.numeric
        if names is not None:
            values = self._values()
            numbers = {name: values.get(place, 0.0) for place, name in enumerate(names)}
            return numbers | self.cells()
        if not self.layout.sparse:
            return {"features": list(self._values().values())}
        values = self._values()
        return {"sparse": {"indices": list(values), "values": list(values.values())}}

    def is_related_to(self, other: "Inputs") -> bool:
        """Whether one could be the other after an edit, and not another row with its id."""
        ours, theirs = self._runs(), other._runs()
        if ours and theirs:
            return len(ours & theirs) >= _RELATED_SHARE * min(len(ours), len(theirs))
        ours, theirs = self._facts(), other._facts()
        return bool(ours & theirs) and 2 * len(ours & theirs) >= max(len(ours), len(theirs))

    def _values(self) -> dict[int, float | None]:
        if self.layout.sparse:
            entries = np.frombuffer(self.numbers, _ENTRY).tolist()
        else:
            entries = enumerate(np.frombuffer(self.numbers, _VALUE).tolist())
        return {place: None if math.isnan(value) else value for place, value in entries}

    def _runs(self) -> set[object]:
        cells = self.cells()
        words = " ".join(cells[name] or "" for name in self.layout.columns.text).casefold().split()
        text = " ".join(words)[:_COMPARED_CHARACTERS]
        return {text[start : start + _RUN] for start in range(len(text) - _RUN + 1)}

    def _facts(self) -> set[object]:
        """Its values other than zero, rounded as an export might round them."""
        names = self.layout.columns.numeric
        numbers = {
            (names[place] if names else place, f"{value:.3g}")
            for place, value in self._values().items()
            if value
        }
        return {*numbers, *(item for item in self.cells().items() if item[1])}


def layout_of(columns: Columns, rows: Rows) -> Layout:
    return Layout(columns, isinstance(rows.numbers, csr_array))


def split_inputs(layout: Layout, rows: Rows) -> Iterator[Inputs]:
    numbers, columns = rows.numbers, layout.columns
    cells = [rows.strings[name] for name in (*columns.categorical, *columns.text)]
    for row in range(len(rows)):
        if isinstance(numbers, np.ndarray):
            values = numbers[row].astype(_VALUE, copy=False)
        else:
            span = slice(numbers.indptr[row], numbers.indptr[row + 1])
            values = np.empty(span.stop - span.start, _ENTRY)
            values["index"], values["value"] = numbers.indices[span], numbers.data[span]
        yield Inputs(layout, values.tobytes(), msgspec.json.encode([each[row] for each in cells]))


def join_inputs(inputs: Sequence[Inputs]) -> Rows:
    """They must have one layout."""
    columns, sparse = inputs[0].layout
    content, shape = (
        bytearray().join(each.numbers for each in inputs),
        (len(inputs), columns.n_numeric),
    )
    numbers: np.ndarray | csr_array
    if sparse:
        entries = np.frombuffer(content, _ENTRY)
        ends = np.cumsum([0, *(len(each.numbers) // _ENTRY.itemsize for each in inputs)])
        numbers = csr_array((entries["value"].copy(), entries["index"].copy(), ends), shape)
    else:
        numbers = np.frombuffer(content, _VALUE).reshape(shape)
    cells = zip(*(msgspec.json.decode(each.strings) for each in inputs), strict=True)
    names = (*columns.categorical, *columns.text)
    return Rows(numbers, dict(zip(names, map(list, cells), strict=True)))
