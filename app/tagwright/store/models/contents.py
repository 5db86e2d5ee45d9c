"""What a version's bundle says of its inputs and its rows, without loading its model."""

from functools import lru_cache
from typing import NamedTuple

import msgspec
import numpy as np

from tagwright.rows.dataset import Columns
from tagwright.rows.labels import label_key
from tagwright.store.models.bundles import Bundles


class Signature(NamedTuple):
    columns: Columns
    label_keys: frozenset[str]


class _Labels(msgspec.Struct):
    labels: list[str]


class _Inputs(msgspec.Struct):
    columns: Columns


class _History(msgspec.Struct):
    keys: np.ndarray


class _Memory(_Inputs):
    history: _History | None = None


@lru_cache(256)  # A bundle never changes, and its id is never used again.
def read_signature(bundles: Bundles, bundle_id: str) -> Signature:
    from tagwright.tagger.bundle import read_bundle

    with bundles.file(bundle_id) as path:
        info, model, _ = read_bundle(path, _Inputs, None)
    labels = msgspec.json.decode(info, type=_Labels).labels
    return Signature(model.columns, frozenset(map(label_key, labels)))


def read_training_keys(bundles: Bundles, bundle_id: str) -> tuple[Columns, np.ndarray | None]:
    """The `row_keys` of its training rows, which a bundle of format 1 lacks."""
    from tagwright.tagger.bundle import read_bundle

    with bundles.file(bundle_id) as path:
        model = read_bundle(path, _Memory, None)[1]
    return model.columns, None if model.history is None else model.history.keys.view("<u8").ravel()
