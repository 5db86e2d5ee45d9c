"""A categorical column as one-hot."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from tagwright.algorithms.stored import Part
from tagwright.rows.dataset import Columns, Rows
from tagwright.tagger.encoders.base import Encoded, Weights

_MOST_CATEGORIES = 10_000


class Categories(Part, frozen=True, tag="categories"):
    """An unseen value is all zeros. A missing one is a category, if training had any."""

    column: str
    values: list[str | None]
    """The commonest first."""

    worth: ClassVar[int] = 1
    has_words: ClassVar[bool] = False

    @property
    def width(self) -> int:
        return len(self.values)

    def weight(self, weights: Weights) -> float:
        return weights.category

    def encode(self, cells: Sequence[str | None]) -> Encoded:
        return self.one_hot(np.array([self._positions.get(cell, -1) for cell in cells]))

    def one_hot(self, positions: np.ndarray) -> Encoded:
        """`positions` has each row's place in `values`, or −1."""
        seen = positions >= 0
        starts = np.concatenate([[0], np.cumsum(seen)])
        arrays = (np.ones(starts[-1]), positions[seen], starts)
        return Encoded(csr_array(arrays, (len(seen), self.width)), seen.astype(np.float64))

    def feature_name(self, position: int) -> str:
        return self.values[position] or "(missing)"

    def pieces(
        self, cell: str | None, features: np.ndarray, parts: np.ndarray
    ) -> tuple[list[str], np.ndarray]:
        return [self.column], parts.sum(axis=1, keepdims=True)

    def without(self, cell: str | None, pieces: list[str]) -> list[str]:
        """A category that no row has, since reading makes an empty cell a missing one."""
        return [""] * len(pieces)

    def examples(self) -> Sequence[str | None]:
        return self.values

    @cached_property
    def _positions(self) -> dict[str | None, int]:
        return {value: position for position, value in enumerate(self.values)}


@dataclass(frozen=True)
class CategoryCodes:
    column: str
    values: list[str | None]
    codes: np.ndarray
    """Shape (rows,): each row's place in `values`."""

    @classmethod
    def gather(cls, columns: Columns, rows: Rows) -> list[Self]:
        gathered = []
        for name in columns.categorical:
            places: dict[str | None, int] = {}
            codes = [places.setdefault(cell, len(places)) for cell in rows.strings[name]]
            gathered.append(cls(name, list(places), np.array(codes)))
        return gathered

    def fit(self, positions: np.ndarray) -> tuple[Categories, Encoded]:
        uses = np.bincount(self.codes[positions], minlength=len(self.values))
        kept = np.argsort(-uses, kind="stable")[: min(np.count_nonzero(uses), _MOST_CATEGORIES)]
        encoder = Categories(self.column, [self.values[code] for code in kept])
        places = np.full(len(self.values), -1)
        places[kept] = np.arange(len(kept))
        return encoder, encoder.one_hot(places[self.codes])
