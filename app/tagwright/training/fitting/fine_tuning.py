"""Tune the encoder once for each of a few folds, and then go on to all the rows.

A tuned encoder has seen its rows' labels. So a fold's fit takes every vector, and not only those of
its held-out rows, from an encoder that was tuned without them.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from joblib import effective_n_jobs

from tagwright.algorithms.parallel import Work
from tagwright.errors import EncoderError
from tagwright.pretrained.families import NAMES
from tagwright.pretrained.files import SAFETENSORS, ModelFiles
from tagwright.pretrained.loading import resume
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


class _Tuning(NamedTuple):
    seen: np.ndarray
    """The rows that its weights will have learnt from."""
    epochs: list[np.ndarray]
    continues: bool = False
    """Whether it starts from the weights of the tuning before it."""


@dataclass(frozen=True)
class TunedColumn:
    """A column as each tuning encodes it, by the rows that the tuning learnt from."""

    by_rows: dict[bytes, ColumnData]

    def fit(self, positions: np.ndarray) -> tuple[Encoder, Encoded]:
        return self.by_rows[positions.tobytes()].fit(positions)


def check_tunable(name: str | None, files: ModelFiles) -> None:
    if not files.has_weights:
        raise EncoderError(
            f"The encoder {name!r} cannot be tuned: that takes the {SAFETENSORS} of {NAMES}, and "
            "it runs from an ONNX export. Use another, or leave out `fine_tune`."
        )


def tuned_if_enough(
    prepared: PreparedDataset, spec: TrainSpec
) -> tuple[PreparedDataset, TrainSpec]:
    """A model may ask for tuning from its first rows on, and gets it once it has enough."""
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


def with_tuned_encoder(
    data: TrainingData,
    prepared: PreparedDataset,
    split: Split,
    spec: TrainSpec,
    pretrained: "tuple[Network, ModelFiles]",
    work: Work,
) -> tuple[TrainingData, "Network"]:
    """`data` with its texts embedded for each fit, and the network that the version keeps."""
    # PyTorch reads this as it loads. Threads that spin while they wait for each other make a tuning
    # many times slower whenever a server beside it takes one of the cores.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    from tagwright.pretrained.tuner import Tuner, seeded

    (frozen, files), rows, targets = pretrained, prepared.dataset.rows, data.targets
    generator = np.random.default_rng(spec.seed)
    tunings = _plan(len(targets), [*split.folds, *split.audited], generator)
    steps = _steps(tunings, len(targets), work)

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
        for seen, epochs, continues in tunings:
            if not continues:
                weights = tuner.start(wordings, seen)
            rate = _LAST_RATE if continues else 1
            weights = tuner.tune(weights, epochs, generator, next(steps).report, rate)
            network = started(weights)
            joined = Embeddings.join_to(data.column_data, rows, network, next(steps))
            encodings[seen.tobytes()] = joined
    by_column = zip(*encodings.values(), strict=True)
    columns: list[ColumnData] = [
        TunedColumn(dict(zip(encodings, each, strict=True))) for each in by_column
    ]
    return replace(data, column_data=columns), network


def _plan(n_rows: int, folds: list[np.ndarray], generator: np.random.Generator) -> list[_Tuning]:
    # Few rows need many passes to make enough steps, and many are learnt in two.
    n_epochs, everything = max(round(10 * (200 / n_rows) ** 0.3), 2), np.arange(n_rows)
    fits = [np.setdiff1d(everything, held) for held in folds]
    # The rows that the last fold lacked, each time beside as many of those that it knows.
    replayed = (generator.permutation(fits[-1])[: len(folds[-1])] for _ in range(n_epochs))
    last = _Tuning(everything, [np.append(folds[-1], each) for each in replayed], continues=True)
    return [*(_Tuning(seen, [seen] * n_epochs) for seen in fits), last]


def _steps(tunings: list[_Tuning], n_rows: int, work: Work) -> Iterator[Work]:
    """The stretches of the progress bar: each tuning's, and that of reading all rows after it."""
    costs = np.ravel([(sum(map(len, each.epochs)), _READING * n_rows) for each in tunings])
    ends = np.append(0, costs.cumsum() / costs.sum()).tolist()
    return map(work.part, ends, ends[1:], ["tuning", "embedding"] * len(tunings))
