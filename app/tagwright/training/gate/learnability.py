"""How well a version learnt its own labels, beside how well earlier versions learnt theirs.

Wrong labels make a good and a bad version look equally poor, so no paired comparison shows them.
Each version's own held-out rows do. The measure is 2·AUC − 1, averaged over labels: it is 0 for
shuffled labels, falls in step with the share of wrong rows, and depends on no cut. A row that is
right but hard costs it little, since that row's label still ranks high.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tagwright.rows.labels import label_key
from tagwright.rows.scheme import Scheme
from tagwright.schemas.info import ModelInfo
from tagwright.training.gate.labels import current_names, merged_keys

# Shares of an earlier version's skill. Wrong labels on a third of the rows cost more than both.
LARGE_FALL, SEVERE_FALL = 0.12, 0.25
_STANDARD_ERRORS = 2
_REAL_SKILL = 0.4


class Fall(NamedTuple):
    """From an earlier version's skill to a later one's, over the labels that both have."""

    before: float = 0
    after: float = 0
    error: float = 0

    def exceeds(self, share: float, design_effect: float = 1) -> bool:
        chance = _STANDARD_ERRORS * self.error * design_effect**0.5
        return self.before > chance and self.before - self.after > max(share * self.before, chance)

    def leaves_real_skill(self) -> bool:
        return self.after > min(self.before / 2, _REAL_SKILL)


def fall_between(earlier: ModelInfo, later: ModelInfo, scheme: Scheme) -> Fall:
    before, after = _aucs(earlier, scheme), _aucs(later, scheme)
    shared = [(before[key], after[key]) for key in before if key in after]
    if not shared:
        return Fall()
    aucs, supports = np.transpose(shared, (2, 1, 0))
    weights = supports.min(axis=0) / supports.min(axis=0).sum()
    means = aucs @ weights
    # An AUC is a mean over the label's rows. Half the variance of a coin's throw is about theirs.
    variance = means * (1 - means) / 2 @ (weights**2 / supports).sum(axis=1)
    return Fall(2 * means[0] - 1, 2 * means[1] - 1, 2 * variance**0.5)


def standards(
    incumbent: ModelInfo, earlier: Mapping[int, ModelInfo], scheme: Scheme, share: float
) -> dict[int, ModelInfo]:
    """The earlier versions that a new one must live up to.

    If the incumbent has already lost `share` of one's skill, somebody accepted that fall, and it
    is not held against every later version.
    """
    return {
        version: info
        for version, info in earlier.items()
        if info.report and not fall_between(info, incumbent, scheme).exceeds(share)
    }


def _aucs(info: ModelInfo, scheme: Scheme) -> dict[str, tuple[float, int]]:
    """Each label's AUC and rows, by its key of today. A merged label has none yet."""
    if info.report is None:
        return {}
    names = current_names(info, scheme)
    merged, reports = merged_keys(names), (info.report.labels[name] for name in info.labels)
    return {
        label_key(name): (label.auc, label.support)
        for name, label in zip(names, reports, strict=True)
        if name and label_key(name) not in merged and label.auc is not None and label.support
    }
