"""What a request's options mean for one version, and those that it must refuse."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from tagwright.errors import InvalidInputError
from tagwright.rows.labels import label_key
from tagwright.rows.scheme import Scheme
from tagwright.rows.values import count, listing, show
from tagwright.schemas.base import suggest
from tagwright.schemas.prediction import MIN_FAMILIARITY, ChoiceOptions, Decision
from tagwright.tagger.selection import Limits, Selector


class LabelIndex:
    """A version's labels, by the names that callers give them."""

    def __init__(self, names: list[str], scheme: Scheme) -> None:
        self.names, self._scheme = names, scheme

    def position(self, label: str, option: str) -> int:
        """The column of a label that `option` names. A request may still use an old name."""
        for name in (label, self._scheme.canonical(label)):
            if name is not None and label_key(name) in self.positions:
                return self.positions[label_key(name)]
        raise InvalidInputError(
            f"{option} names {label[:80]!r}, which is not a label of this version."
            + suggest(label, self.names)
        )

    def marks(self, labels: Sequence[str], option: str) -> np.ndarray:
        """A retired label is passed over, so that retiring it fails no caller who lists it."""
        marks = np.zeros(len(self.names), bool)
        for label in dict.fromkeys(labels):
            if label_key(label) in self.positions or self._scheme.canonical(label) is not None:
                marks[self.position(label, option)] = True
        return marks

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each label's column, by its `label_key`."""
        return {label_key(label): position for position, label in enumerate(self.names)}


def rule_of(options: ChoiceOptions, *, calibrated: bool, assured: bool) -> Decision:
    """The rule that the options ask for. Any that the version cannot serve is refused."""
    if not calibrated:
        if options.decision == "probability" or options.threshold is not None:
            raise _uncalibrated("`decision` and `threshold`")
        if option := _newer_option(options):
            raise _uncalibrated(f"`{option}`")
        return "gamma"
    if not assured and (option := _newer_option(options)):
        raise kept_nothing_for(option)
    return options.decision or "probability"


def kept_nothing_for(option: str) -> InvalidInputError:
    return InvalidInputError(
        "This version was trained by an earlier release, which kept nothing for "
        f"`{option}`. Leave that out, or train it again.",
        code="train_again",
    )


def limits_of(options: ChoiceOptions, labels: LabelIndex, selector: Selector, width: int) -> Limits:
    """`width` is how many labels a row has scores for."""
    allowed = _allowed(options, labels, selector)
    fewest = min(options.min_labels, width)
    most = width if options.max_labels is None else min(options.max_labels, width)
    if allowed is not None and (n_allowed := int(allowed.sum())) < fewest:
        raise InvalidInputError(
            f"min_labels is {options.min_labels:,}, but only {count(n_allowed, 'label')} can be "
            f"given under {_narrowing(options)}. Lower it, or allow more labels."
        )
    if limits := selector.limits(allowed, fewest, most):
        return limits
    groups = selector.constraints.groups
    required = [group.name for group in groups if group.min]
    if selector.limits(allowed, 0, most):
        capped = [group.name for group in groups if group.max < len(group.members)]
        raise _contradiction("min_labels", f"the max of {listing(capped)} allows fewer labels")
    if selector.limits(allowed, 0, width):
        reason = f"the min of {listing(required)} needs more labels, counting their parents"
        raise _contradiction("max_labels", reason)
    if allowed is not None:
        short = [each.name for each in groups if allowed[list(each.members)].sum() < each.min]
        reason = f"too few labels are left for the min of {listing(short or required)}"
        raise _contradiction(_narrowing(options), reason)
    raise InvalidInputError(
        f"The groups {listing(required)} cannot be met with the labels that this version keeps. "
        "Lower min_label_count, or the min of a group."
    )


def _allowed(options: ChoiceOptions, labels: LabelIndex, selector: Selector) -> np.ndarray | None:
    if options.only_labels is None and not options.exclude_labels:
        return None
    allowed = ~labels.marks(options.exclude_labels or (), "exclude_labels")
    if options.only_labels is not None:
        allowed &= labels.marks(options.only_labels, "only_labels")
        for label in np.flatnonzero(allowed).tolist():
            for parent in selector.constraints.lineages[label][1:]:
                if not allowed[parent]:
                    child, above = show(labels.names[label]), show(labels.names[parent])
                    reason = f"{child} always comes with {above}, which is not allowed"
                    raise _contradiction(_narrowing(options), reason)
    return ~selector.with_descendants(~allowed)


def _narrowing(options: ChoiceOptions) -> str:
    return " with ".join(
        name for name in ("only_labels", "exclude_labels") if getattr(options, name)
    )


def _contradiction(option: str, reason: str) -> InvalidInputError:
    return InvalidInputError(
        f"{option} contradicts this version's scheme: {reason}. Change it, or leave it out."
    )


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
