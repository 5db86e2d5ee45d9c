"""From scores to label sets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tagwright.rows.constraints import Constraints
from tagwright.rows.labels import label_key
from tagwright.rows.scheme import Scheme, stored_scheme
from tagwright.schemas.info import ModelInfo
from tagwright.schemas.prediction import ChoiceOptions, Decision, PrecisionBasis
from tagwright.tagger.corrections import Correction
from tagwright.tagger.familiarity import UNSURE
from tagwright.tagger.options import LabelIndex, kept_nothing_for, limits_of, rule_of
from tagwright.tagger.precision import PrecisionCurve
from tagwright.tagger.scores import Scores
from tagwright.tagger.selection import Limits, Selector, label_lists, marks_with, with_entries_for

_NO_OPTIONS = ChoiceOptions()
_MOST_KNOWN_LIMITS = 64


@dataclass(frozen=True)
class LiveCuts:
    """What recent spot checks demand for one precision. It can only raise a version's cuts."""

    cut: float | None = None
    """Above 1, no label is applied."""
    by_label: dict[str, float] = field(default_factory=dict)
    """For `precision_by: "label"`."""


@dataclass(slots=True)
class Decided:
    """What a model makes of some rows, before any reply is written."""

    scores: Scores
    """As the scheme leaves them, so a shortlist may have other entries than it was scored with."""
    rule: Decision
    cuts: np.ndarray | None
    """Shape (labels,): what a probability had to reach. None under Γ's rule, or if none will do."""
    chosen: np.ndarray
    """In the shape of the scores, true for each label that a row gets."""
    usual: np.ndarray
    """The same by the default rule, whatever the options and the corrections."""
    novel: np.ndarray | None
    """Shape (rows,)."""
    corrections: Mapping[int, Correction] = field(default_factory=dict)
    """By position, for the rows whose labels follow feedback."""
    review: np.ndarray | None = None
    """With `precision`: the labels that were chosen, and then held back."""
    precision_cut: float | None = None
    precision_basis: PrecisionBasis | None = None
    trusted: np.ndarray | None = None
    """With `precision`, shape (rows,): true where having nothing to review is enough."""

    @property
    def ranked(self) -> np.ndarray:
        """The scores that the rule goes by."""
        probabilities = self.scores.probabilities
        return self.scores.gamma if self.rule == "gamma" or probabilities is None else probabilities

    @property
    def familiarity(self) -> np.ndarray | None:
        return self.scores.familiarity

    def marked(self, marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row and the label of each true entry of `marks`, such as `chosen`."""
        return self.scores.marked(marks)

    def take(self, rows: slice) -> "Decided":
        corrections = {
            row - rows.start: correction
            for row, correction in self.corrections.items()
            if rows.start <= row < rows.stop
        }
        return Decided(
            self.scores.take(rows),
            self.rule,
            self.cuts,
            self.chosen[rows],
            self.usual[rows],
            None if self.novel is None else self.novel[rows],
            corrections,
            None if self.review is None else self.review[rows],
            self.precision_cut,
            self.precision_basis,
            None if self.trusted is None else self.trusted[rows],
        )

    def automatic(self) -> np.ndarray:
        """Shape (rows,), true for those that need no person. Without a precision, none is."""
        if self.review is None or self.trusted is None:
            return np.zeros(len(self.chosen), bool)
        return self.trusted & ~self.review.any(axis=1)


class Decider:
    """A model's labels, cuts and scheme, and what a caller's options make of them."""

    def __init__(
        self,
        labels: list[str],
        cuts: dict[str, float] | None,
        curve: PrecisionCurve | None,
        guessed: np.ndarray | None = None,
        scheme: Scheme | None = None,
        label_counts: np.ndarray | None = None,
    ) -> None:
        """`guessed` lists the labels that a description alone can give.

        `label_counts` settles which label fills a group where the scores do not.
        """
        scheme = scheme or Scheme.of(None)
        self.labels, self._curve = LabelIndex(labels, scheme), curve
        self._constraints = scheme.constraints(labels)
        self._label_counts = np.zeros(len(labels)) if label_counts is None else label_counts
        self._vouched = np.ones(len(labels), bool)
        if guessed is not None:
            self._vouched[guessed] = False
        self._cuts = None if cuts is None else np.array([cuts[label] for label in labels])
        self._known_limits: dict[tuple[int, int | None, int], Limits] = {}

    def width(self, shortlist: int | None) -> int:
        """How many labels a decided row has scores for."""
        if shortlist is None:
            return len(self.labels.names)
        return self._selector.width(shortlist) if self._constraints else shortlist

    def decide(
        self,
        scores: Scores,
        options: ChoiceOptions,
        live: LiveCuts | None = None,
        corrections: Mapping[int, Correction] | None = None,
    ) -> Decided:
        rule = rule_of(options, calibrated=self._cuts is not None, assured=self._curve is not None)
        decided = self._by_default(scores)
        if scores.familiarity is not None:
            decided.novel = scores.familiarity < options.min_familiarity
        decided.corrections = corrections or {}
        if corrections or rule != decided.rule or _has_own_choice(options):
            decided.rule = rule
            self._by_options(decided, options)
        if options.precision is not None:
            self._hold_back(decided, options.precision, options, live or LiveCuts())
        return decided

    def cuts(self, threshold: float | dict[str, float] | None) -> np.ndarray:
        """Shape (labels,): the version's cuts, with those that the caller replaces."""
        assert self._cuts is not None
        if threshold is None:
            return self._cuts
        if not isinstance(threshold, dict):
            return np.full(len(self._cuts), threshold)
        cuts = self._cuts.copy()
        for label, cut in threshold.items():
            cuts[self.labels.position(label, "threshold")] = cut
        return cuts

    def limits(self, options: ChoiceOptions, width: int) -> Limits:
        """Finding them takes a search, so those that name no label are remembered."""
        if options.only_labels or options.exclude_labels:
            return limits_of(options, self.labels, self._selector, width)
        key = (options.min_labels, options.max_labels, width)
        limits = self._known_limits.get(key)
        if limits is None:
            limits = limits_of(options, self.labels, self._selector, width)
            if len(self._known_limits) < _MOST_KNOWN_LIMITS:
                self._known_limits[key] = limits
        return limits

    @cached_property
    def _selector(self) -> Selector:
        unrelated = [(label,) for label in range(len(self.labels.names))]
        return Selector(self._constraints or Constraints(unrelated, []), self._label_counts)

    def _by_default(self, scores: Scores) -> Decided:
        if self._constraints:
            scores = self._selector.lifted(scores)
        rule: Decision = "gamma" if scores.probabilities is None else "probability"
        usual = _passing(scores, self._cuts)
        decided = Decided(scores, rule, self._cuts, usual, usual, None)
        if self._constraints:
            self._select(decided, self.limits(_NO_OPTIONS, usual.shape[1]))
            decided.usual = decided.chosen
        return decided

    def _by_options(self, decided: Decided, options: ChoiceOptions) -> None:
        scores = decided.scores
        decided.cuts = None if decided.rule == "gamma" else self.cuts(options.threshold)
        decided.chosen = _passing(scores, decided.cuts)
        if decided.rule == "gamma" and scores.ceilings is not None:
            # Far from the data, Γ's votes are extrapolations, and not enough alone.
            decided.chosen &= decided.usual | (scores.ceilings >= UNSURE)[:, None]
        narrowed = options.only_labels or options.exclude_labels
        if self._constraints or narrowed or decided.corrections:
            self._select(decided, self.limits(options, decided.chosen.shape[1]))
            if scores.labels is not None:
                decided.usual = decided.usual & (scores.labels == decided.scores.labels)
        elif options.min_labels or options.max_labels is not None:
            decided.chosen = _resized(decided.ranked, decided.chosen, options)

    def _select(self, decided: Decided, limits: Limits) -> None:
        answers = self._selector.select(
            decided.scores, decided.ranked, decided.chosen, limits, decided.corrections
        )
        if answers:
            decided.scores = with_entries_for(decided.scores, answers)
            decided.chosen = marks_with(decided.scores, decided.chosen, answers)

    def _hold_back(
        self, decided: Decided, precision: float, options: ChoiceOptions, live: LiveCuts
    ) -> None:
        """Move to `review` the labels that are not sure enough."""
        assert self._curve is not None
        scores, chosen = decided.scores, decided.chosen
        cuts, decided.precision_basis = self._precision_cuts(precision, options, live)
        decided.precision_cut = float(cuts.min()) if cuts.min() <= 1 else None
        cuts = np.maximum(self.cuts(None), cuts)
        decided.cuts = None if decided.precision_cut is None else cuts
        familiar = np.ones(len(chosen), bool) if decided.novel is None else ~decided.novel
        passing = decided.ranked >= scores.by_entry(cuts)
        passing &= familiar[:, None] & scores.by_entry(self._vouched)
        applied = chosen & passing
        if self._constraints or decided.corrections:
            rows = zip(label_lists(scores, chosen), label_lists(scores, passing), strict=True)
            sure = {
                row: self._selector.sure(set(own), passed, decided.corrections.get(row))
                for row, (own, passed) in enumerate(rows)
            }
            applied = marks_with(scores, applied, sure)
        decided.chosen, decided.review = applied, chosen & ~applied

        has_answer = applied.any(axis=1)
        if self._curve.no_label_is_sure(precision) and (live.cut or 0) <= 1:
            has_answer |= ~decided.usual.any(axis=1)
        decided.trusted = familiar & has_answer
        for row, correction in decided.corrections.items():
            decided.trusted[row] |= bool(correction.accepted) or len(correction.judged) == len(cuts)

    def _precision_cuts(
        self, precision: float, options: ChoiceOptions, live: LiveCuts
    ) -> tuple[np.ndarray, PrecisionBasis | None]:
        """Shape (labels,), and ∞ where no cut will do; and the rows that they rest on."""
        assert self._curve is not None
        demanded = np.full(len(self.labels.names), live.cut or 0.0)
        if options.precision_by == "label":
            own = self._curve.cuts_by_label(precision)
            if own is None and len(self._curve.cuts):
                raise kept_nothing_for("precision_by")
            for label, cut in live.by_label.items():
                if (position := self.labels.positions.get(label_key(label))) is not None:
                    demanded[position] = max(demanded[position], cut)
        else:
            cut_for_all = self._curve.cut_for(precision)
            own = None if cut_for_all is None else np.full(len(demanded), cut_for_all)
        if own is None:
            own = np.full(len(demanded), np.inf)
        if (demanded > own).any():
            return np.maximum(own, np.where(demanded > 1, np.inf, demanded)), "spot_checks"
        return own, self._curve.basis if len(self._curve.cuts) else None


def check_options(info: ModelInfo, options: ChoiceOptions) -> None:
    """Refuse what the version would refuse, without loading it."""
    assured = info.report is None or info.report.precision_levels is not None
    rule = rule_of(options, calibrated=info.cuts is not None, assured=assured)
    if _has_own_choice(options):
        decider = Decider(info.labels, info.cuts, None, scheme=stored_scheme(info))
        decider.limits(options, decider.width(info.shortlist))
        if rule == "probability":
            decider.cuts(options.threshold)


def _has_own_choice(options: ChoiceOptions) -> bool:
    narrowed = bool(options.min_labels or options.only_labels or options.exclude_labels)
    return narrowed or options.threshold is not None or options.max_labels is not None


def _passing(scores: Scores, cuts: np.ndarray | None) -> np.ndarray:
    """By the cuts, or with none by the paper's rule."""
    if cuts is None or scores.probabilities is None:
        return scores.gamma > scores.gamma_threshold[:, None]
    return scores.probabilities >= scores.by_entry(cuts)


def _resized(ranked: np.ndarray, chosen: np.ndarray, options: ChoiceOptions) -> np.ndarray:
    sizes = chosen.sum(axis=1).clip(options.min_labels, options.max_labels)
    within = np.arange(chosen.shape[1]) < sizes[:, None]
    resized = np.empty_like(chosen)
    np.put_along_axis(resized, chosen_first(ranked, chosen), within, axis=1)
    return resized


def chosen_first(ranked: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Each row's labels in order. Cuts may differ by label, so the chosen need not rank highest."""
    return np.lexsort((-ranked, ~chosen), axis=1)
