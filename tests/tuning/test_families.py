"""Each family of encoders, with its real tokenizer and random weights, beside its own library."""

import shutil

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from tagwright.pretrained.loading import fetch, start
from tagwright.pretrained.network import Network
from tagwright.pretrained.table import Entry

pytestmark = pytest.mark.tuning

MODELS = [
    "google-bert/bert-base-uncased",
    "distilbert/distilbert-base-uncased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "sentence-transformers/all-mpnet-base-v2",
]
TEXTS = ["Refund my Order, please", "Où est mon colis ?", "x", "one two three, and " * 30 + "four"]


@pytest.fixture(scope="module", params=MODELS)
def saved(request, tmp_path_factory):
    """With the head and the prefix that the published weights have."""
    import torch
    from transformers import AutoConfig, AutoModelForMaskedLM

    folder = tmp_path_factory.mktemp("family")
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json"):
        shutil.copyfile(hf_hub_download(request.param, name), folder / name)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = AutoConfig.from_pretrained(folder, initializer_range=0.3)
    config.update(sizes | {"intermediate_size": 32, "hidden_dim": 32})
    torch.manual_seed(0)
    AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    return folder


@pytest.mark.parametrize(("prompt", "pooled"), [("", True), ("query: ", True), ("query: ", False)])
def test_vectors_are_those_of_sentence_transformers(saved, tmp_path, prompt, pooled):
    from sentence_transformers import SentenceTransformer

    theirs = SentenceTransformer(str(saved), device="cpu", prompts={"query": prompt})
    theirs.set_pooling_include_prompt(pooled)
    theirs.save(str(tmp_path), create_model_card=False)
    expected = theirs.encode(TEXTS, prompt=prompt, normalize_embeddings=True)
    for folder in (tmp_path, saved) if not prompt else (tmp_path,):
        entry = Entry("own", str(folder))
        network = start(entry, fetch(entry))
        np.testing.assert_allclose(network.embed(TEXTS), expected, atol=1e-5)
        assert network.details.window == 512


@pytest.mark.parametrize("bfloat16", [False, True])
def test_a_tuned_model_gives_what_pytorch_does_with_its_weights(saved, monkeypatch, bfloat16):
    import torch
    from transformers import AutoModel

    from tagwright.pretrained import tuner
    from tagwright.pretrained.families import bert_name

    monkeypatch.setattr(tuner, "has_bfloat16", lambda _: bfloat16)
    entry = Entry("own", str(saved))
    files = fetch(entry)
    frozen, truth = start(entry, files), np.eye(4, 3, dtype=bool)
    rows, positions = [frozen.windows.of(text) for text in TEXTS], np.arange(4)
    tuning = tuner.Tuner(files, rows, lambda own: (truth[own], np.ones_like(truth[own])))
    first = tuning.start(rows[:3], positions)
    weights = tuning.tune(first, [positions] * 5, np.random.default_rng(0), lambda _: None)
    vectors, odds = Network(files, frozen.details, weights).read(TEXTS)
    assert np.abs(vectors - frozen.embed(TEXTS)).max() > 1e-3
    assert {name.split(".")[2] for name in weights.layers} == {"1"}

    model = AutoModel.from_pretrained(saved).requires_grad_(False)
    for name, weight in model.named_parameters():
        weight.copy_(torch.tensor(weights.layers.get(bert_name(name), weight.numpy())))
    for vector, own, (window,) in zip(vectors, odds, rows, strict=True):
        states = model(input_ids=torch.tensor([window])).last_hidden_state[0].numpy()
        mean = states.mean(axis=0)
        np.testing.assert_allclose(vector, mean / np.linalg.norm(mean), atol=1e-4)
        summed = np.exp(states @ weights.head.T + weights.biases).sum(axis=0)
        np.testing.assert_allclose(own, np.log(summed), atol=1e-4)
