"""Finds signatures and legal notices. The patterns are for folded text.

Losing a line of the request costs more than reading a signature, so each rule asks for two signs.
"""

import re
from itertools import groupby

from tagwright.tagger.text.folding import fold_spelling
from tagwright.tagger.text.lines import Line, mark

_REGARDS = re.compile(
    r"(?:(?:\S+ ){0,3}regards|(?:best|warm|warmest) wishes|all the best"
    r"|(?:yours )?(?:sincerely|faithfully|truly)(?: yours)?|(?:mit )?(?:\w+ )?grue?sse?n?|mfg"
    r"|(?:bien )?cordialement|bien a vous|(?:\w+ )?salutations|(?:\w+ ){0,2}saludos?(?: cordiales)?"
    r"|atentamente|atenciosamente|(?:\w+ ){0,3}cumprimentos|(?:\w+ )?saluti|mvh|pozdrawiam"
    r"|(?:me[td] )?(?:\w+ )?(?:groet(?:en|jes)?|hilsen|halsningar|terveisin)|z powazaniem"
    r"|s pozdravem|с уважением|με εκτιμηση)(?: ?[/|] .{1,60})?[,.!]*$"
)
# These may be the request itself, and close a mail only above a name.
_THANKS = re.compile(
    r"(?:(?:many |vielen |muchas )?(?:thanks|thank you|danke?|merci|gracias|grazie|obrigad[oa])"
    r"(?: in advance| again)?|best|cheers|br|lg|vg)[,.!]*$"
)
_DIVIDER = re.compile(r"[-_=*—]{2,}$")
_DEVICE = re.compile(
    r"(?:sent (?:from|with|via)|gesendet|envoye|enviad[oa]|inviato|verzonden|verstuurd|skickat"
    r"|sendt|lahetetty|wyslane|отправлено|von meinem|(?:get|obt\w+|telecharger|scarica) outlook)"
    r" (?:\S+ ){0,4}(?:iphone|ipad|android|galaxy|samsung|blackberry|huawei|outlook|ios|windows"
    r"|smartphone|phone|mobile|mail)\w*(?: (?:device|phone|smartphone|app|10|gesendet|secure))*"
    r"(?: email)?\.?(?: ?<http\S+)?$"
)
_CONTACT = re.compile(r"\w@\w|www\.|\+\d\d|\b(?:tel|phone|mobile?|fax|[tmp])\b[.: ]+[\d(]")
_IN_NAMES = re.compile(r"\b(?:v[ao]n|de[lnr]?|d[aiu]|la|of|team|department|support|service)\b")
_PROSE = re.compile(r"(?:^| )(?:[a-z]+,? ){3}|(?:^| )[a-z]+ [a-z]+[.!]$")
_PERSONAL = re.compile(r"\?(?:\s|$)|^p\.?s\b|\b(?:i|my|ich|meine?|je|mon)\b[ ']\w\w")
_MESSAGE = "mail|messag|mensa|communicat|transmis|richt|courriel|correo|meddel|wiadom|recipient"
_THIS_MESSAGE = re.compile(
    r"\b(?:this|diese[rs]?|cet?|est[ea]|quest[oa]|presente?|dit|deze|detta|ta|intended)"
    rf" (?:\w+ )?(?:e-?|nach|be)?(?:{_MESSAGE})|\binformation (?:contained|transmitted)"
)
_LEGAL = [
    re.compile(cue)
    for cue in (
        r"confiden[tcz]|vertraulich|vertrouwelijk|riservat|konfiden|poufn",
        r"privileg|prohibit|unauthori|disclos|gestattet|unbefugt|interdit|prohibid|proibid|vietat",
        r"recipient|addresse[ed]|intended (?:sole|only)|adress[ae]|empfanger|destina[td]",
        r"in error|by mistake|irrtum|par erreur|por error|por engano|per errore|abusievelijk",
        r"the sender|absender|expediteur|remitente|remetente|mittente|afzender|delete it",
        r"virus|liability|haftung",
    )
]
_STOCK_NOTICE = re.compile(
    r"\W*(?:(?:legal |e-?mail )?disclaimer|(?:confidentiality|legal) (?:notice|note))\W*$"
    r"|(?:please )?(?:consider|think (?:of|about)) the environment before print"
    r"|\W*(?:caution|warning|external)\b.{0,50} from (?:outside|an external)"
    r"|\W*you don't often get email from|you received this message because"
    r"|to unsubscribe from this|\[cid:\S+\]$"
    r"|this (?:e-?mail|message) (?:has been|was) (?:checked|scanned) for viruses"
    r"|.{0,80}\bregistered in (?:england|scotland|ireland)\b.{0,60}\d{6}"
)
# Most texts have no footer, which these show far sooner than the rules do.
_HINTS = (*_MESSAGE.split("|"), "@", "www.", "registered in", "contained", "transmitted")
_HINTING_LINE = re.compile(
    "|".join(each.pattern.removesuffix("$") for each in (_REGARDS, _THANKS, _DIVIDER, _DEVICE))
    + r"|.{0,40}(?:\d\d\d|disclaimer|notice|note|environment|outside)"
)
_MOST_LINES, _LONGEST_LINE = 12, 120


def mark_footers(lines: list[Line]) -> None:
    """Each stretch between quotes has its own."""
    whole = fold_spelling("\n".join([line.text.strip() for line in lines if not line.kind]))
    if not any(map(whole.__contains__, _HINTS)) and not any(
        map(_HINTING_LINE.match, whole.split("\n"))
    ):
        return
    for is_read, run in groupby(lines, lambda line: line.kind is None):
        stretch = list(run)
        filled = [line for line in stretch if line.text.strip()]
        if not is_read:
            continue
        _mark_notices(stretch)
        for line in filled:
            text = fold_spelling(line.text[:_LONGEST_LINE]).strip()
            if _STOCK_NOTICE.match(text):
                line.kind = "notice"
            elif _DEVICE.match(text):
                line.kind = "signature"
        _mark_signature([line for line in stretch if not line.kind])


def _mark_notices(lines: list[Line]) -> None:
    """A notice may start right below the request, and run over several paragraphs."""
    notice: list[Line] = []
    cues: set[re.Pattern[str]] = set()
    for _, run in groupby(lines, lambda line: not line.text.strip()):
        paragraph = list(run)
        texts = [fold_spelling(line.text).strip() for line in paragraph]
        if not texts[0]:
            continue
        starts = (at for at, text in enumerate(texts) if _opens_notice(text))
        start = next(starts, 0 if notice else len(texts))
        text = " ".join(texts[start:])
        found = {cue for cue in _LEGAL if cue.search(text)}
        if not found or _PERSONAL.search(text):
            notice, cues = [], set()
            continue
        notice += paragraph[start:]
        cues |= found
        if len(cues) >= 2:
            mark(notice, "notice")
            del notice[:-1]


def _opens_notice(text: str) -> bool:
    return bool(_THIS_MESSAGE.search(text) and not _PERSONAL.search(text))


def _mark_signature(stretch: list[Line]) -> None:
    places = [at for at, line in enumerate(stretch) if line.text.strip()]
    for start in range(max(len(places) - 2 * _MOST_LINES, 0), len(places)):
        first, *below = (stretch[at].text for at in places[start:])
        above = stretch[places[start] - 1].text.strip() if start else None
        # The first is the delimiter of RFC 3676, section 4.3.
        if first == "-- " or (_opens_signature(first, above, below) and _are_details(below)):
            mark(stretch[places[start] :], "signature")
            return


def _opens_signature(line: str, above: str | None, below: list[str]) -> bool:
    """`above` is None for the text's first line."""
    if len(line) > _LONGEST_LINE:
        return False
    text = fold_spelling(line).strip()
    if _REGARDS.match(text):
        return bool(below) or above is not None
    if above is None:
        return False
    if _THANKS.match(text):
        return bool(below) and _is_name(below[0])
    closing, name = text.partition(", ")[0], line.partition(", ")[2]
    if _REGARDS.match(closing) or _THANKS.match(closing):
        return _is_name(name)
    # A rule may underline a heading, and an address may be what the request is about.
    is_apart = above[-1:] in ".!?" or (text == "--" and not above.endswith(":"))
    if not is_apart or any(map(_PROSE.search, below[:3])):
        return False
    if _DIVIDER.match(text):
        return not below or _is_name(below[0])
    return " " in text and _is_name(line) and any(_CONTACT.search(each.lower()) for each in below)


def _are_details(lines: list[str]) -> bool:
    """Whether they could be a name, a position and an address."""
    return len(lines) <= _MOST_LINES and not any(
        len(line) > _LONGEST_LINE or _PERSONAL.search(line.lower()) for line in lines
    )


def _is_name(text: str) -> bool:
    """Such as "Ana", "Jan van Dijk", "Accounts team" or "Ana Silva | Example Ltd"."""
    words = _IN_NAMES.sub("", re.split("[,|]", text, maxsplit=1)[0]).split()
    if not 0 < len(words) <= 4 or words[-1][-1] in "?!:;":
        return False
    return all(word[0].isalpha() and not word.islower() for word in words)
