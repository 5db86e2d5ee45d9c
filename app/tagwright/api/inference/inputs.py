"""Which tensors a model takes, and the rows that they make."""

from collections.abc import Iterator, Sequence

import numpy as np

from tagwright.api.inference.tensors import Elements, read_elements, refusal
from tagwright.errors import InvalidInputError
from tagwright.readers import find_columns, read_by_column, read_rows
from tagwright.rows.dataset import Columns, Rows
from tagwright.rows.values import listing
from tagwright.runtime.serving.predictor import RUN_CELLS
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


def count_rows(columns: Columns, tensors: Sequence[InputTensor]) -> int:
    """From the shapes alone, so that too many rows are refused before any is read."""
    for tensor in tensors:
        if len(tensor.shape) not in (1, 2) or 0 in tensor.shape:
            raise refusal(
                tensor, f"has the shape {tensor.shape}. It needs one or two sizes of 1 or more."
            )
    one_vector = _form(columns, tensors) == "features" and len(tensors[0].shape) == 1
    return 1 if one_vector else tensors[0].shape[0]


def read_inputs(
    columns: Columns,
    tensors: Sequence[InputTensor],
    binaries: Sequence[memoryview],
    nan_is_missing: bool,
) -> Iterator[Rows]:
    """The rows, in runs."""
    form, n_rows = _form(columns, tensors), count_rows(columns, tensors)
    width = columns.n_numeric if form == "features" else 1
    run_rows = max(1, RUN_CELLS // columns.n_features)
    readers = []
    for tensor, binary in zip(tensors, binaries, strict=True):
        _check_form(tensor, form, n_rows, width)
        readers.append(read_elements(tensor, binary, run_rows * width))
    for number, runs in enumerate(zip(*readers, strict=True)):
        cells, first = {}, number * run_rows
        for tensor, run in zip(tensors, runs, strict=True):
            cells[tensor.name] = _settle_nan(tensor, run, first, width, nan_is_missing)
        if form == "records":
            yield read_by_column(columns, cells, first)
        elif form == "texts":
            yield read_rows(columns, texts=cells[tensors[0].name], first=first)
        else:
            yield read_rows(columns, features=_matrix(cells[tensors[0].name], width), first=first)


def _form(columns: Columns, tensors: Sequence[InputTensor]) -> str:
    """Which of `/predict`'s forms of rows the tensors stand for."""
    names = [tensor.name for tensor in tensors]
    by_name = len(set(names)) == len(names) and bool(find_columns(names, columns.names))
    # Clients make a name up for a lone tensor, such as MLServer's `input-1`.
    unnamed = len(names) == 1 and not by_name
    if (unnamed or names == ["features"]) and columns.n_numeric == columns.n_features:
        return "features"
    if (unnamed or names == ["texts"]) and columns.is_one_text:
        return "texts"
    if by_name:
        return "records"
    wanted = [tensor.name for tensor in describe_inputs(columns)]
    raise InvalidInputError(
        f"This model cannot take the inputs {listing(names)}. Send {listing(wanted)}, once each, "
        "as its metadata describes."
    )


def _check_form(tensor: InputTensor, form: str, n_rows: int, width: int) -> None:
    if form != "records" and (tensor.datatype == "BYTES") != (form == "texts"):
        wanted = "BYTES" if form == "texts" else "FP32 or FP64"
        raise refusal(tensor, f"has the datatype {tensor.datatype[:40]!r}. Use {wanted}.")
    if form == "features" and tensor.shape[-1] != width:
        raise refusal(tensor, f"has {tensor.shape[-1]:,} columns, but the model takes {width}.")
    if form != "features" and tensor.shape not in ([n_rows], [n_rows, 1]):
        raise refusal(
            tensor,
            f"has the shape {tensor.shape}. Send one value a row: [{n_rows}] or [{n_rows}, 1].",
        )


def _settle_nan(
    tensor: InputTensor, elements: Elements, first: int, width: int, nan_is_missing: bool
) -> Elements:
    """NaN is more often a caller's bug than a gap, but bytes have no null to mark a gap with."""
    if isinstance(elements, list):
        if nan_is_missing:
            return [None if value != value else value for value in elements]
    elif not nan_is_missing and (gaps := np.isnan(elements)).any():
        row, column = divmod(int(gaps.argmax()), width)
        raise refusal(
            tensor,
            f"has NaN in row {first + row}, column {column}. If that marks a missing value, set "
            "the request's parameter nan_is_missing.",
        )
    return elements


def _matrix(flat: Elements, width: int) -> Elements:
    if isinstance(flat, np.ndarray):
        # A copy, as the body's bytes are read-only and need not be aligned.
        return flat.astype(np.float64).reshape(-1, width)
    return [flat[start : start + width] for start in range(0, len(flat), width)]
