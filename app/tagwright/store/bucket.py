"""Files in S3-compatible storage."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from obstore.exceptions import BaseError
from obstore.store import S3Store

from tagwright.errors import SettingsError, StorageFullError, UnavailableError
from tagwright.settings import Settings
from tagwright.store.files import CHUNK_BYTES, MissingFileError
from tagwright.store.scratch import scratch_folder

if TYPE_CHECKING:
    from obstore.store import S3Config

_NO_ROOM = ("507 Insufficient Storage", "QuotaExceeded", "StorageFull")


class Bucket:
    def __init__(self, url: str, settings: Settings) -> None:
        self.location = url
        self.scratch_root = Path(tempfile.gettempdir())
        bucket, _, prefix = url.removeprefix("s3://").partition("/")
        try:
            self._store = S3Store(
                bucket,
                prefix=prefix.strip("/") or None,
                client_options={
                    "allow_http": (settings.s3_endpoint or "").startswith("http://"),
                    "connect_timeout": timedelta(seconds=3),
                    "read_timeout": timedelta(seconds=30),
                    # The default would end the download of any large file.
                    "timeout": timedelta(hours=1),
                },
                # A caller is waiting, and would rather hear of an outage than sit through it.
                retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=5)},
                config=_access(settings),
            )
        except (BaseError, ValueError) as error:
            raise SettingsError(f"{url} cannot be used ({_first_line(error)}).") from error

    def put(self, key: str, source: Path) -> None:
        with self._faults_reported():
            self._store.put(key, source, max_concurrency=4)

    @contextmanager
    def fetch(self, key: str) -> Iterator[Path]:
        _, chunks = self.stream(key)
        with scratch_folder(self.scratch_root) as folder:
            path = folder / Path(key).name
            with path.open("wb") as file:
                file.writelines(chunks)
            yield path

    def stream(self, key: str) -> tuple[int, Iterator[bytes]]:
        with self._faults_reported():
            try:
                reply = self._store.get(key)
            except FileNotFoundError:
                raise MissingFileError(key) from None

        def chunks() -> Iterator[bytes]:
            with self._faults_reported():
                yield from map(bytes, reply.stream(CHUNK_BYTES))

        return reply.meta["size"], chunks()

    def delete(self, key: str) -> None:
        with self._faults_reported(), suppress(FileNotFoundError):
            self._store.delete(key)

    def modified(self, prefix: str) -> dict[str, float]:
        with self._faults_reported():
            try:
                found = self._store.list(prefix).collect()
            except BaseError as error:
                # Some servers create a bucket at its first write. The others will refuse that.
                if "NoSuchBucket" not in str(error):
                    raise
                return {}
        return {file["path"]: file["last_modified"].timestamp() for file in found}

    @contextmanager
    def _faults_reported(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            if any(sign in str(error) for sign in _NO_ROOM):
                raise StorageFullError(
                    f"{self.location} is full. Free some space and try again."
                ) from error
            raise UnavailableError(
                f"The file store {self.location} is not available ({_first_line(error)}). "
                "Check that it is up, that the bucket exists and that the credentials are right."
            ) from error


def _access(settings: Settings) -> "S3Config":
    """With no key given, obstore looks in the AWS_* variables and then for the machine's role."""
    access: S3Config = {"region": settings.s3_region}
    if endpoint := settings.s3_endpoint:
        if not endpoint.startswith(("http://", "https://")):
            raise SettingsError("TAGWRIGHT_S3_ENDPOINT must start with http:// or https://.")
        access["endpoint"] = endpoint
    key, secret = settings.s3_access_key_id, settings.s3_secret_access_key
    if key and secret:
        access |= {"access_key_id": key, "secret_access_key": secret.get_secret_value()}
    elif key or secret:
        raise SettingsError(
            "Set both TAGWRIGHT_S3_ACCESS_KEY_ID and TAGWRIGHT_S3_SECRET_ACCESS_KEY, or neither."
        )
    return access


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:400]
