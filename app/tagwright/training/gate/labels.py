"""A version's labels under today's scheme."""

from collections import Counter

from tagwright.rows.labels import label_key
from tagwright.rows.scheme import Scheme, stored_scheme
from tagwright.schemas.info import ModelInfo


def current_names(info: ModelInfo, scheme: Scheme) -> list[str | None]:
    """What each of its labels is called under `scheme`, or None if it is retired."""
    own = stored_scheme(info)
    # A name that its own scheme renames is in use for another label, and has been renamed once.
    return [scheme.canonical(name) if own.canonical(name) == name else name for name in info.labels]


def by_key(names: list[str | None]) -> dict[str, str]:
    """Each label once, under its first spelling."""
    labels: dict[str, str] = {}
    for name in filter(None, names):
        labels.setdefault(label_key(name), name)
    return labels


def merged_keys(names: list[str | None]) -> set[str]:
    """The keys of the labels that several of the names have become."""
    counts = Counter(map(label_key, filter(None, names)))
    return {key for key, n_names in counts.items() if n_names > 1}


def share_labels(first: ModelInfo, second: ModelInfo, scheme: Scheme) -> bool:
    ours, theirs = (by_key(current_names(each, scheme)) for each in (first, second))
    return not ours.keys().isdisjoint(theirs)
