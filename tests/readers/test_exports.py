"""One data set as other tools export it. A reading gives that data set or a refusal."""

import csv
import io
import json
import random
import re

import numpy as np
import pandas as pd
import pytest

from tagwright.errors import InvalidInputError
from tagwright.readers import align, read_rows, stream_records
from tests.support.files import judgements, numbers, ods, parquet_file, tags, warned, xls, xlsx

NAMES = ["billing", "C#", "login", "café"]


def tickets(seed, names=NAMES, fewest=1):
    rng = random.Random(seed)
    sets = [[name] for name in names] + [names[:3], names[1:3]]
    sets += [rng.sample(names, rng.randint(fewest, 3)) for _ in range(rng.randint(4, 20))]
    rng.shuffle(sets)
    return [(f"it's ticket {i}, and naïve to ask", chosen) for i, chosen in enumerate(sets)]


def table(header, rows, delimiter=","):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows([header, *rows])
    return file.getvalue()


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def in_cells(spell):
    return lambda data: (["text", "tags"], [[text, spell(names)] for text, names in data])


def spread(header, padding=""):
    return lambda data: (
        header,
        [[text, *names, *[padding] * (3 - len(names))] for text, names in data],
    )


def choices(names):
    return names[0] if len(names) == 1 else {"choices": names}


def task(number, text, *annotations):
    return {"id": number, "data": {"text": text}, "annotations": annotations, "project": number % 3}


def annotation(names, cancelled=False):
    return {"id": 5, "was_cancelled": cancelled, "result": [{"value": {"choices": names}}]}


def taxonomy(paths):
    return {"result": [{"value": {"taxonomy": paths}}]}


def class_labels(data, feature):
    names = sorted({name for _, chosen in data for name in chosen})
    columns = {
        "text": [t for t, _ in data],
        "labels": [[names.index(n) for n in c] for _, c in data],
    }
    features = {
        "text": {"dtype": "string"},
        "labels": feature({"names": names, "_type": "ClassLabel"}),
    }
    return parquet_file(columns, {"huggingface": json.dumps({"info": {"features": features}})})


def cats(data):
    names = sorted({name for _, chosen in data for name in chosen})
    return [
        {"text": t, "cats": {name: float(name in chosen) for name in names}} for t, chosen in data
    ]


TABLES = {
    "json": in_cells(json.dumps),
    "repr": in_cells(repr),
    "tuple": in_cells(lambda names: repr(tuple(names))),
    "set": in_cells(lambda names: f"{{{repr(names)[1:-1]}}}" if names else "set()"),
    "frozenset": in_cells(lambda names: f"frozenset({names!r})"),
    "numpy strings": in_cells(lambda names: repr(list(np.array(names)))),
    "numpy str": in_cells(lambda names: str(np.array(names))),
    "numpy repr": in_cells(lambda names: repr(np.array(names, object))),
    "R": in_cells(lambda names: f"c({json.dumps(names)[1:-1]})" if names else "character(0)"),
    "postgres": in_cells(
        lambda names: "{" + ",".join(f'"{n}"' if " " in n else n for n in names) + "}"
    ),
    "objects": in_cells(lambda names: json.dumps([{"id": 7, "name": name} for name in names])),
    "python objects": in_cells(lambda names: repr([{"tag_name": n, "old": None} for n in names])),
    "truths": in_cells(lambda names: repr(dict.fromkeys(names, True) | {"never": False})),
    "numpy truths": in_cells(
        lambda names: repr(dict.fromkeys(names, np.True_) | {"never": np.False_})
    ),
    "a class around them": in_cells(lambda names: f"Counter({dict.fromkeys(names, 1)})"),
    "instances": in_cells(lambda names: f"[{', '.join(f'Label(name={n!r})' for n in names)}]"),
    "sharepoint": in_cells(";#".join),
    "valued objects": in_cells(
        lambda names: json.dumps(
            [
                {"name": name, "value": int(name in names)}
                for name in dict.fromkeys([*names, *NAMES])
            ]
        )
    ),
    "scored objects": in_cells(
        lambda names: json.dumps(
            [{"label": name, "score": float(name in names)} for name in [*names, "never"]]
        )
    ),
    "bytes": in_cells(lambda names: repr([name.encode() for name in names])),
    "keys": in_cells(lambda names: repr(dict.fromkeys(names).keys())),
    "encoded twice": in_cells(lambda names: json.dumps(json.dumps(names))),
    "no brackets": in_cells(lambda names: repr(names)[1:-1]),
    "wrapped": in_cells(lambda names: json.dumps({"n": 2, "nodes": [{"name": n} for n in names]})),
    "escaped angle brackets": in_cells(lambda names: "".join(f"&lt;{n}&gt;" for n in names)),
    "merged cells": lambda data: (
        ["id", "text", "tag"],
        [
            ["", "", n] if k else [i, t, n]
            for i, (t, c) in enumerate(data)
            for k, n in enumerate(c or [""])
        ],
    ),
    "angle brackets": in_cells(lambda names: "".join(f"<{name}>" for name in names)),
    "fenced": in_cells(lambda names: f"|{'|'.join(names)}|"),
    "full-width comma": in_cells("，".join),
    "full-width semicolon": in_cells("；".join),
    "enumeration comma": in_cells("、".join),
    "hash": in_cells("#".join),
    "doccano": lambda data: (
        ["id", "text", "label", "Comments"],
        [[i, t, "#".join(names), ["see me"] * (i % 2)] for i, (t, names) in enumerate(data)],
    ),
    "repeated columns": spread(["Summary", "Labels", "Labels", "Labels"]),
    "through pandas": spread(["Summary", "Labels", "Labels.1", "Labels.2"]),
    "numbered columns": spread(["text", "tag_1", "tag_2", "tag_3"], "None"),
    "indexed columns": spread(["text", "tags/0", "tags/1", "tags/2"], "0"),
    "nameless columns": spread(["text", "tags", "", ""]),
    "jira": lambda data: (
        ["Summary", "Issue key", "Status", "Labels", "Labels", "Labels", "Comment", "Comment"],
        [
            [t, f"A-{i}", "Done", *c, *[""] * (3 - len(c)), "ok", ""]
            for i, (t, c) in enumerate(data)
        ],
    ),
    "one row a tag": lambda data: (
        ["ticket_id", "text", "tag", "score"],
        [[i, t, n, len(n)] for i, (t, names) in enumerate(data) for n in names or [""]],
    ),
    "one row a tag, with the tag's own columns": lambda data: (
        ["tag_id", "tag", "tag_description", "ticket_id", "text"],
        [
            [sum(n.encode()), n, f"all that is about {n}", i, t]
            for i, (t, names) in enumerate(data)
            for n in names or [""]
        ],
    ),
    "one row a tag, with no id": lambda data: (
        ["text", "tag"],
        [[text, name] for text, names in data for name in names or [""]],
    ),
    "running number": lambda data: (
        ["seq", "text", "tags"],
        [[500 + i, text, ",".join(names)] for i, (text, names) in enumerate(data)],
    ),
    "label studio": lambda data: (
        ["annotation_id", "annotator", "id", "lead_time", "text", "topic"],
        [
            [i + 9, i % 2, i, 1.5, t, c[0] if len(c) == 1 else json.dumps(choices(c))]
            for i, (t, c) in enumerate(data)
        ]
        + [["", "", 99, "", "nobody read this", ""]],
    ),
}
SAVINGS = {
    "csv": lambda header, rows: table(header, rows),
    "windows": lambda header, rows: (
        table(header, rows, ";").replace("\n", "\r\n").encode("utf-8-sig")
    ),
    "unicode text": lambda header, rows: table(header, rows, "\t").encode("utf-16"),
    "xlsx": lambda header, rows: xlsx(header, *([str(cell) for cell in row] for row in rows)),
    "xls": lambda header, rows: xls(header, *([str(cell) for cell in row] for row in rows)),
    "ods": lambda header, rows: ods(header, *([str(cell) for cell in row] for row in rows)),
}
FILES = {
    "label studio": lambda data: json.dumps(
        [task(i, t, annotation(["old"]), annotation(c)) for i, (t, c) in enumerate(data)]
        + [task(98, "skipped", annotation(["old"], True)), task(99, "nobody read this")]
    ),
    "label studio, short": lambda data: json.dumps(
        [
            {
                "text": t,
                "topic": choices(c),
                "id": i,
                "annotator": i % 2,
                "annotation_id": i,
                "lead_time": 2.5,
            }
            for i, (t, c) in enumerate(data)
        ]
        + [{"text": "nobody read this", "id": 99}]
    ),
    "prodigy": lambda data: lines(
        {"text": t, "accept": c, "answer": answer, "options": [{"id": "x"}], "_input_hash": len(t)}
        for answer, part in (("accept", data), ("reject", data[:2]), ("ignore", [("hm", ["old"])]))
        for t, c in part
    ),
    "argilla 1": lambda data: lines(
        {"text": t, "annotation": c, "annotation_agent": "me", "multi_label": True}
        | {"prediction": [{"label": "old", "score": 0.7}]}
        for t, c in [*data, ("nobody read this", None)]
    ),
    "label studio, ground truth": lambda data: json.dumps(
        [
            task(i, t, annotation(c) | {"ground_truth": True}, annotation(["old"]))
            for i, (t, c) in enumerate(data)
        ]
    ),
    "label studio, taxonomy": lambda data: json.dumps(
        [task(i, t, taxonomy([[n] for n in c])) for i, (t, c) in enumerate(data)]
    ),
    "label studio, short, annotated twice": lambda data: json.dumps(
        [
            {"text": t, "topic": choices(names), "id": i, "annotator": who}
            | {"annotation_id": 2 * i + who, "lead_time": 2.5}
            for i, (t, c) in enumerate(data)
            for who, names in enumerate([["old"], c])
        ]
    ),
    "prodigy, numbered options": lambda data: lines(
        {"text": t, "accept": list(range(len(c))), "answer": "accept"}
        | {"options": [{"id": i, "text": name} for i, name in enumerate([*c, "never"])]}
        for t, c in data
    ),
    "argilla, nested": lambda data: json.dumps(
        [
            {"fields": {"text": t}, "suggestions": {"topics": {"value": ["old"]}}}
            | {"responses": {"topics": [{"value": c}, {"value": ["old"], "status": "discarded"}]}}
            for t, c in data
        ]
        + [{"fields": {"text": "nobody read this"}, "responses": {}}]
    ),
    "spacy pairs": lambda data: json.dumps([[r["text"], {"cats": r["cats"]}] for r in cats(data)]),
    "spacy pairs, one a line": lambda data: lines(
        [r["text"], {"cats": r["cats"]}] for r in cats(data)
    ),
    "spacy": lambda data: lines(cats(data)),
    "spacy in parquet": lambda data: parquet_file(pd.DataFrame(cats(data))),
    "null and absent tags": lambda data: lines(
        [{"text": "hm", "tags": None}, *({"text": t, "tags": c} for t, c in data), {"text": "ho"}]
    ),
    "null in parquet": lambda data: parquet_file(
        {"text": ["hm", *(t for t, _ in data)], "tags": [None, *(",".join(c) for _, c in data)]}
    ),
    "class labels": lambda data: class_labels(data, lambda f: {"feature": f, "_type": "List"}),
    "class labels in a list": lambda data: class_labels(data, lambda feature: [feature]),
    "fasttext": lambda data: "".join(
        f"{' '.join('__label__' + n for n in c)} {t}\n" for t, c in data
    ),
    "fasttext from windows": lambda data: "".join(
        f"{t} {' '.join('__label__' + n for n in c)}\r\n" for t, c in data
    ).encode("cp1252"),
}


def content_of(dataset):
    assert dataset.summary.n_features == 1
    (texts,) = dataset.rows.strings.values()
    return list(zip(texts, tags(dataset), strict=True))


def expected(data):
    return [(text, sorted(names)) for text, names in data]


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("kind", ["objects", "doccano", "jira", "one row a tag", "label studio"])
def test_a_table_reads_the_same_however_it_is_saved(read, kind, saving):
    data = tickets(0)
    assert content_of(read(SAVINGS[saving](*TABLES[kind](data)))) == expected(data)


@pytest.mark.parametrize("kind", [*TABLES, *(f"{name} file" for name in FILES)])
def test_what_trains_can_be_tagged_and_evaluated(read, write, kind):
    data = tickets(1)
    content = table(*TABLES[kind](data)) if kind in TABLES else FILES[kind[:-5]](data)
    dataset = read(content)
    assert content_of(dataset) == expected(data)
    assert not warned(dataset, "brackets")
    texts = [text for text, _ in data]
    to_tag = [
        t for batch in stream_records(write(content), dataset.columns) for t in batch.rows["texts"]
    ]
    assert set(to_tag) >= set(texts)
    other = read(table(["body", "tags"], [["some other words", "a"]])).columns
    assert align(dataset, other).strings == {"body": texts}


def test_any_spelling_gives_the_same_dataset_or_a_refusal(read):
    names = [
        "a b",
        "007",
        "1.10",
        "it's",
        "C#",
        "c++",
        "été",
        "退款",
        "jazz (live)",
        "x/y",
        "NA",
        "true",
    ]
    n_read = n_tried = 0
    for seed in range(4):
        rng = random.Random(seed)
        data = tickets(seed, rng.sample(names, 4), fewest=0)
        contents = {
            kind: rng.choice(list(SAVINGS.values()))(*TABLES[kind](data)) for kind in TABLES
        }
        # fastText has no way to write a space in a tag, or a row that has none.
        contents |= {f"{kind} file": FILES[kind](data) for kind in FILES if "fasttext" not in kind}
        for kind, content in contents.items():
            n_tried += 1
            try:
                dataset = read(content)
            except InvalidInputError:
                continue
            assert content_of(dataset) == expected(data), (seed, kind)
            n_read += 1
    assert n_read > 0.9 * n_tried


VECTORS = np.array([[0.5, -1.25, 3e-5], [-2, 0.75, 1]], np.float32)


@pytest.mark.parametrize(
    "spell",
    [
        lambda v: str(v.tolist()),
        str,
        repr,
        lambda v: repr(list(v)),
        lambda v: repr(tuple(v.tolist())),
        lambda v: str(v[None].tolist()),
        lambda v: str(v[None]),
        lambda v: f"DenseVector({v.tolist()})",
        lambda v: "|".join(map(str, v)),
        lambda v: "{" + ",".join(map(str, v)) + "}",
        lambda v: " ".join(map(str, v)),
    ],
)
def test_a_printed_vector_is_numbers_everywhere(read, write, spell):
    content = table(["v", "tags"], [[spell(vector), "a"] for vector in VECTORS])
    dataset = read(content)
    assert dataset.columns.numeric == ("v[0]", "v[1]", "v[2]")
    np.testing.assert_allclose(dataset.rows.numbers, VECTORS, rtol=1e-6)
    sent = read_rows(dataset.columns, records=[{"v": spell(vector)} for vector in VECTORS])
    (batch,) = stream_records(write(content), dataset.columns)
    assert numbers(sent) == batch.rows["features"] == numbers(dataset.rows)


def test_a_shortened_vector_is_refused(read):
    with pytest.raises(InvalidInputError, match=r"Line 2.*not a whole vector"):
        read(table(["v", "tags"], [[str(np.linspace(0, 1, 2000)), "a"]]))


def test_a_printed_object_is_columns(read, write):
    content = table(["meta", "x"], [[{"n": i, "key": f"k{i}", "tags": ["a"]}, 0.5] for i in (3, 1)])
    dataset = read(content, id_column="meta.key")
    assert (dataset.columns.numeric, dataset.ids, tags(dataset)) == (
        ("meta.n", "x"),
        ["k3", "k1"],
        [["a"]] * 2,
    )
    assert next(stream_records(write(content), dataset.columns)).rows["features"] == [
        [3, 0.5],
        [1, 0.5],
    ]


def test_a_path_leads_to_nested_tags(read):
    records = [
        {"x": 1, "reviews": [{"id": 1, "topics": [{"code": "a"}, {"code": "b"}]}]},
        {"x": 2, "reviews": []},
        {"x": 3, "reviews": None},
    ]
    with pytest.raises(InvalidInputError, match=r"Record 1.*label_path"):
        read(json.dumps(records))
    frame = pd.DataFrame(records)
    for content in (json.dumps(records), parquet_file(frame), frame[:2].to_csv(index=False)):
        assert tags(read(content, label_path="reviews.topics.code")) == [["a", "b"], []]
    with pytest.raises(InvalidInputError, match="starts at no column"):
        read(json.dumps(records), label_path="revue.topics")


def test_a_path_unites_lists_of_names_but_not_pairs_of_name_and_score(read):
    responses = lines(
        {"text": "it broke", "q.responses": given, "q.responses.status": ["submitted"]}
        | {"q.suggestion": ["a"]}
        for given in ([["a", "b"]], [["a"], ["c"]])
    )
    with pytest.raises(InvalidInputError, match="label_path to this column's name"):
        read(responses)
    united = [("it broke", ["a", "b"]), ("it broke", ["a", "c"])]
    assert content_of(read(responses, label_path="q.responses")) == united
    nested = task(1, "it broke", taxonomy([["a", "b"], ["c"]]))
    dataset = read(json.dumps([nested]), label_path="annotations.result.value.taxonomy")
    assert tags(dataset) == [["a", "b", "c"]]
    with pytest.raises(InvalidInputError, match="no tag"):
        read(lines([{"x": 1, "tags": [["a", 0.9]]}]), label_path="tags")


@pytest.mark.parametrize("scale", [1, 1000])
def test_a_unix_time_that_orders_the_file_is_no_input(read, scale):
    rows = [[(1_700_000_000 + 977 * i * i) * scale, f"it broke {i} times", "a"] for i in range(30)]
    dataset = read(table(["created_utc", "text", "tags"], rows))
    assert dataset.columns.names == ("text",)
    assert warned(dataset, "'created_utc'")


@pytest.mark.parametrize("null", ["NULL", "\\N", "#N/A"])
def test_a_printed_null_among_tags_gets_advice_that_works(read, null):
    content = table(["x", "tags"], [[0.5, "a"], [1.5, null]])
    assert warned(read(content), f"unknown_labels={null}")
    assert tags(read(content, unknown_labels=null)) == [["a"]]


def follow_advice(read, content):
    options = {}
    for _ in range(4):
        try:
            return read(content, **options), list(options)
        except InvalidInputError as error:
            name, value = re.findall(r"(\w+)=(\S+?)\.?(?: |$)", error.detail)[-1]
        assert name not in options
        options[name] = value
    raise AssertionError(options)


KNOWN = [{"a": 1}, {"a": 0, "b": 1}, {"a": 1, "b": 1}]
WHOLE = [{"a": 1, "b": 0}, {"a": 0, "b": 1}, {"a": 1, "b": 1}]


@pytest.mark.parametrize(
    ("content", "options", "right"),
    [
        ("x,a,b\n.5,1,-1\n2,0,1\n3,1,1\n", ["label_columns", "unknown_labels"], KNOWN),
        ("x,a,b\n.5,1,?\n2,0,1\n3,1,1\n", ["label_columns", "unknown_labels"], KNOWN),
        ("x,a,b\n.5,1,\n2,0,1\n3,1,1\n", ["label_columns", "unknown_labels"], KNOWN),
        ("a,x,b\n1,.5,NA\n0,2,1\n1,3,1\n", ["label_columns", "unknown_labels"], KNOWN),
        ('x,tags\n.5,"[1, -1]"\n2,"[0, 1]"\n', ["unknown_labels"], [{"0": 1}, {"0": 0, "1": 1}]),
        (
            lines({"x": i, "tags": {"b": None} | row} for i, row in enumerate(KNOWN)),
            ["unknown_labels"],
            KNOWN,
        ),
        (
            lines({"x": i, "tags": {"b": -1} | row} for i, row in enumerate(KNOWN)),
            ["unknown_labels"],
            KNOWN,
        ),
        ("x,topic1,topic2\n.5,a,-\n2,b,-\n3,a,b\n", ["label_columns"], WHOLE),
        ("x,topic,topic,topic\n.5,a,,\n2,b,,\n3,a,b,\n", ["label_columns"], WHOLE),
        ("x,first,second\n.5,a,\n2,b,\n3,a,b\n", ["label_columns", "label_separator"], WHOLE),
        ("x,topics\n.5,a\n2,b\n3,a|b\n", ["label_columns"], WHOLE),
    ],
    ids=range(11),
)
def test_following_a_refusals_advice_gives_the_right_reading(read, content, options, right):
    dataset, followed = follow_advice(read, content)
    assert (judgements(dataset), dataset.columns.names) == (right, ("x",))
    assert followed == options


def test_a_guess_can_be_undone_as_its_warning_says(read):
    data = tickets(2)
    long = table(*TABLES["one row a tag, with no id"](data))
    assert warned(read(long), "merge_rows=false")
    assert len(read(long, merge_rows=False).rows) == sum(len(names) for _, names in data)
    assert tags(read("x,tag\n1,a\n1,b\n", merge_rows=True)) == [["a", "b"]]
    assert len(read("x,tag\n1,a\n1,b\n").rows) == 2
    serial = table(*TABLES["running number"](data))
    assert warned(read(serial), "'seq'", "feature_columns")
    assert read(serial, feature_columns="seq,text").columns.names == ("seq", "text")
    hashed = table(*TABLES["hash"](data))
    assert warned(read(hashed), "label_separator=pipe")
    assert "billing#C##login" in read(hashed, label_separator="pipe").label_names


@pytest.mark.parametrize(
    ("cells", "word"),
    [
        (["<QuerySet [<Tag: a>]>"], "brackets"),
        (["'a"], "quotes"),
        ([f"t{i}x" for i in range(12)], "only once"),
    ],
)
def test_tags_that_look_like_an_accident_get_a_warning(read, cells, word):
    assert warned(read(table(["text", "tags"], [[f"row {cell}", cell] for cell in cells])), word)


def test_a_verdict_beside_each_tag_is_not_ignored_unasked(read):
    content = "id,text,tag,applies\n1,it broke,a,1\n1,it broke,b,0\n2,it is late,a,1\n"
    dataset, followed = follow_advice(read, content)
    assert (followed, tags(dataset)) == (["ignore_columns"], [["a", "b"], ["a"]])


def test_names_alone_make_no_export_and_no_siblings(read):
    dataset = read("accept,answer,tags,tags2\nyes,four,a,0.5\nno,five,b,1.5\n")
    assert (tags(dataset), dataset.summary.n_features) == ([["a"], ["b"]], 3)


def test_another_list_of_a_jira_export_can_be_the_labels(read):
    content = "Summary,Issue key,Labels,Component/s,Component/s\nit broke,A-1,x,a,b\n"
    assert tags(read(content, label_columns="Component/s")) == [["a", "b"]]


def test_unlabelled_rows_are_counted(read):
    assert warned(read(FILES["null and absent tags"](tickets(0))), "2 unlabelled rows")


def test_the_option_that_won_is_named(read):
    dataset = read(
        "x,a,b\n.5,1,0\n", label_columns="a", label_file='<labels><label name="b"/></labels>'
    )
    assert dataset.label_names == ["a"]
    assert warned(dataset, "label_columns was used")


def test_a_low_score_is_refused_with_advice_that_works(read):
    scored = [{"label": "a", "score": 0.9}, {"label": "b", "score": 0.2}]
    content = lines({"text": f"ticket number {n}", "tags": scored} for n in range(5))
    with pytest.raises(InvalidInputError, match=r"score of 0\.2.*label_path"):
        read(content)
    assert read(content, label_path="tags.label").label_names == ["a", "b"]


PATHS = [[["money", "refund"], ["app"]], [["money", "other"]], [["app", "other"]]]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([task(i, f"it broke {i}", taxonomy(paths)) for i, paths in enumerate(PATHS)]),
        table(
            ["annotation_id", "annotator", "id", "lead_time", "text", "topic"],
            [[i, 1, i, 2, "it broke", json.dumps([{"taxonomy": p}])] for i, p in enumerate(PATHS)],
        ),
    ],
    ids=["json", "csv"],
)
def test_a_taxonomy_gives_each_label_its_one_parent(read, content):
    dataset = read(content)
    assert tags(dataset) == [["app", "money", "refund"], ["money", "other"], ["app", "other"]]
    assert dataset.parents == {"refund": "money"}


def test_binary_tasks_judge_one_label_each(read):
    answers = [
        ("it broke", "bug", "accept"),
        ("it is late", "bug", "reject"),
        ("it broke", "late", "reject"),
        ("it never came", "late", "accept"),
        ("hm", "bug", "ignore"),
    ]
    dataset = read(
        lines({"text": t, "label": n, "answer": a, "_task_hash": len(t)} for t, n, a in answers)
    )
    assert dataset.rows.strings == {"text": ["it broke", "it is late", "it never came"]}
    assert judgements(dataset) == [{"bug": 1, "late": 0}, {"bug": 0}, {"late": 1}]


SHARES = [(0.83, 0.17), (0.33, 0.67), (1, 0.83), (0, 0)]


@pytest.mark.parametrize(
    "content",
    [
        table(["text", "a", "b"], [["it broke once again", *row] for row in SHARES]),
        table(["text", "a", "b"], [["it broke once again", round(a), b] for a, b in SHARES]),
        lines({"text": "it broke", "cats": {"a": a, "b": b}} for a, b in SHARES),
        table(["text", "tags"], [["it broke", list(row)] for row in SHARES]),
        table(
            ["text", "a", "b"], [["it broke once again", f"{a:.0%}", f"{b:.0%}"] for a, b in SHARES]
        ),
    ],
    ids=["columns", "one column", "objects", "lists", "percent"],
)
def test_shares_of_votes_are_refused_with_advice_that_makes_them_labels(read, content):
    dataset, followed = follow_advice(read, content)
    assert (dataset.columns.names, followed[-1]) == (("text",), "label_threshold")
    assert dataset.labels.toarray().tolist() == [[1, 0], [0, 1], [1, 1], [0, 0]]
