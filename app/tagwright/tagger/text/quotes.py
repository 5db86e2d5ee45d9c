"""Finds earlier mail below a reply or a forward.

A line that starts with `>` proves nothing: it may be chat, a prompt or Markdown. A quote begins
with what a mail program writes above it. The patterns are for folded text.
"""

import re

from tagwright.tagger.text.folding import fold_spelling
from tagwright.tagger.text.lines import Line, mark

_WROTE = re.compile(
    r"\b(?:wrote|writes|schrieb|ecrit|escribio|escreveu|scritto|schreef|geschreven|skrev|kirjoitti"
    r"|napisal|pisze|napsal|scris|irta|yazdi|εγραψε|написал|написала|пишет|menulis)\b"
    r"|^(?:quoting|zitat von|citando|citeren) "
    r"|写道|寫道|작성|書きました|のメール|كتب|כתב"
)
_ADDRESS = re.compile(r"\w@[\w-]+\.\w")
_TIME = re.compile(r"\d[:.h]\d\d\b")
_DATE = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|\d[./-]\d\d?[./-]\d")
_ONLY_A_NAME = re.compile(r"(?:[A-Z]\S* ){1,4}\w+:|On .*, .* wrote:")
# Zoho and GroupWise frame the line, and end it with no colon.
_FRAMED = re.compile(r"-{2,} .* -{2,}$|.*@.* >>>$")
_REPLY_ABOVE = re.compile(r"[-#=_*]{2}.*\b(?:reply|write|respond) above this line\W*$")
_FIELD = re.compile(
    r"\*?(?:(?P<sender>from|von|de|da|van|fran|fra|od|lahettaja|kimden"
    r"|от|απο|差出人|发件人|寄件者|보낸 사람)"
    r"|(?P<subject>subject|betreff|objet|sujet|asunto|assunto|oggetto|onderwerp|amne|emne|aihe|temat"
    r"|predmet|konu|тема|θεμα|件名|主题|主旨|제목)"
    r"|(?P<date>sent|gesendet|date|datum)"
    r"|[\w-]{1,15}(?: \w{1,10})?) ?:\*?(?: |$|(?<![ -~]:))"
)
_BANNER = re.compile(
    r"(?:[-_=]{2,} ?|(?=.*:$)(?:begin|anfang der|debut du|inicio d[ael]+|inizio) )"
    r"(?=.*(?:message|nachricht|mensaje|mensagem|messaggio|bericht|meddel|wiadomosc|сообщение|mail))"
    r".*(?:origin|forward|ursprung|weitergeleitet|transfere|reexpedie|reenviad|encaminhad|inoltrat"
    r"|oorspronk|doorgestuurd|oprindelig|videre|vidare|oryginal|исходное|пересылаемое).*[-_=:]$"
)
_RULE = re.compile(r"[-_=]{5,}(?:[^-_=]+[-_=]{5,})?$")
_REPLY = re.compile(r"(?:re|aw|sv|antw|odp|r|res) ?:", re.I)
_FORWARD = re.compile(r"(?:fwd?|wg|tr|rv|enc) ?:", re.I)
_HINT = re.compile(r"[-:：](?:-|\s*\n|(?<!-).{0,300}\n.{0,30}[:：])|>>>|this line")
_LONGEST_HEADING, _FEWEST_FIELDS = 300, 3


def mark_quotes(lines: list[Line]) -> None:
    """Mark each earlier mail's heading as headers, and its text as a quote."""
    if not _HINT.search("\n".join([line.text for line in lines]) + "\n"):
        return
    lines = [line for line in lines if line.text.strip() and line.kind not in ("markup", "headers")]
    texts = [fold_spelling(unquoted(line.text[:_LONGEST_HEADING])) for line in lines]
    is_mail = is_below = False
    position = 0
    while position < len(lines):
        line = lines[position]
        if end := _fields_end(texts, position) or _attribution_end(lines, texts, position):
            has_rule = position and _RULE.match(texts[position - 1])
            # Where each line is marked as quoted, an answer may stand between or below them.
            is_below |= not any(map(_is_quoted, lines[end - 1 : end + 1]))
            mark(lines[position - bool(has_rule) : end], "headers")
            is_mail = True
        elif _BANNER.match(texts[position]) or (position and _REPLY_ABOVE.match(texts[position])):
            is_below |= not any(map(_is_quoted, lines[position : position + 2]))
            line.kind, is_mail = "headers", True
        elif is_below or (is_mail and _is_quoted(line)):
            line.kind = "quote"
        position = end or position + 1


def forwarded(lines: list[Line]) -> list[Line]:
    """The same lines, with the quotes and their subjects to be read."""
    read = []
    for line in lines:
        text = unquoted(line.text)
        read.append(Line(text) if line.kind == "quote" else line)
        field = line.kind == "headers" and _FIELD.match(fold_spelling(text))
        if field and field["subject"] and "\n" not in text:
            read += subject_lines(re.split("[:：]", text, maxsplit=1)[-1].strip("* \t"))
    return read


def subject_lines(subject: str) -> list[Line]:
    """A reply's subject is that of the earlier mail, and a forward's is repeated below."""
    return [] if _REPLY.match(subject) or _FORWARD.match(subject) else [Line(subject)]


def unquoted(text: str) -> str:
    return text.lstrip("> \t").rstrip()


def _is_quoted(line: Line) -> bool:
    text = line.text.strip()
    return line.kind == "quote" or (text.startswith(">") and not text.endswith(" >>>"))


def _fields_end(texts: list[str], start: int) -> int | None:
    """Where a block such as Outlook's From, Sent, To and Subject ends, if one starts here."""
    first = _FIELD.match(texts[start])
    if not first or not first.lastgroup:
        return None
    # GMX starts with the date, but a form's own date may stand above a mail too.
    if first["date"] and not _TIME.search(texts[start]):
        return None
    names, end = [], start
    for position, text in enumerate(texts[start : start + 12], start):
        if field := _FIELD.match(text):
            names.append(field.lastgroup)
        elif not _ADDRESS.search(text) or ("subject" in names and names[0] != "subject"):
            break
        end = position + 1
    # A journey has From, To and Date too.
    of_mail = "subject" in names or (first["sender"] and _ADDRESS.search(texts[start]))
    return end if len(names) >= _FEWEST_FIELDS and "sender" in names and of_mail else None


def _attribution_end(lines: list[Line], texts: list[str], start: int) -> int | None:
    """Where a line such as "On 4 March 2025 at 10:12, Ana wrote:" ends. It may be wrapped once."""
    text, end = texts[start], start + 1
    if _FRAMED.match(text):
        return end if all(each.search(text) for each in (_ADDRESS, _DATE, _TIME)) else None
    if not text.endswith(":"):
        is_wrapped = end < len(texts) and texts[end].endswith(":") and not _DATE.search(texts[end])
        if not (is_wrapped and _TIME.search(text) and _DATE.search(text)):
            return None
        text, end = f"{text} {texts[end]}", end + 1
    wrote, address, date, time = (
        bool(each.search(text)) for each in (_WROTE, _ADDRESS, _DATE, _TIME)
    )
    if any(map(_is_quoted, lines[end - 1 : end + 1])):
        named = bool(_ONLY_A_NAME.fullmatch(lines[start].text))
        found = (wrote and (address or date or named or time)) or (address and date)
    else:
        found = date and ((wrote and (address or time)) or (address and ">:" in text))
    return end if found else None
