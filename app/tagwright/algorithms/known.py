"""Sharing work among labels that were judged on the same rows, or on nearly the same."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np


class Group(NamedTuple):
    """Labels with the same known rows, and how those differ from the previous group's."""

    labels: np.ndarray
    rows: np.ndarray
    added: np.ndarray
    removed: np.ndarray
    continues: bool
    """False where starting afresh takes fewer rows. `added` is then all of `rows`."""


def label_groups(known: np.ndarray | None, n_rows: int, n_labels: int) -> list[Group]:
    """In an order that keeps similar groups together. A label with no known row is in none."""
    nothing = np.empty(0, np.intp)
    if known is None:
        return [Group(np.arange(n_labels), np.arange(n_rows), np.arange(n_rows), nothing, False)]
    by_pattern: dict[bytes, list[int]] = {}
    for label, bits in enumerate(np.packbits(known, axis=0).T):
        if bits.any():
            by_pattern.setdefault(bits.tobytes(), []).append(label)
    groups, previous = [], np.zeros(n_rows, bool)
    for _, labels in sorted(by_pattern.items()):
        own = known[:, labels[0]]
        rows = np.flatnonzero(own)
        added, removed = np.flatnonzero(own & ~previous), np.flatnonzero(previous & ~own)
        if len(added) + len(removed) < len(rows):
            groups.append(Group(np.array(labels), rows, added, removed, True))
        else:
            groups.append(Group(np.array(labels), rows, rows, nothing, False))
        previous = own
    return groups


def running_sums(
    groups: list[Group], sum_over: Callable[[np.ndarray], np.ndarray]
) -> Iterator[np.ndarray]:
    """`sum_over(group.rows)` for each group, from the previous sum and the rows that differ.

    After partial feedback every label has rows of its own, yet any two differ in only a few.
    """
    total = np.zeros(())
    for group in groups:
        if group.continues:
            total = total + sum_over(group.added) - sum_over(group.removed)
        else:
            total = sum_over(group.rows)
        yield total


def known_means(Y: np.ndarray, known: np.ndarray | None) -> np.ndarray:
    """Each label's share of the rows that it was judged on, or 0 if there are none."""
    if known is None:
        return Y.mean(axis=0)
    return Y.sum(axis=0) / np.maximum(known.sum(axis=0), 1)
