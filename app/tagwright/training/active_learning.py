"""Which unlabelled rows a person should label next."""

import numpy as np
from scipy.special import logit

from tagwright.algorithms.parallel import Work
from tagwright.rows.dataset import Rows
from tagwright.rows.identity import mix, row_keys
from tagwright.schemas.prediction import ChoiceOptions
from tagwright.tagger import Tagger

# Rows that are scored. Choosing among more would gain little, and favour the oddest.
_CANDIDATES_A_ROW, _FEWEST_CANDIDATES = 5, 2000


def rows_to_ask(
    tagger: Tagger, rows: Rows, n: int, *, n_jobs: int | None = -1
) -> tuple[np.ndarray, list[list[str]]]:
    """The positions of up to `n` different rows, the most useful first, and their suggested labels.

    This is margin sampling (arXiv 2210.03822). A row stands for the label that is nearest to its
    cut, and the labels take turns, so that the first rows are spread over them.
    """
    if not len(rows):
        return np.empty(0, np.intp), []
    _, shuffled = np.unique(mix(row_keys(rows)), return_index=True)
    candidates = shuffled[: max(_CANDIDATES_A_ROW * n, _FEWEST_CANDIDATES)]
    decided = tagger.decide(rows.take(candidates), ChoiceOptions(), Work(n_jobs))
    scores = decided.scores
    if decided.cuts is None:
        margins = np.abs(decided.ranked - scores.gamma_threshold[:, None])
    else:
        margins = np.abs(logit(decided.ranked) - logit(scores.by_entry(decided.cuts)))
    _, nearest = decided.marked(np.arange(margins.shape[1]) == margins.argmin(axis=1)[:, None])
    margin = margins.min(axis=1)
    by_label = np.lexsort((margin, nearest))
    turns = np.arange(len(by_label)) - np.searchsorted(nearest[by_label], nearest[by_label])
    picked = by_label[np.lexsort((margin[by_label], turns))][:n]

    suggested: list[list[str]] = [[] for _ in candidates]
    for row, label in zip(*decided.marked(decided.chosen), strict=True):
        suggested[row].append(tagger.info.labels[label])
    return candidates[picked], [suggested[row] for row in picked]
