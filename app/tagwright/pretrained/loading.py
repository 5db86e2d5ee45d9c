"""From an entry or a checksum to a running model, of which a process holds one copy."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from tagwright.errors import BundleError, EncoderError
from tagwright.pretrained.files import ModelFiles
from tagwright.pretrained.table import Entry, Table, require_extra
from tagwright.schemas.encoders import EncoderDetails
from tagwright.settings import Settings

if TYPE_CHECKING:
    from tagwright.pretrained.network import Network

DOWNLOADING = "downloading the encoder"

FindFiles = Callable[[str, EncoderDetails], ModelFiles]
"""From the name and the details of a version's encoder to its files."""

# A model stays loaded for as long as any tagger holds it.
_loaded: "WeakValueDictionary[tuple[object, ...], Network]" = WeakValueDictionary()
_loading = threading.Lock()


def fetch(
    entry: Entry, cache: Path | None = None, report: Callable[[float], None] = lambda _: None
) -> ModelFiles:
    """Read an entry's folder, or download its files through `cache`, by default the user's own.

    `report` is told the share that has come.
    """
    require_extra()
    with _blamed_on(entry.name):
        if entry.hub_id is None:
            folder = Path(entry.source).expanduser()
            if not folder.is_dir():
                raise EncoderError("its source in TAGWRIGHT_ENCODERS is no folder and no hub's id")
            files = ModelFiles.gather(lambda _: folder)
        else:
            from tagwright.pretrained.hub import Download

            files = ModelFiles.gather(Download(entry.hub_id, entry.revision, cache, report).provide)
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
        details = files.details(entry.hub_id or entry.source, entry.hub_id)
    return resume(entry.name, details, lambda *_: files)


def resume(name: str, details: EncoderDetails, find: FindFiles) -> "Network":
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
                _loaded[key] = network = Network(files, details)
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
            files = fetch(entry, cache)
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


def _key(details: EncoderDetails) -> tuple[object, ...]:
    return details.checksum, details.pooling, details.prefix, details.window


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
