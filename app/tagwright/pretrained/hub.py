"""Downloads from a model hub, by its own client, so `HF_ENDPOINT` and `HF_TOKEN` apply."""

import io
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any

from huggingface_hub import constants, snapshot_download
from tqdm import tqdm

from tagwright.errors import EncoderError

# The weights are all but the whole of a download, so smaller files do not move the progress.
_LARGE_BYTES = 20 * 2**20
# The client gives some of its requests no time limit, so a silent hub would be waited for for ever.
SILENT_SECONDS = 45.0


class Download:
    def __init__(
        self, hub_id: str, revision: str | None, cache: Path | None, report: Callable[[float], None]
    ) -> None:
        self._hub_id, self._revision, self._cache = hub_id, revision, cache
        self._deadline = time.monotonic() + SILENT_SECONDS
        heard = self._extend_deadline

        class Bar(tqdm):
            def __init__(self, *arguments: Any, **options: Any) -> None:
                options.pop("name", None)
                super().__init__(*arguments, **options | {"file": io.StringIO(), "disable": False})

            def display(self, *_: Any, **__: Any) -> None:
                heard()
                if (self.total or 0) > _LARGE_BYTES:
                    report(self.n / self.total)

        self._bar = Bar

    def provide(self, names: list[str]) -> Path:
        future = Future[str]()
        threading.Thread(target=self._download, args=(names, future), daemon=True).start()
        try:
            while wait([future], 0.5).not_done:
                if time.monotonic() > self._deadline:
                    raise TimeoutError("the hub has stopped answering")
            folder = Path(future.result())
        except Exception as error:  # The client passes on those of its HTTP and transfer libraries.
            cause = " ".join(str(error).split())[:200]
            raise EncoderError(
                f"{self._hub_id} could not be downloaded ({cause}). Check the id and the network, "
                "or give a folder in TAGWRIGHT_ENCODERS",
                code="download_failed",
            ) from error
        # The folder is named for the commit. A branch could move between two calls.
        self._revision = folder.name
        self._extend_deadline()
        return folder

    def _download(self, names: list[str], future: Future[str]) -> None:
        try:
            folder = snapshot_download(
                self._hub_id,
                revision=self._revision,
                cache_dir=self._cache,
                allow_patterns=names,
                tqdm_class=self._bar,
            )
            future.set_result(str(folder))
        except BaseException as error:
            future.set_exception(error)

    def _extend_deadline(self) -> None:
        """A mirror that has answered may pause, while it fetches a large file for itself."""
        patience = max(SILENT_SECONDS, constants.HF_HUB_DOWNLOAD_TIMEOUT)
        self._deadline = time.monotonic() + patience
