"""The JSON objects of the Open Inference Protocol.

Unlike the rest of the API these ignore unknown fields, since clients add their own.
"""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SkipValidation
from pydantic_core import from_json

from tagwright.schemas.prediction import Decision, PrecisionBy


def _from_text(value: object) -> object:
    """The protocol's parameters are scalars, so some clients can send a list only as text."""
    if not isinstance(value, str):
        return value
    return from_json(value) if value.startswith("[") else value.split(",")


_Names = Annotated[
    list[str],
    BeforeValidator(_from_text),
    Field(description="A list, or a string that holds a JSON list or names with commas between."),
]


class _Message(BaseModel):
    model_config = ConfigDict(strict=True)


class InputParameters(_Message):
    binary_data_size: int | None = Field(None, ge=0)


class InputTensor(_Message):
    name: str
    shape: list[Annotated[int, Field(ge=0, lt=2**63)]] = Field(max_length=8)
    datatype: str
    parameters: InputParameters | None = None
    data: SkipValidation[list[Any] | None] = Field(None, description="Row-major, flat or nested.")

    @property
    def binary_size(self) -> int | None:
        return self.parameters.binary_data_size if self.parameters else None


class OutputParameters(_Message):
    binary_data: bool | None = None
    classification: int = Field(0, le=0, description="That extension is not supported.")


class RequestedOutput(_Message):
    name: str
    parameters: OutputParameters | None = None


class InferenceParameters(_Message):
    binary_data_output: bool = False
    nan_is_missing: bool = False
    decision: Decision | None = None
    threshold: float | None = None
    precision: float | None = None
    precision_by: PrecisionBy | None = None
    min_familiarity: float | None = None
    min_labels: int | None = None
    max_labels: int | None = None
    only_labels: _Names | None = None
    exclude_labels: _Names | None = None
    record: bool | None = None


class InferenceRequest(_Message):
    id: str | None = None
    parameters: InferenceParameters | None = None
    inputs: list[InputTensor] = Field(min_length=1)
    outputs: list[RequestedOutput] | None = None


class TensorMetadata(_Message):
    name: str
    datatype: str
    shape: list[int]


class OutputTensor(TensorMetadata):
    parameters: InputParameters | None = None
    data: list[Any] | None = None


class InferenceResponse(_Message):
    model_name: str
    model_version: str
    id: str | None = None
    parameters: dict[str, float | str] | None = Field(
        None, description="`precision_cut` and `precision_basis`, if any."
    )
    outputs: list[OutputTensor]


class ModelMetadata(_Message):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ModelReady(_Message):
    name: str
    ready: bool


class ServerMetadata(_Message):
    name: str
    version: str
    extensions: list[str]


class ServerLive(_Message):
    live: bool


class ServerReady(ServerLive):
    """The specification calls the answer `live`, and KServe's client reads `ready`."""

    ready: bool


class InferenceError(_Message):
    error: str
