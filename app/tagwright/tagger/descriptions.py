"""How well a text matches each label's name and description.

This needs no row of the label, and none of the training vocabulary: the word that gives a new
label away is often one that no training text has.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache, partial
from itertools import accumulate, chain

import numpy as np

from tagwright.algorithms.jit import kernel
from tagwright.algorithms.matrices import CsrArrays, product
from tagwright.algorithms.stored import Part, Sparse, check_array, check_indices, require
from tagwright.rows.dataset import Columns, Rows
from tagwright.tagger.encoders.words import REMEMBERED_WORDS, words_of

# The words' match, and the embeddings'.
N_SIGNALS = 2
_SHORTEST_STEM, _LONGEST_STEM = 3, 6


def stems(text: str) -> set[str]:
    """Each word and its beginnings, so that "refund" meets most of "refunded" in any language."""
    return set().union(*map(_stems_of_word, _words(text)))


def _words(text: str) -> set[str]:
    return set(words_of(text.replace("_", " ")))


def _stems_of_word(word: str) -> list[str]:
    if not word[0].isalpha():
        return []
    longest = min(len(word), _LONGEST_STEM)
    return [f"{word} ", *(word[:length] for length in range(_SHORTEST_STEM, longest + 1))]


def _known_stems(positions: dict[str, int], word: str) -> list[int]:
    return [positions[stem] for stem in _stems_of_word(word) if stem in positions]


def whole_texts(columns: Columns, rows: Rows) -> list[str]:
    cells = zip(*(rows.strings[name] for name in columns.text), strict=True)
    return [" ".join(filter(None, row)) for row in cells]


class StemFinder:
    """Finds which of some stems a text has. Most words have been met before."""

    def __init__(self, known: list[str], remembered: int | None = REMEMBERED_WORDS) -> None:
        self.positions = {stem: position for position, stem in enumerate(known)}
        self._of_word = lru_cache(remembered)(partial(_known_stems, self.positions))

    def find(self, texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
        """Where each text's stems start and end, and their positions."""
        found = [sorted(set().union(*map(self._of_word, _words(text)))) for text in texts]
        return np.array([0, *accumulate(map(len, found))]), np.fromiter(chain(*found), np.int32)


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
        fits = self.shares.csr.shape == (len(self._finder.positions), 2 * len(self.usual))
        require(fits and (self.shares.values >= 0).all(), "the labels' wording is inconsistent")

    def signals(self, texts: Sequence[str], embeddings: np.ndarray) -> np.ndarray:
        """Shape (rows, labels, signals), given embeddings of shape (rows, dimensions)."""
        return self.signals_of(self._finder.find(texts), embeddings)

    def signals_of(
        self, found: tuple[np.ndarray, np.ndarray], embeddings: np.ndarray
    ) -> np.ndarray:
        """The same from what `StemFinder.find` gave."""
        by_words = _coverage(*found, self.shares.arrays, len(self.usual))
        return np.stack([by_words, product(embeddings, self.meanings)], axis=2) - self.usual

    def by_words(self, texts: Sequence[str]) -> np.ndarray:
        """Shape (texts, labels), from 0 to 1: how much of a name or a description a text has."""
        return _coverage(*self._finder.find(texts), self.shares.arrays, len(self.usual))

    @cached_property
    def _finder(self) -> StemFinder:
        return StemFinder(self.stems)


@kernel
def _coverage(ends: np.ndarray, stems: np.ndarray, shares: CsrArrays, n_labels: int) -> np.ndarray:
    starts, phrases, values = shares
    out, covered = np.empty((len(ends) - 1, n_labels)), np.empty(2 * n_labels)
    for row in range(len(out)):
        covered[:] = 0
        for stem in stems[ends[row] : ends[row + 1]]:
            for j in range(starts[stem], starts[stem + 1]):
                covered[phrases[j]] += values[j]
        for label in range(n_labels):
            out[row, label] = np.sqrt(min(max(covered[label], covered[n_labels + label]), 1))
    return out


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

    def guesses(self, signals: np.ndarray) -> np.ndarray:
        """Shape (rows, labels): the log-odds that the matches alone give. −∞ if not guessed."""
        weights, odds = self.guess_weights, np.full(signals.shape[:2], -np.inf)
        odds[:, self.guessed] = (signals[:, self.guessed] * weights[:, :-1]).sum(axis=2) + weights[
            :, -1
        ]
        return odds
