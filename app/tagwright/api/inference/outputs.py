"""Which tensors a model gives, and the reply that holds them."""

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from tagwright.api.inference.tensors import write_tensor
from tagwright.datasets import Rows
from tagwright.errors import InvalidInputError
from tagwright.schemas.inference import InferenceParameters, InferenceRequest, TensorMetadata
from tagwright.schemas.info import ModelInfo
from tagwright.schemas.prediction import PredictOptions
from tagwright.serving.cache import Loaded

_DATATYPES = {
    "labels": "BOOL",
    "gamma": "FP64",
    "gamma_threshold": "FP64",
    "probabilities": "FP64",
    "label_names": "BYTES",
}


@dataclass(frozen=True)
class Reply:
    json: bytes
    binary: bytes
    n_unlabelled: int


def describe_outputs(info: ModelInfo) -> list[TensorMetadata]:
    n_labels = len(info.labels)
    shapes = {"gamma_threshold": [-1], "label_names": [n_labels]}
    return [
        TensorMetadata(name=name, datatype=_DATATYPES[name], shape=shapes.get(name, [-1, n_labels]))
        for name in _offered(info)
    ]


def answer(loaded: Loaded, rows: Rows, request: InferenceRequest) -> Reply:
    tagger = loaded.tagger
    parameters = request.parameters or InferenceParameters()
    wanted = _wanted(tagger.info, request, parameters.binary_data_output)
    options = parameters.model_dump(include=set(PredictOptions.model_fields), exclude_none=True)
    scores = tagger.score(rows)
    chosen = tagger.choose(scores, PredictOptions.parse(options))
    values: dict[str, Any] = {
        "labels": chosen,
        "gamma": scores.gamma,
        "gamma_threshold": scores.gamma_threshold,
        "probabilities": scores.probabilities,
        "label_names": np.array(tagger.info.labels, object),
    }
    written = [
        write_tensor(name, _DATATYPES[name], values[name], binary=binary)
        for name, binary in wanted.items()
    ]
    document = {
        "model_name": loaded.model,
        "model_version": str(loaded.version),
        **({} if request.id is None else {"id": request.id}),
        "outputs": [tensor for tensor, _ in written],
    }
    n_unlabelled = len(chosen) - int(np.count_nonzero(chosen.any(axis=1)))
    return Reply(msgspec.json.encode(document), b"".join(raw for _, raw in written), n_unlabelled)


def _offered(info: ModelInfo) -> list[str]:
    return [name for name in _DATATYPES if name != "probabilities" or info.cuts is not None]


def _wanted(info: ModelInfo, request: InferenceRequest, all_binary: bool) -> dict[str, bool]:
    """The outputs to send, in order, and whether each goes as bytes."""
    offered = _offered(info)
    wanted = {}
    for output in request.outputs or ():
        if output.name not in offered:
            raise InvalidInputError(
                f"This version has no output {output.name[:80]!r}. It has {', '.join(offered)}."
            )
        own_choice = output.parameters.binary_data if output.parameters else None
        wanted[output.name] = all_binary if own_choice is None else own_choice
    return wanted or dict.fromkeys(offered, all_binary)
