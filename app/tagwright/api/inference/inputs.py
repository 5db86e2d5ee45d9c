"""Which tensors a model takes, and the rows that they make."""

from collections.abc import Sequence

import numpy as np

from tagwright.api.inference.tensors import Elements, read_elements, refusal
from tagwright.datasets import Columns, Rows, find_columns, read_by_column, read_rows
from tagwright.datasets.values import listing
from tagwright.errors import InvalidInputError
from tagwright.schemas.inference import InputTensor, TensorMetadata


def describe_inputs(columns: Columns) -> list[TensorMetadata]:
    """`features`, `texts`, or for a model of mixed columns one tensor a column."""
    if columns.n_numeric == columns.n_features:
        return [TensorMetadata(name="features", datatype="FP64", shape=[-1, columns.n_numeric])]
    if columns.is_one_text:
        return [TensorMetadata(name="texts", datatype="BYTES", shape=[-1])]
    kinds = {"FP64": columns.numeric or (), "BYTES": (*columns.categorical, *columns.text)}
    return [
        TensorMetadata(name=name, datatype=datatype, shape=[-1])
        for datatype, names in kinds.items()
        for name in names
    ]


def count_rows(tensors: Sequence[InputTensor]) -> int:
    """From the shapes alone, so that too many rows are refused before any is read."""
    for tensor in tensors:
        if len(tensor.shape) not in (1, 2) or 0 in tensor.shape:
            raise refusal(
                tensor, f"has the shape {tensor.shape}. It needs one or two sizes of 1 or more."
            )
    first = tensors[0]
    one_vector = first.name == "features" and len(first.shape) == len(tensors) == 1
    return 1 if one_vector else first.shape[0]


def read_inputs(
    columns: Columns,
    tensors: Sequence[InputTensor],
    binaries: Sequence[memoryview],
    nan_is_missing: bool,
) -> Rows:
    form = _form(columns, [tensor.name for tensor in tensors])
    n_rows = count_rows(tensors)
    cells = {}
    for tensor, binary in zip(tensors, binaries, strict=True):
        _check_form(tensor, form, n_rows)
        cells[tensor.name] = _settle_nan(tensor, read_elements(tensor, binary), nan_is_missing)
    if form == "features":
        return read_rows(columns, features=_matrix(cells["features"], n_rows))
    if form == "texts":
        return read_rows(columns, texts=cells["texts"])
    return read_by_column(columns, cells)


def _form(columns: Columns, names: list[str]) -> str:
    """Which of `/predict`'s forms of rows the tensors stand for."""
    if names == ["features"] and columns.n_numeric == columns.n_features:
        return "features"
    if names == ["texts"] and columns.is_one_text:
        return "texts"
    if len(set(names)) == len(names) and find_columns(names, columns.names):
        return "records"
    wanted = [tensor.name for tensor in describe_inputs(columns)]
    raise InvalidInputError(
        f"This model cannot take the inputs {listing(names)}. Send {listing(wanted)}, once each, "
        "as its metadata describes."
    )


def _check_form(tensor: InputTensor, form: str, n_rows: int) -> None:
    if form != "records" and (tensor.datatype == "BYTES") != (form == "texts"):
        wanted = "BYTES" if form == "texts" else "FP32 or FP64"
        raise refusal(tensor, f"has the datatype {tensor.datatype[:40]!r}. Use {wanted}.")
    if form != "features" and tensor.shape not in ([n_rows], [n_rows, 1]):
        raise refusal(
            tensor,
            f"has the shape {tensor.shape}. Send one value a row: [{n_rows}] or [{n_rows}, 1].",
        )


def _settle_nan(tensor: InputTensor, elements: Elements, nan_is_missing: bool) -> Elements:
    """NaN is more often a caller's bug than a gap, but bytes have no null to mark a gap with."""
    if isinstance(elements, list):
        if nan_is_missing:
            return [None if value != value else value for value in elements]
    elif not nan_is_missing and (gaps := np.isnan(elements)).any():
        width = tensor.shape[-1] if len(tensor.shape) == 2 or tensor.name == "features" else 1
        row, column = divmod(int(gaps.argmax()), width)
        raise refusal(
            tensor,
            f"has NaN in row {row}, column {column}. If that marks a missing value, set the "
            "request's parameter nan_is_missing.",
        )
    return elements


def _matrix(flat: Elements, n_rows: int) -> Elements:
    if isinstance(flat, np.ndarray):
        # A copy, as the body's bytes are read-only and need not be aligned.
        return flat.astype(np.float64).reshape(n_rows, -1)
    width = len(flat) // n_rows
    return [flat[start : start + width] for start in range(0, len(flat), width)]
