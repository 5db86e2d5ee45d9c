"""What a version remembers of its training rows, apart from what it predicts with."""

from functools import cached_property

import msgspec
import numpy as np

from tagwright.algorithms.stored import Part, Sparse, check_array, check_indices, require


class Note(Part, frozen=True):
    """What shows a person which training row is meant."""

    id: str | None
    snippet: str | None


NO_NOTE = Note(None, None)


class HeldAnswers(Part, frozen=True):
    """What the default rule gave training rows, from fits that had not seen them.

    A version's own answers on its training rows would flatter it in any comparison.
    """

    rows: np.ndarray
    """Positions in the training data."""
    chosen: Sparse
    """Shape (rows, labels)."""
    groups: np.ndarray | None = None
    """Shape (rows,): a number shared by those that were held out together. None before format 3."""

    def __post_init__(self) -> None:
        check_indices("a held-out row", self.rows, 2**31, self.chosen.height)
        if self.groups is not None:
            check_indices("a held-out row's group", self.groups, 2**31, len(self.rows))


class SuspectLabel(Part, frozen=True, array_like=True):
    """A training label that the held-out answer contradicts."""

    row: int
    label: int
    given: bool
    probability: float


class History(Part, frozen=True):
    keys: np.ndarray
    """Shape (rows, 2): the halves of a 64-bit hash of each training row's inputs."""
    held: HeldAnswers | None
    suspects: list[SuspectLabel] = msgspec.field(name="doubts")
    """The worst first."""
    notes: dict[int, Note]
    """By position, for the rows that an explanation or a suspect can name."""

    def __post_init__(self) -> None:
        check_array("the rows' keys", self.keys, np.int32, None, 2)
        if self.held:
            check_indices("a held-out row", self.held.rows, len(self.keys), None)

    def check_labels(self, n_labels: int) -> None:
        fits = all(0 <= suspect.label < n_labels for suspect in self.suspects)
        fits &= self.held is None or self.held.chosen.width == n_labels
        require(fits, "the held-out answers do not fit the labels")

    def trained_on(self, keys: np.ndarray) -> np.ndarray:
        """True for each key of `row_keys` that is a training row's."""
        return np.isin(keys, self._keys)

    def held_places(self, keys: np.ndarray) -> np.ndarray:
        """For each key, the place in `held` of a row that has it, or −1."""
        held_keys = self._keys[self.held.rows].tolist() if self.held else []
        places = {key: place for place, key in enumerate(held_keys)}
        return np.array([places.get(key, -1) for key in keys.tolist()], np.int64)

    @cached_property
    def _keys(self) -> np.ndarray:
        return self.keys.view("<u8").ravel()
