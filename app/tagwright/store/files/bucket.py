"""Files in S3-compatible storage."""

import html
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, cast

from obstore.exceptions import BaseError
from obstore.store import S3Store

from tagwright.errors import SettingsError, StorageFullError, UnavailableError
from tagwright.settings import Settings
from tagwright.store.files.places import CHUNK_BYTES, MissingFileError
from tagwright.store.files.scratch import scratch_folder

if TYPE_CHECKING:
    from obstore.store import S3Config, S3Credential

_NO_ROOM = ("507 Insufficient Storage", "QuotaExceeded", "StorageFull")
_XML_CAUSE = re.compile(r"<(?:Code|Message)>([^<]*)<")


class Bucket:
    def __init__(self, url: str, settings: Settings) -> None:
        self.location = url
        self.scratch_root = Path(tempfile.gettempdir())
        bucket, _, prefix = url.removeprefix("s3://").partition("/")
        endpoint = _endpoint(settings)
        try:
            self._store = S3Store(
                bucket,
                prefix=prefix.strip("/") or None,
                client_options={
                    "allow_http": endpoint.startswith("http://"),
                    "connect_timeout": timedelta(seconds=3),
                    "read_timeout": timedelta(seconds=30),
                    # The default would end the download of any large file.
                    "timeout": timedelta(hours=1),
                },
                # A caller is waiting, and would rather hear of an outage than sit through it.
                retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=5)},
                config=_address(endpoint, settings.s3_region),
                credential_provider=_credentials(settings),
            )
        except (BaseError, ValueError) as error:
            raise SettingsError(f"{url} cannot be used ({_cause(error)}).") from error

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

    def move(self, key: str, new_key: str) -> None:
        with self._faults_reported():
            try:
                self._store.head(key)  # Servers differ in how they refuse to copy what is gone.
                self._store.rename(key, new_key)
            except FileNotFoundError:
                raise MissingFileError(key) from None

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
                f"The file store {self.location} is not available ({_cause(error)}). "
                "Check that it is up, that the bucket exists and that the credentials are right."
            ) from error


def _endpoint(settings: Settings) -> str:
    """Empty for Amazon's own."""
    choices = {
        "TAGWRIGHT_S3_ENDPOINT": settings.s3_endpoint,
        "AWS_ENDPOINT_URL_S3": os.getenv("AWS_ENDPOINT_URL_S3"),
        "AWS_ENDPOINT_URL": os.getenv("AWS_ENDPOINT_URL"),
    }
    for variable, endpoint in choices.items():
        if endpoint and not endpoint.startswith(("http://", "https://")):
            raise SettingsError(f"{variable} must start with http:// or https://.")
        if endpoint:
            return endpoint
    return ""


def _address(endpoint: str, region: str) -> "S3Config":
    if not endpoint:
        return {"region": region}
    # obstore reads AWS_ENDPOINT_URL_S3 into a key of its own, which outranks `endpoint`.
    return cast("S3Config", {"region": region, "aws_endpoint_url_s3": endpoint})


def _credentials(settings: Settings) -> "Callable[[], S3Credential] | None":
    """With None, obstore looks in the AWS_* variables and then for the machine's role.

    Given as plain settings, the keys would be mixed with an AWS_SESSION_TOKEN of other keys.
    """
    key, secret = settings.s3_access_key_id, settings.s3_secret_access_key
    token = settings.s3_session_token
    if not (key or secret or token):
        return None
    if not (key and secret):
        raise SettingsError(
            "Set both TAGWRIGHT_S3_ACCESS_KEY_ID and TAGWRIGHT_S3_SECRET_ACCESS_KEY, or neither. "
            "TAGWRIGHT_S3_SESSION_TOKEN needs both."
        )
    credential: S3Credential = {
        "access_key_id": key,
        "secret_access_key": secret.get_secret_value(),
        "token": token.get_secret_value() if token else None,
        "expires_at": None,
    }
    return lambda: credential


def _cause(error: Exception) -> str:
    """The server's code and message, if it sent any. The rest of its XML may quote a token."""
    summary = str(error).partition("\n\nDebug source")[0]
    if said := _XML_CAUSE.findall(summary):
        return html.unescape(": ".join(said))[:400]
    return summary.partition("\n")[0][:400]
