"""What a version is to remember of its training rows: keys, held-out answers and suspects."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from tagwright.algorithms.stored import Sparse
from tagwright.rows.dataset import Dataset
from tagwright.rows.identity import row_keys
from tagwright.tagger.ensemble import Ensemble
from tagwright.tagger.history import NO_NOTE, HeldAnswers, History, Note, SuspectLabel
from tagwright.training.holdout.predictions import HeldPredictions

# A label is a suspect when the held-out answer gives the opposite at least this probability.
_SUSPECT_FROM = 0.75
_MOST_SUSPECTS = 5000
_SNIPPET_LENGTH = 160


class Answered(NamedTuple):
    """Some training rows, as a fit that had not seen them answered."""

    rows: np.ndarray
    chosen: csr_array
    suspects: list[SuspectLabel]

    @classmethod
    def of(cls, held: HeldPredictions) -> "Answered":
        """Only a label that was learnt can be a suspect.

        A label that is off its row's shortlist never is: most such are right, and only hard.
        """
        rows, answers = held.rows, held.answers
        truth, probabilities = answers.truth, answers.scores.clip(0)
        wrongness = np.where(truth, 1 - probabilities, probabilities) * held.learnt
        own, places = np.nonzero(wrongness >= _SUSPECT_FROM)
        worst = np.argsort(-wrongness[own, places], kind="stable")[:_MOST_SUSPECTS]
        entries = own[worst], places[worst]
        labels = entries[1] if answers.labels is None else answers.labels[entries]
        fields = (rows[entries[0]], labels, truth[entries], probabilities[entries])
        suspects = list(map(SuspectLabel, *(each.tolist() for each in fields)))
        return cls(rows, answers.sparse(held.chosen), suspects)


def build_history(
    dataset: Dataset,
    groups: np.ndarray,
    answered: list[Answered],
    ensemble: Ensemble,
    snippets: bool,
) -> History:
    held = None
    if answered:
        rows = np.concatenate([part.rows for part in answered]).astype(np.int32)
        chosen = Sparse.of(vstack([part.chosen for part in answered]))
        held = HeldAnswers(rows, chosen, groups[rows].astype(np.int32))
    suspects = [each for part in answered for each in part.suspects]
    suspects = sorted(suspects, key=lambda each: -abs(each.given - each.probability))[
        :_MOST_SUSPECTS
    ]
    shown = {each.row for each in suspects}.union(ensemble.training_rows.tolist())
    halves = row_keys(dataset.rows).astype("<u8").view(np.int32).reshape(-1, 2)
    return History(halves, held, suspects, _notes(dataset, sorted(shown), snippets))


def _notes(dataset: Dataset, rows: Iterable[int], snippets: bool) -> dict[int, Note]:
    columns = [dataset.rows.strings[name] for name in dataset.columns.text if snippets]
    notes = {}
    for row in rows:
        text = " · ".join(filter(None, (column[row] for column in columns)))
        note = Note(dataset.ids[row] if dataset.ids else None, _snippet(text) or None)
        if (note.id, note.snippet) != (NO_NOTE.id, NO_NOTE.snippet):
            notes[row] = note
    return notes


def _snippet(text: str) -> str:
    # JSON has no form for half a surrogate pair.
    start = text[:_SNIPPET_LENGTH].encode(errors="replace").decode()
    return start + "…" if len(text) > _SNIPPET_LENGTH else start
