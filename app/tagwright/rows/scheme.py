"""A scheme, checked and ready to be asked about names."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Self

from tagwright.errors import InvalidInputError
from tagwright.rows.constraints import Constraints, Group
from tagwright.rows.labels import check_label_names, label_key
from tagwright.rows.scheme_draft import SchemeDraft
from tagwright.rows.values import count, listing, show
from tagwright.schemas.base import suggest
from tagwright.schemas.info import ModelInfo
from tagwright.schemas.scheme import LabelScheme
from tagwright.schemas.spec import TrainSpec

_MOST_ANCESTORS = 100
_MOST_REQUIRED = 1000


class Scheme:
    """Names are matched by `label_key`.

    `canonical` and `check_incoming` take names as people sent them. The other methods take names
    that `canonical` gave, which must not go through it twice: a scheme may swap two.
    """

    def __init__(self, described: LabelScheme) -> None:
        self.described = described
        self._names = _listed_names(described.labels)
        self._entries = dict(zip(self._names, described.labels.values(), strict=True))
        self._retired = {key for key, entry in self._entries.items() if entry.retired}
        self._aliases = self._read_aliases()
        self._ancestors = self._read_parents()
        self._group_of: dict[str, str] = {}
        self._members = {name: self._read_group(name) for name in described.groups}

    @cached_property
    def labels(self) -> list[str]:
        """Those that it lists, apart from the retired."""
        return [name for key, name in self._names.items() if key not in self._retired]

    @classmethod
    def of(cls, described: LabelScheme | None) -> Self:
        """A scheme that cannot hold is refused."""
        scheme = cls(described or LabelScheme())
        if scheme.described.groups:
            scheme._check_groups()
        return scheme

    def canonical(self, name: str) -> str | None:
        """What an incoming name stands for: None if it is retired, and itself if it is unlisted."""
        key = label_key(name)
        target = self._aliases.get(key, key)
        if key in self._retired or target in self._retired:
            return None
        return self._names.get(target, name)

    def ancestors(self, name: str) -> tuple[str, ...]:
        """The parent first. A retired one is passed over."""
        return tuple(self._names[key] for key in self._ancestors.get(label_key(name), ()))

    def rivals(self, name: str) -> tuple[str, ...]:
        """The other labels of its group, if that allows only one."""
        key = label_key(name)
        group = self._group_of.get(key)
        if group is None or self.described.groups[group].max != 1:
            return ()
        return tuple(self._names[other] for other in self._members[group] if other != key)

    @property
    def descriptions(self) -> dict[str, str]:
        return {
            self._names[key]: entry.description
            for key, entry in self._entries.items()
            if entry.description is not None and not entry.retired
        }

    def declares(self, name: str) -> bool:
        """Whether a listed label exists even with no rows. A mere new name for others does not."""
        key = label_key(name)
        entry = self._entries.get(key)
        if entry is None or not entry.aliases or self.described.closed or key in self._group_of:
            return True
        return entry.description is not None or entry.parent is not None

    def check_incoming(self, names: Iterable[str]) -> None:
        """A closed scheme refuses a name that is neither a label nor an alias."""
        if not self.described.closed:
            return
        for name in names:
            if label_key(name) not in self._names and label_key(name) not in self._aliases:
                raise InvalidInputError(
                    f"The scheme is closed, and has no label {show(name)}."
                    f"{suggest(name, self.labels)} Use one of its labels, or add this one to it.",
                    code="unknown_label",
                )

    def constraints(self, labels: Sequence[str]) -> Constraints | None:
        """What it demands of a set of these labels, or None if it demands nothing."""
        if not self._members and not any(self._ancestors.values()):
            return None
        positions = {label_key(name): position for position, name in enumerate(labels)}

        def present(keys: Iterable[str]) -> list[int]:
            return [positions[key] for key in keys if key in positions]

        lineages = [(at, *present(self._ancestors.get(key, ()))) for key, at in positions.items()]
        groups = []
        for name, group in self.described.groups.items():
            # A version may lack some of a group's labels, such as those that were too rare.
            if members := present(self._members[name]):
                fewest, most = min(group.min, len(members)), group.max or len(members)
                groups.append(Group(name, members, fewest, most))
        return Constraints(lineages, groups)

    def _read_aliases(self) -> dict[str, str]:
        aliases: dict[str, str] = {}
        for key, entry in self._entries.items():
            for alias in entry.aliases:
                check_label_names([alias.strip()])
                old = label_key(alias)
                if aliases.setdefault(old, key) != key:
                    raise InvalidInputError(
                        f"{show(alias)} is an alias of both {show(self._names[aliases[old]])} and "
                        f"{show(self._names[key])}. Keep it under one of them."
                    )
                if old != key and old in self._entries and not self._entries[old].reuses_name:
                    raise InvalidInputError(
                        f"{show(alias)} is both a label and an alias of {show(self._names[key])}. "
                        "To merge the two, remove its own entry."
                    )
        return aliases

    def _listed(self, name: str) -> str | None:
        """The key of the label that a parent or a group's member refers to."""
        key = label_key(name)
        return key if key in self._names else self._aliases.get(key)

    def _read_parents(self) -> dict[str, tuple[str, ...]]:
        parents = {}
        for key, entry in self._entries.items():
            if entry.parent is not None:
                if (parent := self._listed(entry.parent)) is None:
                    raise InvalidInputError(
                        f"The parent of {show(self._names[key])} is {show(entry.parent)}, which "
                        f"the scheme does not list.{suggest(entry.parent, self._names.values())} "
                        "Add it to `labels`, or correct the name."
                    )
                parents[key] = parent
        return {
            key: tuple(each for each in self._above(key, parents) if each not in self._retired)
            for key in parents
        }

    def _above(self, key: str, parents: Mapping[str, str]) -> list[str]:
        path = [key]
        while path[-1] in parents:
            parent = parents[path[-1]]
            if parent in path:
                circle = [self._names[each] for each in path[path.index(parent) :]]
                raise InvalidInputError(
                    f"The parents form a circle: {listing(circle)}. Remove the parent of one."
                )
            if len(path) > _MOST_ANCESTORS:
                raise InvalidInputError(
                    f"{show(self._names[key])} has more than {_MOST_ANCESTORS} labels above it. "
                    "Check its parents for a circle, or use fewer levels."
                )
            path.append(parent)
        return path[1:]

    def _read_group(self, group: str) -> list[str]:
        members = []
        for name in self.described.groups[group].labels:
            if (key := self._listed(name)) is None:
                self.check_incoming([name])
                check_label_names([name.strip()])
                key = label_key(name)
                self._names[key] = name.strip()
            if self._group_of.setdefault(key, group) != group:
                raise InvalidInputError(
                    f"{show(name)} is in the groups {show(self._group_of[key])} and {show(group)}. "
                    "A label can be in one group."
                )
            members.append(key)
        return [key for key in dict.fromkeys(members) if key not in self._retired]

    def _check_groups(self) -> None:
        for name, group in self.described.groups.items():
            if group.max is not None and group.min > group.max:
                raise _unmet(name, f"its min of {group.min:,} is more than its max", "min")
            if group.min > (size := len(self._members[name])):
                reason = f"its min is {group.min:,}, and it has {count(size, 'label')} in use"
                raise _unmet(name, reason, "min")
        for key, ancestors in self._ancestors.items():
            if key in self._group_of and key not in self._retired:
                name = self._group_of[key]
                n_implied = Counter(map(self._group_of.get, ancestors))[name]
                if n_implied >= (self.described.groups[name].max or len(self._names)):
                    reason = f"{show(self._names[key])} comes with its parents, which are in it too"
                    raise _unmet(name, reason, "max")
        constraints = self.constraints(self.labels)
        assert constraints is not None
        if constraints.n_required > _MOST_REQUIRED:
            raise InvalidInputError(
                f"The groups ask for more than {_MOST_REQUIRED:,} labels a row. Lower their min."
            )
        found = constraints.select(
            [], lambda group: group.members if group else (), 0, len(self.labels)
        )
        if found is None:
            names = [group.name for group in constraints.groups if group.min]
            raise InvalidInputError(
                f"The groups {listing(names)} cannot be met: their labels have parents that "
                "exclude each other. Lower a min, or raise the max of the parents' group."
            )


def _unmet(group: str, reason: str, bound: str) -> InvalidInputError:
    return InvalidInputError(
        f"The group {show(group)} cannot be met: {reason}. Change its {bound} or its labels."
    )


def _listed_names(labels: Iterable[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for name in labels:
        if (key := label_key(name)) in names:
            raise InvalidInputError(
                f"{show(names[key])} and {show(name)} are spellings of one label. List it once."
            )
        names[key] = name.strip()
    check_label_names(list(names.values()))
    return names


def scheme_of(
    spec: TrainSpec | ModelInfo, parents: Mapping[str, str] | None = None, names: Iterable[str] = ()
) -> Scheme:
    """The scheme with the three options on labels added to it, and the `parents` of a dataset."""
    options = spec.model_dump(include={"label_map", "ignore_labels", "label_descriptions"})
    own = spec.scheme or LabelScheme()
    return Scheme.of(amended(None, scheme=own, **options, parents=parents, names=names))


def stored_scheme(info: ModelInfo) -> Scheme:
    """A version's scheme. For one that stores none, what its options on labels amount to."""
    return Scheme.of(info.scheme) if info.scheme else scheme_of(info, names=info.labels)


def amended(
    base: LabelScheme | None,
    *,
    scheme: LabelScheme | None = None,
    label_map: Mapping[str, str] | None = None,
    ignore_labels: Sequence[str] | None = None,
    label_descriptions: Mapping[str, str] | None = None,
    parents: Mapping[str, str] | None = None,
    names: Iterable[str] = (),
) -> LabelScheme:
    """What a training request says, laid over the model's scheme. None is for what is not given.

    `label_map` adds to the aliases, and clears them if it is empty. `ignore_labels` and
    `label_descriptions` replace what `base` has, and add to a `scheme` that comes with them.
    To describe a label does not respell it: it stays as the dataset's `names` have it.
    """
    # Checked first, since a draft would hide a fault such as an alias of two labels.
    draft = SchemeDraft(Scheme.of(scheme or base).described)
    if scheme is None:
        if label_map is not None and not label_map:
            draft.clear("aliases")
        if ignore_labels is not None:
            draft.clear("retired")
        if label_descriptions is not None:
            draft.clear("description")
    draft.rename(label_map or {})
    draft.retire(ignore_labels or ())
    draft.describe(label_descriptions or {})
    described = set(map(label_key, label_descriptions or ()))
    draft.respell(name for name in names if label_key(name) in described)
    draft.nest(parents or {})
    return draft.finished()
