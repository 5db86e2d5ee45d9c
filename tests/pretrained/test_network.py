import gc
import shutil
import weakref
from dataclasses import replace

import numpy as np
import onnx
import pytest
from pydantic import ValidationError
from safetensors.numpy import load_file

from tagwright.errors import EncoderError, InvalidInputError
from tagwright.pretrained import table
from tagwright.pretrained.files import ModelFiles
from tagwright.pretrained.loading import fetch, resume, start
from tagwright.pretrained.table import Entry, Table
from tagwright.pretrained.tuned import TunedWeights
from tagwright.pretrained.windows import MAX_TOKENS
from tagwright.settings import Settings
from tests.support.tiny_bert import WIDTH, WINDOW, WORDS, plain_states, write_model

TEXT = "the parcel never arrived"
POOLING, PROMPTS = "1_Pooling/config.json", "config_sentence_transformers.json"


def started(folder, checksum=None):
    entry = Entry("tiny", str(folder), checksum)
    return start(entry, fetch(entry))


def unit(vector):
    return vector / np.linalg.norm(vector)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("network") / "model", seed=1)


@pytest.mark.parametrize(
    ("name", "files", "prefix", "pool"),
    [
        ("plain", {}, "", lambda x: x.mean(axis=0)),
        ("plain", {POOLING: {"pooling_mode_cls_token": True}}, "", lambda x: x[0]),
        ("plain", {POOLING: {"pooling_mode": "max"}}, "", lambda x: x.max(axis=0)),
        ("plain", {PROMPTS: {"prompts": {"query": "wrong "}}}, "wrong", lambda x: x.mean(axis=0)),
        ("e5-tiny", {}, "query :", lambda x: x.mean(axis=0)),
        ("bge-tiny", {}, "", lambda x: x[0]),
        ("own", {"README.md": "\n# E5-small\n"}, "query :", lambda x: x.mean(axis=0)),
        ("e5-tiny", {POOLING: {"include_prompt": False}}, "query :", lambda x: x[3:].mean(axis=0)),
        ("plain", {POOLING: {"include_prompt": False}}, "", lambda x: x.mean(axis=0)),
    ],
)
def test_vectors_are_those_of_a_plain_bert_read_as_the_model_asks(
    tmp_path, name, files, prefix, pool
):
    folder = write_model(tmp_path / name, files=files)
    expected = unit(pool(plain_states(folder, f"{prefix} {TEXT}".split())))
    np.testing.assert_allclose(started(folder).embed([TEXT])[0], expected, atol=1e-5)


def test_a_tuned_model_has_its_own_weights_and_sums_its_tokens_odds(folder, tmp_path):
    chance, frozen = np.random.default_rng(0), started(folder)
    other = write_model(tmp_path / "other", seed=9)
    head, biases = (chance.normal(size=shape).astype(np.float32) for shape in ((3, WIDTH), 3))
    tuned = TunedWeights(load_file(other / "model.safetensors"), head, biases)
    details, files = replace(frozen.details, tuned=tuned.checksum), fetch(Entry("a", str(folder)))
    network = resume("tiny", details, lambda *_: files, tuned)

    halves = np.split(chance.choice(WORDS, 2 * (WINDOW - 5)), 2)
    states = [plain_states(other, half) for half in halves]
    vectors, odds = network.read([" ".join(np.concatenate(halves)), *many_texts(200)])
    np.testing.assert_allclose(vectors[0], unit(sum(unit(x.mean(0)) for x in states)), atol=1e-5)
    expected = np.log(np.exp(np.vstack(states) @ head.T + biases).sum(axis=0))
    np.testing.assert_allclose(odds[0], expected, atol=1e-4)
    assert np.array_equal(odds[1:], np.vstack([network.read([x])[1] for x in many_texts(200)]))
    assert frozen.read([TEXT])[1] is None


def test_a_long_text_is_read_in_equal_windows_up_to_the_limit(folder):
    network = started(folder)
    words = list(np.random.default_rng(0).choice(WORDS, MAX_TOKENS))
    halves = (words[: WINDOW - 5], words[WINDOW - 5 : 2 * (WINDOW - 5)])
    expected = unit(sum(unit(plain_states(folder, half).mean(axis=0)) for half in halves))
    texts = [halves[0] + halves[1], words[:-1], words, words + ["late"] * 50_000]
    two, short, whole, longer = network.embed(list(map(" ".join, texts)))
    np.testing.assert_allclose(two, expected, atol=1e-5)
    assert np.array_equal(whole, longer)
    assert not np.array_equal(whole, short)


def test_a_vector_does_not_depend_on_its_batch_whatever_the_text(folder):
    network = started(folder)
    texts = [TEXT, "", None, "\ud800", "\0", "語" * 99, TEXT * 40, "[SEP]", TEXT]
    together = network.embed(texts)
    assert np.array_equal(together, np.vstack([network.embed([text]) for text in texts]))
    np.testing.assert_allclose(np.linalg.norm(together, axis=1), 1, atol=1e-5)


def many_texts(n_texts):
    chance = np.random.default_rng(0)
    return [" ".join(chance.choice(WORDS, chance.integers(1, 30))) for _ in range(n_texts)]


def test_texts_of_many_lengths_keep_their_order_across_batches(folder):
    network, texts = started(folder), many_texts(1500)
    alone = np.vstack([network.embed([text]) for text in texts])
    assert np.array_equal(network.embed(texts), alone)


@pytest.mark.parametrize(("rows", "axes"), [("N", "0, 1, 2"), ("1", "1, 2"), ("N", "1, 2")])
def test_an_export_may_mix_the_rows_of_a_batch_or_take_only_one(tmp_path, rows, axes):
    folder = write_model(tmp_path / "export")
    (folder / "model.safetensors").unlink()
    graph = f"""
        <ir_version: 8, opset_import: ["": 17]>
        export (int64[{rows}, T] input_ids) => (float[{rows}, T, 3] states) {{
            ids = Cast<to = 1>(input_ids)
            last = Constant<value_ints = [2]>()
            rates = Constant<value_floats = [1.0, 2.0, 3.0]>()
            column = Unsqueeze(ids, last)
            raw = Mul(column, rates)
            top = ReduceMax<axes = [{axes}]>(raw)
            states = Add(raw, top)
        }}
    """
    onnx.save(onnx.parser.parse_model(graph), folder / "model.onnx")
    network, texts = started(folder), many_texts(60)
    alone = np.vstack([network.embed([text]) for text in texts])
    assert len(np.unique(alone, axis=0)) > 50
    assert np.array_equal(network.embed(texts), alone)


@pytest.mark.system
def test_a_real_models_vector_does_not_depend_on_its_batch():
    network, texts = started("Xenova/all-MiniLM-L6-v2"), many_texts(200)
    alone = np.vstack([network.embed([text]) for text in texts])
    assert np.array_equal(network.embed(texts), alone)


def test_equal_files_are_loaded_once_and_freed_with_their_last_user(folder, tmp_path):
    network = started(folder)
    assert started(shutil.copytree(folder, tmp_path / "copy")) is network
    watcher = weakref.ref(network)
    del network
    gc.collect()
    assert watcher() is None


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("tokenizer.json", None, "no tokenizer.json"),
        ("model.safetensors", None, "neither onnx/model.onnx"),
        ("model.safetensors", "cut short", "damaged"),
        ("config.json", "{", "not JSON"),
        ("config.json", "[]", "damaged"),
        ("config.json", '{"model_type": "deberta"}', "neither onnx/model.onnx"),
        ("modules.json", '[{"type": "models.Dense"}]', "Dense module"),
        (POOLING, '{"pooling_mode_lasttoken": true}', "pools by lasttoken"),
    ],
)
def test_a_model_that_cannot_be_run_is_refused_with_the_cause(tmp_path, name, content, cause):
    folder = write_model(tmp_path / "model", files={POOLING: {}})
    if content is None:
        (folder / name).unlink()
    else:
        (folder / name).write_text(content)
    with pytest.raises(EncoderError, match=f"'tiny' cannot be used.*{cause}"):
        started(folder)


def test_a_wrong_checksum_is_refused_from_a_source_and_from_an_archive(folder, tmp_path):
    with pytest.raises(EncoderError, match="checksum") as refused:
        started(folder, checksum="0" * 64)
    assert refused.value.code == "wrong_checksum"
    files, archive = fetch(Entry("tiny", str(folder))), tmp_path / "packed.zip"
    files.pack(archive)
    assert ModelFiles.unpack(archive, files.checksum).contents == files.contents
    whole = archive.read_bytes()
    for damaged in (whole[:-50], whole.replace(b"bert", b"tern"), b""):
        archive.write_bytes(damaged)
        with pytest.raises(EncoderError, match="damaged"):
            ModelFiles.unpack(archive, files.checksum)


def test_the_table_is_the_operators(monkeypatch, folder):
    monkeypatch.setenv("TAGWRIGHT_ENCODERS", f"english={folder}, mini = org/model@v2,")
    entries = Table(Settings().encoders)
    assert entries.find("english") == Entry("english", str(folder))
    assert (entries.find("mini").hub_id, entries.find("mini").revision) == ("org/model", "v2")
    assert entries.find("multilingual").checksum
    for name in ("org/model", str(folder)):
        with pytest.raises(InvalidInputError, match="english, multilingual, mini"):
            entries.find(name)
    monkeypatch.setenv("TAGWRIGHT_ENCODERS", "org/model")
    with pytest.raises(ValidationError, match="name=source"):
        Settings()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(table, "_EXTRA", ("a_package_that_is_not_installed",))
    with pytest.raises(InvalidInputError, match=r"tagwright\[encoders\]"):
        Table({}).find("english")
