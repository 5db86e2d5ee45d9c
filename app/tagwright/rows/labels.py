"""Label matrices, and the rules for label names that files and requests share."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add

import numpy as np
from scipy.sparse import csr_array, vstack

from tagwright.errors import InvalidInputError
from tagwright.rows.judged import Judged
from tagwright.rows.values import is_storable, show

_LONGEST_NAME = 1000
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\ufeff]"
    "|^[\u200c\u200d]+|[\u200c\u200d]+$"
)
_JOINERS = re.compile("[\u200c\u200d\ufe00-\ufe0f]")
"""Invisible too, but scripts and emoji need them to be drawn right, so a name keeps them."""


@dataclass(frozen=True)
class Labels:
    matrix: csr_array
    """Shape (rows, labels), uint8, in canonical form."""
    names: list[str]
    warnings: list[str] = field(default_factory=list)
    judged: Judged | None = None
    partial: np.ndarray | None = None
    parents: dict[str, str] = field(default_factory=dict)
    """These three are as in `Dataset`."""

    def moved(self, targets: Sequence[int] | np.ndarray, names: list[str]) -> "Labels":
        """Label i becomes `names[targets[i]]`, or is dropped for -1.

        Labels that meet are merged: a row has the result, or is judged on it, if it is so for any.
        """
        judged = self.judged
        if judged is not None:
            judged = Judged.of(move_columns(judged.sets, targets, len(names)), judged.set_of_row)
        matrix = move_columns(self.matrix, targets, len(names))
        return replace(self, matrix=matrix, names=names, judged=judged)

    def take(self, positions: np.ndarray) -> "Labels":
        judged = self.judged and Judged.of(self.judged.sets, self.judged.set_of_row[positions])
        partial = None if self.partial is None else self.partial[positions]
        return replace(self, matrix=self.matrix[positions], judged=judged, partial=partial)

    def with_unlabelled(self, rows: np.ndarray) -> "Labels":
        """With nothing judged where `rows` is true. Those rows must have no label."""
        if not rows.any():
            return self
        judged = self.judged or Judged.everywhere(*self.matrix.shape)
        sets = vstack([judged.sets, csr_array((1, len(self.names)), dtype=bool)], format="csr")
        set_of_row = np.where(rows, sets.shape[0] - 1, judged.set_of_row)
        partial = rows if self.partial is None else rows | self.partial
        return replace(self, judged=Judged.of(sets, set_of_row), partial=partial)

    def counts(self) -> dict[str, int]:
        counts = np.bincount(self.matrix.indices, minlength=len(self.names))
        return dict(zip(self.names, counts.tolist(), strict=True))


def label_key(name: str) -> str:
    """What two spellings of one label have in common: all but case and what does not show."""
    folded = unicodedata.normalize("NFKC", _JOINERS.sub("", _visible(name))).casefold()
    return " ".join(unicodedata.normalize("NFKC", folded).split())


def _visible(name: str) -> str:
    return (name if name.isascii() else _INVISIBLE.sub("", name)).strip()


def from_tags(
    tag_sets: Iterable[Iterable[str]], max_labels: int | None, rows: np.ndarray | None = None
) -> Labels:
    """Labels from each row's tags, sorted by name so that the rows' order does not matter.

    Where many rows share a set, `rows` gives each row's positions in `tag_sets`, with shape
    (sets a row, rows).
    """
    positions: dict[str, int] = {}
    indices: list[int] = []
    ends = [0]
    for tags in tag_sets:
        indices += [positions.setdefault(t.strip(), len(positions)) for t in tags if _visible(t)]
        ends.append(len(indices))
    matrix = csr_array(
        (np.ones(len(indices), bool), np.array(indices, np.int64), ends),
        shape=(len(ends) - 1, len(positions)),
    )
    names = sorted(positions, key=_natural_order)
    matrix = matrix[:, [positions[name] for name in names]]
    if rows is not None:
        matrix = reduce(add, (matrix[column] for column in rows))
    return from_matrix(matrix, names, max_labels)


def from_verdicts(
    accepted: Sequence[Iterable[str]],
    rejected: Sequence[Iterable[str]],
    max_labels: int | None,
    complete: np.ndarray | None = None,
) -> Labels:
    """Labels that are judged only where a row accepts or rejects them, or is `complete`."""
    n_rows = len(accepted)
    both = from_tags([*accepted, *rejected], max_labels)
    yes, no = both.matrix[:n_rows], both.matrix[n_rows:]
    for row, label in zip(*yes.multiply(no).nonzero(), strict=True):
        raise InvalidInputError(
            f"Row {row} both accepts and rejects {show(both.names[label])}. Choose one."
        )
    partial = np.ones(n_rows, bool) if complete is None else ~complete
    sets = vstack([yes + no, Judged.everywhere(1, len(both.names)).sets], format="csr")
    judged = Judged.of(sets, np.where(partial, np.arange(n_rows), n_rows))
    return replace(both, matrix=yes, judged=judged, partial=partial)


def no_labels(n_rows: int) -> Labels:
    """For rows that nobody has judged."""
    return Labels(csr_array((n_rows, 0), dtype=np.uint8), [], partial=np.ones(n_rows, bool))


def parents_among(names: Iterable[str], pairs: Iterable[tuple[str, str | None]]) -> dict[str, str]:
    """Each label's parent, from pairs of child and parent. One that has several gets none."""
    spelling = {label_key(name): name for name in names}
    found: dict[str | None, set[str | None]] = {}
    for child, parent in pairs:
        above = spelling.get(label_key(parent or ""))
        found.setdefault(spelling.get(label_key(child)), set()).add(above)
    only = ((child, above.pop()) for child, above in found.items() if len(above) == 1)
    return {child: parent for child, parent in only if child and parent}


def move_columns(matrix: csr_array, targets: Sequence[int] | np.ndarray, width: int) -> csr_array:
    """Column i of a 0/1 matrix becomes column `targets[i]`, or is dropped for -1."""
    targets = np.asarray(targets, np.int32)[matrix.indices]
    entries = (targets >= 0, targets.clip(0), matrix.indptr.copy())
    moved = csr_array(entries, shape=(matrix.shape[0], width))
    moved.sum_duplicates()
    moved.eliminate_zeros()
    return moved.astype(np.uint8)


def from_matrix(
    matrix: np.ndarray | csr_array,
    names: Sequence[str],
    max_labels: int | None,
    judged: Judged | None = None,
) -> Labels:
    """Labels from a matrix that is non-zero where a row has the label, in the order of `names`."""
    names = [name.strip() for name in names]
    check_label_names(names)
    spellings: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        spellings.setdefault(label_key(name), []).append(position)
    check_label_count(len(spellings), max_labels)

    matrix = csr_array(matrix, dtype=bool, copy=True)
    matrix.eliminate_zeros()
    uses = np.bincount(matrix.indices, minlength=len(names))
    targets = np.zeros(len(names), np.int32)
    kept, merged = [], []
    for target, group in enumerate(spellings.values()):
        targets[group] = target
        commonest = max(group, key=lambda position: uses[position])
        kept.append(unicodedata.normalize("NFC", _visible(names[commonest])))
        if len(group) > 1:
            merged.append(" and ".join(show(names[position]) for position in group[:3]))
    warning = (
        "Tags that differ only in case, spacing, Unicode form or invisible characters were merged, "
        f"under their commonest spelling: {'; '.join(merged[:8])}{' and more' * (len(merged) > 8)}."
    )
    return Labels(matrix, names, [warning] if merged else [], judged).moved(targets, kept)


def check_label_count(n_labels: int, max_labels: int | None) -> None:
    if max_labels is not None and n_labels > max_labels:
        raise InvalidInputError(
            f"There are {n_labels:,} different labels, and the limit is {max_labels:,}. Check that "
            "the right column and separator were taken, or raise TAGWRIGHT_MAX_LABELS.",
            code="too_many_labels",
        )


def check_label_names(names: Sequence[str]) -> None:
    for name, uses in Counter(names).items():
        if not label_key(name):
            raise InvalidInputError("A label has an empty name. Give every label a name.")
        if uses > 1:
            raise InvalidInputError(f"The label name {show(name)} is repeated. Rename one.")
        if len(name) > _LONGEST_NAME or not is_storable(name):
            raise InvalidInputError(
                f"The label name {show(name)} cannot be used. A name is valid Unicode without "
                f"NUL, of at most {_LONGEST_NAME:,} characters."
            )


def _natural_order(name: str) -> tuple[list[str], str]:
    """Sorts `2` before `10`."""
    parts = re.split("([0-9]+)", label_key(name))
    return [part.zfill(20) if i % 2 else part for i, part in enumerate(parts)], name
