"""A dataset with fewer or other labels."""

from collections.abc import Iterable, Mapping, Sequence

from tagwright.errors import InvalidInputError
from tagwright.rows.dataset import Dataset
from tagwright.rows.labels import check_label_names, label_key
from tagwright.rows.values import count, listing


def merge_spellings(names: Iterable[str]) -> tuple[list[str], list[int]]:
    """The different labels under their first spelling, and each name's position among them."""
    merged: dict[str, tuple[int, str]] = {}
    targets = [merged.setdefault(label_key(name), (len(merged), name))[0] for name in names]
    return [name for _, name in merged.values()], targets


def keeping_labels(dataset: Dataset, names: list[str]) -> Dataset:
    positions = {name: position for position, name in enumerate(names)}
    targets = [positions.get(name, -1) for name in dataset.label_names]
    return dataset.with_labels(dataset.as_labels().moved(targets, names))


def relabel(
    dataset: Dataset,
    min_label_count: int = 1,
    ignore_labels: Sequence[str] | None = None,
    label_map: Mapping[str, str] | None = None,
) -> Dataset:
    """Drop the ignored labels, rename or merge others, and then drop those that are too rare."""
    if min_label_count <= 1 and not ignore_labels and not label_map:
        return dataset
    renames = {label_key(old): new.strip() for old, new in (label_map or {}).items()}
    check_label_names(list(set(renames.values())))
    ignored = set(map(label_key, ignore_labels or ()))
    known = {*map(label_key, dataset.label_names), *map(label_key, renames.values())}
    notes = []
    for option, given in (("ignore_labels", ignore_labels), ("label_map", label_map)):
        if strangers := [name for name in given or () if label_key(name) not in known]:
            notes.append(f"{option} names labels that the data lacks: {listing(strangers)}.")

    new_names = {name: renames.get(label_key(name), name) for name in dataset.label_names}
    wanted = [
        old for old, new in new_names.items() if not {label_key(old), label_key(new)} & ignored
    ]
    if wanted:
        names, targets = merge_spellings(new_names[old] for old in wanted)
        dataset = keeping_labels(dataset, wanted)
        dataset = dataset.with_labels(dataset.as_labels().moved(targets, names))
    counts = dataset.summary.label_counts
    # At the default of 1, a label that no row has keeps its column.
    rare = {name for name in counts if min_label_count > 1 and counts[name] < min_label_count}
    if not wanted or len(rare) == len(counts):
        raise InvalidInputError("No label is left. Lower min_label_count, or ignore fewer labels.")
    if rare:
        notes.append(
            f"Dropped {count(len(rare), 'label')} that fewer than {min_label_count:,} rows have: "
            f"{listing(sorted(rare))}."
        )
    return keeping_labels(dataset, [name for name in counts if name not in rare]).warn(*notes)
