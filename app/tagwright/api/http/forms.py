"""Multipart forms: the file goes to disk as it arrives, and the fields become typed options.

Starlette's own forms would keep a `file` sent without a file name in memory, limit each field but
not their sum, spool outside the store, and accept a form that is cut short.
"""

import codecs
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import IO, Generic, TypeVar

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import Request

from tagwright.api.context import context, header
from tagwright.api.http.bodies import body_pieces
from tagwright.api.http.problems import UnsupportedBodyError
from tagwright.errors import InvalidInputError, TooLargeError
from tagwright.readers.requests.decoding import decode_json
from tagwright.schemas import base

FILE_HINT = "Send it as a multipart form, as in `curl -F file=@data.csv`."

_Fields = TypeVar("_Fields", bound=base.Request)

_MAX_FIELD_BYTES = 8 * 2**20
_MAX_PARTS = 10_000
_JSON_LIST = re.compile(r'\[\s*["\]]')  # a column may well be named [x]
_DISPOSITION = re.compile(rb"^content-disposition(.*)", re.IGNORECASE | re.MULTILINE)
_ONLY_A_NAME = re.compile(rb"[^\n\r{]{1,255}\.\w{2,8}")


@dataclass
class Form(Generic[_Fields]):
    fields: _Fields
    path: Path | None = None
    filename: str = "upload"
    """For messages and for its suffix. It is never used as a path."""


def is_multipart(request: Request) -> bool:
    return (header(request, b"content-type") or b"").lower().startswith(b"multipart/form-data")


async def read_form(request: Request, folder: Path, schema: type[_Fields]) -> Form[_Fields]:
    """Read the form, leaving its `file` in `folder`. An empty field counts as left out."""
    if not is_multipart(request):
        raise UnsupportedBodyError(f"This route takes a file. {FILE_HINT}")
    boundary = parse_options_header(header(request, b"content-type"))[1].get(b"boundary")
    if not boundary:
        raise _malformed("Its Content-Type has no boundary; let the client set that header.")
    shared, path = context(request), folder / "upload"
    with path.open("w+b") as file:
        try:
            parts = _Parts(boundary, file)
            async for piece in body_pieces(request, "max_upload_bytes"):
                await shared.call(parts.write, piece)
        except FormParserError:
            raise _malformed("Its parts do not match the boundary in Content-Type.") from None
        file.seek(0)
        if parts.filename == b"" and _ONLY_A_NAME.fullmatch(file.read(512)):
            raise InvalidInputError(f"`file` holds a file's name, not its content. {FILE_HINT}")
    if not parts.ended:
        raise _malformed("It ends before its last boundary.")
    fields = await shared.call(_typed, parts.fields, schema, shared.settings.max_json_depth)
    if parts.filename is None:
        return Form(fields)
    name = PureWindowsPath(parts.filename.decode(errors="replace")).name
    printable = "".join(filter(str.isprintable, name))
    return Form(fields, path, printable[-200:] or "upload")


class _Parts:
    """Collects what python-multipart's streaming parser finds in the bytes given to `write`."""

    def __init__(self, boundary: bytes, file: IO[bytes]) -> None:
        self.fields: list[tuple[str, bytearray]] = []
        self.filename: bytes | None = None
        self.ended = False
        self._file = file
        self._in_file = False
        self._field_bytes = 0
        self._headers = headers = bytearray()
        self.write = MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: headers.extend(data[start:end]),
                "on_header_value": lambda data, start, end: headers.extend(data[start:end]),
                "on_header_end": lambda: headers.extend(b"\n"),
                "on_headers_finished": self._on_part,
                "on_part_data": self._on_data,
                "on_end": lambda: setattr(self, "ended", True),
            },
        ).write

    def _on_part(self) -> None:
        options = parse_options_header(b";".join(_DISPOSITION.findall(self._headers)))[1]
        self._headers.clear()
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


def _typed(parts: list[tuple[str, bytearray]], schema: type[_Fields], max_depth: int) -> _Fields:
    sent: dict[str, list[str]] = {}
    for name, raw in parts:
        if raw:
            sent.setdefault(name, []).append(_text(raw))
    types = _json_types(schema)
    return schema.parse(
        {name: _value(name, sent[name], types.get(name, {"string"}), max_depth) for name in sent}
    )


@cache
def _json_types(schema: type[base.Request]) -> dict[str, set[str]]:
    """The types that each field takes in JSON, which say how its text is to be read."""
    types = {}
    for name, field in schema.model_json_schema()["properties"].items():
        types[name] = {choice.get("type", "string") for choice in field.get("anyOf", [field])}
    return types


def _value(name: str, texts: list[str], types: set[str], max_depth: int) -> object:
    text, *more = texts
    if more and "array" not in types:
        raise InvalidInputError(f"The form has the field {name[:80]!r} twice. Send it once.")
    if more:
        return texts
    if "object" in types or ("array" in types and _JSON_LIST.match(text)):
        return decode_json(text.encode(), max_depth, f"The field `{name}`")
    if "array" in types and "string" not in types:
        return [item.strip() for item in text.split(",")]
    return text


def _text(raw: bytearray) -> str:
    """Fields are UTF-8, but one that was sent from a file has that file's encoding."""
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw.decode("utf-16", errors="replace")
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        return raw.decode("latin-1")


def _malformed(cause: str) -> InvalidInputError:
    return InvalidInputError(f"The multipart form cannot be read. {cause}", code="invalid_form")
