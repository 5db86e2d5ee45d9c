"""Finds columns that would flatter a report, because new rows will not have their like."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

import numpy as np
from scipy.sparse import csr_array
from scipy.stats import rankdata

from tagwright.errors import InvalidInputError
from tagwright.rows.dataset import Dataset
from tagwright.tagger.text.folding import fold_spelling
from tagwright.training.targets import Targets

# With fewer rows, or fewer on either side of a label, a perfect column may be luck.
_FEWEST_ROWS, _FEWEST_A_SIDE = 50, 10
_TELLING_AUC, _TELLING_F1, _TELLING_CORRELATION = 0.995, 0.97, 0.98
# A sample of this many values shows a leak as well as all of them do.
_MOST_CELLS = 2_000_000
_MOST_LABELS, _MOST_CATEGORIES, _MOST_NAMED = 500, 1000, 5
# Made-up rows often have a word that is their label. They have few labels, or little else.
_FEWEST_LABELS, _FEWEST_OTHER_COLUMNS, _FEWEST_OTHER_WORDS = 3, 5, 100
_NAMING_SHARE = 0.9
_MOST_ROWS_READ, _MOST_CHARACTERS, _LONGEST_NAME = 1000, 2000, 12


def check_leaks(dataset: Dataset, trusted: Collection[str] = ()) -> None:
    """Refuse a column that names each row's labels, beside the inputs that they were chosen from.

    Any other column that decides a label may be an honest rule, and only gets a warning.
    """
    columns = dataset.columns
    if columns.vouched or columns.n_features < 2 or not dataset.rows.strings:
        return
    tagged = np.flatnonzero(np.diff(dataset.labels.indptr))
    sample = np.random.default_rng(0).permutation(tagged)[:_MOST_ROWS_READ]
    words = {
        name: [_words(cells[row] or "") for row in sample]
        for name, cells in dataset.rows.strings.items()
    }
    names = [_words(name) for name in dataset.label_names]
    truth = [{names[label] for label in own} for own in dataset.labels[sample].tolil().rows]
    naming = [name for name, cells in words.items() if _names_labels(cells, truth)]
    other_words = {
        word for name in columns.text if name not in naming for cell in words[name] for word in cell
    }
    has_other_inputs = (
        sum(map(str.isalpha, other_words)) >= _FEWEST_OTHER_WORDS
        or columns.n_features - len(naming) >= _FEWEST_OTHER_COLUMNS
    )
    if has_other_inputs and (leaks := [repr(name) for name in naming if name not in trusted]):
        raise InvalidInputError(
            f"The column {_listed(leaks)} gives the labels away: it names them in nearly every "
            "row. If it is written after tagging, new rows will lack it and the report would be "
            "false, so leave it out with ignore_columns. If new rows do have it, name the inputs "
            "in feature_columns or, for rows that are not in a file, name it in trusted_columns.",
            code="label_leak",
        )


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", fold_spelling(text[:_MOST_CHARACTERS])))


def _names_labels(cells: list[tuple[str, ...]], truth: list[set[tuple[str, ...]]]) -> bool:
    """Whether nearly every filled cell names a label of its row, and hardly any other label."""
    names = set().union(*truth)
    lengths = {len(name) for name in names if 0 < len(name) <= _LONGEST_NAME}
    uses = Counter(cells)
    in_cell = {cell: _names_in(cell, names, sorted(lengths, reverse=True)) for cell in uses}
    # A form's default, such as "closed" or "n/a", says as little as a blank.
    blanks = {(), *(cell for cell, n in uses.most_common(1) if n > 1 and not in_cell[cell])}
    filled = [(cell, own) for cell, own in zip(cells, truth, strict=True) if cell not in blanks]
    named = [in_cell[cell] for cell, _ in filled]
    if len(filled) < _FEWEST_ROWS:
        return False
    # A label may share its name with a word of the column's stock phrase.
    stock = set.intersection(*named)
    right = [found & own for found, (_, own) in zip(named, filled, strict=True)]
    n_named, n_right = (sum(len(each - stock) for each in sets) for sets in (named, right))
    return (
        len(set().union(*right) - stock) >= _FEWEST_LABELS
        and sum(map(bool, right)) >= _NAMING_SHARE * len(filled)
        and n_right >= _NAMING_SHARE * n_named
    )


def _names_in(
    cell: tuple[str, ...], names: set[tuple[str, ...]], lengths: list[int]
) -> set[tuple[str, ...]]:
    """The longest first, so that "credit card" does not name "card" as well."""
    found, start = set(), 0
    while start < len(cell):
        name = next((run for n in lengths if (run := cell[start : start + n]) in names), ())
        found.add(name)
        start += len(name) or 1
    return found - {()}


def leak_warnings(dataset: Dataset) -> list[str]:
    """Words and sparse columns are not looked at: a word that names a label is no accident."""
    n_rows = len(dataset.rows)
    if n_rows < _FEWEST_ROWS:
        return []
    size = max(_MOST_CELLS // (dataset.columns.n_features + _MOST_LABELS), _FEWEST_ROWS)
    sample = np.sort(np.random.default_rng(0).permutation(n_rows)[:size])
    targets = Targets.of(dataset).take(sample)
    # A label that is unknown on some rows would seem to be absent there.
    sides = np.minimum(targets.counts, len(sample) - targets.counts)
    sides[targets.n_judged < len(sample)] = 0
    labels = np.argsort(-sides, kind="stable")[: min((sides >= _FEWEST_A_SIDE).sum(), _MOST_LABELS)]
    truth = targets.labels[:, labels].T.astype(np.float64).tocsr()

    telling, ordered = list(_telling_categories(dataset, sample, truth)), []
    if isinstance(dataset.rows.numbers, np.ndarray):
        # Whether a value is missing can tell as much as the value.
        ranks = rankdata(np.nan_to_num(dataset.rows.numbers[sample], nan=-np.inf), axis=0)
        names = dataset.columns.numeric or [f"feature {j}" for j in range(ranks.shape[1])]
        telling += [(names[column], label) for column, label in _telling_numbers(ranks, truth)]
        ordered = [repr(names[column]) for column in _ordered(ranks)]

    warnings = []
    if telling:
        pairs = [f"{column!r} gives {dataset.label_names[labels[u]]!r}" for column, u in telling]
        warnings.append(
            f"A column nearly gives a label away by itself: {_listed(pairs)}. If it is filled in "
            "after tagging, new rows will lack it and the report is too good: leave it out."
        )
    if ordered:
        warnings.append(
            f"These columns run with the row order, as a serial number or a time does: "
            f"{_listed(ordered)}. New rows will lie beyond their range, so the report is too good. "
            "Leave them out, or name one as time_column."
        )
    return warnings


def _telling_numbers(ranks: np.ndarray, truth: csr_array) -> list[tuple[int, int]]:
    """Columns and labels with an AUC near 0 or 1. `truth` has shape (labels, rows)."""
    has = truth.sum(axis=1)[:, None]
    auc = (truth @ ranks - has * (has + 1) / 2) / (has * (len(ranks) - has))
    return [(j, u) for j, u in np.argwhere(np.maximum(auc, 1 - auc).T >= _TELLING_AUC).tolist()]


def _telling_categories(
    dataset: Dataset, sample: np.ndarray, truth: csr_array
) -> Iterator[tuple[str, int]]:
    for name in dataset.columns.categorical:
        cells, places = dataset.rows.strings[name], dict[str | None, int]()
        codes = np.array([places.setdefault(cells[row], len(places)) for row in sample])
        if len(places) > _MOST_CATEGORIES:
            continue
        one_hot = csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
        hits, sizes = (truth @ one_hot).toarray(), np.bincount(codes)
        # Shape (labels, categories). A row may not vouch for itself, or any id would tell all.
        says_yes = 2 * (hits - 1) > sizes - 1
        f1 = 2 * (hits * says_yes).sum(axis=1) / (says_yes @ sizes + hits.sum(axis=1))
        yield from ((name, label) for label in np.flatnonzero(f1 >= _TELLING_F1).tolist())


def _ordered(ranks: np.ndarray) -> np.ndarray:
    """The columns whose rank correlation with the rows' order is near 1 or −1."""
    centred = ranks - ranks.mean(axis=0)
    places = np.arange(len(ranks)) - (len(ranks) - 1) / 2
    lengths = np.linalg.norm(centred, axis=0) * np.linalg.norm(places)
    return np.flatnonzero(np.abs(places @ centred) > _TELLING_CORRELATION * lengths)


def _listed(findings: list[str]) -> str:
    more = len(findings) - _MOST_NAMED
    return ", ".join(findings[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
