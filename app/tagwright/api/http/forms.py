"""Multipart forms: the file goes to disk as it arrives, and the fields become typed options."""

import codecs
import re
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import IO, Any

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import Request

from tagwright.api.context import context, header
from tagwright.api.http.bodies import pour
from tagwright.api.http.decoding import decode_json
from tagwright.api.http.problems import UnsupportedBodyError
from tagwright.errors import InvalidInputError, TooLargeError

FILE_HINT = "Send it as a multipart form, as in `curl -F file=@data.csv`."

_MAX_FIELD_BYTES = 8 * 2**20
_MAX_PARTS = 10_000
_JSON_LIST = re.compile(r'\[\s*["\]]')  # a column may well be named [x]
_LIST_FIELDS = frozenset(
    {"label_columns", "text_columns", "categorical_columns", "ignore_columns", "feature_names"}
)


@dataclass
class Form:
    fields: dict[str, Any] = field(default_factory=dict)
    path: Path | None = None
    filename: str = "upload"


def is_multipart(request: Request) -> bool:
    return (header(request, b"content-type") or b"").lower().startswith(b"multipart/form-data")


async def read_form(request: Request, folder: Path) -> Form:
    """Read the form, leaving its `file` in `folder`. An empty field counts as left out."""
    if not is_multipart(request):
        raise UnsupportedBodyError(f"This route takes a file. {FILE_HINT}")
    boundary = parse_options_header(header(request, b"content-type"))[1].get(b"boundary")
    if not boundary:
        raise _malformed("Its Content-Type has no boundary; let the client set that header.")
    with (folder / "upload").open("wb") as file:
        parts = _Parts(file)
        try:
            await pour(request, parts.parser(boundary).write, "max_upload_bytes")
        except FormParserError:
            raise _malformed("Its parts do not match the boundary in Content-Type.") from None
    if not parts.ended:
        raise _malformed("It ends before its last boundary.")
    form = await context(request).call(
        _typed, parts.fields, context(request).settings.max_json_depth
    )
    if parts.filename is not None:
        form.path, form.filename = folder / "upload", _display_name(parts.filename)
        if not parts.filename and _holds_only_a_name(form.path):
            raise InvalidInputError(f"`file` holds a file's name, not its content. {FILE_HINT}")
    return form


def _holds_only_a_name(path: Path) -> bool:
    with path.open("rb") as file:
        return re.fullmatch(rb"[^\n\r{]{1,255}\.\w{2,8}", file.read(512)) is not None


class _Parts:
    """The callbacks of a streaming parser."""

    def __init__(self, file: IO[bytes]) -> None:
        self.fields: list[tuple[str, bytearray]] = []
        self.filename: bytes | None = None
        self.ended = False
        self._file = file
        self._in_file = False
        self._field_bytes = 0
        self._header = bytearray()
        self._disposition = b""

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_field": self._on_header_data,
                "on_header_value": self._on_header_data,
                "on_header_end": self._on_header_end,
                "on_headers_finished": self._on_part,
                "on_part_data": self._on_data,
                "on_end": self._on_end,
            },
        )

    def _on_header_data(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _on_header_end(self) -> None:
        name = b"content-disposition"
        if self._header.lower().startswith(name):
            self._disposition = bytes(self._header[len(name) :])
        self._header.clear()

    def _on_part(self) -> None:
        options = parse_options_header(self._disposition)[1]
        self._disposition = b""
        if b"name" not in options:
            raise _malformed("One of its parts has no name.")
        self._in_file = options[b"name"] == b"file"
        if not self._in_file:
            self.fields.append((options[b"name"].decode(errors="replace"), bytearray()))
            if len(self.fields) > _MAX_PARTS:
                raise TooLargeError(f"The form has more than {_MAX_PARTS:,} fields. Send fewer.")
        elif self.filename is not None:
            raise InvalidInputError("The form has more than one `file`. Join them, or send one.")
        else:
            self.filename = options.get(b"filename", b"")

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        if self._in_file:
            self._file.write(memoryview(data)[start:end])
            return
        name, value = self.fields[-1]
        self._field_bytes += end - start
        if self._field_bytes > _MAX_FIELD_BYTES:
            raise TooLargeError(
                f"With {name[:80]!r} the form's fields pass {_MAX_FIELD_BYTES:,} bytes. "
                "The data belongs in the field `file`."
            )
        value += data[start:end]

    def _on_end(self) -> None:
        self.ended = True


def _typed(parts: list[tuple[str, bytearray]], max_depth: int) -> Form:
    values: dict[str, list[str]] = {}
    for name, raw in parts:
        if raw:
            values.setdefault(name, []).append(_text(raw))
    return Form({name: _value(name, texts, max_depth) for name, texts in values.items()})


def _value(name: str, texts: list[str], max_depth: int) -> Any:
    if len(texts) > 1:
        if name in _LIST_FIELDS:
            return texts
        raise InvalidInputError(f"The form has the field {name[:80]!r} twice. Send it once.")
    text = texts[0]
    if name == "params" or (name in _LIST_FIELDS and _JSON_LIST.match(text)):
        try:
            return decode_json(text.encode(), max_depth)
        except InvalidInputError as error:
            cause = error.detail.removeprefix("The body is not valid JSON. ")
            raise InvalidInputError(f"The field `{name}` must be JSON. {cause}") from None
    return [part.strip() for part in text.split(",")] if name == "feature_names" else text


def _text(raw: bytearray) -> str:
    """Fields are UTF-8, but one that was sent from a file has that file's encoding."""
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        return raw.decode("latin-1")


def _display_name(filename: bytes) -> str:
    """For messages and for its suffix. It is never used as a path."""
    name = PureWindowsPath(filename.decode(errors="replace")).name
    return "".join(filter(str.isprintable, name))[-200:] or "upload"


def _malformed(cause: str) -> InvalidInputError:
    return InvalidInputError(f"The multipart form cannot be read. {cause}", code="invalid_form")
