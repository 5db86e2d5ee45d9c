"""Text as TF-IDF, joined by a pretrained model's embedding.

An embedding has signs, and TMLC takes no negative feature. So each dimension makes two features:
how far the text is above the training texts' mean, and how far below.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from scipy.sparse import hstack

from tagwright.algorithms.matrices import Matrix, as_csr, as_dense
from tagwright.algorithms.parallel import Work
from tagwright.algorithms.stored import Part, check_array
from tagwright.pretrained.loading import running
from tagwright.rows.dataset import Rows
from tagwright.schemas.encoders import EncoderDetails
from tagwright.tagger.encoders.base import ColumnData, Encoded, Encoder, Weights
from tagwright.tagger.encoders.hashed import HashCounts, HashedText
from tagwright.tagger.encoders.text import TermCounts, TextEncoder

if TYPE_CHECKING:
    from tagwright.pretrained.network import Network

# TF-IDF's part of a row's squared length, where it knows at least so much of the text.
_TERMS_SHARE, _WELL_KNOWN = 0.5, 0.7
# Each word that an explanation measures has the text embedded again, so a long text gets fewer.
_TOKENS_TO_EXPLAIN, _FEWEST_WORDS = 4096, 4
_MOST_WORDS_EMBEDDED = 32


class EmbeddedText(Part, frozen=True, tag="embedded"):
    """The model itself is no part of a bundle. The tagger holds it, and this finds it there."""

    terms: TextEncoder | HashedText
    model: EncoderDetails
    centre: np.ndarray
    """The mean of the training texts' embeddings."""
    doubts_blanks: bool = False
    """Whether a blank text counts as unknown, and so as novel. False before format 3."""

    worth: ClassVar[int] = 4
    has_words: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_array("the embeddings' mean", self.centre, np.float64, None)

    @property
    def column(self) -> str:
        return self.terms.column

    @property
    def width(self) -> int:
        return self.terms.width + 2 * len(self.centre)

    def weight(self, weights: Weights) -> float:
        return weights.unit_length

    def encode(self, texts: Sequence[str | None]) -> Encoded:
        return self.join(self.terms.encode(texts), _blanks(texts), *self._network.read(texts))

    def join(
        self, terms: Encoded, blanks: np.ndarray, vectors: np.ndarray, odds: np.ndarray | None
    ) -> Encoded:
        # Of a text in other words or another language, the few known terms are mostly chance.
        # Their share of the row goes to the embedding, which has read all of it.
        shares = _TERMS_SHARE * (terms.known / _WELL_KNOWN).clip(max=1) ** 2
        embedded = as_csr(self._split(vectors) * np.sqrt(1 - shares)[:, None])
        weighed = as_csr(terms.features).copy()
        weighed.data *= np.sqrt(shares).repeat(np.diff(weighed.indptr))
        known = np.where(blanks & self.doubts_blanks, 0, shares * terms.known + 1 - shares)
        return Encoded(hstack([weighed, embedded], format="csr"), known, odds)

    def feature_name(self, position: int) -> str:
        if position < self.terms.width:
            return self.terms.feature_name(position)
        side, dimension = divmod(position - self.terms.width, len(self.centre))
        return f"(embedding {dimension} {'low' if side else 'high'})"

    def pieces(
        self, cell: str | None, features: np.ndarray, parts: np.ndarray
    ) -> tuple[list[str], np.ndarray]:
        is_term = features < self.terms.width
        words, sums = self.terms.pieces(cell, features[is_term], parts[:, is_term])
        if not words or is_term.all():
            return words, sums
        # A word that training never saw has no term, and only its embedding shows what it does.
        # Its part is taken from what it has in common with the text's.
        tried = np.argsort([-len(word) for word in words], kind="stable")[:_MOST_WORDS_EMBEDDED]
        vectors = self._network.embed([cell, *(words[place] for place in tried)])
        own = self._split(vectors)[:, features[~is_term] - self.terms.width]
        overlaps = own[1:] / np.maximum(own.sum(axis=0), 1e-12)
        shares = parts[:, ~is_term] @ overlaps.T
        sums[:, tried] += shares - shares.mean(axis=1, keepdims=True)
        n_tokens = max(len(self._network.windows.tokens(cell or "")), 1)
        most = max(_TOKENS_TO_EXPLAIN // n_tokens, _FEWEST_WORDS)
        kept = np.sort(np.argsort(-np.abs(sums).max(axis=0, initial=0), kind="stable")[:most])
        return [words[place] for place in kept], sums[:, kept]

    def without(self, cell: str | None, pieces: list[str]) -> list[str]:
        return self.terms.without(cell, pieces)

    def examples(self) -> Sequence[str | None]:
        return self.terms.examples()

    def _split(self, vectors: np.ndarray) -> np.ndarray:
        """Shape (texts, 2 × dimensions), in rows of length 1."""
        centred = vectors - self.centre
        centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-6)
        return np.hstack([centred.clip(0), (-centred).clip(0)])

    @cached_property
    def _network(self) -> "Network":
        return running(self.model)


@dataclass(frozen=True)
class Embeddings:
    """A column's terms and embeddings, worked out once for all folds."""

    counts: TermCounts | HashCounts
    model: EncoderDetails
    blanks: np.ndarray
    vectors: np.ndarray
    """Shape (rows, dimensions)."""
    odds: np.ndarray | None

    @classmethod
    def join_to(
        cls, column_data: list[ColumnData], rows: Rows, network: "Network", work: Work
    ) -> list[ColumnData]:
        """`column_data`, with the embeddings beside each text's terms."""
        joined = list(column_data)
        texts = {
            i: each
            for i, each in enumerate(column_data)
            if isinstance(each, TermCounts | HashCounts)
        }
        for done, (place, counts) in enumerate(texts.items()):
            step = work.step(done, len(texts))
            cells = rows.strings[counts.column]
            read = network.read(cells, step.report)
            joined[place] = cls(counts, network.details, _blanks(cells), *read)
        return joined

    def fit(self, positions: np.ndarray) -> tuple[EmbeddedText, Encoded]:
        terms, encoded = self.counts.fit(positions)
        centre = self.vectors[positions].mean(axis=0, dtype=np.float64)
        encoder = EmbeddedText(terms, self.model, centre, doubts_blanks=True)
        return encoder, encoder.join(encoded, self.blanks, self.vectors, self.odds)


def _blanks(texts: Sequence[str | None]) -> np.ndarray:
    return np.array([not (text or "").strip() for text in texts], bool)


def embeddings_in(X: Matrix, start: int, encoders: Sequence[Encoder]) -> np.ndarray:
    """Shape (rows, dimensions): the centred embeddings in a view's features, summed over columns.

    The encoders' blocks begin at `start`. With no embedding there is no dimension. Nor is there
    with a tuned encoder, which has seen the labels that these would be held-out evidence for.
    """
    found = []
    for encoder in encoders:
        start += encoder.width
        if isinstance(encoder, EmbeddedText) and not encoder.model.tuned:
            above, below = np.hsplit(as_dense(X[:, start - 2 * len(encoder.centre) : start]), 2)
            lengths = np.linalg.norm(above - below, axis=1, keepdims=True)
            found.append((above - below) / np.maximum(lengths, 1e-12))
    return np.sum(found, axis=0) if found else np.zeros((X.shape[0], 0))
