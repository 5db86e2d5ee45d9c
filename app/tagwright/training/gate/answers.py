"""What several versions give the same rows, each from a fit that had not seen the row."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack

from tagwright.algorithms.matrices import as_labels, listed_marks
from tagwright.algorithms.parallel import Work, blocks
from tagwright.readers import align
from tagwright.rows.dataset import Dataset, Rows
from tagwright.rows.identity import row_keys
from tagwright.rows.labels import label_key
from tagwright.rows.scheme import Scheme
from tagwright.schemas.comparison import PairedFigures
from tagwright.schemas.prediction import ChoiceOptions
from tagwright.tagger import Tagger
from tagwright.training.gate.labels import by_key, current_names, merged_keys
from tagwright.training.reports.paired import Goal, paired_bootstrap
from tagwright.training.targets import Targets

_BLOCK_ROWS = 4096
# In place of a row's position among a version's held-out answers: it never saw the row, or it
# was fitted on it and has no other answer.
_UNSEEN, _FITTED = -1, -2


class HeldOutAnswers(NamedTuple):
    labels: list[str]
    rows: np.ndarray
    """Positions in the dataset."""
    targets: Targets
    given: list[csr_array]
    """Shape (rows, labels) for each version, the candidate first and the incumbent second."""
    merged: np.ndarray
    """Shape (labels,), true for those that some version has as several labels."""
    groups: np.ndarray
    """Shape (rows,): a number shared by the rows that the candidate held out together."""
    comparable: np.ndarray
    """Shape (rows,), false where another version may have been fitted on the row's group."""

    def where(self, wanted: np.ndarray) -> Self:
        kept = np.flatnonzero(wanted)
        return self._replace(
            rows=self.rows[kept],
            targets=self.targets.take(kept),
            given=[each[kept] for each in self.given],
            groups=self.groups[kept],
            comparable=self.comparable[kept],
        )

    def without_merged(self) -> Self:
        routes = diags_array(~self.merged, format="csr", dtype=bool)
        given = [as_labels(each @ routes) for each in self.given]
        return self._replace(targets=self.targets.moved(routes), given=given)

    def figures(self, goal: Goal, first: int = 0, second: int = 1) -> PairedFigures:
        own = self.where(self.comparable)
        truth, pair = own.targets.labels, (own.given[first], own.given[second])
        return paired_bootstrap(goal, truth, *pair, own.targets.n_known, own.groups)

    def design_effect(self) -> float:
        """How many of the candidate's rows count as one, since they err together (Kish, 1965)."""
        truth, given = self.targets.labels, self.given[0]
        errors = (truth != given).sum(axis=1)
        deviations = errors - errors.sum() / max(len(errors), 1)
        by_group = np.bincount(self.groups, deviations)
        return max(float(by_group @ by_group / max(deviations @ deviations, 1)), 1)


def held_out_answers(
    taggers: Sequence[Tagger],
    dataset: Dataset,
    work: Work,
    options: ChoiceOptions | None = None,
    most_scored: int | None = None,
) -> HeldOutAnswers:
    """Under the first version's scheme, over the labels that any of them knows.

    Of the rows that some version has yet to score, a sample of `most_scored` is taken.
    """
    options, scheme = options or ChoiceOptions(), taggers[0].scheme
    names = [current_names(tagger.info, scheme) for tagger in taggers]
    labels = list(by_key([name for each in names for name in each]).values())
    sent = [scheme.canonical(name) for name in dataset.label_names]
    targets = Targets.of(dataset).moved(_routes(sent, labels, scheme))
    inputs = [align(dataset, tagger.columns) for tagger in taggers]
    places = np.array([_held_places(*each, options) for each in zip(taggers, inputs, strict=True)])
    usable = (places != _FITTED).all(axis=0) & (targets.n_known > 0)
    if most_scored is not None:
        unscored = np.flatnonzero(usable & (places == _UNSEEN).any(axis=0))
        usable[np.random.default_rng(0).permutation(unscored)[most_scored:]] = False
    rows = np.flatnonzero(usable)
    targets, given = targets.take(rows), []
    for tagger, own_inputs, own_places, own_names in zip(
        taggers, inputs, places, names, strict=True
    ):
        chosen = _chosen(tagger, own_inputs.take(rows), own_places[rows], options, work)
        given.append(targets.where_known(chosen @ _routes(own_names, labels, scheme)))
    merged = set().union(*map(merged_keys, names))
    is_merged = np.array([label_key(label) in merged for label in labels], bool)
    groups = _groups(taggers[0], places[0])
    comparable = _comparable(groups, places[1:], are_named=dataset.groups is not None)
    return HeldOutAnswers(labels, rows, targets, given, is_merged, groups[rows], comparable[rows])


def _groups(tagger: Tagger, places: np.ndarray) -> np.ndarray:
    groups, history = -1 - np.arange(len(places)), tagger.fitted.history
    if history and history.held and history.held.groups is not None:
        groups[places >= 0] = history.held.groups[places[places >= 0]]
    return np.unique_inverse(groups)[1]


def _comparable(groups: np.ndarray, places: np.ndarray, *, are_named: bool) -> np.ndarray:
    """The candidate answered a row without the rest of its group, so the others must have too.

    A named group is new to a version that has none of its rows. Near copies can be in any file.
    """
    unseen = places == _UNSEEN
    if are_named:
        return ~np.any([each & np.isin(groups, groups[~each]) for each in unseen], axis=0)
    return ~unseen.any(axis=0) | (np.bincount(groups)[groups] == 1)


def _routes(names: Sequence[str | None], labels: Sequence[str], scheme: Scheme) -> csr_array:
    """Shape (names, labels), true for each name's label and for those that it implies."""
    positions = {label_key(label): position for position, label in enumerate(labels)}
    pairs = [
        (source, positions[key])
        for source, name in enumerate(names)
        if name is not None
        for key in map(label_key, (name, *scheme.ancestors(name)))
        if key in positions
    ]
    entries = tuple(np.array(pairs, np.int64).reshape(-1, 2).T)
    return as_labels(csr_array((np.ones(len(pairs), bool), entries), (len(names), len(labels))))


def _held_places(tagger: Tagger, rows: Rows, options: ChoiceOptions) -> np.ndarray:
    history = tagger.fitted.history
    if history is None:
        return np.full(len(rows), _UNSEEN)
    keys = row_keys(rows)
    places = history.held_places(keys)
    # Held-out answers are the default rule's, and stand for no other.
    unusable = (places < 0) | (options != ChoiceOptions())
    return np.where(history.trained_on(keys) & unusable, _FITTED, places)


def _chosen(
    tagger: Tagger, rows: Rows, places: np.ndarray, options: ChoiceOptions, work: Work
) -> csr_array:
    """Shape (rows, labels): the held-out answer where there is one, and otherwise a fresh one."""
    unseen, held = np.flatnonzero(places == _UNSEEN), np.flatnonzero(places != _UNSEEN)
    pieces = [csr_array((0, len(tagger.info.labels)), dtype=bool)]
    for block in blocks(len(unseen), _BLOCK_ROWS):
        decided = tagger.decide(rows.take(unseen[block]), options, work)
        pieces.append(listed_marks(decided.chosen, decided.scores.labels, len(tagger.info.labels)))
    history = tagger.fitted.history
    if history and history.held:
        pieces.append(history.held.chosen.csr[places[held]])
    return vstack(pieces, format="csr", dtype=bool)[np.argsort(np.concatenate([unseen, held]))]
