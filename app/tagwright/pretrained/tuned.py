"""What tuning has changed in an encoder, and added to it. A version's bundle holds this."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class TunedWeights:
    """A token's log-odds are `head @ state + biases`. A text's odds are the sum of its tokens'."""

    layers: dict[str, np.ndarray]
    """The weights that take the place of the encoder's own, by BERT's names for them."""
    head: np.ndarray
    """Shape (labels, dimensions)."""
    biases: np.ndarray

    def __post_init__(self) -> None:
        arrays = (*self.layers.values(), self.head, self.biases)
        if not all(each.dtype == np.float32 and np.isfinite(each).all() for each in arrays):
            raise ValueError("a tuned weight is not a finite number")
        if self.head.ndim != 2 or self.biases.shape != self.head.shape[:1]:
            raise ValueError("the tuned head is inconsistent")

    @cached_property
    def checksum(self) -> str:
        digest = hashlib.sha256()
        for name, array in [*sorted(self.layers.items()), ("", self.head), ("", self.biases)]:
            digest.update(f"{name}{array.shape}".encode() + array.tobytes())
        return digest.hexdigest()
