"""Text as TF-IDF over words, pairs of words, and runs of characters within words.

A word's runs are the same wherever it occurs, so they are worked out once a word and not once an
occurrence, which is several times faster than a general vectoriser.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import accumulate, islice, pairwise, repeat
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array, hstack

from tagwright.algorithms.jit import kernel
from tagwright.algorithms.matrices import CsrArrays, csr_arrays
from tagwright.algorithms.stored import Part, check_array
from tagwright.rows.dataset import Columns, Rows
from tagwright.tagger.encoders.base import Encoded, Weights
from tagwright.tagger.encoders.spans import Spans
from tagwright.tagger.encoders.tf_idf import NOTHING_KNOWN, inverse_frequencies, tf_idf
from tagwright.tagger.encoders.words import (
    REMEMBERED_WORDS,
    distinct_words,
    fold,
    spellings,
    token_pattern,
    without_each,
    words_of,
)

_MOST_TERMS = 100_000
_WORDS_AT_ONCE = 4096
# Below this many rows a term that occurs once is still worth keeping.
_FEW_ROWS = 200
_RUN_LENGTHS = range(2, 6)


def _runs(word: str) -> list[str]:
    padded = f" {word} "
    return [padded[i : i + n] for n in _RUN_LENGTHS for i in range(len(padded) - n + 1)]


def _count_runs(words: Spans) -> tuple[Spans, csr_array]:
    """What `_runs` gives for each of these words, which have a space on either side."""
    lengths = np.array(_RUN_LENGTHS)
    sizes = ((words.stops - words.starts + 3)[:, None] - lengths).clip(0).ravel()
    word, kind = np.divmod(np.repeat(np.arange(len(sizes)), sizes), len(lengths))
    offsets = np.arange(len(word)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    starts = words.starts[word] - 1 + offsets
    return words.at(starts, starts + lengths[kind]).count(word, len(words))


class Vocabulary(Part, frozen=True):
    terms: list[str]
    idf: np.ndarray

    def __post_init__(self) -> None:
        check_array("a vocabulary's weights", self.idf, np.float64, len(self.positions))
        check_array("a vocabulary's weights", self.idf, np.float64, len(self.terms))

    @classmethod
    def fit(cls, terms: Spans, frequencies: np.ndarray, n_rows: int) -> tuple[Self, np.ndarray]:
        """The commonest terms, given how many rows have each. Also what `find` gives for all."""
        commonest = np.argsort(-frequencies, kind="stable")[:_MOST_TERMS]
        fewest = 1 if n_rows < _FEW_ROWS else 2
        kept = np.sort(commonest[frequencies[commonest] >= fewest])
        found = np.full(len(terms), len(kept), np.int32)
        found[kept] = np.arange(len(kept))
        idf = inverse_frequencies(frequencies[kept], n_rows)
        return cls(terms.strings(kept), idf), found

    def find(self, terms: list[str]) -> np.ndarray:
        """Each term's position. That of an unknown one is past the last."""
        found = map(self.positions.get, terms, repeat(len(self.terms)))
        return np.fromiter(found, np.int32, len(terms))

    @cached_property
    def positions(self) -> dict[str, int]:
        return {term: position for position, term in enumerate(self.terms)}


def _own_terms(words: Vocabulary, runs: Vocabulary, word: str) -> bytes:
    return (
        words.find([word]).tobytes() + (runs.find(_runs(word)) + (len(words.terms) + 1)).tobytes()
    )


@kernel
def _run_lengths(ascending: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique` with counts, which for a sentence would take longer than finding its terms."""
    values, counts, n = np.empty_like(ascending), np.zeros(len(ascending)), 0
    for i, value in enumerate(ascending):
        n += i == 0 or value != ascending[i - 1]
        values[n - 1] = value
        counts[n - 1] += 1
    return values[:n], counts[:n]


class TextEncoder(Part, frozen=True, tag="text"):
    """A text becomes a row of length 1, half of it words and half runs of characters."""

    column: str
    words: Vocabulary
    runs: Vocabulary

    worth: ClassVar[int] = 4
    has_words: ClassVar[bool] = True

    @property
    def width(self) -> int:
        return len(self.words.terms) + len(self.runs.terms) + 2

    def weight(self, weights: Weights) -> float:
        return weights.unit_length

    def encode(self, texts: Sequence[str | None]) -> Encoded:
        terms, counts = zip(*map(self._count_terms, texts), strict=True)
        starts = np.array([0, *accumulate(map(len, terms))], np.int32)
        return self.weigh((starts, np.concatenate(terms), np.concatenate(counts, dtype=np.float64)))

    def feature_name(self, position: int) -> str:
        n_words = len(self.words.terms)
        if position in (n_words, self.width - 1):
            return NOTHING_KNOWN
        if position < n_words:
            return self.words.terms[position]
        run = self.runs.terms[position - n_words - 1]
        return f"…{run}…".replace("… ", "").replace(" …", "")

    def pieces(
        self, cell: str | None, features: np.ndarray, parts: np.ndarray
    ) -> tuple[list[str], np.ndarray]:
        names = distinct_words(cell)
        terms: dict[str, list[str]] = {word: [] for word in names}
        for pair in pairwise(word for word, _, _ in spellings(cell)):
            for word in filter(terms.__contains__, pair):
                terms[word].append(" ".join(pair))
        if not terms:
            return [], np.empty((len(parts), 0))
        found = [
            np.append(self.words.find(pairs), np.frombuffer(self._own_terms(word), np.int32))
            for word, pairs in terms.items()
        ]
        wanted = np.concatenate(found)
        places = np.searchsorted(features, wanted).clip(max=len(features) - 1)
        present = features[places] == wanted
        # A run of characters that several words have is shared among them.
        shares = present / np.bincount(places, present)[places].clip(1)
        starts = np.cumsum([0, *map(len, found[:-1])])
        return list(names.values()), np.add.reduceat(parts[:, places] * shares, starts, axis=1)

    def without(self, cell: str | None, pieces: list[str]) -> list[str]:
        return without_each(cell, pieces)

    def examples(self) -> Sequence[str | None]:
        return self.words.terms

    def weigh(self, counts: CsrArrays) -> Encoded:
        return tf_idf(counts, *self._weights, length=0.5**0.5)

    def _count_terms(self, text: str | None) -> tuple[np.ndarray, np.ndarray]:
        """A text's features, ascending, and how often it has each.

        A word has some twenty-five terms, so a long text is counted a stretch at a time.
        """
        if len(text or "") <= _WORDS_AT_ONCE:
            found = self._terms_of([], words_of(text))
            found.sort()
            return _run_lengths(found)
        matches = token_pattern().finditer(fold(text or ""))
        last: list[str] = []
        totals = np.zeros(self.width)
        while words := [match[0] for match in islice(matches, _WORDS_AT_ONCE)]:
            totals += np.bincount(self._terms_of(last, words), minlength=self.width)
            last = words[-1:]
        return np.flatnonzero(totals).astype(np.int32), totals[totals > 0]

    def _terms_of(self, last: list[str], words: list[str]) -> np.ndarray:
        """`last` has the word before these, if there is one."""
        pairs = self.words.find(list(map(" ".join, pairwise(last + words))))
        return np.frombuffer(bytearray().join([pairs.data, *map(self._own_terms, words)]), np.int32)

    @cached_property
    def _own_terms(self) -> Callable[[str], bytes]:
        """From a word to its feature and those of its runs. Most words have been met before."""
        return lru_cache(REMEMBERED_WORDS)(partial(_own_terms, self.words, self.runs))

    @cached_property
    def _weights(self) -> tuple[np.ndarray, np.ndarray, float]:
        idf = np.concatenate([self.words.idf, [0], self.runs.idf, [0]])
        return idf, np.array([len(self.words.terms), self.width - 1]), float(idf.max())


@dataclass(frozen=True)
class TermCounts:
    """Every term of a column, counted once for all folds."""

    column: str
    words: Spans
    """Single words, and then pairs."""
    runs: Spans
    counts: csr_array
    """Shape (rows, words and then runs)."""

    @classmethod
    def gather(cls, columns: Columns, rows: Rows) -> list[Self]:
        return [cls.of(name, rows.strings[name]) for name in columns.text]

    @classmethod
    def of(cls, column: str, texts: Sequence[str | None]) -> Self:
        spaced = [" ".join([*words_of(text), ""]) for text in texts]
        rows = np.repeat(np.arange(len(texts)), [each.count(" ") for each in spaced])
        every = Spans.between_spaces("".join([" ", *spaced]))
        words, word_counts = every.count(rows, len(texts))
        firsts = np.flatnonzero(rows[:-1] == rows[1:])
        every_pair = every.at(every.starts[firsts], every.stops[firsts + 1])
        pairs, pair_counts = every_pair.count(rows[firsts], len(texts))
        runs, runs_of_words = _count_runs(words)
        # By columns, since turning those into rows sorts the indices in linear time.
        run_counts = (word_counts.tocsc() @ runs_of_words.tocsc()).tocsr()
        both = words.at(np.append(words.starts, pairs.starts), np.append(words.stops, pairs.stops))
        return cls(column, both, runs, hstack([word_counts, pair_counts, run_counts], format="csr"))

    def fit(self, positions: np.ndarray) -> tuple[TextEncoder, Encoded]:
        """The encoder that the rows at `positions` give, and all rows encoded by it."""
        (starts, terms, counts), n_words = csr_arrays(self.counts), len(self.words)
        frequencies = _frequencies(starts, terms, positions, self.counts.shape[1])
        words, of_words = Vocabulary.fit(self.words, frequencies[:n_words], len(positions))
        runs, of_runs = Vocabulary.fit(self.runs, frequencies[n_words:], len(positions))
        features = np.concatenate([of_words, of_runs + (len(words.terms) + 1)])
        encoder = TextEncoder(self.column, words, runs)
        return encoder, encoder.weigh((starts, features[terms], counts))


@kernel
def _frequencies(starts: np.ndarray, terms: np.ndarray, rows: np.ndarray, width: int) -> np.ndarray:
    """How many of these rows have each term."""
    frequencies = np.zeros(width, np.int64)
    for row in rows:
        for term in terms[starts[row] : starts[row + 1]]:
            frequencies[term] += 1
    return frequencies
