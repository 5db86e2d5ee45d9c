"""Text as it really arrives: `python -m benchmarks.messy_text [PART...]`.

The parts are spellings, columns, copies, refusals and cost. The first needs the extra `encoders`.
"""

import html
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from email.message import EmailMessage
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from joblib import Parallel, delayed

from benchmarks.harness import data_folder, fastest, print_table
from benchmarks.labelled import text_records
from tagwright import Tagger, train
from tagwright.errors import InvalidInputError
from tagwright.readers import read_file, read_inline
from tagwright.tagger.text import TextPreparation
from tagwright.training.leaks import check_leaks
from tagwright.training.near_copies import near_copy_groups

WROTE = "On Tue, 4 Mar 2025 at 10:12, Support <help@example.com> wrote:"
FIELDS = "Von: Support\nGesendet: Dienstag, 4. März 2025 10:12\nAn: Ana\nBetreff: AW: Anfrage"
FOOTER = (
    "Kind regards,\nAna Silva\nExample Ltd\n\nThis e-mail is confidential. If you are not the "
    "intended recipient, please tell the sender and delete it."
)
NAMES = [start + end for start in ("An", "Bo", "Ca", "De", "Fi") for end in ("na", "ris", "ton")]


def _raw_mail(text: str, _: str) -> str:
    message = EmailMessage()
    message["From"], message["Subject"] = "ana@example.com", "Question"
    message.set_content(text, cte="base64")
    return message.as_string()


# From a request and an earlier one to what arrives.
SPELLINGS: dict[str, Callable[[str, str], str]] = {
    "Clean": lambda text, _: text,
    "HTML": lambda text, _: f"<style>p {{ margin: 0 }}</style><p>{html.escape(text)}</p>",
    "Gmail reply": lambda text, old: f"{text}\n\n{WROTE}\n> {old}",
    "Outlook reply, in German": lambda text, old: f"{text}\n\n{FIELDS}\n\n{old}",
    "HTML reply": lambda text, old: (
        f'{html.escape(text)}<blockquote type="cite">{old}</blockquote>'
    ),
    "Forward": lambda text, _: f"-----Original Message-----\n{FIELDS}\n\n{text}",
    "Raw mail, with a subject": _raw_mail,
    "Signature and notice": lambda text, _: f"{text}\n\n{FOOTER}",
    "Soft hyphens": lambda text, _: text.replace("a", "a\xad"),
    "Accents and capitals": lambda text, _: text.replace("e", "é").upper(),
}


def banking() -> tuple[list[dict], list[dict]]:
    records = text_records("banking")
    return [r for r in records if r["fold"] < 16], [r for r in records if r["fold"] >= 16]


def fit(records: list[dict], columns: tuple[str, ...] = ("text",), **spec: object) -> Tagger:
    inputs = [{name: record[name] for name in columns} for record in records]
    return train(records=inputs, labels=[r["labels"] for r in records], n_jobs=1, **spec)


def counts(tagger: Tagger, records: list[dict], **options: float) -> tuple[int, int, int]:
    """The labels that are right, given and true."""
    inputs = [{name: record[name] for name in tagger.columns.text} for record in records]
    given = [set(row.labels) for row in tagger.predict(records=inputs, **options).predictions]
    true = [set(record["labels"]) for record in records]
    return (
        sum(map(len, map(set.intersection, given, true))),
        sum(map(len, given)),
        sum(map(len, true)),
    )


def micro_f1(tagger: Tagger, records: list[dict]) -> str:
    right, given, true = counts(tagger, records)
    return f"{2 * right / (given + true):.3f}"


def _spelled(records: list[dict], names: list[str]) -> list[dict]:
    return [
        record | {"text": SPELLINGS[names[i % len(names)]](record["text"], records[i - 7]["text"])}
        for i, record in enumerate(records)
    ]


def _by_spelling(encoder: str | None, seen: list[str], prepares: bool) -> list[str]:
    training, test = banking()
    unprepared = patch.object(TextPreparation, "prepare", lambda _, text: text)
    with nullcontext() if prepares else unprepared:
        tagger = fit(_spelled(training, seen), encoder=encoder)
        return [micro_f1(tagger, _spelled(test, [name])) for name in SPELLINGS]


def spellings() -> None:
    runs = {
        "Not prepared": (None, ["Clean"], False),
        "Trained on clean": (None, ["Clean"], True),
        "Trained on all": (None, list(SPELLINGS), True),
        "Encoder, on clean": ("english", ["Clean"], True),
        "Encoder, on all": ("english", list(SPELLINGS), True),
    }
    figures = Parallel(2)(delayed(_by_spelling)(*run) for run in runs.values())
    print_table(["Micro-F1 on banking", *runs], zip(SPELLINGS, *figures, strict=True))


def columns() -> None:
    papers = text_records("arxiv")[:2000]
    kinds = [("title", "text"), ("text",), ("title",)]
    both, *alone = Parallel(2)(delayed(fit)(papers[::2], kind) for kind in kinds)
    test = papers[1::2]
    rows = [
        [name, micro_f1(both, [paper | {empty: None} for paper in test]), micro_f1(tagger, test)]
        for name, empty, tagger in zip(("Abstract", "Title"), kinds[0], alone, strict=True)
    ]
    print_table(["arXiv rows with only", "A model of both", "A model of that column"], rows)


def _on_copies(n_templates: int, n_copies: int) -> list[object]:
    generator, (training, test) = np.random.default_rng(0), banking()

    def filled(record: dict) -> dict:
        text = f"{record['text']} ref {generator.integers(10**5)} {generator.choice(NAMES)}"
        return record | {"text": text} if n_copies > 1 else record

    templates = [training[i] for i in generator.permutation(len(training))[:n_templates]]
    tagger = fit([filled(record) for record in templates * n_copies])
    new = list(map(filled, test))
    right, given, _ = counts(tagger, new, precision=0.9)
    delivered = f"{right / given:.3f}" if given else "not offered"
    reported = f"{tagger.info.report.metrics.micro_f1:.3f}"
    return [len(templates), n_copies, reported, micro_f1(tagger, new), delivered]


def copies() -> None:
    rows = Parallel(2)(delayed(_on_copies)(*each) for each in ((2000, 1), (100, 4), (200, 8)))
    print_table(["Texts", "Copies", "Reported micro-F1", "On new rows", "Precision at 0.9"], rows)


def _refusal(path: Path) -> str:
    try:
        check_leaks(read_file(path))
    except InvalidInputError as error:
        is_new = error.code == "label_leak" or "empty_tags" in error.detail
        return "refused" if is_new else "needs options"
    return "accepted"


def refusals() -> None:
    patterns = ("texts/*.gz", "exports/*", "files/csv/*", "files/mulan/*.arff", "messy/*")
    paths = sorted(path for each in patterns for path in data_folder().glob(each) if path.is_file())
    found = dict(zip(paths, Parallel(2)(map(delayed(_refusal), paths)), strict=True))
    refused = [f"{path.parent.name}/{path.name}" for path in paths if found[path] == "refused"]
    row = [sum(each == "accepted" for each in found.values()), ", ".join(refused)]
    print_table(["Files accepted", "Refused for a leak or for untagged rows"], [row])


def _costs() -> Iterator[list[str]]:
    prepare, (training, test) = TextPreparation.of(True).prepare, banking()
    tagger = fit(training)
    for name, form in (("A plain text", "{}"), ("A plain text of three lines", "Hi,\n\n{}")):
        texts = [form.format(record["text"]) for record in test]
        own, whole = fastest(
            lambda texts=texts: list(map(prepare, texts)),
            lambda texts=texts: [tagger.predict(texts=[text]) for text in texts],
        )
        yield [name, f"{own / whole:.1%} of a one-row prediction"]
    for name, unit in (("Nested markup", "<div><b></i>"), ("Quoted mail", f"{WROTE}\n> a\n")):
        short, long = fastest(*(partial(prepare, f"<br>{unit * n}") for n in (2000, 20_000)))
        yield [f"{name}, ten times as long", f"{long / short:.1f} times the time"]
    picks = np.random.default_rng(0).integers(len(training), size=(100_000, 2))
    pairs = [(training[a], training[b]) for a, b in picks]
    texts = [f"{a['text']} {b['text']}" for a, b in pairs]
    labels = [sorted({*a["labels"], *b["labels"]}) for a, b in pairs]
    dataset = read_inline(texts=texts, labels=labels)
    [own] = fastest(partial(near_copy_groups, dataset.rows, dataset.columns), rounds=1)
    [job] = fastest(partial(train, texts=texts[:10_000], labels=labels[:10_000]), rounds=1)
    yield ["Near copies among 100,000 rows", f"{own:.1f} s; a job on a tenth of them, {job:.0f} s"]


def cost() -> None:
    print_table(["Step", "Cost"], _costs())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (spellings, columns, copies, refusals, cost)}
    for name in sys.argv[1:] or parts:
        parts[name]()
        print()
