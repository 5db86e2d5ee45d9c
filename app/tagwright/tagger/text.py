"""Text as TF-IDF over words, pairs of words, and runs of characters within words.

A word's runs are the same wherever it occurs, so they are worked out once a word and not once an
occurrence, which is several times faster than a general vectoriser.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.sparse import csr_array, hstack

from tagwright.algorithms.matrices import as_csr, take_columns
from tagwright.algorithms.stored import Part, check_array
from tagwright.tagger.scaling import NOTHING_KNOWN, inverse_frequencies, tf_idf

_MOST_TERMS = 100_000
_LONGEST_WORD = 60
# Below this many rows a term that occurs once is still worth keeping.
_FEW_ROWS = 200
# Scripts that put no space between words: Thai, Lao, Myanmar, Khmer, kana and Han.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"


@cache
def _token_pattern() -> re.Pattern[str]:
    """A word, one character of an unspaced script, or one symbol."""
    # Python's \w leaves out combining marks, which would cut Hindi or Arabic words apart.
    marks = "".join(chr(c) for c in range(0x300, 0xFE30) if unicodedata.category(chr(c))[0] == "M")
    letter = rf"[^\W{_UNSPACED}]"
    return re.compile(rf"{letter}(?:{letter}|[{marks}]|'(?={letter})){{0,{_LONGEST_WORD}}}|\S")


def _tokens(text: str | None) -> list[str]:
    folded = unicodedata.normalize("NFKC", text or "").casefold().replace("’", "'")
    return _token_pattern().findall(folded)


def _runs(word: str) -> list[str]:
    padded = f" {word} "
    return [padded[i : i + n] for n in range(2, 6) for i in range(len(padded) - n + 1)]


def _count(rows: Iterable[Iterable[str]], positions: dict[str, int], grow: bool) -> csr_array:
    """How often each row has each term. With `grow`, a new term gets the next position."""
    starts, found = [0], []
    for terms in rows:
        if grow:
            found += [positions.setdefault(term, len(positions)) for term in terms]
        else:
            found += [position for position in map(positions.get, terms) if position is not None]
        starts.append(len(found))
    arrays = (np.ones(len(found)), np.array(found, np.int32), np.array(starts, np.int32))
    return as_csr(csr_array(arrays, (len(starts) - 1, len(positions))))


def _count_both(
    texts: Sequence[str | None], words: dict[str, int], runs: dict[str, int], grow: bool
) -> tuple[csr_array, csr_array]:
    tokens = [_tokens(text) for text in texts]
    with_pairs = (row + [f"{a} {b}" for a, b in pairwise(row)] for row in tokens)
    distinct: dict[str, int] = {}
    occurrences = _count(tokens, distinct, grow=True)
    run_counts = occurrences @ _count(map(_runs, distinct), runs, grow)
    return _count(with_pairs, words, grow), as_csr(run_counts)


class Vocabulary(Part, frozen=True):
    terms: list[str]
    idf: np.ndarray

    def __post_init__(self) -> None:
        check_array("a vocabulary's weights", self.idf, np.float64, len(self.positions))
        check_array("a vocabulary's weights", self.idf, np.float64, len(self.terms))

    @classmethod
    def fit(cls, counts: csr_array, terms: list[str]) -> tuple[Self, csr_array]:
        """The commonest terms, and their columns of `counts`."""
        n_rows = counts.shape[0]
        frequencies = np.bincount(counts.indices, minlength=len(terms))
        commonest = np.argsort(-frequencies, kind="stable")[:_MOST_TERMS]
        kept = np.sort(commonest[frequencies[commonest] >= (1 if n_rows < _FEW_ROWS else 2)])
        vocabulary = cls([terms[i] for i in kept], inverse_frequencies(frequencies[kept], n_rows))
        return vocabulary, as_csr(take_columns(counts, kept))

    @cached_property
    def positions(self) -> dict[str, int]:
        return {term: position for position, term in enumerate(self.terms)}


class TextEncoder(Part, frozen=True):
    """A text becomes a row of length 1, half of it words and half runs of characters."""

    words: Vocabulary
    runs: Vocabulary

    @classmethod
    def fit(cls, texts: Sequence[str | None]) -> tuple[Self, csr_array]:
        """The encoder, and the texts encoded."""
        all_words: dict[str, int] = {}
        all_runs: dict[str, int] = {}
        word_counts, run_counts = _count_both(texts, all_words, all_runs, grow=True)
        words, word_counts = Vocabulary.fit(word_counts, list(all_words))
        runs, run_counts = Vocabulary.fit(run_counts, list(all_runs))
        encoder = cls(words, runs)
        return encoder, encoder._weigh(word_counts, run_counts)

    @property
    def width(self) -> int:
        return len(self.words.terms) + len(self.runs.terms) + 2

    def encode(self, texts: Sequence[str | None]) -> csr_array:
        counts = _count_both(texts, self.words.positions, self.runs.positions, grow=False)
        return self._weigh(*counts)

    def feature_name(self, position: int) -> str:
        n_words = len(self.words.terms)
        if position in (n_words, self.width - 1):
            return NOTHING_KNOWN
        if position < n_words:
            return self.words.terms[position]
        run = self.runs.terms[position - n_words - 1]
        return f"…{run}…".replace("… ", "").replace(" …", "")

    def _weigh(self, word_counts: csr_array, run_counts: csr_array) -> csr_array:
        halves = ((word_counts, self.words.idf), (run_counts, self.runs.idf))
        return hstack([tf_idf(counts, idf, 0.5**0.5) for counts, idf in halves], format="csr")
