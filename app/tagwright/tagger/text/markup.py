"""The visible text of HTML, with the parts that a mail program marked as a quote or a signature."""

import html
import re
from typing import NamedTuple

from lxml import etree

from tagwright.tagger.text.lines import Kind, Line

_BLOCKS = (
    "address|article|blockquote|body|br|center|dd|div|dl|dt|footer|h[1-6]|header|hr|html|li|ol|p"
    "|pre|section|table|tr|ul"
)
_TAGS = (
    rf"(?:{_BLOCKS}|a|b|code|em|font|head|i|img|link|meta|s|script|small|span|strong|style|sub|sup"
    r"|tbody|td|th|thead|title|u|wbr|o:p)(?=[\s/>])"
)
_IS_BLOCK = re.compile(_BLOCKS).fullmatch
_DOCUMENT = re.compile(
    rf"[\s\ufeff]*<(?:!doctype html|!--|\?xml[^<>]*>\s*<(?:!|html)|{_TAGS})", re.I
)
_TAG = re.compile(rf"</?{_TAGS}", re.I)
_NO_TAG = re.compile(rf"<(?!/?{_TAGS}|!--)", re.I)
# `a<b and c>d` has none of these.
_SURE_TAG = re.compile(rf"</{_TAGS}|<br ?/?>|<img [^<>]*src=|<html|<body|\A<p>", re.I)
_BEFORE_CODE = re.compile(r"```|(?:[`\"'=({]|\breturn)\s?\Z")
_ENTITY = re.compile(r"&#?\w{2,8};")

_UNSEEN = {"script", "style", "template", "title", "svg", "xml"}
_HIDING = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|mso-hide\s*:\s*all"
    r"|(?:max-height|opacity)\s*:\s*0(?![.\d])",
    re.I,
)
_QUOTE = re.compile(
    r"\b(?:cite|(?:gmail|protonmail|zmail)_quote|yahoo_quoted|moz-forward-container"
    r"|OLK_SRC_BODY_SECTION|mail-editor-reference-message-container)\b"
)
_SIGNATURE = re.compile(r"(?:\b|_|AppleMail)[Ss]ignature(?:\b|_)")
_STRETCH = re.compile(r".{1,1000}[^<]*", re.S)
_DEEPEST = 256


def visible_lines(text: str) -> list[Line]:
    """Text that is no HTML, and code that only speaks of it, keep all that they have."""
    first = _TAG.search(text) if "<" in text else None
    if not first or not _SURE_TAG.search(text) or _BEFORE_CODE.search(text, 0, first.start()):
        if "&" in text and "`" not in text:
            text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
        return list(map(Line, text.splitlines()))
    # Typed text with a few tags in it keeps its line breaks, and its <name@example.com>.
    is_typed = not _DOCUMENT.match(text)
    if is_typed:
        text = _NO_TAG.sub("&lt;", text)
        # One that is merely mentioned would hide all that follows.
        for tag in ("script", "style", "title"):
            text = text if f"</{tag}" in text else text.replace(f"<{tag}", f"&lt;{tag}")
    page = _Page(_Style(keeps_breaks=is_typed))
    parser = etree.HTMLParser(target=page, encoding="utf-8", huge_tree=True)
    for stretch in _STRETCH.findall(text):
        # The parser looks through all open elements for each stray tag. Closing it starts afresh.
        if len(page.styles) > _DEEPEST:
            parser.close()
        parser.feed(stretch.encode(errors="replace"))
    parser.close()
    tags = dict.fromkeys(f"{tag.replace('/', '')}>" for tag in _TAG.findall(text))
    return [Line(" ".join(tags), "markup"), *page.lines]


class _Style(NamedTuple):
    keeps_breaks: bool
    is_hidden: bool = False
    kind: Kind | None = None


class _Page:
    """Takes the parser's events. No tree is built, so no nesting is too deep."""

    def __init__(self, style: _Style) -> None:
        self.styles = [style]
        self.lines: list[Line] = []
        self._pending: list[str] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if attributes.get("id", "").endswith("divRplyFwdMsg") and not self.styles[0].kind:
            # Outlook marks only where the earlier mail starts.
            self._end_line()
            self.styles = [style._replace(kind="quote") for style in self.styles]
        keeps_breaks, is_hidden, kind = outer = self.styles[-1]
        names = " ".join(attributes.get(name, "") for name in ("class", "id", "type"))
        if kind is None and "moz-cite-prefix" not in names:
            kind = "quote" if _QUOTE.search(names) else None
            kind = kind or ("signature" if _SIGNATURE.search(names) else None)
        if _IS_BLOCK(tag) or kind != outer.kind:
            self._end_line(even_if_empty=tag in ("br", "hr", "p"))
        elif tag in ("td", "th"):
            self.data(" ")
        hides = (
            tag in _UNSEEN or "hidden" in attributes or _HIDING.search(attributes.get("style", ""))
        )
        self.styles.append(_Style(keeps_breaks or tag == "pre", is_hidden or bool(hides), kind))

    def end(self, tag: str) -> None:
        if _IS_BLOCK(tag) or self.styles[-1].kind != self.styles[-2].kind:
            self._end_line()
        self.styles.pop()

    def data(self, text: str) -> None:
        style = self.styles[-1]
        if not style.is_hidden:
            *whole, last = text.split("\n") if style.keeps_breaks else [text]
            for line in whole:
                self._pending.append(line)
                self._end_line(even_if_empty=True)
            self._pending.append(last)

    def close(self) -> None:
        self._end_line()

    def _end_line(self, even_if_empty: bool = False) -> None:
        text, self._pending = " ".join("".join(self._pending).split()), []
        if text or even_if_empty:
            self.lines.append(Line(text, self.styles[-1].kind))
