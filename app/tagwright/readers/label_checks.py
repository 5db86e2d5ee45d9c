"""The last steps for labels, whatever they came in: signs that they would mislead a model."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from tagwright.errors import InvalidInputError
from tagwright.rows.dataset import Dataset, Rows
from tagwright.rows.labels import label_key
from tagwright.rows.values import count, listing, show
from tagwright.schemas.datasets import EmptyTags

_PUNCTUATION = re.compile(r"""[\[\]{}"]|^['(<]|\('|<.*>|\([^)]*$|^[^(]*\)""")
"""Not the apostrophe of `children's`, nor the brackets of `jazz (live)`."""
_SHORTEST_RUN = 8
_CHANCE = 1e-6
_LARGE_SHARE = 0.1

NO_TAGS_YET = "If the rows have no tags yet, send them to POST /models/{name}/rows."


def settle_empty_rows(dataset: Dataset, empty_tags: EmptyTags | None) -> Dataset:
    """Rows with no tag stay negative examples, unless they may be an unfinished job's."""
    empty = (np.diff(dataset.labels.indptr) == 0) & dataset.complete
    if empty_tags == "unlabelled":
        labels = dataset.as_labels().with_unlabelled(empty)
        return replace(dataset.with_labels(labels), partial=labels.partial)
    rows = np.flatnonzero(~dataset.unlabelled)
    run = _unlikely_run(empty[rows]) if empty_tags is None else None
    if run and len(run) < _LARGE_SHARE * len(rows):
        # Filled-in templates lie together and share their tags, so each template counts once.
        rows = rows[~_repeats_template(dataset.rows.take(rows))]
        run = _unlikely_run(empty[rows])
    if run:
        raise InvalidInputError(
            f"Rows {rows[run[0]] + 1:,} to {rows[run[-1]] + 1:,} (counted from 1) have no tags, "
            "and so many in a row are no accident. If no tag applies to them, set empty_tags=none. "
            "If nobody has tagged them yet, set empty_tags=unlabelled",
            code="untagged_run",
        )
    return dataset


def _repeats_template(rows: Rows) -> np.ndarray:
    """Shape (rows,): whether a row has most of its words in common with the one before."""
    cells = zip(*rows.strings.values(), strict=True)
    words = (set(re.findall(r"[^\W\d]+", " ".join(filter(None, row)))) for row in cells)
    alike = [len(a & b) > max(2, len(a | b) / 2) for a, b in pairwise(words)]
    return np.array([False, *alike]) if alike else np.zeros(len(rows), bool)


def _unlikely_run(empty: np.ndarray) -> range | None:
    """The longest run of empty rows, if it matters and no shuffle would give it."""
    if not empty.any():
        return None
    starts, ends = np.flatnonzero(np.diff(np.r_[False, empty, False])).reshape(-1, 2).T
    longest = (ends - starts).argmax()
    steps = np.arange(ends[longest] - starts[longest])
    # The chance that a given stretch is all empty, times the places where it could start.
    log_chance = np.log((empty.sum() - steps) / (len(empty) - steps)).sum() + np.log(len(empty))
    if len(steps) < max(_SHORTEST_RUN, len(empty) / 100) or log_chance > np.log(_CHANCE):
        return None
    return range(starts[longest], ends[longest])


def check_labels(dataset: Dataset, *, required: bool) -> Dataset:
    """Rows that must be labelled lose those that are not."""
    dataset = _without_stray_stops(dataset)
    dataset = dataset.warn(*_accident_warnings(dataset.summary.label_counts))
    if not required:
        return dataset
    if not dataset.label_names:
        raise InvalidInputError(
            f"No row has a label. Check that the right column holds the labels. {NO_TAGS_YET}"
        )
    unlabelled = dataset.unlabelled
    if unlabelled.all():
        raise InvalidInputError(
            f"No row has been judged on any label. Check unknown_labels. {NO_TAGS_YET}"
        )
    if not unlabelled.any():
        return dataset
    note = (
        f"Left out {count(int(unlabelled.sum()), 'unlabelled row')}: null, skipped or not judged."
    )
    return dataset.take(np.flatnonzero(~unlabelled)).warn(note)


def _without_stray_stops(dataset: Dataset) -> Dataset:
    """`billing.` is a slip for `billing` if it is the rarer by far. Otherwise it may be meant."""
    counts = dataset.summary.label_counts
    by_key = {label_key(name): name for name in counts}
    slips, notes = {}, []
    for name, uses in counts.items():
        bare = by_key.get(label_key(name).rstrip(".。 "), name)
        if bare != name and uses and (uses == 1 or 5 * uses <= counts[bare]):
            slips[name] = bare
            notes.append(f"The tag {show(name)} was read as {show(bare)}.")
        elif bare != name:
            notes.append(f"{show(name)} and {show(bare)} are two tags. An alias can merge them.")
    if slips:
        kept = {name: at for at, name in enumerate(name for name in counts if name not in slips)}
        targets = [kept[slips.get(name, name)] for name in counts]
        dataset = dataset.with_labels(dataset.as_labels().moved(targets, list(kept)))
    return dataset.warn(*notes[:8])


def _accident_warnings(counts: Mapping[str, int]) -> list[str]:
    """A last look for labels that a wrong reading would give."""
    notes = []
    if odd := [name for name in counts if _PUNCTUATION.search(name)]:
        notes.append(f"Some tags hold brackets or quotes: {listing(odd, 3)}.")
    n_single = sum(uses == 1 for uses in counts.values())
    if n_single >= 10 and n_single > 0.9 * len(counts):
        notes.append(f"Of {len(counts):,} tags, {n_single:,} are used only once.")
    check = "Check that they are whole; for a file, set label_separator or label_path if not."
    notes = [f"{note} {check}" for note in notes]
    return notes + [
        f"{show(name)} was read as a tag. If it marks a row that nobody tagged, for a file set "
        f"unknown_labels={name}"
        for name in ("NULL", "\\N", "#N/A", "nan", "<NA>")
        if name in counts
    ]
