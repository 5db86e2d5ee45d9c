"""A loaded model, which turns texts into vectors of length 1.

Each text runs alone, on one thread. No padding or batch can then touch its vector, and the cores
are filled by running several texts at once.
"""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import onnxruntime
from joblib import cpu_count
from tokenizers import Tokenizer

from tagwright.pretrained.bert import Bert
from tagwright.pretrained.files import CONFIG, GRAPHS, SAFETENSORS, TOKENIZER, ModelFiles
from tagwright.schemas.encoders import EncoderDetails

# Stored versions answer by these limits, so changing one changes the bundle format.
MAX_TOKENS = 1024
_MAX_CHARACTERS = 16 * MAX_TOKENS

_POOLS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": lambda x: x.mean(axis=0),
    "max": lambda x: x.max(axis=0),
    "cls": lambda x: x[0],
}


class Network:
    """Threads can share it."""

    def __init__(self, files: ModelFiles, details: EncoderDetails) -> None:
        self.details = details
        self.nbytes = sum(map(len, files.contents.values()))
        self.memo: dict[bytes, np.ndarray] | None = None
        """Vectors by `text_key`. A job sets it, so that no text is embedded twice."""
        self.n_threads = cpu_count()
        self._tokenizer = Tokenizer.from_str(files.contents[TOKENIZER].decode()).compile()
        self._inputs: Callable[[np.ndarray], dict[str, np.ndarray]]
        if SAFETENSORS in files.contents:
            bert = Bert(files.json(CONFIG), files.contents[SAFETENSORS])
            self._session, self._inputs = _session(bert.take_graph()), bert.inputs
        else:
            graph = next(files.contents[name] for name in GRAPHS if name in files.contents)
            self._session = _session(graph)
            self._inputs = partial(_export_inputs, [x.name for x in self._session.get_inputs()])
        self._output = self._session.get_outputs()[0].name
        # The special tokens on each side of a text, found by where a text's own tokens land.
        bare, marked = self._ids("a"), self._ids("a", special=True)
        start = marked.index(bare[0])
        self._opening, self._closing = marked[:start], marked[start + len(bare) :]
        self._prefix = self._ids(details.prefix)
        self._room = details.window - len(self._opening + self._prefix + self._closing)
        if self._room < 1:
            raise ValueError("its prefix leaves no room for a text")
        # A whole window, so that a model that cannot read one fails now and not on a request.
        self.dimensions = len(self._read(bare[:1] * self._room))

    def embed(
        self,
        texts: Sequence[str | None],
        report: Callable[[float], None] | None = None,
    ) -> np.ndarray:
        """Shape (texts, dimensions), float32."""
        keys = list(map(text_key, texts))
        vectors = {} if self.memo is None else self.memo
        new = {key: text or "" for key, text in zip(keys, texts, strict=True) if key not in vectors}
        if len(new) == 1:
            vectors |= {key: self._embed_one(text) for key, text in new.items()}
        elif new:
            threads = ThreadPoolExecutor(self.n_threads, "tagwright-embed")
            try:
                found = threads.map(self._embed_one, new.values())
                for done, (key, vector) in enumerate(zip(new, found, strict=True), 1):
                    vectors[key] = vector
                    if report is not None:
                        report(done / len(new))
            finally:
                # After Ctrl-C, the texts that are still queued must not be waited for.
                threads.shutdown(cancel_futures=True)
        return np.array([vectors[key] for key in keys], np.float32).reshape(-1, self.dimensions)

    def tokens(self, text: str) -> list[int]:
        """Those that are read."""
        # The tokenizer refuses half of a surrogate pair, which a Python string may hold.
        text = text[:_MAX_CHARACTERS].encode(errors="replace").decode().strip()
        return self._ids(self.details.prefix + text)[len(self._prefix) :][:MAX_TOKENS]

    def _embed_one(self, text: str) -> np.ndarray:
        """A long text is cut into windows of equal length, and their vectors are averaged."""
        ids = self.tokens(text)
        n_windows = max(-(-len(ids) // self._room), 1)
        windows = np.array_split(np.array(ids, np.int64), n_windows)
        return _unit(np.mean([self._read(window.tolist()) for window in windows], axis=0))

    def _read(self, window: list[int]) -> np.ndarray:
        ids = np.array([self._opening + self._prefix + window + self._closing], np.int64)
        (states,) = self._session.run([self._output], self._inputs(ids))
        # Shape (1, tokens, dimensions), or (1, dimensions) from an export that pools by itself.
        if states.ndim == 2:
            return _unit(states[0])
        return _unit(_POOLS[self.details.pooling](states[0]))

    def _ids(self, text: str, *, special: bool = False) -> list[int]:
        tokens = self._tokenizer.encode(
            text, add_special_tokens=special, padding=None, truncation=None
        )
        return tokens.ids


def text_key(text: str | None) -> bytes:
    return hashlib.blake2b((text or "").encode(errors="replace"), digest_size=16).digest()


def _session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # Its errors are raised too, and its log is not JSON.
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def _export_inputs(names: list[str], ids: np.ndarray) -> dict[str, np.ndarray]:
    inputs = {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }
    return {name: inputs[name] for name in names}


def _unit(vector: np.ndarray) -> np.ndarray:
    vector = vector.astype(np.float32)
    return vector / max(float(np.linalg.norm(vector)), 1e-12)
