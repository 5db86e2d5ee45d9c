"""Training from end to end: try on held-out rows, choose, calibrate, then fit on all rows."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from tagwright.algorithms.matrices import density
from tagwright.algorithms.member import Learner, Outline, TriedRows
from tagwright.algorithms.members import MEMBERS
from tagwright.algorithms.parallel import Work, one_blas_thread
from tagwright.pretrained.loading import DOWNLOADING, start_locally
from tagwright.readers import read_inline
from tagwright.rows.dataset import Dataset
from tagwright.rows.identity import row_keys
from tagwright.schemas.base import plain
from tagwright.schemas.spec import TrainSpec
from tagwright.tagger.encoders.numbers import SPARSE_BELOW
from tagwright.tagger.ensemble import Ensemble
from tagwright.tagger.fitted import Fitted
from tagwright.tagger.tagger import Tagger
from tagwright.training.description import Outcome, describe
from tagwright.training.fitting.members import Ingredients, Prepared
from tagwright.training.fitting.rescaling import with_best_scaling
from tagwright.training.fitting.shortlisting import Shortlisting
from tagwright.training.fitting.wording import Wording
from tagwright.training.holdout.history import recollect
from tagwright.training.holdout.splits import Split, split_rows
from tagwright.training.holdout.trial import Trial
from tagwright.training.holdout.validation import Findings, validate
from tagwright.training.limits import check_trainable
from tagwright.training.plan import (
    MOST_FULL_MAPS,
    effort_of,
    own_params,
    plan_views,
    relabelled,
    shortlist_length,
)

if TYPE_CHECKING:
    from tagwright.pretrained.network import Network

OnProgress = Callable[[str, float], None]


def train(
    *,
    labels: Any,
    features: Any = None,
    sparse: Any = None,
    records: Any = None,
    texts: Any = None,
    label_names: Any = None,
    feature_names: Any = None,
    n_features: int | None = None,
    ids: Any = None,
    times: Any = None,
    groups: Any = None,
    n_jobs: int | None = -1,
    progress: OnProgress | None = None,
    **spec: Any,
) -> Tagger:
    """What a job does, with no server. Rows may also be arrays, sparse matrices or data frames.

    `spec` takes the fields of `TrainSpec`, such as `algorithm`, `params` and `label_map`.
    """
    parsed = TrainSpec.parse(plain(spec))
    dataset = read_inline(
        features=features,
        sparse=sparse,
        records=records,
        texts=texts,
        labels=labels,
        label_names=label_names,
        feature_names=feature_names,
        n_features=n_features,
        ids=ids,
        times=times,
        groups=groups,
    )
    return fit_tagger(dataset, parsed, n_jobs=n_jobs, progress=progress)


@one_blas_thread()
def fit_tagger(
    dataset: Dataset,
    spec: TrainSpec,
    *,
    n_jobs: int | None = -1,
    progress: OnProgress | None = None,
    network: "Network | None" = None,
    arrival: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> Tagger:
    """`network` is the encoder that `spec` names. Left out, it comes from the local table."""
    started, work = time.monotonic(), Work(n_jobs, progress, "preparing")
    work.report(0)
    check_trainable(dataset, spec)
    dataset = relabelled(dataset, spec)
    keys = row_keys(dataset.rows)
    if spec.encoder is not None and network is None:
        network = start_locally(spec.encoder, work.part(0, 0.1, DOWNLOADING).report)
    length, n_labels = shortlist_length(dataset, spec), len(dataset.label_names)
    split = split_rows(dataset, keys, spec, length or n_labels)
    if length is None:
        outcome = _score_all_labels(dataset, spec, split, network, work)
    else:
        outcome = _score_shortlists(dataset, spec, split, length, network, work)
    ensemble, found = outcome.ensemble, outcome.found
    fitted = Fitted(
        dataset.columns,
        outcome.ingredients.targets.counts.astype(np.int32),
        ensemble,
        found.calibrator,
        found.familiarity,
        found.precision,
        recollect(dataset, keys, found.answered, ensemble, spec.snippets),
        found.descriptions,
        full_maps=length is not None and not spec.shortlist and n_labels <= MOST_FULL_MAPS,
    )
    seconds = time.monotonic() - started
    return Tagger(describe(dataset, keys, spec, split, outcome, fitted, seconds), fitted)


def _score_shortlists(
    dataset: Dataset,
    spec: TrainSpec,
    split: Split,
    length: int,
    network: "Network | None",
    work: Work,
) -> Outcome:
    first, encoded = (0.1, 0.8) if network else (0.0, 0.1)
    shortlisting = Shortlisting.of(dataset, spec, length, network, work.part(first, encoded))
    ensemble, found = shortlisting.train(split, dataset.label_names, work.part(encoded, 1))
    warnings = []
    if not spec.shortlist and len(dataset.label_names) <= MOST_FULL_MAPS:
        warnings.append(
            f"With so many labels, each row is scored on a shortlist of {length}, and the others "
            "get 0. `shortlist: false` trains the full method, far more slowly."
        )
    if unused := [name for name in spec.params if name != "C"]:
        warnings.append(f"With a shortlist, these params do nothing: {', '.join(unused)}.")
    return Outcome(shortlisting.ingredients, ensemble, found, {"shortlist": length}, warnings)


def _score_all_labels(
    dataset: Dataset, spec: TrainSpec, split: Split, network: "Network | None", work: Work
) -> Outcome:
    embedding = work.part(0.1, 0.5, "embedding")
    ingredients = Ingredients.of(dataset, plan_views(dataset, spec), network, embedding)
    if network is not None:
        work = work.part(0.5, 1)
    if spec.scaling == "auto":
        ingredients = with_best_scaling(ingredients, split, spec.seed, work.part(0, 0.02))
    prepared = ingredients.prepare(np.arange(len(dataset.rows)))
    wording = Wording.of(dataset, spec, prepared, network)
    trial = Trial(ingredients, split, _learners(prepared, spec), spec.seed)
    share = 0.8 if len(split.folds) + len(split.audited) > 1 else 0.55
    if trial.can_calibrate:
        width = prepared.views[0].encoded.features.shape[1]
        found = validate(trial, spec, dataset.label_names, width, wording, work.part(0.02, share))
    else:
        first, learner = next(iter(trial.learners.items()))
        found = Findings({first: learner.settings[0]})
    menu = {name: [setting] for name, setting in found.settings.items()}
    ensemble = prepared.fit(trial.learners, menu, spec.seed, work.part(share, 1, "fitting"))
    ensemble, found = _tune_gamma(ensemble, found, trial, prepared)
    budgets: dict[str, int] = {}
    for name, setting in found.settings.items():
        budgets |= trial.learners[name].budgets_applied(trial.targets.labels, setting)
    warnings = [
        f"The member {name} was not tried: it needs features of 0 or more, and some are negative "
        "after scaling."
        for name in spec.params.get("members") or ()
        if name not in trial.learners
    ]
    return Outcome(ingredients, ensemble, found, budgets, warnings)


def _learners(prepared: Prepared, spec: TrainSpec) -> dict[str, Learner]:
    targets = prepared.targets
    learners: dict[str, Learner] = {}
    for view in prepared.views:
        is_sparse = density(view.encoded.features) < SPARSE_BELOW
        outline = Outline(len(targets), targets.counts, view.variance, effort_of(spec), is_sparse)
        learners |= {name: MEMBERS[name](own_params(spec), outline) for name in view.plan.members}
    return learners


def _tune_gamma(
    ensemble: Ensemble, found: Findings, trial: Trial, prepared: Prepared
) -> tuple[Ensemble, Findings]:
    """Suit Γ to the held-out rows, or to the training rows if none could be held out."""
    (name, setting), scored = next(iter(found.settings.items())), found.scored
    view, *other_views = ensemble.views
    first, *others = view.members
    if scored is None:
        targets = prepared.targets
        signals = first.signals(view.scaled(prepared.views[0].encoded))
        scored = TriedRows(signals.values, targets.labels.toarray(), None, targets.known())
    tuned, setting = trial.learners[name].tune_gamma(first, setting, scored)
    view = msgspec.structs.replace(view, members=[tuned, *others])
    found = replace(found, settings=found.settings | {name: setting})
    return Ensemble(ensemble.encoders, [view, *other_views]), found
