"""Finds signatures and legal notices. The patterns are for folded text.

Losing a line of the request costs more than reading a signature, so each rule asks for two signs.
"""

import re
from itertools import groupby

from tagwright.tagger.text.folding import fold_spelling
from tagwright.tagger.text.lines import Line, mark

_SIGN_OFF = re.compile(
    r"(?:(?:(?:with |very )?(?:best|kind|kindest|warm|warmest|many|all the) )?"
    r"(?:(?:thanks|thank you) (?:and|&) )?(?:regards|wishes|best|thanks|thank you|cheers)"
    r"(?: in advance| again)?|(?:yours )?(?:sincerely|faithfully|truly)(?: yours)?"
    r"|(?:mit )?(?:\w+ )?gru(?:e?sse?n?)|mfg|(?:vielen )?danke?|(?:bien )?cordialement|merci"
    r"|bien a vous|(?:\w+ )?salutations|(?:un )?(?:cordial )?saludos?(?: cordiales)?|atentamente"
    r"|gracias|atenciosamente|(?:com os melhores )?cumprimentos|obrigad[oa]|(?:\w+ )?saluti|grazie"
    r"|(?:met )?(?:\w+ )?groet(?:en|jes)?|(?:med )?(?:\w+ )?(?:hilsen|halsningar)|mvh"
    r"|(?:\w+ )?terveisin|pozdrawiam|z powazaniem|s pozdravem|с уважением|με εκτιμηση)[,.!]*$"
)
_DEVICE = re.compile(
    r"(?:(?:sent|gesendet|envoye|enviad[oa]|inviato|verzonden|verstuurd|skickat|sendt|lahetetty"
    r"|wyslane|отправлено|von meinem|get|obtenir|telecharger|obtener|obter|scarica) (?:\S+ ){0,4})?"
    r"(?:iphone|ipad|android|galaxy|samsung|blackberry|huawei|outlook|ios|windows|smartphone|phone"
    r"|mobile|mail)\w*(?: (?:device|smartphone|phone|app|10|gesendet|herunterladen|secure email))*"
    r"\.?(?: ?<http\S+)?$"
)
_SENT = re.compile(
    r"sent (?:from|with|via)|gesendet|outlook|^(?:env|inv|ver|ski|sen[d]|lah|wys|от)\w+ "
)
_CONTACT = re.compile(
    r"\w@\w|www\.|https?://|\+\d\d|\b(?:tel|phone|mobile?|fax|[tmp])\b[.: ]+[\d(]"
)
_PROSE = re.compile(r"\?(?:\s|$)|[;{}=]$|^p\.?s\b|\b(?:i|my|ich|meine?|je|mon)\b[ ']\w\w")
_MESSAGE = re.compile(
    r"\b(?:e-?mails?|message|communication|transmission|nachricht|courriel|mensaje|correo|mensagem"
    r"|messaggio|bericht|meddelande|wiadomosc)\b"
)
_LEGAL = [
    re.compile(cue)
    for cue in (
        r"confiden[tcz]|vertraulich|vertrouwelijk|riservat|konfiden|poufn",
        r"privileg|prohibit|unauthori|disclos|gestattet|unbefugt|interdit|prohibid|proibid|vietat",
        r"recipient|addressee|intended (?:sole|only)|adressat|empfanger|destina[td]|geadresseerde",
        r"in error|by mistake|irrtum|par erreur|por error|por engano|per errore|abusievelijk",
        r"the sender|absender|expediteur|remitente|remetente|mittente|afzender",
        r"virus|liability|haftung",
    )
]
_STOCK_NOTICE = re.compile(
    r"(?:please )?(?:consider|think (?:of|about)) the environment before print"
    r"|\W*(?:caution|warning|external)\b.{0,50}(?:originated|came|sent) from outside"
    r"|.{0,80}\bregistered in (?:england|scotland|ireland)\b.{0,60}\d{6}"
)
_DIVIDER = re.compile(r"[-_=*—]{2,}$")
_MOST_LINES, _LONGEST_LINE = 12, 100


def mark_footers(lines: list[Line]) -> None:
    """Each stretch between quotes has its own."""
    filled = [line for line in lines if line.kind or line.text.strip()]
    if len(filled) < 2:
        return
    for _, paragraph in groupby(lines, lambda line: not line.kind and bool(line.text.strip())):
        _mark_notice([line for line in paragraph if not line.kind and line.text.strip()], filled)
    for is_read, stretch in groupby(filled, lambda line: line.kind in (None, "notice")):
        if is_read:
            _mark_signature([line for line in stretch if not line.kind])


def _mark_notice(paragraph: list[Line], filled: list[Line]) -> None:
    texts = [fold_spelling(line.text) for line in paragraph]
    for line, text in zip(paragraph, texts, strict=True):
        if _STOCK_NOTICE.match(text):
            line.kind = "notice"
    # The request may stand right above a notice, and may itself speak of confidential mail.
    first = next(line for line in filled[:3] + filled[:1] if line.kind != "markup")
    for start, text in enumerate(texts):
        if paragraph[start] is not first and (_MESSAGE.search(text) or _LEGAL[0].search(text)):
            rest = " ".join(texts[start:])
            is_legal = sum(bool(cue.search(rest)) for cue in _LEGAL) >= 2
            if is_legal and _MESSAGE.search(rest) and not _PROSE.search(rest):
                mark(paragraph[start:], "notice")
            return


def _mark_signature(lines: list[Line]) -> None:
    """`lines` are not blank. The first is never a signature."""
    lines = lines[1:][-2 * _MOST_LINES :]
    texts = [fold_spelling(line.text).strip() for line in lines]
    for line, text in zip(lines, texts, strict=True):
        if len(text) < _LONGEST_LINE and _DEVICE.match(text) and _SENT.search(text):
            line.kind = "signature"
    for start, text in enumerate(texts):
        below = texts[start + 1 :]
        if lines[start].text == "-- ":  # RFC 3676, section 4.3
            return mark(lines[start:], "signature")
        if len(text) > _LONGEST_LINE or len(below) > _MOST_LINES:
            continue
        closing, _, name = lines[start].text.partition(", ")
        if _SIGN_OFF.match(text) or _DIVIDER.match(text):
            opens = _is_name(lines[start + 1].text) if below else not text[:1].isalpha()
        elif _is_name(name) and _SIGN_OFF.match(fold_spelling(closing)):
            opens = True
        else:
            opens = " " in text and _is_name(lines[start].text) and any(map(_CONTACT.search, below))
        if opens and not any(len(each) > _LONGEST_LINE or _PROSE.search(each) for each in below):
            return mark(lines[start:], "signature")
    return None


def _is_name(text: str) -> bool:
    """Such as "Ana", "Jan van Dijk", "Accounts team" or "Ana Silva | Example Ltd"."""
    words = re.split("[,|]", text, maxsplit=1)[0].split()
    if not 0 < len(words) <= 4 or words[0].islower() or words[-1][-1] in "?!:;":
        return False
    return sum(map(str.islower, words)) <= 1 and all(word[0].isalpha() for word in words)
