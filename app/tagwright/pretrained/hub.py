"""Downloads from a model hub, by its own client, so `HF_ENDPOINT` and `HF_TOKEN` apply."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from tqdm import tqdm

from tagwright.errors import EncoderError

# The weights are all but the whole of a download, so smaller files do not move the progress.
_LARGE_BYTES = 20 * 2**20


class Download:
    def __init__(
        self, hub_id: str, revision: str | None, cache: Path | None, report: Callable[[float], None]
    ) -> None:
        self._hub_id, self._revision, self._cache = hub_id, revision, cache

        class Bar(tqdm):
            def __init__(self, *arguments: Any, **options: Any) -> None:
                options.pop("name", None)
                super().__init__(*arguments, **options | {"file": io.StringIO(), "disable": False})

            def display(self, *_: Any, **__: Any) -> None:
                if (self.total or 0) > _LARGE_BYTES:
                    report(self.n / self.total)

        self._bar = Bar

    def provide(self, names: list[str]) -> Path:
        try:
            folder = snapshot_download(
                self._hub_id,
                revision=self._revision,
                cache_dir=self._cache,
                allow_patterns=names,
                tqdm_class=self._bar,
            )
        except Exception as error:  # The client passes on those of its HTTP and transfer libraries.
            cause = " ".join(str(error).split())[:200]
            raise EncoderError(
                f"{self._hub_id} could not be downloaded ({cause}). Check the id and the network, "
                "or give a folder in TAGWRIGHT_ENCODERS",
                code="download_failed",
            ) from error
        # The folder is named for the commit. A branch could move between two calls.
        self._revision = Path(str(folder)).name
        return Path(str(folder))
