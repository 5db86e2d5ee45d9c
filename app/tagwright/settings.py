"""Every setting of `serve` and `worker`. Each is also a `TAGWRIGHT_*` variable."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ByteSize, Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

_DEFAULT_PORT = 8000
_MIB = 2**20
_Keys = Annotated[tuple[SecretStr, ...], NoDecode]


def _ambient_region() -> str:
    return os.getenv("AWS_REGION") or os.getenv("AWS_DEFAULT_REGION") or "us-east-1"


class Settings(BaseSettings):
    """Sizes take a unit, as in `512MiB`. Times are in seconds."""

    model_config = SettingsConfigDict(
        env_prefix="TAGWRIGHT_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    # Server
    host: str = "127.0.0.1"
    port: int = Field(_DEFAULT_PORT, ge=0, le=65535)
    root_path: str = Field("", pattern=r"^(/[A-Za-z0-9._~-]+)*$")
    workers: PositiveInt = 1
    demo: bool = False
    embedded_worker: bool = True
    drain_seconds: PositiveFloat = 20
    model_cache_bytes: ByteSize = ByteSize(2048 * _MIB)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    # Access
    admin_keys: _Keys = ()
    feedback_keys: _Keys = ()
    predict_keys: _Keys = ()
    allow_anonymous: bool = False
    allowed_hosts: Annotated[tuple[str, ...], NoDecode] = ()

    # Storage
    store: Path = Path("models")
    database_url: SecretStr | None = None
    store_url: str | None = None
    s3_endpoint: str | None = None
    s3_region: str = Field(default_factory=_ambient_region)
    s3_access_key_id: str | None = None
    s3_secret_access_key: SecretStr | None = None
    s3_session_token: SecretStr | None = None
    orphan_grace_seconds: PositiveFloat = 3600
    set_aside_seconds: PositiveFloat = 30 * 86400
    disk_reserve_bytes: ByteSize = ByteSize(8 * _MIB)

    # Jobs
    dask_address: str | None = None
    concurrent_jobs: PositiveInt = 1
    job_cores: PositiveInt | None = None
    job_memory_bytes: ByteSize | None = None
    job_timeout_seconds: PositiveFloat = 6 * 3600
    job_max_attempts: PositiveInt = 3
    job_lease_seconds: PositiveFloat = 15
    job_low_priority: bool = True
    job_niceness: int = Field(4, ge=1, le=19)

    # Pretrained encoders: the source of each, by name
    encoders: Annotated[dict[str, str], NoDecode] = {}

    # Limits
    max_body_bytes: ByteSize = ByteSize(256 * _MIB)
    max_upload_bytes: ByteSize = ByteSize(2048 * _MIB)
    max_unpacked_bytes: ByteSize = ByteSize(4096 * _MIB)
    max_buffered_bytes: ByteSize = ByteSize(512 * _MIB)
    max_row_bytes: ByteSize = ByteSize(4 * _MIB)
    max_text_characters: PositiveInt = 1_000_000
    max_header_bytes: ByteSize = Field(ByteSize(128 * 2**10), ge=1024)
    max_json_depth: int = Field(32, ge=4, le=200)
    max_prediction_cells: PositiveInt = 10_000_000
    max_labels: PositiveInt = 100_000
    max_feedback_rows: PositiveInt = 1_000_000
    max_feedback_bytes: ByteSize = ByteSize(1024 * _MIB)
    max_queued_jobs: PositiveInt = 100
    max_requests_in_flight: PositiveInt = 512
    max_waiting_requests: PositiveInt = 2048
    header_timeout_seconds: PositiveFloat = 60
    body_timeout_seconds: PositiveFloat = 60
    min_bytes_per_second: PositiveInt = 500
    read_timeout_seconds: float = Field(1800, gt=0, le=10**6)

    @property
    def has_keys(self) -> bool:
        return bool(self.admin_keys or self.feedback_keys or self.predict_keys)

    @field_validator("admin_keys", "feedback_keys", "predict_keys", mode="before")
    @classmethod
    def _split_on_commas(cls, value: Any) -> Any:
        if isinstance(value, str):
            return [key.strip() for key in value.split(",") if key.strip()]
        return value

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _split_hosts(cls, value: object) -> object:
        if isinstance(value, str):
            return [re.sub(r":\d+$", "", name) for name in value.lower().replace(",", " ").split()]
        return value

    @field_validator("root_path", mode="before")
    @classmethod
    def _drop_closing_slash(cls, value: object) -> str:
        return str(value).rstrip("/")

    @field_validator("encoders", mode="before")
    @classmethod
    def _split_into_pairs(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        sources = {}
        for pair in filter(str.strip, value.split(",")):
            name, _, source = map(str.strip, pair.partition("="))
            if not source or not re.fullmatch(r"[\w.-]{1,64}", name):
                raise ValueError(
                    "give comma-separated name=source, where a name has letters, digits, dots and "
                    "dashes, and a source is a model hub's id or a folder"
                )
            sources[name] = source
        return sources

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, value: Any) -> Any:
        # Kubernetes sets TAGWRIGHT_PORT=tcp://… in every pod beside a Service of this name.
        return _DEFAULT_PORT if str(value).startswith("tcp://") else value
