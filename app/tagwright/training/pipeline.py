"""Training from end to end: try on held-out rows, choose, calibrate, then fit on all rows."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from tagwright.algorithms.matrices import density
from tagwright.algorithms.member import Learner, Outline, Scored
from tagwright.algorithms.members import MEMBERS
from tagwright.algorithms.parallel import Work, one_blas_thread
from tagwright.datasets import read_inline
from tagwright.datasets.dataset import Dataset
from tagwright.pretrained.loading import DOWNLOADING, start_locally
from tagwright.schemas.base import plain
from tagwright.schemas.spec import TrainSpec
from tagwright.tagger.encoders.numbers import SPARSE_BELOW
from tagwright.tagger.ensemble import Ensemble
from tagwright.tagger.fitted import Fitted
from tagwright.tagger.row_keys import row_keys
from tagwright.tagger.tagger import Tagger
from tagwright.training.description import describe
from tagwright.training.fitting import Ingredients, Prepared
from tagwright.training.holdout import Trial
from tagwright.training.limits import check_trainable
from tagwright.training.plan import effort_of, own_params, plan_views, relabelled
from tagwright.training.recollection import recollect
from tagwright.training.splits import split_rows
from tagwright.training.validation import Findings, validate
from tagwright.training.wording import Wording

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
) -> Tagger:
    """`network` is the encoder that `spec` names. Left out, it comes from the local table."""
    started, work = time.monotonic(), Work(n_jobs, progress, "preparing")
    work.report(0)
    check_trainable(dataset, spec)
    dataset = relabelled(dataset, spec)
    keys = row_keys(dataset.rows)
    if spec.encoder is not None and network is None:
        network = start_locally(spec.encoder, work.part(0, 0.1, DOWNLOADING).report)
    embedding = work.part(0.1, 0.5, "embedding")
    ingredients = Ingredients.of(dataset, plan_views(dataset, spec), network, embedding)
    if network is not None:
        work = work.part(0.5, 1)
    prepared = ingredients.prepare(np.arange(len(keys)))
    wording = Wording.of(dataset, spec, prepared, network)
    trial = Trial(
        ingredients, split_rows(dataset, keys, spec), _learners(prepared, spec), spec.seed
    )
    n_fits = len(trial.split.folds) + len(trial.split.audited)
    share = 0.8 if n_fits > 1 else 0.55
    if trial.can_calibrate:
        width = prepared.views[0].encoded.features.shape[1]
        found = validate(trial, spec, dataset.label_names, width, wording, work.part(0.02, share))
    else:
        first, learner = next(iter(trial.learners.items()))
        found = Findings({first: learner.settings[0]})
    menu = {name: [setting] for name, setting in found.settings.items()}
    ensemble = prepared.fit(trial.learners, menu, spec.seed, work.part(share, 1, "fitting"))
    ensemble, found = _tune_gamma(ensemble, found, trial, prepared)
    fitted = Fitted(
        dataset.columns,
        trial.targets.counts.astype(np.int32),
        ensemble,
        found.calibrator,
        found.familiarity,
        found.precision,
        recollect(dataset, keys, found.answered, ensemble, spec.snippets),
        found.descriptions,
    )
    seconds = time.monotonic() - started
    return Tagger(describe(dataset, keys, spec, trial, fitted, found, seconds), fitted)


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
        scored = Scored(signals.values, targets.labels.toarray(), None, targets.known())
    tuned, setting = trial.learners[name].tune_gamma(first, setting, scored)
    view = msgspec.structs.replace(view, members=[tuned, *others])
    found = replace(found, settings=found.settings | {name: setting})
    return Ensemble(ensemble.encoders, [view, *other_views]), found
