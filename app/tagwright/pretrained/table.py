"""The operator's table: the only way from a name in a request to a model's files."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from tagwright.errors import InvalidInputError
from tagwright.schemas.encoders import EncoderDetails

_EXTRA = ("huggingface_hub", "onnx", "onnxruntime", "safetensors", "tokenizers")
_TUNING_EXTRA = ("torch", "transformers")
_HUB_SOURCE = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@(\S+))?")


@dataclass(frozen=True)
class Entry:
    name: str
    source: str
    """A folder, or a hub's id with an optional `@revision`."""
    checksum: str | None = None
    description: str | None = None
    license: str | None = None

    @property
    def hub_id(self) -> str | None:
        """None for a folder, which wins where a source could be either."""
        match = _HUB_SOURCE.fullmatch(self.source)
        if match is None or Path(self.source).is_dir():
            return None
        return match[1]

    @property
    def revision(self) -> str | None:
        return self.source.partition("@")[2] or None


_BUILT_IN = (
    Entry(
        "english",
        "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        "bc5e72e3976826f5e80540960d2a5941e499d06be1f1e8333eef98555d7300fc",
        "English. 6 layers, 91 MB.",
        "Apache-2.0",
    ),
    Entry(
        "multilingual",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
        "@e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        "f35369422a18cbde2d146eac7197435b00e81f13a07b998808bf19a3f8d64c39",
        "About 50 languages. 12 layers, 480 MB.",
        "Apache-2.0",
    ),
)


class Table:
    def __init__(self, added: Mapping[str, str]) -> None:
        self.entries = {entry.name: entry for entry in _BUILT_IN}
        self.entries |= {name: Entry(name, source) for name, source in added.items()}

    def find(self, name: str) -> Entry:
        if name not in self.entries:
            raise InvalidInputError(
                f"There is no encoder {name!r}. Use one of {', '.join(self.entries)}, or add it "
                "to TAGWRIGHT_ENCODERS.",
                code="unknown_encoder",
            )
        require_extra()
        return self.entries[name]

    def candidates(self, name: str, details: EncoderDetails) -> list[Entry]:
        """The entries that may have a bundle's encoder, which another table may have named."""
        found = []
        for entry in self.entries.values():
            if entry.checksum is not None:
                if entry.checksum == details.checksum:
                    found.append(entry)
            elif entry.name == name or entry.hub_id in (None, details.hub_id):
                found.append(entry)
        # Folders first, as they need no network.
        return sorted(found, key=lambda entry: entry.hub_id is not None)


def has_extra() -> bool:
    return all(map(find_spec, _EXTRA))


def require_extra() -> None:
    if not has_extra():
        raise InvalidInputError(
            "Pretrained encoders need the extra `tagwright[encoders]`, which is not installed "
            "here. In a checkout, run `pip install '.[encoders]'`.",
            code="missing_extra",
        )


def can_tune() -> bool:
    return has_extra() and all(map(find_spec, _TUNING_EXTRA))


def require_tuning() -> None:
    if not can_tune():
        raise InvalidInputError(
            "`fine_tune` needs the extra `tagwright[tuning]` where jobs run, and it is not "
            "installed there. In a checkout, run `pip install -c constraints.txt '.[tuning]'`. "
            "With Compose, run `WORKER_EXTRA=tuning docker compose up`.",
            code="missing_extra",
        )
