"""Changes to a scheme: those that `label_map`, `ignore_labels` and the like stand for."""

from collections.abc import Iterable, Mapping
from typing import Literal

from tagwright.errors import InvalidInputError
from tagwright.rows.labels import check_label_names, label_key
from tagwright.schemas.scheme import LabelEntry, LabelScheme


class SchemeDraft:
    """A copy of a valid scheme. Making a change twice is the same as making it once."""

    def __init__(self, scheme: LabelScheme) -> None:
        self._closed = scheme.closed
        self._names = {label_key(name): name for name in scheme.labels}
        self._entries = {label_key(name): each.model_copy() for name, each in scheme.labels.items()}
        self._groups = {name: group.model_copy() for name, group in scheme.groups.items()}
        self._aliases = {
            label_key(alias): (alias, key)
            for key, entry in self._entries.items()
            for alias in entry.aliases
        }
        """By the key of an alias: its spelling, and the key of its label."""
        self._cleared: set[str] = set()

    def clear(self, field: Literal["aliases", "retired", "description"]) -> None:
        default = getattr(LabelEntry(), field)
        for key, entry in self._entries.items():
            if getattr(entry, field) != default:
                setattr(entry, field, default)
                self._cleared.add(key)
        if field == "aliases":
            self._aliases.clear()

    def rename(self, label_map: Mapping[str, str]) -> None:
        """All at once, so that names can be swapped. A label takes what it has to its new name."""
        label_map = {old: new for old, new in label_map.items() if _could_be_label(old)}
        moves = {
            label_key(old): label_key(new)
            for old, new in label_map.items()
            if self._target(label_key(old)) != label_key(new)
        }
        leaving = {old: self._entries.pop(old) for old in moves if old in self._entries}
        self._aliases = {
            key: (alias, moves.get(target, target))
            for key, (alias, target) in self._aliases.items()
        }
        for old, new in label_map.items():
            self._names[label_key(new)] = new.strip()
            self._entries.setdefault(label_key(new), LabelEntry())
            self._aliases[label_key(old)] = (old, label_key(new))
        for old, left in leaving.items():
            entry = self._entries[moves[old]]
            phrases = filter(None, (entry.description, left.description))
            entry.description = " ".join(phrases)[:2000] or None
            entry.parent = entry.parent or left.parent
        if moves:
            self._follow(moves)

    def retire(self, names: Iterable[str]) -> None:
        for name in filter(_could_be_label, names):
            self._entry(name).retired = True

    def describe(self, descriptions: Mapping[str, str]) -> None:
        """Labels that were merged join their phrases."""
        phrases: dict[str, list[str]] = {}
        for name, phrase in descriptions.items():
            if not self._entries.get(label_key(name), LabelEntry()).retired:
                phrases.setdefault(self._current(name), []).append(phrase)
        for name, parts in phrases.items():
            self._entry(name).description = " ".join(parts).strip()[:2000]
            self._cleared.discard(label_key(name))

    def respell(self, names: Iterable[str]) -> None:
        """A name that a renaming chose stays."""
        renamed = {key for _, key in self._aliases.values()}
        self._names |= {label_key(name): name for name in names if label_key(name) not in renamed}

    def nest(self, parents: Mapping[str, str]) -> None:
        """A file's parents count only where the scheme does not say otherwise."""
        for pair in parents.items():
            child, parent = map(self._current, pair)
            if self._closed and not {label_key(child), label_key(parent)} <= self._entries.keys():
                continue
            if not self._entry(child).parent and not self._implies(parent, child):
                self._entry(parent)
                self._entry(child).parent = parent

    def finished(self) -> LabelScheme:
        aliases: dict[str, list[str]] = {}
        for alias, key in self._aliases.values():
            aliases.setdefault(key, []).append(alias)
        needed = {label_key(each.parent) for each in self._entries.values() if each.parent}
        labels = {}
        for key, entry in self._entries.items():
            entry.aliases = aliases.get(key, [])
            entry.reuses_name = self._target(key) != key
            says_something = entry.aliases or entry.retired or entry.parent or key in needed
            if says_something or entry.description or self._closed or key not in self._cleared:
                labels[self._names[key]] = entry
        return LabelScheme(labels=labels, groups=self._groups, closed=self._closed)

    def _follow(self, moves: Mapping[str, str]) -> None:
        """Let parents and groups use the new names."""

        def moved(name: str) -> str:
            return self._names[moves[label_key(name)]] if label_key(name) in moves else name

        for key, entry in self._entries.items():
            parent = entry.parent and moved(entry.parent)
            entry.parent = None if parent is None or label_key(parent) == key else parent
        for group in self._groups.values():
            group.labels = list(dict.fromkeys(map(moved, group.labels)))

    def _target(self, key: str) -> str:
        return self._aliases[key][1] if key in self._aliases else key

    def _current(self, name: str) -> str:
        return self._names.get(self._target(label_key(name)), name.strip())

    def _entry(self, name: str) -> LabelEntry:
        self._names.setdefault(label_key(name), name.strip())
        return self._entries.setdefault(label_key(name), LabelEntry())

    def _implies(self, name: str | None, other: str) -> bool:
        seen = set()
        while name is not None and (key := label_key(name)) not in seen:
            seen.add(key)
            name = self._entries[key].parent if key in self._entries else None
        return label_key(other) in seen


def _could_be_label(name: str) -> bool:
    """An option may name what no row can have. That only earns a warning."""
    try:
        check_label_names([name.strip()])
    except InvalidInputError:
        return False
    return True
