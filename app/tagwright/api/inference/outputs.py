"""Which tensors a model gives, and the reply that holds them."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import msgspec
import numpy as np

from tagwright.api.inference.tensors import write_elements
from tagwright.errors import InvalidInputError
from tagwright.runtime.serving.cache import Loaded
from tagwright.schemas.inference import InferenceRequest, TensorMetadata
from tagwright.tagger import Tagger
from tagwright.tagger.decision import Decided


class _Output(NamedTuple):
    datatype: str
    by_label: bool
    """Whether its shape is (rows, labels), rather than (rows,)."""
    values: Callable[[Decided], np.ndarray | None]


def _review(decided: Decided) -> np.ndarray:
    """With no `precision`, no label is held back."""
    return np.zeros_like(decided.chosen) if decided.review is None else decided.review


def _corrected(decided: Decided) -> np.ndarray:
    return np.array([row in decided.corrections for row in range(len(decided.chosen))])


_OUTPUTS = {
    "labels": _Output("BOOL", True, lambda decided: decided.chosen),
    "gamma": _Output("FP64", True, lambda decided: decided.scores.gamma),
    "gamma_threshold": _Output("FP64", False, lambda decided: decided.scores.gamma_threshold),
    "probabilities": _Output("FP64", True, lambda decided: decided.scores.probabilities),
    "familiarity": _Output("FP64", False, lambda decided: decided.familiarity),
    "novel": _Output("BOOL", False, lambda decided: decided.novel),
    "review": _Output("BOOL", True, _review),
    "automatic": _Output("BOOL", False, Decided.automatic),
    "corrected": _Output("BOOL", False, _corrected),
}
_NAMES = "label_names"


def describe_outputs(tagger: Tagger, n_rows: int = -1) -> dict[str, TensorMetadata]:
    """New outputs come last, since a caller may read the others by their position."""
    n_labels = tagger.n_scores
    names = ["labels", "gamma", "gamma_threshold", "probabilities", _NAMES]
    if tagger.info.cuts is None:
        names.remove("probabilities")
    if tagger.fitted.familiarity is not None:
        names += ["familiarity", "novel", "review", "automatic", "corrected"]
    described = {}
    for name in names:
        # With a shortlist, each row has names of its own.
        datatype, shape = "BYTES", [n_rows, n_labels] if tagger.info.shortlist else [n_labels]
        if output := _OUTPUTS.get(name):
            datatype, shape = output.datatype, [n_rows, n_labels] if output.by_label else [n_rows]
        described[name] = TensorMetadata(name=name, datatype=datatype, shape=shape)
    return described


class ReplyWriter:
    """Gathers the outputs that a request asks for, a block of rows at a time."""

    def __init__(self, loaded: Loaded, request: InferenceRequest, n_rows: int) -> None:
        self._head: dict[str, object] = {"model_name": loaded.model}
        self._head["model_version"] = str(loaded.version)
        if request.id is not None:
            self._head["id"] = request.id
        self._offered = describe_outputs(loaded.tagger, n_rows)
        self._binary = _wanted(request, list(self._offered))
        self._pieces: dict[str, list[bytes]] = {name: [] for name in self._binary}
        self._labels = loaded.tagger.info.labels
        if _NAMES in self._pieces and not loaded.tagger.info.shortlist:
            self._write(_NAMES, np.array(self._labels, object))

    def add(self, decided: Decided) -> None:
        if decided.precision_cut is not None:
            promise = ("precision_cut", "precision_basis")
            self._head["parameters"] = {name: getattr(decided, name) for name in promise}
        for name in self._pieces.keys() - {_NAMES}:
            self._write(name, np.asarray(_OUTPUTS[name].values(decided)))
        if _NAMES in self._pieces and decided.scores.labels is not None:
            names = [self._labels[label] for label in decided.scores.labels.ravel().tolist()]
            self._write(_NAMES, np.array(names, object))

    def finish(self) -> tuple[list[bytes], list[bytes]]:
        """The pieces of the reply's JSON, and of the bytes that follow it."""
        head, tail = [_opened(self._head, "outputs")], []
        for position, (name, pieces) in enumerate(self._pieces.items()):
            tensor = self._offered[name].model_dump()
            if position:
                head.append(b",")
            if self._binary[name]:
                tensor["parameters"] = {"binary_data_size": sum(map(len, pieces))}
                head.append(msgspec.json.encode(tensor))
                tail += pieces
            else:
                head += [_opened(tensor, "data"), *pieces, b"]}"]
        self._pieces.clear()
        return [*head, b"]}"], tail

    def _write(self, name: str, values: np.ndarray) -> None:
        datatype = self._offered[name].datatype
        if self._pieces[name] and not self._binary[name]:
            self._pieces[name].append(b",")
        self._pieces[name].append(write_elements(values, datatype, binary=self._binary[name]))


def _opened(fields: Mapping[str, object], key: str) -> bytes:
    """An object's JSON, as far as the first item of a last list under `key`."""
    return msgspec.json.encode({**fields, key: []}).removesuffix(b"]}")


def _wanted(request: InferenceRequest, offered: list[str]) -> dict[str, bool]:
    """The outputs to send, in order, and whether each goes as bytes."""
    all_binary = request.parameters is not None and request.parameters.binary_data_output
    wanted = {}
    for output in request.outputs or ():
        if output.name not in offered:
            raise InvalidInputError(
                f"This version has no output {output.name[:80]!r}. It has {', '.join(offered)}."
                + (" For this one, train it again." if output.name in _OUTPUTS else "")
            )
        wanted[output.name] = all_binary
        if output.parameters and output.parameters.binary_data is not None:
            wanted[output.name] = output.parameters.binary_data
    return wanted or dict.fromkeys(offered, all_binary)
