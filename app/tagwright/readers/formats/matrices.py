"""What npz and mat files share: named matrices of features and labels, perhaps in parts."""

import re
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from scipy.sparse import issparse

from tagwright.errors import InvalidInputError
from tagwright.readers.cells import as_name
from tagwright.readers.label_checks import NO_TAGS_YET
from tagwright.readers.requests.features import check_width, numeric_columns, read_matrix
from tagwright.readers.requests.labels import from_indicators
from tagwright.readers.source import Source
from tagwright.rows.dataset import Dataset, Rows, assemble, stack
from tagwright.rows.labels import no_labels
from tagwright.rows.values import as_text, listing, show

_PARTS = ("", "train", "val", "valid", "test")
_FEATURES = ("x", "data", "features")
_LABELS = ("y", "target", "targets", "labels", "label")


def dataset_from_matrices(
    format: str, names: Collection[str], load: Callable[[str], Any], source: Source
) -> Dataset:
    """`names` are the file's variables, and `load` reads one."""
    warnings: list[str] = []
    pairs = _find_pairs(names, source)
    parts = [_load_pair(x, y, load, source, warnings) for x, y in pairs]
    if len(parts) > 1:
        warnings.append(f"The parts {listing([x for x, _ in pairs])} were joined, in that order.")
    numbers = _stack([x for x, _ in parts], "features")
    feature_names = _names("feature_names", names, load)
    labels = no_labels(numbers.shape[0])
    if pairs[0][1]:
        targets = _stack([y for _, y in parts], "labels")
        label_names = _names("label_names", names, load)
        labels = from_indicators(targets, label_names, source.max_labels, source.unknown_labels)
    columns = numeric_columns(numbers.shape[1], feature_names)
    return assemble(format, columns, Rows(numbers), labels, warnings=warnings)


def _find_pairs(names: Collection[str], source: Source) -> list[tuple[str, str | None]]:
    plain = {re.sub("[^a-z0-9]", "", name.lower()): name for name in names}

    def find(part: str, stems: tuple[str, ...]) -> str | None:
        spellings = (name for stem in stems for name in (part + stem, stem + part))
        return next((plain[name] for name in spellings if name in plain), None)

    pairs = [(x, find(part, _LABELS)) for part in _PARTS if (x := find(part, _FEATURES))]
    if pairs and pairs[0][0] == find("", _FEATURES):
        del pairs[1:]
    labelled = source.labelled and (source.labels_required or any(y for _, y in pairs))
    if not pairs or (labelled and any(y is None for _, y in pairs)):
        raise InvalidInputError(
            f"The file holds {listing(names) or 'no arrays'}. It needs the matrices X and Y, or "
            "data and target; they may come in parts, such as train_data and train_target. "
            + NO_TAGS_YET
        )
    return [(x, y if labelled else None) for x, y in pairs]


def _load_pair(
    x_name: str, y_name: str | None, load: Callable[[str], Any], source: Source, notes: list[str]
) -> tuple[Any, Any]:
    """Both matrices with one row a sample, whichever way round they were saved."""
    x = _matrix(x_name, load, source)
    if y_name is None:
        return read_matrix(x, None, x_name), None
    y = _matrix(y_name, load, source)
    if x.shape[0] not in y.shape and x.shape[1] in y.shape:
        x = x.T
        notes.append(f"{show(x_name)} was read with one column a row.")
    if x.shape[0] not in y.shape:
        raise InvalidInputError(
            f"{show(x_name)} has shape {x.shape} and {show(y_name)} has shape {y.shape}. They "
            "must have the same number of rows."
        )
    square = y.shape[0] == y.shape[1]
    # MATLAB's multi-label toolboxes keep `target` as labels × rows.
    turned = "target" in y_name.lower() if square else y.shape[0] != x.shape[0]
    if square:
        layout = "labels × rows" if turned else "rows × labels"
        notes.append(f"{show(y_name)} is square, and was read as {layout}.")
    return read_matrix(x, None, x_name), y.T if turned else y


def _matrix(name: str, load: Callable[[str], Any], source: Source) -> Any:
    matrix = load(name)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or 0 in matrix.shape:
        raise InvalidInputError(
            f"{show(name)} has shape {matrix.shape} and type {matrix.dtype.name}. It must be a "
            "matrix of real numbers with at least one row and column."
        )
    if issparse(matrix):
        check_width(max(matrix.shape))
    source.check_size(8 * matrix.size)
    return matrix


def _stack(parts: list[Any], kind: str) -> Any:
    widths = [part.shape[1] for part in parts]
    if len(set(widths)) > 1:
        raise InvalidInputError(f"The parts have different numbers of {kind}: {listing(widths)}.")
    return parts[0] if len(parts) == 1 else stack(parts)


def _names(
    variable: str, names: Collection[str], load: Callable[[str], Any]
) -> tuple[str, ...] | None:
    if variable not in names:
        return None
    values = np.ravel(load(variable)).tolist()
    # A MATLAB cell array holds each string in an array of its own.
    values = ["".join(map(str, v.flat)) if isinstance(v, np.ndarray) else v for v in values]
    return tuple(
        as_name(value.decode(errors="replace") if isinstance(value, bytes) else as_text(value))
        for value in values
    )
