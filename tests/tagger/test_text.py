"""What is read of a text as it arrives, and what is set aside."""

import html
from email.message import EmailMessage

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagwright.rows.dataset import Columns, Rows
from tagwright.tagger.text import TextPreparation

CLEAN = TextPreparation.of(True)
NEW, OLD = "Why was my card declined at the café?", "Your loan is approved."
WHO = "Support <help@example.com>"
GMAIL = f"On Tue, 4 Mar 2025 at 10:12, {WHO} wrote:"
OUTLOOK = f"From: {WHO}\nSent: Tuesday, March 4, 2025 10:12 AM\nTo: Ana\nSubject: RE: Loan"
NOTICE = (
    "This e-mail and any attachments are confidential and may be\nprivileged. If you are not the "
    "intended recipient, please\nnotify the sender."
)


def read(text):
    return " ".join(CLEAN.kept(text).split())


def as_html(text):
    return html.escape(text).replace("\n", "<br>")


ATTRIBUTIONS = [
    GMAIL,
    "On Tue, Mar 4, 2025 at 10:12\u202fAM Support <\nhelp@example.com> wrote:",
    f"On Tue, Mar 4, 2025 at 10:12 AM {WHO}\nwrote:",
    f"> On Mar 4, 2025, at 10:12, {WHO} wrote:\n>",
    "On 3/4/25 10:12, Support wrote:",
    "On Tuesday, Support wrote:",
    "Support Team wrote:",
    "On 4 March, the support team wrote:",
    f"Quoting {WHO}:",
    "Am Di., 4. März 2025 um 10:12 Uhr schrieb Support <\nhelp@example.com>:",
    "Am 04.03.25 um 10:12 schrieb Support:",
    f"Le mar. 4 mars 2025 à 10:12, {WHO} a écrit\xa0:",
    f"El mar, 4 mar 2025 a las 10:12, {WHO} escribió:",
    "Il 04/03/25 10:12, Support ha scritto:",
    "Op 4 mrt. 2025 om 10:12 heeft Support het volgende geschreven:",
    "W dniu 4.03.2025 o 10:12, Support pisze:",
    f"вт, 4 мар. 2025 г. в 10:12, {WHO}:",
    f"2025年3月4日(火) 10:12 {WHO}:",
    f"{WHO} 于2025年3月4日周二 10:12写道：",
]
FIELDS = [
    OUTLOOK,
    f"-----Original Message-----\n{OUTLOOK}",
    "-----Original Message-----",
    f"---- On Tue, 04 Mar 2025 10:12:00 +0000 {WHO} wrote ----",
    f">>> {WHO} 3/4/2025 10:12 AM >>>",
    f"Gesendet: Dienstag, 04. März 2025 um 10:12 Uhr\nVon: {WHO}\nAn: Ana\nBetreff: Re: x",
    f"{'_' * 32}\n{OUTLOOK}",
    "*From:* Support\n*Sent:* 4 March\n*To:* Ana\n*Subject:* RE: Loan",
    "-----Ursprüngliche Nachricht-----\nVon: Support\nGesendet: Dienstag\nAn: Ana\nBetreff: AW: x",
    f"De\xa0: {WHO}\nEnvoyé\xa0: mardi 4 mars 2025\nÀ\xa0: Ana\nObjet\xa0: RE: Prêt",
    "De: Support\nEnviado el: martes\nPara: Ana\nAsunto: RE: Préstamo",
    "发件人：Support\n发送时间：2025年3月4日\n收件人：Ana\n主题：Re: 贷款",
    f"---------- Forwarded message ---------\nFrom: {WHO}\nDate: 4\nSubject: Re: x\nTo: <a@b.c>",
    f"-------- Forwarded Message --------\nSubject: \tRe: x\nDate: 4\nFrom: \t{WHO}\nTo: Ana",
    f"Begin forwarded message:\n\nFrom: {WHO}\nSubject: Re: x\nDate: 4 March 2025\nTo: Ana",
]
FOOTERS = [
    "-- \nana\nmy own words?",
    "--\nAna Silva\nExample Ltd",
    "Best regards,\nAna Silva\nHead of Accounts | Example Ltd\nTel: +44 20 7946 0000",
    "Thanks,\n\nAna",
    "Kind regards, Ana",
    "Mit freundlichen Grüßen\nDr. Jan van Dijk\nBeispiel GmbH",
    "Cordialement,\nAna",
    "Kind regards / Mit freundlichen Grüßen\nAna Silva",
    "The information contained herein is confidential, and is intended solely for the addressee.",
    "This email is confidential.\n\nIf you have it in error, tell the sender.\n\nNo liability.",
    "This email has been checked for viruses by Example.",
    "[cid:image001.png@01D9A1B2.3C4D5E60]",
    "Ana Silva\nAccounts\nwww.example.com",
    "Sent from my iPhone",
    "Sent from my Samsung Galaxy smartphone.",
    "Sent from Mail for Windows 10",
    "Get Outlook for iOS<https://example.com/app>",
    "Von meinem iPhone gesendet",
    "Envoyé de mon iPad",
    NOTICE,
    f"CONFIDENTIALITY NOTICE\n{NOTICE}",
    f"DISCLAIMER:\n\n{NOTICE}",
    f"{'_' * 20}\n{NOTICE}",
    f"Regards,\nAna\n\n{NOTICE}\n\nPlease consider the environment before printing this email.",
    "Diese E-Mail enthält vertrauliche Informationen. Wenn Sie nicht der richtige Adressat sind, "
    "informieren Sie bitte den Absender.",
    "Ce message est confidentiel ; si vous l'avez reçu par erreur, merci de le détruire.",
]
PAGES = [
    f"<!DOCTYPE html><html><head><title>Loan</title><style>p {{}}</style></head><p>{NEW}",
    f'<div style="display: none">{OLD}</div><script>loan()</script><!-- loan --><p>{NEW}</p>',
    "<table><td>Why was</td><td>my c<b>ar</b>d&nbsp;declined</td></table>at the caf&eacute;?",
    f'<meta charset="latin-1"><p class=MsoNormal>{NEW}<o:p></o:p></p>',
    f'<div dir="ltr">{NEW}</div><div class="gmail_quote"><div class="gmail_attr">{as_html(GMAIL)}'
    f'</div><blockquote class="gmail_quote">{OLD}</blockquote></div>',
    f'{NEW}<br><div class="gmail_signature">ana, who sells loans</div>',
    f'<div>{NEW}</div><blockquote type="cite">{OLD}</blockquote>',
    f"<p>{NEW}</p><p>{as_html(GMAIL)}</p><blockquote>{OLD}</blockquote>",
    f'<div class="moz-cite-prefix">On 3/4/25 10:12, Support wrote:</div><blockquote type="cite">'
    f"{OLD}</blockquote><p>{NEW}</p>",
    f'<div>{NEW}</div><hr><div id="divRplyFwdMsg">{as_html(OUTLOOK)}</div><div>{OLD}</div>',
    f'<div>{NEW}</div><hr><div id="divRplyFwdMsg"><b>Feladó:</b> Support</div><div>{OLD}</div>',
    f"<div>{NEW}</div><div>{' '.join(NOTICE.split())}</div>",
    f'<div style="max-height: 0px; overflow: hidden">{OLD}</div><p>{NEW}</p>',
    "<div>" * 5000 + NEW + "</i>" * 5000,
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "below",
    [
        *(f"{each}\n> {OLD}\n>\n>> Earlier" for each in ATTRIBUTIONS),
        *(f"{each}\n\n{OLD}" for each in [*FIELDS, GMAIL]),
        *FOOTERS,
        f"##- Please type your reply above this line -##\n\n{OLD}",
        f"Thanks,\nAna\n\nSent from my iPhone\n\n{GMAIL}\n> {OLD}\n\n{NOTICE}",
    ],
)
def test_only_the_new_text_of_a_mail_is_read(below, newline):
    mail = f"{NEW}\n\n{below}"
    assert read(mail.replace("\n", newline)) == NEW
    if "-- \n" not in mail:
        assert read(f"<div>{as_html(mail)}</div>") == NEW


@pytest.mark.parametrize("page", PAGES, ids=range(len(PAGES)))
def test_only_the_visible_and_new_text_of_html_is_read(page):
    assert read(page) == NEW


@pytest.mark.parametrize("encoding", ["quoted-printable", "base64", "8bit"])
@pytest.mark.parametrize("subtypes", [["plain"], ["html"], ["plain", "html"]])
def test_a_raw_mail_gives_its_subject_and_its_body(encoding, subtypes):
    message, body = EmailMessage(), f"{NEW}\n\n{GMAIL}\n> {OLD}"
    message["From"], message["Subject"] = WHO, "Déclin"
    for subtype in subtypes:
        content = body if subtype == "plain" else f"<p>{as_html(body)}</p>"
        message.add_alternative(content, subtype=subtype, cte=encoding)
    message.add_attachment(OLD, filename="loan.txt")
    assert read(message.as_bytes().decode()) == f"Déclin {NEW}"


@pytest.mark.parametrize("note", ["", "FYI\n\n", "Sent from my iPhone\n\n", "-- \nAna\n"])
@pytest.mark.parametrize("heading", [*FIELDS, f"{GMAIL}\n>"])
def test_a_forward_with_nothing_new_is_read_whole(heading, note):
    prefix = "> " if heading.endswith(">") else ""
    mail = f"{note}{heading}\n{prefix}{NEW}\n{prefix}{OLD}"
    assert read(mail).removeprefix("FYI ") == f"{NEW} {OLD}"


def test_a_greeting_above_a_forward_is_nothing_new():
    assert read(f"Hi Ana,\nsee below.\n\n{OUTLOOK}\n\n{NEW}") == f"Hi Ana, see below. {NEW}"


def test_a_tag_that_typed_text_mentions_hides_nothing():
    assert read("Why is <style> ignored in <b>mail</b>?") == "Why is <style> ignored in mail?"


def test_answers_between_quoted_lines_are_read():
    assert read(f"{GMAIL}\n> Which card?\nThe blue one\n> When?\nToday") == "The blue one Today"


@pytest.mark.parametrize(
    "text",
    [
        "a < b and c > d",
        "if a<b and c>d: R&D; x = &copy",
        "List<String> names = new ArrayList<>();\nvector<int> v;",
        "How do I centre a <div> in a <table>?",
        "<select> does not open",
        'Why is print("<b>hi</b>") not bold?',
        "This fails:\n```\n<div>hi</div>\n```",
        "SELECT 1\n--\nFROM cards;",
        "> is the card blocked\nyes it is",
        "The app says:\n> card declined\nWhat now?",
        "On 4 March 2025 the bank wrote:\nyour card is blocked",
        "From: London\nTo: Paris\nDate: 4 March 2025\n\nPlease refund the ticket",
        "Name: Ana\nProblem: card declined\n\nPlease help",
        "Hello\nThanks",
        "Hi,\nThis email was sent in error to the wrong recipient, please recall it",
        "Hello\nThanks,\nCancel my card",
        "Hello\nThanks\nRefund please",
        "Hello\nBest regards,\nAna\nPS: please close the account",
        "Hello,\n\nSent from my iPhone but the money never arrived",
        "Hello,\n\nI got a confidential message by mistake, and I am not its recipient.",
        "Hello,\n\nAn unauthorised email was sent and the recipient was charged twice.",
        "Hello,\nPayment failed\nSee https://example.com/error",
        "Steps\n-----\nOpen Settings\nIt crashes",
        "It fails.\n\n---\nSteps To Reproduce\nOpen the app and tap the card",
        "Please change the address to\nAna Silva\n12 High St\nana@example.com",
        "Hello,\n\nServer Down\nwrite to ops@example.com for all the logs",
        "Two problems\n---\nCard declined\nPin blocked",
        "Sent from my iPhone",
    ],
)
def test_other_text_stays_as_it_is(text):
    assert (CLEAN.kept(text), CLEAN.set_aside(text)) == (text, [])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("ca\xadrd\u200b de\u2060cli\u200dned\ufeff\u202c\0", "card declined"),
        ("Crédit REFUSÉ, Łódź, Straße, İzmir", "credit refuse, lodz, strasse, izmir"),
        ("cre\u0301dit ｃａｒｄ can’t", "credit card can't"),
        ("Η κάρτα μας χάθηκε, προϊόν", "Η ΚΑΡΤΑ ΜΑΣ ΧΑΘΗΚΕ, ΠΡΟΪΟΝ"),
        ("Ещё", "еще"),
        ("بِطَاقَة", "بطاقة"),
    ],
)
@pytest.mark.parametrize("cleans", [True, False])
def test_spellings_of_one_text_are_read_alike(one, other, cleans):
    assert TextPreparation.of(cleans).prepare(one) == CLEAN.prepare(other)


@pytest.mark.parametrize(
    "text", ["می\u200cخواهم", "क्\u200dष कुल", "👩\u200d💻", "мой", "ガス", "카드"]
)
def test_marks_and_joiners_that_a_script_needs_stay(text):
    assert CLEAN.prepare(text) == text


def test_what_is_set_aside_is_named_unless_cleaning_is_off():
    mail = f"<p>{as_html(NEW + chr(10))}Regards,<br>Ana<p>{NOTICE}<p>{as_html(GMAIL)}<p>{OLD}</p>"
    kinds, texts = zip(*CLEAN.set_aside(mail), strict=True)
    assert kinds == ("markup", "signature", "notice", "headers", "quote")
    assert (texts[0], texts[1], texts[4]) == ("<p> <br>", "Regards,\nAna", OLD)
    whole = TextPreparation.of(False)
    assert (whole.kept(mail), whole.set_aside(mail)) == (mail, [])


def test_an_empty_text_cell_takes_the_rows_other_text():
    cells = {"title": ["Lost", "Pin", None], "body": ["<p> </p>", "Help", None], "plan": [None] * 3}
    columns = Columns(0, categorical=("plan",), text=("title", "body"))
    strings = CLEAN.apply(columns, Rows(np.zeros((3, 0)), cells)).strings
    assert strings == cells | {"title": ["lost", "pin", None], "body": ["lost", "help", None]}


SCRAPS = [
    *("<p>", "</div>", "<html>", "</html>", "<!--", "<pre>", "<script>", "&#0;", "\0", "\ud800"),
    *("\n", "\n\n", "> ", "-- ", ", ", "é", "MIME-Version: 1.0\n", "Subject: =?x?b?a?=\n"),
    *("Content-Type: multipart/mixed; boundary=a\n", "--a\n", "Content-Type: text/html; charset="),
    *("idna", "Content-Transfer-Encoding: base64\n", GMAIL, OUTLOOK, NOTICE, "Thanks", "Ana"),
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(SCRAPS), max_size=12).map("".join))
def test_any_text_can_be_prepared(text):
    assert all(word in CLEAN.kept(text) for word in CLEAN.as_written(text).values())
    assert all(part.text for part in CLEAN.set_aside(text))
