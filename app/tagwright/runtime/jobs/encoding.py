"""A job's pretrained encoder: its files, and the embeddings that an earlier job has left.

The worker fetches and stores the files, and the job's process works on their paths.
"""

import json
import shutil
import zipfile
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tagwright.errors import EncoderError
from tagwright.pretrained.files import ModelFiles
from tagwright.pretrained.loading import DOWNLOADING, fetch, start
from tagwright.pretrained.table import require_tuning
from tagwright.rows.dataset import Dataset
from tagwright.runtime.jobs.tasks import Run
from tagwright.service.resources import job_cores
from tagwright.store import Store
from tagwright.store.files.places import MissingFileError

if TYPE_CHECKING:
    from tagwright.pretrained.network import Network
    from tagwright.tagger import Tagger


def load_version(run: Run, model: str, version: int) -> "Tagger":
    tagger = run.store.bundles.load(run.store.models.bundle_id(model, version)[1])
    if tagger.network is not None:
        _dedicate(tagger.network, run)
    return tagger


class Encoding:
    """The encoder that a job trains with. `earlier` is the bundle whose embeddings may serve."""

    def __init__(self, store: Store, name: str, earlier: str | None, files: ExitStack) -> None:
        self._entry = store.encoders.table.find(name)
        self._folder = files.enter_context(store.scratch())
        self._checksum = store.encoders.checksum_of(self._entry)
        self._stored: Path | None = None
        self._earlier: Path | None = None
        if self._checksum is not None:
            with suppress(EncoderError):
                self._stored = files.enter_context(store.encoders.archive(self._checksum))
        if earlier is not None:
            with suppress(MissingFileError):
                self._earlier = files.enter_context(store.embeddings.file(earlier))

    def start(self, run: Run, *, to_tune: bool) -> tuple["Network", ModelFiles | None]:
        """The files come too if it is to be tuned."""
        if to_tune:
            require_tuning()
        files = self._files(run, to_tune)
        network = start(self._entry, files)
        _dedicate(network, run)
        if to_tune:
            return network, files
        if self._earlier is not None:
            # They only save time, so a file that is damaged or gone is no reason to fail.
            with (
                suppress(OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile),
                np.load(self._earlier) as saved,
            ):
                if saved["model"] == _identity(network):
                    network.memo = dict(
                        zip(map(bytes, saved["keys"]), saved["vectors"], strict=True)
                    )
        return network, None

    def keep_embeddings(self, network: "Network", dataset: Dataset) -> None:
        """Of the training rows alone, so that nothing of a deleted row lives on."""
        from tagwright.pretrained.network import text_key

        columns = (dataset.rows.strings[name] for name in dataset.columns.text)
        texts = {text_key(text): text for column in columns for text in column}
        np.savez(
            self._folder / "embeddings.npz",
            model=_identity(network),
            keys=np.frombuffer(b"".join(texts), np.uint8).reshape(len(texts), -1),
            vectors=network.embed(list(texts.values())),
        )

    def publish(self, store: Store, checksum: str, bundle_id: str) -> None:
        """Ahead of the version, which must never be without its encoder."""
        store.encoders.add(checksum, self._folder / "encoder.zip", self._entry)
        if (path := self._folder / "embeddings.npz").exists():
            store.embeddings.add(bundle_id, path)

    def _files(self, run: Run, to_tune: bool) -> ModelFiles:
        stored = None
        run.progress("loading the encoder", 0)
        if self._stored is not None and self._checksum is not None:
            with suppress(EncoderError):  # A damaged copy is replaced.
                stored = ModelFiles.unpack(self._stored, self._checksum)
        # A folder is read every time, since the operator may have put another model in it.
        if stored and self._entry.hub_id and (stored.has_weights or not to_tune):
            return stored
        cache = self._folder / "hub"
        files = fetch(self._entry, cache, lambda done: run.progress(DOWNLOADING, done / 10))
        shutil.rmtree(cache, ignore_errors=True)
        if stored is None or stored.checksum != files.checksum:
            files.pack(self._folder / "encoder.zip")
        return files


def _identity(network: "Network") -> str:
    return json.dumps(asdict(network.details))


def _dedicate(network: "Network", run: Run) -> None:
    """In a job's own process, nothing else shares the model."""
    network.n_threads = job_cores(run.settings)
    if network.memo is None:
        network.memo = {}
