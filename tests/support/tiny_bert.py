"""A BERT model with random weights in a folder, and a plain reference for running it."""

import json
import string

import numpy as np
import onnx
from safetensors.numpy import load_file, save_file
from scipy.special import erf, softmax

from tests.support.tickets import PHRASES

WIDTH, HEADS, LAYERS, WINDOW = 16, 2, 2, 24
WORDS = sorted({word for each in PHRASES.values() for word in " ".join(each).split()} | {"query"})
PIECES = [start + sign for start in ("", "##") for sign in string.ascii_lowercase + string.digits]
TOKENS = list(dict.fromkeys(["[UNK]", "[CLS]", "[SEP]", ":", *WORDS, *PIECES]))
IDS = {token: number for number, token in enumerate(TOKENS)}


def write_model(folder, seed=0, files=None):
    """`files` adds text or JSON files by name, or replaces them."""
    folder.mkdir(parents=True)
    save_file(_weights(np.random.default_rng(seed)), folder / "model.safetensors")
    config = {
        "model_type": "bert",
        "num_hidden_layers": LAYERS,
        "num_attention_heads": HEADS,
        "max_position_embeddings": WINDOW,
        "hidden_size": WIDTH,
        "intermediate_size": 2 * WIDTH,
        "vocab_size": len(TOKENS),
    }
    contents = {"config.json": config, "tokenizer.json": _tokenizer(), **(files or {})}
    for name, content in contents.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


def write_export(path, **options):
    graph = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        export (int64[N, T] input_ids) => (float[N, T, 8] states) {
            states = Gather(table, input_ids)
        }
    """)
    table = np.random.default_rng(0).normal(size=(len(TOKENS), 8)).astype(np.float32)
    graph.graph.initializer.append(onnx.numpy_helper.from_array(table, "table"))
    path.parent.mkdir(exist_ok=True)
    onnx.save(graph, path, **options)


def plain_states(folder, words):
    """Shape (tokens, width): the last layer's output for the words, between the special tokens."""
    weights = load_file(folder / "model.safetensors")

    def dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    ids = [IDS[token] for token in ("[CLS]", *words, "[SEP]")]
    x = weights["embeddings.word_embeddings.weight"][ids].astype(float)
    x += weights["embeddings.position_embeddings.weight"][: len(ids)]
    x = norm(x + weights["embeddings.token_type_embeddings.weight"][0], "embeddings")
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        parts = (dense(x, f"{layer}.attention.self.{part}") for part in ("query", "key", "value"))
        heads = zip(*(np.hsplit(part, HEADS) for part in parts), strict=True)
        attended = np.hstack(
            [softmax(q @ k.T / q.shape[1] ** 0.5, axis=1) @ v for q, k, v in heads]
        )
        output = f"{layer}.attention.output"
        x = norm(x + dense(attended, f"{output}.dense"), output)
        wide = dense(x, f"{layer}.intermediate.dense")
        wide *= (1 + erf(wide / 2**0.5)) / 2
        x = norm(x + dense(wide, f"{layer}.output.dense"), f"{layer}.output")
    return x


def _weights(chance):
    shapes = {
        "embeddings.word_embeddings.weight": (len(TOKENS), WIDTH),
        "embeddings.position_embeddings.weight": (WINDOW, WIDTH),
        "embeddings.token_type_embeddings.weight": (2, WIDTH),
    }
    parts = {"embeddings.LayerNorm": (WIDTH,)}
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        for part in ("self.query", "self.key", "self.value", "output.dense"):
            parts[f"{layer}.attention.{part}"] = (WIDTH, WIDTH)
        parts[f"{layer}.intermediate.dense"] = (2 * WIDTH, WIDTH)
        parts[f"{layer}.output.dense"] = (WIDTH, 2 * WIDTH)
        parts[f"{layer}.attention.output.LayerNorm"] = parts[f"{layer}.output.LayerNorm"] = (WIDTH,)
    for part, shape in parts.items():
        shapes |= {f"{part}.weight": shape, f"{part}.bias": shape[:1]}
    return {
        name: chance.normal(name.endswith("Norm.weight"), 0.2, shape).astype(np.float32)
        for name, shape in shapes.items()
    }


def _tokenizer():
    return {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "strip_accents": None,
            "lowercase": True,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {
            "type": "BertProcessing",
            "cls": ["[CLS]", IDS["[CLS]"]],
            "sep": ["[SEP]", IDS["[SEP]"]],
        },
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": IDS,
        },
    }
