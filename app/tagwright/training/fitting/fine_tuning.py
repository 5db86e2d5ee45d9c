"""Tune the encoder once for each of a few folds, and then go on to all the rows.

A tuned encoder has seen its rows' labels. So a fold's fit takes every vector, and not only those of
its held-out rows, from an encoder that was tuned without them.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from joblib import effective_n_jobs

from tagwright.algorithms.parallel import Work
from tagwright.errors import EncoderError
from tagwright.pretrained.families import NAMES
from tagwright.pretrained.files import SAFETENSORS, ModelFiles
from tagwright.pretrained.loading import resume
from tagwright.pretrained.table import require_tuning
from tagwright.pretrained.tuned import TunedWeights
from tagwright.schemas.spec import TrainSpec
from tagwright.tagger.encoders import ColumnData, Encoded, Encoder
from tagwright.tagger.encoders.pretrained import Embeddings
from tagwright.training.fitting.members import TrainingData
from tagwright.training.holdout.splits import Split
from tagwright.training.preparing import PreparedDataset

if TYPE_CHECKING:
    from tagwright.pretrained.network import Network

_FEWEST_ROWS = 40
_ENOUGH_HELD_ROWS, _MOST_FOLDS = 600, 3
# The last tuning starts from a fold's weights, and must not undo them.
_LAST_RATE = 0.5
# Reading a row costs this share of a pass of tuning over it.
_READING = 0.5


@dataclass(frozen=True)
class TunedColumn:
    """A column as each tuning encodes it, by the rows that the tuning learnt from."""

    by_rows: dict[bytes, ColumnData]

    def fit(self, positions: np.ndarray) -> tuple[Encoder, Encoded]:
        return self.by_rows[positions.tobytes()].fit(positions)


def tuned_if_enough(
    prepared: PreparedDataset, spec: TrainSpec
) -> tuple[PreparedDataset, TrainSpec]:
    """A model may ask for tuning from its first rows on, and gets it once it has enough."""
    if not spec.fine_tune:
        return prepared, spec
    require_tuning()
    if len(prepared.positions) >= _FEWEST_ROWS and not prepared.is_cold:
        return prepared, spec
    warned = prepared.raw.warn(
        f"The encoder was not tuned, as that takes {_FEWEST_ROWS} labelled rows. A retraining "
        "tunes it once there are enough."
    )
    return replace(prepared, raw=warned), spec.model_copy(update={"fine_tune": False})


def with_few_folds(split: Split, *, audit: bool) -> Split:
    """Each fold costs a tuning. The folds that stay are those of any other version."""
    n_held = np.cumsum([len(fold) for fold in split.folds])
    n_folds = min(int((n_held < _ENOUGH_HELD_ROWS).sum()) + 1, _MOST_FOLDS)
    audited = [*split.folds[n_folds:], *split.audited] if audit else []
    return replace(split, folds=split.folds[:n_folds], audited=audited)


def n_epochs(n_rows: int) -> int:
    """Few rows need many passes to make enough steps, and many are learnt in two."""
    return max(round(10 * (200 / n_rows) ** 0.3), 2)


def with_tuned_encoder(
    data: TrainingData,
    prepared: PreparedDataset,
    split: Split,
    spec: TrainSpec,
    pretrained: "tuple[Network, ModelFiles]",
    work: Work,
) -> tuple[TrainingData, "Network"]:
    """`data` with its texts embedded for each fit, and the network that the version keeps."""
    from tagwright.pretrained.tuner import Tuner, seeded

    (frozen, files), rows, targets = pretrained, prepared.dataset.rows, data.targets
    if not files.has_weights:
        raise EncoderError(
            f"The encoder {spec.encoder!r} cannot be tuned: that takes the {SAFETENSORS} of "
            f"{NAMES}, and it runs from an ONNX export. Use another, or leave out `fine_tune`."
        )
    everything, generator = np.arange(len(targets)), np.random.default_rng(spec.seed)
    passes, folds = n_epochs(len(targets)), [*split.folds, *split.audited]
    fits = [*(np.setdiff1d(everything, held) for held in folds), everything]
    schedules = [[seen] * passes for seen in fits[:-1]]
    # The rows that the last fold lacked, each time beside as many of those that it knows.
    replayed = (generator.permutation(fits[-2])[: len(folds[-1])] for _ in range(passes))
    schedules.append([np.append(folds[-1], others) for others in replayed])
    costs = np.ravel([(sum(map(len, each)), _READING * len(targets)) for each in schedules])
    ends = np.append(0, costs.cumsum() / costs.sum()).tolist()
    steps = iter(map(work.part, ends, ends[1:], ["tuning", "embedding"] * len(fits)))

    def answers(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own = targets.take(positions)
        return own.true_at(None), own.known_at(None)

    def started(weights: TunedWeights) -> "Network":
        details = replace(frozen.details, tuned=weights.checksum)
        network = resume(str(spec.encoder), details, lambda *_: files, weights)
        network.n_threads = frozen.n_threads
        return network

    cells = zip(*(rows.strings[name] for name in prepared.dataset.columns.text), strict=True)
    windows = [[each for cell in row for each in frozen.windows.of(cell or "")] for row in cells]
    wordings = [frozen.windows.of(each) for each in prepared.label_wordings()]
    encodings = {}
    work.part(0, 0, "tuning").report(0)
    with seeded(spec.seed, min(effective_n_jobs(work.n_jobs), frozen.n_threads)):
        tuner = Tuner(files, windows, answers)
        for seen, epochs in zip(fits, schedules, strict=True):
            if seen is not everything:
                weights = tuner.start(wordings, seen)
            rate = _LAST_RATE if seen is everything else 1
            weights = tuner.tune(weights, epochs, generator, next(steps).report, rate)
            network = started(weights)
            joined = Embeddings.join_to(data.column_data, rows, network, next(steps))
            encodings[seen.tobytes()] = joined
    by_column = zip(*encodings.values(), strict=True)
    columns: list[ColumnData] = [
        TunedColumn(dict(zip(encodings, each, strict=True))) for each in by_column
    ]
    return replace(data, column_data=columns), network
