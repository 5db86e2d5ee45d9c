"""Text as TF-IDF over hashed terms, for a vocabulary of millions.

Among many labels the rarest words tell most, so none that occurs twice is dropped. The terms are
words, pairs of words, and runs of four characters, which find a word within a compound. A text's
first words count for more, since that is where a title or a subject line stands.

Bundles store the hashes, so the way they are made is part of the format.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array, vstack

from tagwright.algorithms.jit import inner_kernel, kernel
from tagwright.algorithms.matrices import CsrArrays, csr_arrays
from tagwright.algorithms.parallel import Work, blocks
from tagwright.algorithms.stored import Part, check_array, check_indices, require
from tagwright.tagger.encoders.base import Encoded, Weights
from tagwright.tagger.encoders.tf_idf import inverse_frequencies, tf_idf
from tagwright.tagger.encoders.words import distinct_words, without_each, words_of

# Words and pairs hash to below this, and runs to between it and twice it.
_RUNS = 2**29
_RUN_LENGTH = 4
# An occurrence counts 1, plus this much at the first word, which fades over so many words.
_EARLY, _FADING = 3.0, 12.0
_MOST_TERMS = 4_000_000
_FEW_ROWS = 200
_SPACE = ord(" ")
_BLOCK_ROWS = 2048


class HashedText(Part, frozen=True, tag="hashed"):
    """The features are the known words and pairs, a spare one, the known runs, and a spare one."""

    column: str
    hashes: np.ndarray
    """Ascending."""
    idf: np.ndarray

    worth: ClassVar[int] = 4
    has_words: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_indices("a term's hash", self.hashes, 2 * _RUNS, None)
        require((np.diff(self.hashes) > 0).all(), "the terms' hashes are not in order")
        check_array("the terms' weights", self.idf, np.float32, len(self.hashes))

    @property
    def width(self) -> int:
        return len(self.hashes) + 2

    def weight(self, weights: Weights) -> float:
        return weights.unit_length

    def encode(self, texts: Sequence[str | None]) -> Encoded:
        return self.weigh(count_terms(texts))

    def weigh(self, counts: CsrArrays) -> Encoded:
        starts, hashes, values = counts
        idf, spares, rarest = self._weights
        features = _features(hashes, self.hashes, *self._directory, spares[0])
        return tf_idf((starts, features, values), idf, spares, rarest, 0.5**0.5)

    def feature_name(self, position: int) -> str:
        return f"(term {position})"

    def pieces(
        self, cell: str | None, features: np.ndarray, parts: np.ndarray
    ) -> tuple[list[str], np.ndarray]:
        names = list(distinct_words(cell).values())
        if not names:
            return [], np.empty((len(parts), 0))
        has = csr_array(self.encode(names).features)[:, features].toarray() > 0
        # A run of characters that several words have is shared among them.
        return names, parts @ (has / has.sum(axis=0).clip(1)).T

    def without(self, cell: str | None, pieces: list[str]) -> list[str]:
        return without_each(cell, pieces)

    def examples(self) -> Sequence[str | None]:
        return ["the words of a hashed vocabulary are not kept"]

    @cached_property
    def _weights(self) -> tuple[np.ndarray, np.ndarray, float]:
        n_words = int(self.hashes.searchsorted(np.int32(_RUNS)))
        idf = np.insert(self.idf, [n_words, len(self.idf)], 0)
        return idf, np.array([n_words, self.width - 1]), float(idf.max())

    @cached_property
    def _directory(self) -> tuple[np.ndarray, int]:
        """Where the hashes with each prefix start, and the number of bits after a prefix."""
        shift = (2 * _RUNS // max(len(self.hashes), 1)).bit_length()
        prefixes = np.arange((2 * _RUNS >> shift) + 2) << shift
        return self.hashes.searchsorted(prefixes).astype(np.int32), shift


@dataclass(frozen=True)
class HashCounts:
    """Every term of a column, counted once for all folds."""

    column: str
    counts: csr_array
    """Shape (rows, hashes)."""
    n_rows: int
    """The rows past these are labels' names and descriptions, whose terms are always kept."""

    @classmethod
    def of(cls, column: str, texts: Sequence[str | None], n_rows: int, work: Work) -> Self:
        tasks = [texts[block] for block in blocks(len(texts), _BLOCK_ROWS)]
        return cls(column, vstack(list(work.map(_count_block, None, tasks)), format="csr"), n_rows)

    def fit(self, positions: np.ndarray) -> tuple[HashedText, Encoded]:
        starts, hashes, _ = counts = csr_arrays(self.counts)
        chosen = np.zeros(len(starts) - 1, bool)
        chosen[positions] = True
        seen, frequencies = np.unique(hashes[chosen.repeat(np.diff(starts))], return_counts=True)
        fewest = 1 if len(positions) < _FEW_ROWS else 2
        while np.count_nonzero(frequencies >= fewest) > _MOST_TERMS:
            fewest += 1
        in_phrases = hashes[starts[self.n_rows] :]
        kept = np.union1d(seen[frequencies >= fewest], in_phrases)
        places = seen.searchsorted(kept)
        own = np.append(frequencies, 0)[places] * (np.append(seen, -1)[places] == kept)
        idf = inverse_frequencies(own, len(positions)).astype(np.float32)
        encoder = HashedText(self.column, kept, idf)
        return encoder, encoder.weigh(counts)


def count_terms(texts: Sequence[str | None]) -> CsrArrays:
    """Each text's hashes, ascending, and how much it has of each."""
    return csr_arrays(_count_block(None, texts))


def _count_block(_: None, texts: Sequence[str | None]) -> csr_array:
    spaced = [f" {' '.join(words_of(text, symbols=False))} " for text in texts]
    codes = np.frombuffer("".join(spaced).encode("utf-32-le"), np.uint32)
    starts, hashes, weights = _occurrences(codes, np.cumsum([0, *map(len, spaced)]))
    counts = csr_array((weights, hashes, starts), (len(texts), 2 * _RUNS))
    counts.sum_duplicates()
    return counts


@inner_kernel
def _hash(codes: np.ndarray, start: int, stop: int) -> np.int32:
    """FNV-1a over code points, then Fibonacci hashing down to 29 bits."""
    value = np.uint64(0xCBF29CE484222325)
    for position in range(start, stop):
        value = (value ^ np.uint64(codes[position])) * np.uint64(0x100000001B3)
    return np.int32((value * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(35))


@kernel
def _occurrences(codes: np.ndarray, ends: np.ndarray) -> CsrArrays:
    """Each text in `codes` has a space at both ends and one between its words."""
    hashes, weights = np.empty(2 * len(codes), np.int32), np.empty(2 * len(codes), np.float32)
    starts, n = np.zeros(len(ends), np.int32), 0
    for text in range(len(ends) - 1):
        space = space_before = ends[text]
        n_words = 0
        for end in range(space + 2, ends[text + 1]):
            if codes[end] != _SPACE:
                continue
            first = n
            hashes[n] = _hash(codes, space + 1, end)
            n += 1
            if n_words:
                hashes[n] = _hash(codes, space_before + 1, end)
                n += 1
            for start in range(space, max(end + 2 - _RUN_LENGTH, space + 1)):
                hashes[n] = _RUNS + _hash(codes, start, min(start + _RUN_LENGTH, end + 1))
                n += 1
            weights[first:n] = 1 + _EARLY * np.exp(-n_words / _FADING)
            space_before, space, n_words = space, end, n_words + 1
        starts[text + 1] = n
    return starts, hashes[:n], weights[:n]


@kernel
def _features(
    hashes: np.ndarray, known: np.ndarray, directory: np.ndarray, shift: int, n_words: int
) -> np.ndarray:
    """Each hash's feature. That of an unknown one is the spare of its kind."""
    features = np.empty(len(hashes), np.int32)
    for i, value in enumerate(hashes):
        is_run = value >= _RUNS
        features[i] = len(known) + 1 if is_run else n_words
        for place in range(directory[value >> shift], directory[(value >> shift) + 1]):
            if known[place] == value:
                features[i] = place + is_run
    return features
