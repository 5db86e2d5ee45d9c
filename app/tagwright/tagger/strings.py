"""Categorical columns as one-hot, and text columns as TF-IDF."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from tagwright.algorithms.stored import Part
from tagwright.datasets.dataset import Columns, Rows
from tagwright.tagger.text import TextEncoder

_MOST_CATEGORIES = 10_000


class Encoded(NamedTuple):
    """One block a column."""

    categories: list[csr_array]
    texts: list[csr_array]


class Categories(Part, frozen=True):
    """An unseen value is all zeros. A missing one is a category, if training had any."""

    values: list[str | None]
    """The commonest first."""

    @classmethod
    def fit(cls, cells: Sequence[str | None]) -> Self:
        return cls([value for value, _ in Counter(cells).most_common(_MOST_CATEGORIES)])

    @property
    def width(self) -> int:
        return len(self.values)

    def encode(self, cells: Sequence[str | None]) -> csr_array:
        found = np.array([self._positions.get(cell, -1) for cell in cells], np.int32)
        known = found >= 0
        starts = np.concatenate([[0], np.cumsum(known)])
        return csr_array((np.ones(starts[-1]), found[known], starts), (len(cells), self.width))

    def feature_name(self, position: int) -> str:
        return self.values[position] or "(missing)"

    @cached_property
    def _positions(self) -> dict[str | None, int]:
        return {value: position for position, value in enumerate(self.values)}


class StringEncoder(Part, frozen=True):
    categories: dict[str, Categories]
    texts: dict[str, TextEncoder]

    @classmethod
    def fit(cls, columns: Columns, rows: Rows) -> tuple[Self, Encoded]:
        """The encoder, and the rows encoded."""
        categories = {name: Categories.fit(rows.strings[name]) for name in columns.categorical}
        texts = {name: TextEncoder.fit(rows.strings[name]) for name in columns.text}
        encoded = Encoded(
            [encoder.encode(rows.strings[name]) for name, encoder in categories.items()],
            [block for _, block in texts.values()],
        )
        return cls(categories, {name: fitted[0] for name, fitted in texts.items()}), encoded

    @property
    def width(self) -> int:
        return sum(encoder.width for _, encoder in self._encoders())

    def encode(self, rows: Rows) -> Encoded:
        return Encoded(
            [encoder.encode(rows.strings[name]) for name, encoder in self.categories.items()],
            [encoder.encode(rows.strings[name]) for name, encoder in self.texts.items()],
        )

    def feature_name(self, position: int) -> str:
        for name, encoder in self._encoders():
            if position < encoder.width:
                return f"{name}: {encoder.feature_name(position)}"
            position -= encoder.width
        raise IndexError(position)

    def _encoders(self) -> list[tuple[str, Categories | TextEncoder]]:
        return [*self.categories.items(), *self.texts.items()]
