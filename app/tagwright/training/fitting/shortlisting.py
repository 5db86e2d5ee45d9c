"""Training with a shortlist. No array here has the size rows × labels."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

import msgspec
import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit

from tagwright.algorithms.matrices import narrow_csr
from tagwright.algorithms.member import block_rows
from tagwright.algorithms.parallel import SERIAL, Work, blocks
from tagwright.algorithms.shortlist.fit import fit_model
from tagwright.algorithms.shortlist.model import ShortlistModel, first_guess
from tagwright.algorithms.shortlist.retrieval import COVERAGE, Phrases
from tagwright.algorithms.shortlist.stack import Stack
from tagwright.rows.dataset import Dataset, Rows, stack_rows
from tagwright.schemas.spec import TrainSpec
from tagwright.tagger.encoders import ColumnData, Encoded
from tagwright.tagger.encoders.categories import CategoryCodes
from tagwright.tagger.encoders.hashed import HashCounts
from tagwright.tagger.encoders.pretrained import Embeddings
from tagwright.tagger.ensemble import Ensemble, View
from tagwright.tagger.familiarity import Familiarity, Listed, contrasts
from tagwright.training.fitting.members import Ingredients, familiarity_anchors
from tagwright.training.fitting.wording import label_phrases
from tagwright.training.holdout.history import Answered
from tagwright.training.holdout.splits import Split
from tagwright.training.holdout.trial import FEWEST_TO_CALIBRATE
from tagwright.training.holdout.tuning import N_PARTS, blind_parts
from tagwright.training.holdout.validation import Findings
from tagwright.training.plan import plan_views
from tagwright.training.reports.metrics import Answers
from tagwright.training.reports.paired import GOALS, figure
from tagwright.training.reports.report import BlindAnswers, held_report
from tagwright.training.targets import Targets

if TYPE_CHECKING:
    from tagwright.pretrained.network import Network

_CUTS = np.arange(0.04, 0.61, 0.02)
_USUAL_C = 1.0


class _Held(NamedTuple):
    """Held-out rows, as a model that was fitted without them sees them."""

    rows: np.ndarray
    labels: np.ndarray
    """Shape (rows, length), like `learnt`."""
    learnt: np.ndarray
    """False for a label whose only rows were held out. A new row's label could not be such."""
    signals: np.ndarray
    contrasts: np.ndarray
    is_twin: np.ndarray
    """True for a few of the fit's own rows, which stand for the copies that will come in use.

    Only the stack learns from these. It would otherwise never have seen so near a neighbour.
    """

    def take(self, positions: np.ndarray) -> "_Held":
        return _Held(*(each[positions] for each in self))

    def probabilities(self, stack: Stack) -> np.ndarray:
        return expit(stack.odds(self.signals)) * self.learnt


@dataclass(frozen=True)
class Shortlisting:
    ingredients: Ingredients
    """Its rows are the dataset's, and then one for each of the labels' names and descriptions."""
    phrase_labels: np.ndarray
    length: int
    spec: TrainSpec

    @classmethod
    def of(
        cls, dataset: Dataset, spec: TrainSpec, length: int, network: "Network | None", work: Work
    ) -> Self:
        phrase_labels, phrases = _phrase_rows(dataset, spec)
        columns, rows = dataset.columns, stack_rows([dataset.rows, phrases])
        column_data: list[ColumnData] = [*CategoryCodes.gather(columns, rows)]
        counting = work.part(0, 0.1) if network else work
        for done, name in enumerate(columns.text):
            step = counting.step(done, len(columns.text))
            column_data.append(HashCounts.of(name, rows.strings[name], len(dataset.rows), step))
        if network is not None:
            column_data = Embeddings.join_to(
                column_data, rows, network, work.part(0.1, 1, "embedding")
            )
        targets, plans = Targets.for_training(dataset), plan_views(dataset, spec)
        return cls(
            Ingredients(rows.numbers, column_data, targets, plans), phrase_labels, length, spec
        )

    @property
    def setting(self) -> dict[str, object]:
        return {"learner": "svm", "C": self._C, "voting": "uniform"}

    def train(self, split: Split, labels: list[str], work: Work) -> tuple[Ensemble, Findings]:
        targets, settings = self.ingredients.targets, {"bilas": self.setting}
        everything = np.arange(len(targets))
        if len(targets) < FEWEST_TO_CALIBRATE:
            return self._fit(everything, work.part(0, 1, "fitting"))[0], Findings(settings)
        n_fits = len(split.folds) + len(split.audited) + 1
        tried, audited = (0.9 * n / n_fits for n in (len(split.folds), n_fits - 1))
        scored = self._hold_out(split.folds, work.part(0, tried, "validating"))
        held, twins = scored.take(~scored.is_twin), scored.take(scored.is_twin)
        others = [
            self._hold_out(
                [fold], work.part(tried, audited, "auditing").step(done, len(split.audited))
            )
            for done, fold in enumerate(split.audited)
        ]

        own, groups = targets.take(held.rows), split.groups[held.rows]
        parts = blind_parts(own.labels, groups, self.spec.seed)
        calibrating = work.part(audited, audited + 0.1, "calibrating")
        masks = [parts != left_out for left_out in (-1, *range(N_PARTS))]
        (stack, cut), *blind = calibrating.map(_calibrate, (held, twins, targets, self.spec), masks)
        probabilities, blind_cuts = np.empty(held.labels.shape), np.empty((len(parts), 1))
        for mask, (own_stack, own_cut) in zip(masks[1:], blind, strict=True):
            probabilities[~mask] = held.take(~mask).probabilities(own_stack)
            blind_cuts[~mask] = own_cut

        ensemble, encoded = self._fit(everything, work.part(audited + 0.1, 1, "fitting"))
        familiarity = Familiarity.of(held.contrasts, encoded.features.shape[1], targets.rates)
        answers = self._answers(held, probabilities, blind_cuts, familiarity, split)
        cuts = dict.fromkeys(labels, cut)
        report, curve = held_report(answers, split, self.spec, cuts, targets.rates)
        answered = [_answered(held, answers)]
        for other in (each.take(~each.is_twin) for each in others):
            probabilities = other.probabilities(stack)
            answered.append(
                _answered(other, self._answers(other, probabilities, cut, familiarity, split))
            )
        found = Findings(settings, None, cuts, familiarity, curve, None, answered, report)
        return _with_stack(ensemble, stack, cut), found

    @property
    def _C(self) -> float:
        given = self.spec.params.get("C", "auto")
        return _USUAL_C if given == "auto" else float(given)

    def _fit(self, positions: np.ndarray, work: Work) -> tuple[Ensemble, Encoded]:
        """A model of the rows at `positions`, and all the rows as it encodes them."""
        work.report(0)
        prepared, seed = self.ingredients.prepare(positions), self.spec.seed
        (view,), targets = prepared.views, prepared.targets
        X = narrow_csr(view.encoded.features)
        # A phrase has no numbers and no categories, whatever their encoders make of that.
        widths = [view.scaler.width, *(encoder.width for encoder in prepared.encoders)]
        is_word = np.repeat([False, *(encoder.has_words for encoder in prepared.encoders)], widths)
        phrases = Phrases(X[len(self.ingredients.targets) :], self.phrase_labels)
        phrases.X.data *= is_word[phrases.X.indices]
        phrases.X.eliminate_zeros()
        X, fitting = X[positions], work.part(0.2, 1)
        model = fit_model(
            X, targets.labels, targets.known_at, phrases, self.length, self._C, seed, fitting
        )
        fitted = View(view.scaler, familiarity_anchors(X, targets.labels, seed), [model])
        return prepared.ensemble([fitted]), view.encoded

    def _hold_out(self, folds: list[np.ndarray], work: Work) -> _Held:
        if len(folds) == 1:
            return self.score_held(folds[0], work)
        return _joined(work.map(_score_fold, self, folds))

    def score_held(self, held: np.ndarray, work: Work) -> _Held:
        targets = self.ingredients.targets
        others = np.setdiff1d(np.arange(len(targets)), held)
        ensemble, encoded = self._fit(others, work.part(0, 0.9))
        twins = np.random.default_rng(self.spec.seed).permutation(others)[: len(held) // 30 + 10]
        rows = np.concatenate([held, twins])
        tasks = [encoded.take(rows[block]) for block in blocks(len(rows), block_rows(0))]
        results = work.part(0.9, 1).map(_score_block, ensemble.views[0], tasks)
        labels, signals, contrast = map(np.concatenate, zip(*results, strict=True))
        learnt = (targets.take(others).counts > 0) | (targets.counts == 0)
        return _Held(
            rows, labels, learnt[labels], signals, contrast, np.arange(len(rows)) >= len(held)
        )

    def _answers(
        self,
        held: _Held,
        probabilities: np.ndarray,
        cuts: np.ndarray | float,
        familiarity: Familiarity,
        split: Split,
    ) -> BlindAnswers:
        listed = Listed(held.labels, held.signals[..., COVERAGE])
        ranks, _, tempered = familiarity.temper(held.contrasts, probabilities, listed)
        targets, chosen = self.ingredients.targets.take(held.rows), tempered >= cuts
        answers = Answers.of(targets, chosen, tempered, calibrated=True, labels=held.labels)
        return BlindAnswers(answers, tempered, chosen, ranks, split.groups[held.rows])


def _phrase_rows(dataset: Dataset, spec: TrainSpec) -> tuple[np.ndarray, Rows]:
    """Whose each phrase is, and rows that have the phrases in every text column."""
    phrases: list[tuple[int, str]] = []
    if dataset.columns.text:
        names, descriptions = label_phrases(dataset.label_names, spec)
        # What follows in brackets tells two meanings apart, and is no part of the name.
        phrases = list(enumerate(name.partition(" (")[0] for name in names))
        phrases += [(label, phrase) for label, phrase in enumerate(descriptions) if phrase]
    strings: dict[str, list[str | None]] = {
        name: [phrase if name in dataset.columns.text else None for _, phrase in phrases]
        for name in dataset.rows.strings
    }
    shape = (len(phrases), dataset.columns.n_numeric)
    numbers = np.zeros(shape) if isinstance(dataset.rows.numbers, np.ndarray) else csr_array(shape)
    return np.array([label for label, _ in phrases], np.int32), Rows(numbers, strings)


def _joined(parts: Iterable[_Held]) -> _Held:
    return _Held(*map(np.concatenate, zip(*parts, strict=True)))


def _score_fold(shortlisting: Shortlisting, held: np.ndarray) -> _Held:
    return shortlisting.score_held(held, SERIAL)


def _score_block(view: View, encoded: Encoded) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    (model,) = view.members
    assert isinstance(model, ShortlistModel)
    retrieved, signals = model.evidence(encoded.features)
    return retrieved.labels, signals, contrasts(view.scaled(encoded).distances, encoded.known)


def _calibrate(
    shared: tuple[_Held, _Held, Targets, TrainSpec], mask: np.ndarray
) -> tuple[Stack, float]:
    """A stack, and the cut that suits the objective. Most labels are too rare for their own cut."""
    all_held, twins, all_targets, spec = shared
    held, stack = all_held.take(mask), first_guess()
    taught = _joined([held, twins])
    targets = all_targets.take(taught.rows)
    truth, known = targets.true_at(taught.labels), targets.known_at(taught.labels)
    if known.any():
        stack = stack.refined(taught.signals[known], truth[known], spec.seed)
    targets, known = all_targets.take(held.rows), known[~taught.is_twin]
    if spec.optimize == "hamming":
        return stack, 0.5
    answers = Answers.of(
        targets, known, held.probabilities(stack), calibrated=True, labels=held.labels
    )
    goal, n_known = GOALS[spec.optimize], targets.n_known
    figures = [
        figure(goal, targets.labels, answers.sparse(answers.scores >= cut), n_known)
        for cut in _CUTS
    ]
    # Of equally good cuts, the one in the middle is the safest.
    return stack, round(float(np.median(_CUTS[np.isclose(figures, max(figures))])), 2)


def _answered(held: _Held, blind: BlindAnswers) -> Answered:
    return Answered.of(held.rows, blind.answers, blind.chosen, held.learnt & blind.answers.known)


def _with_stack(ensemble: Ensemble, stack: Stack, cut: float) -> Ensemble:
    (view,) = ensemble.views
    model = msgspec.structs.replace(
        view.members[0], stack=stack, cut=float(logit(cut)), calibrated=True
    )
    return Ensemble(ensemble.encoders, [msgspec.structs.replace(view, members=[model])])
