"""A model's files: which ones count, their checksum, and what they say of how to read a text."""

import hashlib
import json
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from tagwright.errors import EncoderError
from tagwright.pretrained import families
from tagwright.schemas.encoders import LONGEST_WINDOW, EncoderDetails, Pooling

CONFIG, TOKENIZER, SAFETENSORS = "config.json", "tokenizer.json", "model.safetensors"
GRAPHS = ("onnx/model.onnx", "model.onnx")
# What sentence-transformers adds to a model. An ONNX export often has none of them.
_MODULES, _LENGTH = "modules.json", "sentence_bert_config.json"
_POOLING, _PROMPTS = "1_Pooling/config.json", "config_sentence_transformers.json"
# These only suggest `EncoderDetails`, which a version stores, so its checksum leaves them out.
_HINTS = _TOKENIZER_CONFIG, _CARD = "tokenizer_config.json", "README.md"

_POOLINGS: dict[str, Pooling] = {
    "mean": "mean",
    "mean_tokens": "mean",
    "cls": "cls",
    "cls_token": "cls",
    "max": "max",
    "max_tokens": "max",
}
_USUAL_WINDOW = 512

Provide = Callable[[list[str]], Path]
"""From the names of files to a folder with those of them that the model has."""


class ModelFiles:
    def __init__(self, contents: dict[str, bytes]) -> None:
        self.contents = contents

    @classmethod
    def gather(cls, provide: Provide) -> Iterator[Self]:
        """Each form in which a hub or a folder has the model: its weights, and then its exports."""

        def read(*names: str) -> dict[str, bytes]:
            folder = provide(list(names))
            return {
                name: (folder / name).read_bytes() for name in names if (folder / name).exists()
            }

        small = cls(read(CONFIG, TOKENIZER, _MODULES, _LENGTH, _POOLING, _PROMPTS, *_HINTS))
        for name in (CONFIG, TOKENIZER):
            if name not in small.contents:
                raise EncoderError(f"it has no {name}")
        if families.is_bert_like(small.json(CONFIG)) and (weights := read(SAFETENSORS)):
            yield cls(small.contents | weights)
        for name in GRAPHS:
            if graph := read(name):
                yield cls(small.contents | graph | read(*_external_files(name, graph[name])))

    @classmethod
    def unpack(cls, archive: Path, checksum: str) -> Self:
        try:
            with zipfile.ZipFile(archive) as packed:
                files = cls({name: packed.read(name) for name in packed.namelist()})
        except (zipfile.BadZipFile, EOFError, ValueError, NotImplementedError):
            files = cls({})
        if files.checksum != checksum:
            raise EncoderError(
                f"The store's copy of the encoder {checksum[:12]} is damaged. Training with that "
                "encoder, or importing a bundle that uses it, stores it again.",
                code="wrong_checksum",
            )
        return files

    def pack(self, archive: Path) -> None:
        with zipfile.ZipFile(archive, "w") as packed:
            for name, content in self.contents.items():
                packed.writestr(zipfile.ZipInfo(name), content)

    @cached_property
    def checksum(self) -> str:
        """The SHA-256 of what `sha256sum` prints for the files, in the order of their names."""
        lines = [
            f"{hashlib.sha256(content).hexdigest()}  {name}\n"
            for name, content in sorted(self.contents.items())
            if name not in _HINTS
        ]
        return hashlib.sha256("".join(lines).encode()).hexdigest()

    @property
    def has_weights(self) -> bool:
        """If not, it is an export, which can be run but not tuned."""
        return SAFETENSORS in self.contents

    def json(self, name: str) -> Any:
        try:
            return json.loads(self.contents.get(name, b"{}"))
        except ValueError:
            raise EncoderError(f"its {name} is not JSON") from None

    def details(self, name: str, hub_id: str | None) -> EncoderDetails:
        """`name` is what the operator calls the model or its folder."""
        for module in self.json(_MODULES):
            kind = module["type"].rpartition(".")[2]
            if kind not in ("Transformer", "Pooling", "Normalize"):
                raise EncoderError(f"it has a {kind} module, which cannot be run here")
        # Some families say how to use them on their model cards alone.
        titles = re.findall("^# (.*)", self.contents.get(_CARD, b"").decode(errors="replace"), re.M)
        names = [name, self.json(CONFIG).get("_name_or_path", ""), *titles[:1]]
        family = set(re.split(r"[^a-z0-9]+", " ".join(names).lower()))
        prefix = self._prefix("query: " if "e5" in family else "")
        return EncoderDetails(
            checksum=self.checksum,
            hub_id=hub_id,
            pooling=self._pooling("cls" if "bge" in family else "mean"),
            prefix=prefix,
            window=self._window(),
            space_joins_text=prefix != prefix.rstrip(),
            pools_prefix=not prefix or self.json(_POOLING).get("include_prompt", True),
            lower_case=bool(self.json(_LENGTH).get("do_lower_case")),
        )

    def _pooling(self, usual: Pooling) -> Pooling:
        config = self.json(_POOLING)
        flags = [key for key, is_on in config.items() if is_on is True]
        modes = [key.removeprefix("pooling_mode_") for key in flags if "pooling_mode_" in key]
        mode = str(config.get("pooling_mode") or " and ".join(modes) or usual)
        if mode not in _POOLINGS:
            raise EncoderError(f"it pools by {mode}, and only mean, cls and max can be run here")
        return _POOLINGS[mode]

    def _prefix(self, usual: str) -> str:
        config = self.json(_PROMPTS)
        prompts = config.get("prompts") or {}
        for purpose in ("classification", config.get("default_prompt_name"), "query"):
            if prompts.get(purpose):
                return prompts[purpose]
        return usual

    def _window(self) -> int:
        stated = (
            self.json(_LENGTH).get("max_seq_length")
            or self.json(_TOKENIZER_CONFIG).get("model_max_length")
            or (self.json(TOKENIZER).get("truncation") or {}).get("max_length", _USUAL_WINDOW)
        )
        config = self.json(CONFIG)
        positions = config.get("max_position_embeddings", stated) - families.first_position(config)
        return int(min(stated, positions, LONGEST_WINDOW))


def _external_files(name: str, graph: bytes) -> set[str]:
    """Those beside an export in which it keeps its weights."""
    from onnx import load_model_from_string

    locations = {
        entry.value
        for tensor in load_model_from_string(graph).graph.initializer
        for entry in tensor.external_data
        if entry.key == "location"
    }
    return {Path(name).with_name(location).as_posix() for location in locations}
