"""A model's files as their makers save them, and a hub that goes silent."""

import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
from ml_dtypes import bfloat16
from safetensors.numpy import load_file, save_file

from tagwright.pretrained.files import ModelFiles
from tagwright.pretrained.loading import fetch, find_in_table, start
from tagwright.pretrained.table import Entry, Table
from tests.support.tiny_bert import WINDOW, write_export, write_model

TEXTS = ["the parcel never arrived", "wrong"]


def started(folder):
    entry = Entry("tiny", str(folder))
    return start(entry, fetch(entry))


def resaved(folder, rename=lambda name: name, convert=lambda array: array):
    path = write_model(folder) / "model.safetensors"
    save_file({rename(name): convert(array) for name, array in load_file(path).items()}, path)
    return started(folder).embed(TEXTS)


def test_the_first_berts_names_for_its_weights_are_understood(tmp_path):
    def old(name):
        return "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")

    assert np.array_equal(resaved(tmp_path / "old", old), resaved(tmp_path / "new"))


@pytest.mark.parametrize("kind", [bfloat16, np.float16, np.float64])
def test_weights_of_any_precision_load(tmp_path, kind):
    found = resaved(tmp_path / "own", convert=lambda array: array.astype(kind))
    plain = resaved(tmp_path / "plain", convert=lambda array: array.astype(kind).astype(np.float32))
    assert np.array_equal(found, plain)


@pytest.mark.parametrize("name", ["model.onnx", "onnx/model.onnx"])
def test_an_exports_external_data_is_read_and_stored_with_it(tmp_path, name):
    one, two = (write_model(tmp_path / each) for each in ("one", "two"))
    write_export(one / name)
    write_export(two / name, save_as_external_data=True, location="model.onnx_data")
    for folder in (one, two):
        (folder / "model.safetensors").unlink()
    entry = Entry("two", str(two))
    files = fetch(entry)
    files.pack(tmp_path / "packed.zip")
    (two / name).with_name("model.onnx_data").unlink()
    network = start(entry, ModelFiles.unpack(tmp_path / "packed.zip", files.checksum))
    assert np.array_equal(network.embed(TEXTS), started(one).embed(TEXTS))


def test_a_version_trained_on_an_export_finds_it_beside_the_weights(tmp_path):
    folder = write_model(tmp_path / "both")
    write_export(folder / "model.onnx")
    weights = (folder / "model.safetensors").rename(tmp_path / "aside")
    details = started(folder).details
    weights.rename(folder / "model.safetensors")
    assert started(folder).details.checksum != details.checksum
    _, files = find_in_table("tiny", details, Table({"tiny": str(folder)}))
    assert files.checksum == details.checksum


@pytest.mark.parametrize(("stated", "window"), [(10, 10), (10**30, WINDOW)])
def test_the_tokenizers_limit_sets_the_window_and_not_the_checksum(tmp_path, stated, window):
    files = {"tokenizer_config.json": {"model_max_length": stated}, "README.md": "# A card"}
    details = started(write_model(tmp_path / "limited", files=files)).details
    assert details.window == window
    assert details.checksum == started(write_model(tmp_path / "plain")).details.checksum


@pytest.mark.parametrize("asked", [True, False])
def test_a_cased_tokenizer_gets_lower_case_if_the_model_asks(tmp_path, asked):
    files = {"sentence_bert_config.json": {"do_lower_case": asked}}
    path = write_model(tmp_path / "cased", files=files) / "tokenizer.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"normalizer": None}))
    upper, lower = started(path.parent).embed([TEXTS[0].upper(), TEXTS[0]])
    assert np.array_equal(upper, lower) == asked


def test_a_hub_that_accepts_and_says_nothing_is_given_up_on(tmp_path):
    # The hub's client reads its address as it is imported.
    program = """
from tagwright.pretrained import hub
hub.SILENT_SECONDS = 1
hub.Download("some/model", None, None, print).provide(["config.json"])
"""
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endpoint = f"http://127.0.0.1:{silent.getsockname()[1]}"
        env = os.environ | {"HF_ENDPOINT": endpoint, "HF_HOME": str(tmp_path), "NO_PROXY": "*"}
        done = subprocess.run(
            [sys.executable, "-c", program], env=env, capture_output=True, text=True, timeout=60
        )
    assert "could not be downloaded (the hub has stopped answering)" in done.stderr
