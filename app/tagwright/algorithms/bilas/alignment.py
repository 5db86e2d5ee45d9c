"""Make Γ agree with the labels that the service gives, by adjusting each pair's classifier.

A pair with few rows on one side learns little but to vote for the other, and a virtual pair says
yes at a probability of about ½, where the default rule's cut is often far lower. Three changes are
chosen on held-out rows. None needs a new fit:

- `balance` takes a share of the sides' imbalance out of each real pair's intercept.
- `pooling` moves a real pair toward g(u, virtual) − g(v, virtual), which learnt from every row.
- `align` moves each virtual pair's intercept to where the default rule starts to give its label.
"""

from dataclasses import dataclass
from functools import cache

import msgspec
import numpy as np

from tagwright.algorithms.bilas.model import PairModel
from tagwright.algorithms.cuts import best_f1_cut
from tagwright.algorithms.member import Setting, ValidationRows

# From the paper's form outward. A pair always keeps some say of its own.
_POOLINGS, _BALANCES = (0.0, 0.5, 0.75, 0.9), (0.0, 0.5, 1.0)
# A gain in average precision below this is no reason to go further from the paper.
_LEAST_GAIN = 0.002
# A label's cut is half its own, and half that of all labels, once it was given this often.
_ROWS_FOR_OWN_CUT = 5
# The share of the default rule's labels that may stay at or under the virtual label's Γ.
_MOST_MISSED = 0.05
_SLACK_STEPS = 40


@dataclass(frozen=True)
class Sample:
    """Held-out rows whose every margin was kept."""

    margins: np.ndarray
    """Shape (rows, pairs)."""
    truth: np.ndarray
    """Shape (rows, labels), like the next two."""
    known: np.ndarray
    chosen: np.ndarray


def adjusted(
    model: PairModel, balance: float, pooling: float, cuts: np.ndarray | float = 0.0
) -> PairModel:
    """`cuts` are the virtual margins above which a label beats the virtual one."""
    assert model.leans is not None
    offsets = -balance * model.leans
    offsets[: model.n_labels] -= cuts
    return msgspec.structs.replace(model, vote_offsets=offsets, pooling=float(pooling))


def align(
    model: PairModel, setting: Setting, scored: ValidationRows, sample: Sample
) -> tuple[PairModel, Setting]:
    """The model with its votes adjusted, and `setting` with each `auto` replaced by the choice."""
    cuts = np.zeros(model.n_labels)
    if setting["align"]:
        cuts = _virtual_cuts(scored)
    balance, pooling = _choose(model, setting, cuts, sample)
    if setting["align"]:
        cuts -= _slack(adjusted(model, balance, pooling, cuts), cuts, sample)
    chosen = {"balance": balance, "pooling": pooling}
    return adjusted(model, balance, pooling, cuts), setting | chosen


def _choose(
    model: PairModel, setting: Setting, cuts: np.ndarray, sample: Sample
) -> tuple[float, float]:
    """The balance and the pooling. Each is searched in turn, since a count takes time."""
    poolings = _POOLINGS if setting["pooling"] == "auto" else [setting["pooling"]]
    balances = _BALANCES if setting["balance"] == "auto" else [setting["balance"]]

    @cache
    def merit(pooling: float, balance: float) -> float:
        return _average_precision(adjusted(model, balance, pooling, cuts), sample)

    options = [(pooling, balances[len(balances) // 2]) for pooling in poolings]
    best_pooling, _ = max(options, key=lambda option: merit(*option))
    options += [(best_pooling, balance) for balance in balances]
    options = sorted([*options, (poolings[0], balances[0])])
    enough = max(merit(*option) for option in options) - _LEAST_GAIN
    pooling, balance = next(option for option in options if merit(*option) >= enough)
    return balance, pooling


def _virtual_cuts(scored: ValidationRows) -> np.ndarray:
    """For each label, the virtual margin that best tells where the default rule gave it."""
    assert scored.chosen is not None
    margins, chosen = scored.signals[..., 0].astype(np.float64), scored.chosen
    if not chosen.any():
        return np.zeros(chosen.shape[1])
    cuts, counts = np.full(chosen.shape[1], best_f1_cut(margins, chosen)), chosen.sum(axis=0)
    for label in np.flatnonzero(counts):
        trust = counts[label] / (counts[label] + _ROWS_FOR_OWN_CUT)
        cuts[label] += trust * (best_f1_cut(margins[:, label], chosen[:, label]) - cuts[label])
    return cuts


def _gamma(model: PairModel, sample: Sample) -> np.ndarray:
    gamma = model.count(sample.margins).gamma
    assert gamma is not None
    return gamma


def _average_precision(model: PairModel, sample: Sample) -> float:
    """Γ's average precision over the known labels, where a tie counts against the true one."""
    gamma = np.where(sample.known, _gamma(model, sample), -np.inf)
    rows, labels = np.nonzero(sample.truth)
    as_high = gamma[rows] >= gamma[rows, labels, None]
    precisions = (as_high & sample.truth[rows]).sum(axis=1) / as_high.sum(axis=1)
    n_true = sample.truth.sum(axis=1)
    return float((precisions / n_true[rows]).sum() / max(np.count_nonzero(n_true), 1))


def _slack(model: PairModel, cuts: np.ndarray, sample: Sample) -> float:
    """How much lower all cuts must be for few of the given labels to fall short.

    Beating the virtual label is not enough for Eq. 10, where a label must also win its real pairs.
    Those go by differences of virtual margins, so lowering every cut alike leaves them as they are.
    """
    margins, weights = sample.margins[:, : len(cuts)] - cuts, model.vote_weights[: len(cuts)]
    from_real_pairs = _gamma(model, sample) - weights * (margins > 0)
    # Past the median margin, Γ would give half of all labels.
    for slack in np.linspace(0, max(-np.median(margins), 0), _SLACK_STEPS):
        won = margins + slack > 0
        # As in the count itself, a lead that is only rounding is a tie.
        lead = from_real_pairs + weights * won - (~won @ weights)[:, None]
        if (lead[sample.chosen] < 1e-9).sum() <= _MOST_MISSED * sample.chosen.sum():
            break
    return float(slack)
