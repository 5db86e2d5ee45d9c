"""Logs as one JSON object a line, on standard error."""

import asyncio
import logging
import sys
from contextlib import suppress
from datetime import UTC, datetime

import msgspec

from tagwright.settings import Settings

_RECORD_FIELDS = frozenset(vars(logging.makeLogRecord({}))) | {"message", "color_message"}
# A write up to PIPE_BUF (4096) is atomic, so the lines of several processes never mix.
_BATCH_BYTES = 3000
_BATCH_SECONDS = 0.05


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name.removesuffix(".error"),  # uvicorn's name for all but requests
            "message": record.getMessage().encode(errors="backslashreplace").decode(),
            "pid": record.process,
            **{key: value for key, value in vars(record).items() if key not in _RECORD_FIELDS},
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return msgspec.json.encode(line, enc_hook=str).decode()


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonFormatter())
    # Libraries stay at warnings: below that, some of them log statements with their values.
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    logging.getLogger("tagwright").setLevel(level)
    logging.captureWarnings(True)


class RequestLog:
    """One line a request, written in small batches.

    It bypasses `logging`, whose records would cost a third as much as a prediction does.
    """

    def __init__(self, settings: Settings) -> None:
        self._enabled = settings.log_level in ("debug", "info")
        self._lines = bytearray()
        self._encoder = msgspec.json.Encoder()

    def write(self, fields: dict[str, object]) -> None:
        if not self._enabled:
            return
        if not self._lines:
            asyncio.get_running_loop().call_later(_BATCH_SECONDS, self.flush)
        line = {"time": datetime.now(UTC), "level": "info", "logger": "tagwright.request", **fields}
        self._encoder.encode_into(line, self._lines, -1)
        self._lines += b"\n"
        if len(self._lines) > _BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._lines:
            with suppress(OSError):  # a full disk under the log must not fail predictions
                sys.stderr.write(self._lines.decode())
                sys.stderr.flush()
            self._lines.clear()
