"""How well a text matches each label's name and description.

This needs no row of the label, and none of the training vocabulary: the word that gives a new
label away is often one that no training text has.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from tagwright.algorithms.stored import Part, Sparse, check_array, check_indices, require
from tagwright.datasets.dataset import Columns, Rows
from tagwright.tagger.encoders.words import words_of

# The words' match, and the embeddings'.
N_SIGNALS = 2
_SHORTEST_STEM, _LONGEST_STEM = 3, 6


def stems(text: str) -> set[str]:
    """Each word and its beginnings, so that "refund" meets most of "refunded" in any language."""
    found: set[str] = set()
    for word in set(words_of(text.replace("_", " "))):
        if word[0].isalpha():
            longest = min(len(word), _LONGEST_STEM)
            found.update(word[:length] for length in range(_SHORTEST_STEM, longest + 1))
            found.add(f"{word} ")
    return found


def whole_texts(columns: Columns, rows: Rows) -> list[str]:
    cells = zip(*(rows.strings[name] for name in columns.text), strict=True)
    return [" ".join(filter(None, row)) for row in cells]


def find_stems(texts: Iterable[set[str]], positions: dict[str, int]) -> csr_array:
    """Shape (texts, stems), 1 where a text has a stem."""
    starts, found = [0], []
    for own in texts:
        found += sorted(positions[stem] for stem in own if stem in positions)
        starts.append(len(found))
    arrays = (np.ones(len(found)), np.array(found, np.int32), np.array(starts, np.int32))
    return csr_array(arrays, (len(starts) - 1, len(positions)))


class Matcher(Part, frozen=True):
    stems: list[str]
    shares: Sparse
    """Shape (stems, 2 × labels): each stem's share of a label's name, then of its description."""
    meanings: np.ndarray
    """Shape (dimensions, labels): their embeddings. With no encoder there is no dimension."""
    usual: np.ndarray
    """Shape (labels, signals): the training texts' mean match, which counts as none."""

    def __post_init__(self) -> None:
        check_array("the usual matches", self.usual, np.float64, None, N_SIGNALS)
        check_array("the labels' meanings", self.meanings, np.float64, None, len(self.usual))
        fits = self.shares.csr.shape == (len(self._positions), 2 * len(self.usual))
        require(fits and (self.shares.values >= 0).all(), "the labels' wording is inconsistent")

    def signals(self, texts: Sequence[str], embeddings: np.ndarray) -> np.ndarray:
        """Shape (rows, labels, signals), given embeddings of shape (rows, dimensions)."""
        return np.stack([self.by_words(texts), embeddings @ self.meanings], axis=2) - self.usual

    def by_words(self, texts: Sequence[str]) -> np.ndarray:
        """Shape (texts, labels), from 0 to 1: how much of a name or a description a text has."""
        found = find_stems(map(stems, texts), self._positions)
        covered = (found @ self.shares.csr).toarray().reshape(len(texts), 2, len(self.usual))
        return np.sqrt(covered.max(axis=1).clip(max=1))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {stem: position for position, stem in enumerate(self.stems)}


class Descriptions(Part, frozen=True):
    matcher: Matcher
    stacked: bool
    """Whether the calibrator takes the matcher's signals, after the members'."""
    guessed: np.ndarray
    """The labels with too few rows to learn from, which a match alone can give."""
    guess_weights: np.ndarray
    """Shape (guessed, signals + 1): from a match to log-odds. The last is the constant."""

    def __post_init__(self) -> None:
        check_indices("a guessed label", self.guessed, len(self.matcher.usual), None)
        shape = (len(self.guessed), N_SIGNALS + 1)
        check_array("the guesses' weights", self.guess_weights, np.float64, *shape)

    def with_guesses(self, probabilities: np.ndarray, signals: np.ndarray) -> np.ndarray:
        """`probabilities`, raised to what the matches alone say of the guessed labels."""
        weights = self.guess_weights
        odds = (signals[:, self.guessed] * weights[:, :-1]).sum(axis=2) + weights[:, -1]
        raised = probabilities.copy()
        raised[:, self.guessed] = np.maximum(probabilities[:, self.guessed], expit(odds))
        return raised
