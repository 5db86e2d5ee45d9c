"""From scores to label sets."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tagwright.errors import InvalidInputError
from tagwright.rows.labels import label_key
from tagwright.schemas.base import suggest
from tagwright.schemas.info import ModelInfo
from tagwright.schemas.prediction import MIN_FAMILIARITY, ChoiceOptions, Decision
from tagwright.tagger.familiarity import UNSURE
from tagwright.tagger.precision import PrecisionCurve
from tagwright.tagger.scores import Scores, Scoring


@dataclass(slots=True)
class Decided:
    """What a model makes of some rows, before any reply is written."""

    scoring: Scoring
    rule: Decision
    ranked: np.ndarray
    """The scores that the rule goes by."""
    cuts: np.ndarray | None
    """Shape (labels,): what a probability had to reach. None under Γ's rule, or if none will do."""
    chosen: np.ndarray
    """In the shape of the scores, true for each label that a row gets."""
    usual: np.ndarray
    """The same by the default rule, whatever the options."""
    novel: np.ndarray | None
    """Shape (rows,)."""
    review: np.ndarray | None = None
    """With `precision`: the labels that were chosen, and then held back."""
    precision_cut: float | None = None

    @property
    def scores(self) -> Scores:
        return self.scoring.scores

    @property
    def familiarity(self) -> np.ndarray | None:
        return self.scoring.familiarity

    def marked(self, marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row and the label of each true entry of `marks`, such as `chosen`."""
        rows, places = marks.nonzero()
        labels = self.scoring.scores.labels
        return rows, places if labels is None else labels[rows, places]

    def automatic(self) -> np.ndarray:
        """Shape (rows,), true for those that need no person: not novel, and with no `review`."""
        doubtful = np.zeros(len(self.chosen), bool) if self.novel is None else self.novel
        return ~(doubtful if self.review is None else doubtful | self.review.any(axis=1))


class Decider:
    """A model's labels and cuts, and what a caller's options make of them."""

    def __init__(
        self,
        labels: list[str],
        cuts: dict[str, float] | None,
        curve: PrecisionCurve | None,
        guessed: np.ndarray | None = None,
    ) -> None:
        """`guessed` lists the labels that a description alone can give."""
        self._vouched = np.ones(len(labels), bool)
        if guessed is not None:
            self._vouched[guessed] = False
        self._labels, self._curve = labels, curve
        self._cuts = None
        if cuts is not None:
            self._cuts = np.array([cuts[label] for label in labels])

    def rule(self, options: ChoiceOptions) -> Decision:
        return _rule(options, calibrated=self._cuts is not None, assured=self._curve is not None)

    def decide(self, scoring: Scoring, options: ChoiceOptions) -> Decided:
        rule = self.rule(options)
        scores = gamma, gamma_threshold, probabilities = scoring.scores
        if probabilities is None:
            ranked, cuts = gamma, None
            chosen = usual = gamma > gamma_threshold[:, None]
        else:
            ranked, cuts = probabilities, self.cuts(options.threshold)
            chosen = usual = probabilities >= scores.by_entry(self.cuts(None))
            if rule == "gamma":
                ranked, cuts, chosen = gamma, None, _by_gamma(scoring, usual)
            elif options.threshold is not None:
                chosen = probabilities >= scores.by_entry(cuts)
        if options.min_labels or options.max_labels is not None:
            chosen = _resized(ranked, chosen, options)
        novel = None
        if scoring.familiarity is not None:
            novel = scoring.familiarity < options.min_familiarity
        decided = Decided(scoring, rule, ranked, cuts, chosen, usual, novel)
        if options.precision is not None:
            self._hold_back(decided, options.precision)
        return decided

    def _hold_back(self, decided: Decided, precision: float) -> None:
        assert self._curve is not None
        cut = decided.precision_cut = self._curve.cut_for(precision)
        applied, decided.cuts = np.zeros_like(decided.chosen), None
        if cut is not None:
            decided.cuts = np.maximum(self.cuts(None), cut)
            applied = decided.chosen & (decided.ranked >= decided.scores.by_entry(decided.cuts))
        if decided.novel is not None:
            applied[decided.novel] = False
        applied &= decided.scores.by_entry(self._vouched)
        decided.chosen, decided.review = applied, decided.chosen & ~applied

    def cuts(self, threshold: float | dict[str, float] | None) -> np.ndarray:
        """Shape (labels,): the version's cuts, with those that the caller replaces."""
        assert self._cuts is not None
        if threshold is None:
            return self._cuts
        if not isinstance(threshold, dict):
            return np.full(len(self._labels), threshold)
        cuts = self._cuts.copy()
        for label, cut in threshold.items():
            cuts[self.position(label, "threshold")] = cut
        return cuts

    def position(self, label: str, option: str) -> int:
        """The column of a label that `option` names."""
        if label_key(label) not in self.positions:
            raise InvalidInputError(
                f"{option} names {label[:80]!r}, which is not a label of this version."
                + suggest(label, self._labels)
            )
        return self.positions[label_key(label)]

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each label's column, by its `label_key`."""
        return {label_key(label): position for position, label in enumerate(self._labels)}


def check_options(info: ModelInfo, options: ChoiceOptions) -> None:
    """Refuse what the version would refuse, without loading it."""
    assured = info.report is not None and info.report.precision_levels is not None
    if _rule(options, calibrated=info.cuts is not None, assured=assured) == "probability":
        Decider(info.labels, info.cuts, None).cuts(options.threshold)


def _rule(options: ChoiceOptions, *, calibrated: bool, assured: bool) -> Decision:
    """The rule that the options ask for. Any that the version cannot serve is refused."""
    if not calibrated:
        if options.decision == "probability" or options.threshold is not None:
            raise _uncalibrated("`decision` and `threshold`")
        if option := _newer_option(options):
            raise _uncalibrated(f"`{option}`")
        return "gamma"
    if not assured and (option := _newer_option(options)):
        raise InvalidInputError(
            "This version was trained by an earlier release, which kept nothing for "
            f"`{option}`. Leave that out, or train it again.",
            code="train_again",
        )
    return options.decision or "probability"


def _newer_option(options: ChoiceOptions) -> str | None:
    """An option that rests on what a version kept of its held-out rows, if one is given."""
    if options.precision is not None:
        return "precision"
    return None if options.min_familiarity == MIN_FAMILIARITY else "min_familiarity"


def _uncalibrated(options: str) -> InvalidInputError:
    return InvalidInputError(
        f"This version was trained on too few rows to have probabilities. Leave out {options}, "
        "or train it again on more rows.",
        code="not_calibrated",
    )


def _by_gamma(scoring: Scoring, usual: np.ndarray) -> np.ndarray:
    """The paper's rule. Far from the data its votes are extrapolations, and not enough alone."""
    chosen = scoring.scores.gamma > scoring.scores.gamma_threshold[:, None]
    if scoring.ceilings is not None:
        chosen &= usual | (scoring.ceilings >= UNSURE)[:, None]
    return chosen


def _resized(ranked: np.ndarray, chosen: np.ndarray, options: ChoiceOptions) -> np.ndarray:
    sizes = chosen.sum(axis=1).clip(options.min_labels, options.max_labels)
    within = np.arange(chosen.shape[1]) < sizes[:, None]
    resized = np.empty_like(chosen)
    np.put_along_axis(resized, chosen_first(ranked, chosen), within, axis=1)
    return resized


def chosen_first(ranked: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Each row's labels in order. Cuts may differ by label, so the chosen need not rank highest."""
    return np.lexsort((-ranked, ~chosen), axis=1)
