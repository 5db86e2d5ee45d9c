"""Training from end to end: try on held-out rows, choose, calibrate, then fit on all rows."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import msgspec
import numpy as np
from scipy.special import logit

from tagwright.algorithms.matrices import density
from tagwright.algorithms.member import Learner, Member, TrainingSummary, ValidationRows
from tagwright.algorithms.members import LEARNERS
from tagwright.algorithms.parallel import Work, one_blas_thread
from tagwright.algorithms.shortlist.learner import ShortlistLearner
from tagwright.algorithms.shortlist.stack import Stack
from tagwright.pretrained.files import ModelFiles
from tagwright.pretrained.loading import DOWNLOADING, find_locally, start_locally
from tagwright.pretrained.table import require_tuning
from tagwright.readers import read_inline
from tagwright.rows.dataset import Dataset
from tagwright.rows.identity import row_keys
from tagwright.schemas.base import plain
from tagwright.schemas.spec import TrainSpec
from tagwright.tagger.calibration import Calibrator
from tagwright.tagger.encoders.numbers import SPARSE_BELOW
from tagwright.tagger.ensemble import Ensemble
from tagwright.tagger.fitted import Fitted
from tagwright.tagger.tagger import Tagger
from tagwright.training.cold_start import calibrate_by_prior, prior_choices
from tagwright.training.description import describe
from tagwright.training.fitting.fine_tuning import (
    check_tunable,
    tuned_if_enough,
    with_few_folds,
    with_tuned_encoder,
)
from tagwright.training.fitting.label_matching import LabelMatching
from tagwright.training.fitting.members import TrainingData
from tagwright.training.fitting.rescaling import with_best_scaling
from tagwright.training.holdout.cross_validation import CrossValidation
from tagwright.training.holdout.history import build_history
from tagwright.training.holdout.splits import Split, split_rows
from tagwright.training.holdout.validation import Validated, validate
from tagwright.training.limits import check_trainable
from tagwright.training.near_copies import near_copy_groups
from tagwright.training.plan import MOST_FULL_MAPS, effort_of, own_params
from tagwright.training.preparing import PreparedDataset

if TYPE_CHECKING:
    from tagwright.pretrained.network import Network

OnProgress = Callable[[str, float], None]


def train(
    *,
    labels: Any = None,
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
    empty_tags: Literal["unlabelled", "none"] | None = None,
    n_jobs: int | None = -1,
    progress: OnProgress | None = None,
    **spec: Any,
) -> Tagger:
    """What a job does, with no server. Rows may also be arrays, sparse matrices or data frames.

    `spec` takes the fields of `TrainSpec`, such as `algorithm`, `params` and `scheme`.
    A row whose `labels` are None is unlabelled.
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
        empty_tags=empty_tags,
        labels_required=False,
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
    encoder_files: ModelFiles | None = None,
    arrival: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> Tagger:
    """`network` is the encoder that `spec` names. Left out, it comes from the local table.

    So do `encoder_files`, which only tuning needs.
    `arrival` has each row's place in the order of arrival, and `weights` how far it stands for
    traffic: less than 1 for a row that was picked because it was hard.
    """
    started, work = time.monotonic(), Work(n_jobs, progress, "preparing")
    work.report(0.1 if network else 0)  # The first tenth is for fetching an encoder.
    check_trainable(dataset, spec)
    prepared = PreparedDataset.of(dataset, spec)
    if spec.fine_tune:
        require_tuning()
    if spec.encoder is not None and network is None:
        network = start_locally(spec.encoder, work.part(0, 0.1, DOWNLOADING).report)
    if network and spec.fine_tune:
        encoder_files = encoder_files or find_locally(str(spec.encoder), network.details)
        check_tunable(spec.encoder, encoder_files)
        prepared, spec = tuned_if_enough(prepared, spec)
    frozen = None if spec.fine_tune else network
    first, encoded = (0.1, 0.6 if frozen else 0.1) if network else (0.0, 0.02)
    data = TrainingData.of(prepared, spec, frozen, work.part(first, encoded))
    split = _split(prepared, spec, data.shortlist, arrival, weights)
    if network and encoder_files and spec.fine_tune:
        pretrained, encoded = (network, encoder_files), 0.95
        split, tuning = with_few_folds(split, audit=spec.audit), work.part(first, encoded)
        data, network = with_tuned_encoder(data, prepared, split, spec, pretrained, tuning)
    validation, ensemble, found = _fit(prepared, spec, data, split, frozen, work.part(encoded, 1))
    n_labels = len(prepared.dataset.label_names)
    fitted = Fitted(
        dataset.columns,
        prepared.label_counts.astype(np.int32),
        ensemble,
        found.calibrator if isinstance(found.calibrator, Calibrator) else None,
        found.familiarity,
        found.precision,
        build_history(prepared.raw, split.groups, found.answered, ensemble, spec.snippets),
        found.descriptions,
        full_maps=bool(data.shortlist and not spec.shortlist and n_labels <= MOST_FULL_MAPS),
        preparation=prepared.preparation,
        tuned=network.tuned if network else None,
    )
    seconds = time.monotonic() - started
    return Tagger(describe(prepared, spec, validation, found, fitted, seconds), fitted)


def _split(
    prepared: PreparedDataset,
    spec: TrainSpec,
    shortlist: int | None,
    arrival: np.ndarray | None,
    weights: np.ndarray | None,
) -> Split:
    dataset = prepared.dataset
    keys, n_scores = row_keys(dataset.rows), shortlist or len(dataset.label_names)
    if prepared.is_cold:
        return split_rows(dataset, keys, spec, n_scores)
    return split_rows(
        dataset,
        keys,
        spec,
        n_scores,
        near_copies=near_copy_groups(dataset.rows, dataset.columns),
        arrival=None if arrival is None else arrival[prepared.positions],
        weights=None if weights is None else weights[prepared.positions],
    )


def _fit(
    prepared: PreparedDataset,
    spec: TrainSpec,
    data: TrainingData,
    split: Split,
    network: "Network | None",
    work: Work,
) -> tuple[CrossValidation, Ensemble, Validated]:
    """Choose on held-out rows if there are enough, and then fit on all rows."""
    matching, has_shortlist = None, data.shortlist is not None
    if not has_shortlist:
        if spec.scaling == "auto":
            data = with_best_scaling(data, split, spec.seed, work.part(0, 0.02))
        matching = LabelMatching.of(prepared, spec, data.whole, network)
    validation = CrossValidation(data, split, _learners(data, spec), spec.seed)
    share = 0.8 if len(split.folds) + len(split.audited) > 1 else 0.55
    name, learner = next(iter(validation.learners.items()))
    found = Validated({name: learner.settings[0]})
    if prepared.is_cold:
        found = prior_choices(found, prepared.dataset.label_names, shortlist=has_shortlist)
    elif validation.can_calibrate:
        found = validate(validation, prepared, spec, matching, work.part(0.02, share))
    ensemble, found = _fit_all_rows(validation, found, work.part(share, 1, "fitting"))
    if prepared.is_cold and matching is not None:
        found = calibrate_by_prior(found, prepared, data, ensemble, matching)
    return validation, ensemble, found


def _learners(data: TrainingData, spec: TrainSpec) -> dict[str, Learner]:
    if data.shortlist is not None:
        return {"bilas": ShortlistLearner(spec.params, data.shortlist)}
    targets = data.targets
    learners: dict[str, Learner] = {}
    for view in data.whole.views:
        is_sparse = density(view.encoded.features) < SPARSE_BELOW
        summary = TrainingSummary(
            len(targets), targets.counts, view.variance, effort_of(spec), is_sparse
        )
        learners |= {name: LEARNERS[name](own_params(spec), summary) for name in view.plan.members}
    return learners


def _fit_all_rows(
    validation: CrossValidation, found: Validated, work: Work
) -> tuple[Ensemble, Validated]:
    """The final model, with its Γ suited to the held-out rows, or else to the training rows."""
    data, grid = validation.data, {name: [setting] for name, setting in found.settings.items()}
    ensemble = data.whole.fit(validation.learners, grid, validation.seed, work)
    (name, setting), scored = next(iter(found.settings.items())), found.scored
    view, *other_views = ensemble.views
    first: Member = view.members[0]
    if isinstance(found.calibrator, Stack) and found.cuts:
        cut = float(logit(min(found.cuts.values())))
        first = msgspec.structs.replace(first, stack=found.calibrator, cut=cut, calibrated=True)
    elif data.shortlist is None:
        if scored is None:
            signals = first.signals(view.scaled(data.whole.views[0].encoded)).values
            scored = ValidationRows(signals, data.targets.true_at(None), None, data.targets.known())
        first, setting = validation.learners[name].tune_gamma(first, setting, scored)
    view = msgspec.structs.replace(view, members=[first, *view.members[1:]])
    found = replace(found, settings=found.settings | {name: setting})
    return Ensemble(ensemble.encoders, [view, *other_views]), found
