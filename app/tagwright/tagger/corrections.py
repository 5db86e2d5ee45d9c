"""The feedback that a version took in, so that those very rows are answered as people said."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np

from tagwright.algorithms.stored import Part, check_array, check_indices, require
from tagwright.rows.dataset import Rows
from tagwright.rows.identity import row_keys
from tagwright.rows.labels import label_key
from tagwright.rows.scheme import Scheme


class Correction(NamedTuple):
    """What people said of one row. A label that was judged and is not accepted was rejected."""

    accepted: list[int]
    judged: np.ndarray


class Corrections(Part, frozen=True):
    """Sets of labels are stored once each, since most rows are judged on the same ones."""

    keys: np.ndarray
    """Shape (rows, 2): the halves of a 64-bit hash of each row's inputs."""
    sets_of_row: np.ndarray
    """Shape (rows, 2): the numbers of the row's accepted set and of its judged set."""
    starts: np.ndarray
    """Where each set starts in `labels`, and where the last one ends."""
    labels: np.ndarray
    n_labels: int

    def __post_init__(self) -> None:
        check_array("the corrected rows' keys", self.keys, np.int32, None, 2)
        check_indices("a corrected label", self.labels, self.n_labels, None)
        check_indices("a correction's start", self.starts, len(self.labels) + 1, None)
        check_indices("a correction", self.sets_of_row, len(self.starts) - 1, len(self.keys), 2)
        require((np.diff(self.starts) >= 0).all(), "the corrections are not in order")

    @classmethod
    def of(
        cls,
        rows: Rows,
        accepted: Sequence[Sequence[str]],
        rejected: Sequence[Sequence[str] | None],
        labels: Sequence[str],
        scheme: Scheme,
    ) -> Self:
        """As `Tagger.with_corrections` takes them. Of rows with equal inputs, the last counts."""
        by_key = {label_key(label): position for position, label in enumerate(labels)}

        @cache
        def position(name: str) -> int | None:
            return by_key.get(label_key(scheme.canonical(name) or ""))

        def positions(names: Iterable[str]) -> frozenset[int]:
            return frozenset(each for each in map(position, names) if each is not None)

        every, sets_of_row = frozenset(by_key.values()), []
        numbers: dict[frozenset[int], int] = {}
        for present, absent in zip(map(positions, accepted), rejected, strict=True):
            judged = every if absent is None else present | positions(absent)
            sets_of_row.append(
                [numbers.setdefault(each, len(numbers)) for each in (present, judged)]
            )
        return cls(
            _keys(rows).view(np.int32).reshape(-1, 2),
            np.array(sets_of_row, np.int32).reshape(-1, 2),
            np.cumsum([0, *map(len, numbers)], dtype=np.int32),
            np.array([label for each in numbers for label in sorted(each)], np.int32),
            len(labels),
        )

    def find(self, rows: Rows) -> dict[int, Correction]:
        """By position, for those of the rows that were corrected."""
        found = {}
        for position, key in enumerate(_keys(rows).tolist()):
            if (row := self._rows.get(key)) is not None:
                accepted, judged = map(self._set, self.sets_of_row[row])
                found[position] = Correction(accepted.tolist(), judged)
        return found

    def _set(self, number: int) -> np.ndarray:
        return self.labels[self.starts[number] : self.starts[number + 1]]

    @cached_property
    def _rows(self) -> dict[int, int]:
        return {key: row for row, key in enumerate(self.keys.view("<u8").ravel().tolist())}


def _keys(rows: Rows) -> np.ndarray:
    # A pool takes feedback in one Unicode form for a row that it holds in another.
    strings: dict[str, list[str | None]] = {
        name: [unicodedata.normalize("NFKC", cell or "") for cell in cells]
        for name, cells in rows.strings.items()
    }
    return row_keys(Rows(rows.numbers, strings))
