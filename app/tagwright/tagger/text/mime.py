"""The subject and the body of a mail that arrives as it was sent, headers and all."""

import re
from email import message_from_string
from email.errors import HeaderParseError
from email.header import decode_header, make_header
from email.message import Message
from email.policy import Compat32

from tagwright.tagger.text.lines import Line
from tagwright.tagger.text.markup import visible_lines
from tagwright.tagger.text.quotes import subject_lines

_HEADERS = re.compile(r"(?:From \S+ .*\n)?(?:[\w-]+:.*\n(?:[ \t]+\S.*\n)*+){2,}+(?=\r?\n|\Z)")
_OF_MAIL = re.compile(
    r"^(?:mime-version:|content-type: *(?:text|multipart)/|from:.*@)", re.I | re.M
)
# The parser's time grows with the square of the nesting, and of a header's length.
_MOST_CONTAINERS, _LONGEST_HEADER = 50, 1000
_CONTAINER = re.compile("multipart/|message/", re.I)


class _ShortHeaders(Compat32):
    def header_fetch_parse(self, name: str, value: str) -> str:
        return value[:_LONGEST_HEADER]


def mail_lines(text: str) -> list[Line] | None:
    """None if the text is no such mail."""
    headers = _HEADERS.match(text)
    if not headers or not _OF_MAIL.search(headers[0]):
        return None
    if len(_CONTAINER.findall(text)) > _MOST_CONTAINERS:
        return None
    try:
        message = message_from_string(text, policy=_ShortHeaders())
        subject = str(make_header(decode_header(message.get("subject", ""))))
        bodies = [
            _decoded(part)
            for subtype in ("plain", "html")
            for part in message.walk()
            if part.get_content_type() == f"text/{subtype}"
            and part.get_content_disposition() != "attachment"
        ]
    except (HeaderParseError, LookupError, TypeError, ValueError):
        return None
    body = next(filter(str.strip, bodies), "")
    return [Line(headers[0], "headers"), *subject_lines(subject), *visible_lines(body)]


def _decoded(part: Message) -> str:
    payload = str(part.get_payload())
    # Whoever made a string of the mail has decoded what was not ASCII.
    if not payload.isascii():
        return payload
    content, charset = part.get_payload(decode=True), part.get_content_charset("utf-8")
    assert isinstance(content, bytes)
    try:
        return content.decode(
            "utf-8" if charset in ("us-ascii", "punycode") else charset, "replace"
        )
    except LookupError:
        return content.decode(errors="replace")
