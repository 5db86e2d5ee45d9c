"""A row's shortlist: the labels of its neighbours, and those whose wording it contains."""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, diags_array

from tagwright.algorithms.jit import kernel
from tagwright.algorithms.matrices import CsrArrays, csr_arrays
from tagwright.algorithms.member import Phrases
from tagwright.algorithms.shortlist.neighbours import Found, Neighbours
from tagwright.algorithms.shortlist.sparse_rows import (
    NONE_EXEMPT,
    accumulate,
    inverted,
    strongest,
    take_best,
)
from tagwright.algorithms.stored import NarrowSparse, Part, check_array, check_indices, require

# The neighbours' vote, the same with the nearest counting for far more, the nearest one that has
# the label, and how much of its name or description the row has.
VOTE, SHARP_VOTE, NEAREST, COVERAGE = range(N_CLUES := 4)
_LABELS_A_TERM = 300
# No text has all of a long description, so its most telling terms are a whole match.
_WHOLE_MATCH = 24
_LEAST_COVERAGE = 0.4


class Retrieved(NamedTuple):
    labels: np.ndarray
    """Shape (rows, length)."""
    clues: np.ndarray
    """Shape (rows, length, clues)."""
    neighbours: Found


class Retriever(Part, frozen=True):
    neighbours: Neighbours
    row_labels: NarrowSparse
    """Shape (training rows, labels)."""
    shares: NarrowSparse
    """Shape (features, phrases): each feature's share of a phrase."""
    phrase_labels: np.ndarray
    trust: np.ndarray
    """Shape (labels,), from 0 to 1: how well a match of a label's wording foretells it."""
    commonest: np.ndarray
    """The labels that fill up a shortlist. There are as many as a shortlist has."""

    def __post_init__(self) -> None:
        postings, n_labels = self.neighbours.postings, self.row_labels.width
        require(postings.width == self.row_labels.height, "the index does not fit the rows' labels")
        require(postings.height == self.shares.height, "the phrases do not fit the features")
        check_indices("a phrase's label", self.phrase_labels, n_labels, self.shares.width)
        check_array("the trust in phrases", self.trust, np.float32, n_labels)
        check_indices("a common label", self.commonest, n_labels, None)
        n_distinct = len(np.unique(self.commonest))
        require(0 < n_distinct == len(self.commonest), "the commonest labels repeat")

    @classmethod
    def of(cls, neighbours: Neighbours, labels: csr_array, phrases: Phrases, length: int) -> Self:
        """With equal trust in every label's wording."""
        terms = ~neighbours.cells.dense_flags(phrases.X.shape[1])
        sizes = csr_array(abs(phrases.X).multiply(terms))
        sizes.eliminate_zeros()
        shares = inverted(sizes, _LABELS_A_TERM)
        starts, _, heaviest = strongest(csr_arrays(shares.T.tocsr()), _WHOLE_MATCH, NONE_EXEMPT)
        wholes = np.diff(np.append(0, np.cumsum(heaviest, dtype=np.float64))[starts])
        return cls(
            neighbours,
            NarrowSparse.of(labels),
            NarrowSparse.of(shares @ diags_array(1 / wholes.clip(1e-12))),
            phrases.labels.astype(np.int32),
            np.full(labels.shape[1], 0.5, np.float32),
            np.argsort(-labels.sum(axis=0), kind="stable")[:length].astype(np.int32),
        )

    def retrieve(
        self, X: CsrArrays, pruned: CsrArrays, among: np.ndarray | None = None, first_own: int = -1
    ) -> Retrieved:
        """`among` has labels to take for every row, in place of a shortlist."""
        found = self.neighbours.find(pruned, first_own)
        labels, clues = _shortlist(
            X,
            found.rows,
            found.similarities,
            self.row_labels.arrays,
            self.shares.arrays,
            self.phrase_labels,
            self.trust,
            self.commonest if among is None else among,
            among is None,
        )
        return Retrieved(labels, clues, found)


@kernel
def _shortlist(
    X: CsrArrays,
    neighbours: np.ndarray,
    similarities: np.ndarray,
    row_labels: CsrArrays,
    shares: CsrArrays,
    phrase_labels: np.ndarray,
    trust: np.ndarray,
    fillers: np.ndarray,
    choosing: bool,
) -> tuple[np.ndarray, np.ndarray]:
    (starts, columns, _), (label_starts, labels_of_rows, _) = X, row_labels
    n_rows, n_labels, length = len(neighbours), len(trust), len(fillers)
    listed = np.empty((n_rows, length), np.int32)
    out = np.zeros((n_rows, length, N_CLUES), np.float32)
    # A label that is met gets the next place in `met`, `clues` and `merits`. Place 0 is for none.
    places, met = np.zeros(n_labels, np.int32), np.empty(n_labels + 1, np.int32)
    clues, merits = (
        np.empty((n_labels + 1, N_CLUES), np.float32),
        np.empty(n_labels + 1, np.float32),
    )
    covered = np.zeros(len(phrase_labels), np.float32)
    best, scores = np.empty(length, np.int32), np.empty(length, np.float32)
    clues[0] = 0
    for row in range(n_rows):
        n_met, near = 0, similarities[row].astype(np.float64)
        near = near[near > 0]
        votes, sharp = (near / near[:1]) ** 2, (near / near[:1]) ** 5
        votes, sharp = votes / votes.sum(), sharp / sharp.sum()
        for i in range(len(near)):
            other = neighbours[row, i]
            for label in labels_of_rows[label_starts[other] : label_starts[other + 1]]:
                if not places[label]:
                    n_met += 1
                    places[label], met[n_met], clues[n_met] = n_met, label, 0
                    clues[n_met, NEAREST] = near[i]
                clues[places[label], VOTE] += votes[i]
                clues[places[label], SHARP_VOTE] += sharp[i]

        terms = columns[starts[row] : starts[row + 1]]
        for phrase in accumulate(terms, np.ones(len(terms), np.float32), shares, covered):
            label, coverage = phrase_labels[phrase], min(float(covered[phrase]), 1.0)
            covered[phrase] = 0
            if not places[label] and (coverage > _LEAST_COVERAGE or not choosing):
                n_met += 1
                places[label], met[n_met], clues[n_met] = n_met, label, 0
            if places[label]:
                clues[places[label], COVERAGE] = max(clues[places[label], COVERAGE], coverage)

        count = 0
        if choosing:
            for place in range(1, n_met + 1):
                by_wording = clues[place, COVERAGE] ** 2 * trust[met[place]]
                merits[place] = np.sqrt(clues[place, VOTE]) + by_wording + 1e-9
            count = take_best(merits, np.arange(1, n_met + 1, dtype=np.int32), best, scores)
            for i in range(count):
                listed[row, i] = met[best[i]]
        # A list that is not full has every label that was met.
        for label in fillers:
            if count < length and not (choosing and places[label]):
                listed[row, count] = label
                count += 1
        for i in range(count):
            for clue in range(N_CLUES):
                out[row, i, clue] = clues[places[listed[row, i]], clue]
        listed[row, count:] = 0
        for place in range(1, n_met + 1):
            places[met[place]] = 0
    return listed, out
