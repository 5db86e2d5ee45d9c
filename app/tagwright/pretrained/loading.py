"""From an entry or a checksum to a running model, of which a process holds one copy."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from tagwright.errors import BundleError, EncoderError
from tagwright.pretrained.families import NAMES
from tagwright.pretrained.files import GRAPHS, SAFETENSORS, ModelFiles
from tagwright.pretrained.table import Entry, Table, require_extra
from tagwright.pretrained.tuned import TunedWeights
from tagwright.schemas.encoders import EncoderDetails
from tagwright.settings import Settings

if TYPE_CHECKING:
    from tagwright.pretrained.network import Network

DOWNLOADING = "downloading the encoder"

FindFiles = Callable[[str, EncoderDetails], ModelFiles]
"""From the name and the details of a version's encoder to its files."""

# A model stays loaded for as long as any tagger holds it.
_loaded: "WeakValueDictionary[EncoderDetails, Network]" = WeakValueDictionary()
_loading = threading.Lock()


def fetch(
    entry: Entry,
    cache: Path | None = None,
    report: Callable[[float], None] = lambda _: None,
    checksum: str | None = None,
) -> ModelFiles:
    """Read an entry's folder, or download its files through `cache`, by default the user's own.

    `report` is told the share that has come. Of a model's forms, the one with `checksum` is taken,
    or else the first.
    """
    require_extra()
    with _blamed_on(entry.name):
        if entry.hub_id is None:
            folder = Path(entry.source).expanduser()
            if not folder.is_dir():
                raise EncoderError("its source in TAGWRIGHT_ENCODERS is no folder and no hub's id")
            forms = ModelFiles.gather(lambda _: folder)
        else:
            from tagwright.pretrained.hub import Download

            forms = ModelFiles.gather(Download(entry.hub_id, entry.revision, cache, report).provide)
        if (files := next(forms, None)) is None:
            raise EncoderError(f"it has neither {GRAPHS[0]} nor the {SAFETENSORS} of {NAMES}")
        if checksum not in (None, files.checksum):
            files = next((form for form in forms if form.checksum == checksum), files)
        if entry.checksum not in (None, files.checksum):
            raise EncoderError(
                f"its files have the checksum {files.checksum}, not {entry.checksum}. Check "
                f"HF_ENDPOINT, and delete any copy of {entry.hub_id} in the hub's cache",
                code="wrong_checksum",
            )
    return files


def start(entry: Entry, files: ModelFiles) -> "Network":
    """The model to train with."""
    with _blamed_on(entry.name):
        details = files.details(f"{entry.name} {Path(entry.source).name}", entry.hub_id)
    return resume(entry.name, details, lambda *_: files)


def resume(
    name: str, details: EncoderDetails, find: FindFiles, tuned: TunedWeights | None = None
) -> "Network":
    """The model that a version was trained with. `find` is asked only if it is not loaded."""
    require_extra()
    from tagwright.pretrained.network import Network

    key = _key(details)
    if network := _loaded.get(key):
        return network
    with _loading:
        network = _loaded.get(key)
        if network is None:
            files = find(name, details)
            with _blamed_on(name):
                _loaded[key] = network = Network(files, details, tuned)
    return network


def running(details: EncoderDetails) -> "Network":
    """A model that something holds."""
    return _loaded[_key(details)]


def start_locally(name: str, report: Callable[[float], None]) -> "Network":
    """With no server, the environment gives the table, and the hub's cache keeps the files."""
    entry = Table(Settings().encoders).find(name)
    return start(entry, fetch(entry, report=report))


def find_locally(name: str, details: EncoderDetails) -> ModelFiles:
    return find_in_table(name, details, Table(Settings().encoders))[1]


def find_in_table(
    name: str, details: EncoderDetails, table: Table, cache: Path | None = None
) -> tuple[Entry, ModelFiles]:
    """The entry that has a bundle's encoder, and its files."""
    failure = None
    for entry in table.candidates(name, details):
        try:
            files = fetch(entry, cache, checksum=details.checksum)
        except EncoderError as error:
            if entry.name == name or entry.hub_id is not None:
                failure = error
            continue
        if files.checksum == details.checksum:
            return entry, files
    raise failure or BundleError(
        f"The bundle needs the encoder {name[:64]!r} with the checksum {details.checksum}, and no "
        "encoder here has those files. Add the source that it was trained with to "
        "TAGWRIGHT_ENCODERS.",
        code="unknown_encoder",
    )


def _key(details: EncoderDetails) -> EncoderDetails:
    return replace(details, hub_id=None)


@contextmanager
def _blamed_on(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except EncoderError as error:
        detail = f"The encoder {name!r} cannot be used: {error.detail}."
        raise EncoderError(detail, code=error.code) from error
    except Exception as error:  # The tokenizer and the runtime raise nothing more specific.
        raise EncoderError(
            f"The encoder {name!r} cannot be used: its files are damaged, or not those of a "
            f"sentence model ({type(error).__name__}: {str(error)[:200]})."
        ) from error
