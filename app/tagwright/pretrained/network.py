"""A loaded model, which turns texts into vectors of length 1.

Only windows of the same length run together, so no padding can touch a vector. A batch has one
thread, and the cores are filled by running several at once.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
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
# A short text alone spends most of its time fetching the weights, which a batch fetches once.
_BATCH_TOKENS = 256
# Texts are sorted into batches a run at a time, so that progress moves every few seconds.
_RUN_TOKENS = 16_384

_Window = list[int]
"""Tokens that the model reads at once, without the special ones and the prefix."""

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
        self._tokenizer = Tokenizer.from_str(files.contents[TOKENIZER].decode())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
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
        self.dimensions = self._read([bare[:1] * self._room]).shape[1]
        self._batch_tokens = _BATCH_TOKENS if self._keeps_rows_apart() else 0

    def embed(
        self,
        texts: Sequence[str | None],
        report: Callable[[float], None] | None = None,
    ) -> np.ndarray:
        """Shape (texts, dimensions), float32."""
        keys = list(map(text_key, texts))
        vectors = {} if self.memo is None else self.memo
        new = {key: text or "" for key, text in zip(keys, texts, strict=True) if key not in vectors}
        found = self._embed_each(list(new.values()))
        for done, (key, vector) in enumerate(zip(new, found, strict=True), 1):
            vectors[key] = vector
            if report is not None:
                report(done / len(new))
        return np.array([vectors[key] for key in keys], np.float32).reshape(-1, self.dimensions)

    def tokens(self, text: str) -> list[int]:
        """Those that are read."""
        # The tokenizer refuses half of a surrogate pair, which a Python string may hold.
        text = text[:_MAX_CHARACTERS].encode(errors="replace").decode().strip()
        return self._ids(self.details.prefix + text)[len(self._prefix) :][:MAX_TOKENS]

    def _embed_each(self, texts: list[str]) -> Iterator[np.ndarray]:
        """A text's vector is the mean of its windows'."""
        for run in self._runs(texts):
            vectors = iter(self._read_all([window for windows in run for window in windows]))
            for windows in run:
                yield _unit(np.mean([next(vectors) for _ in windows], axis=0))

    def _runs(self, texts: list[str]) -> Iterator[list[list[_Window]]]:
        """Each text's windows, in runs of texts."""
        run, n_tokens = [], 0
        for text in texts:
            run.append(self._windows(text))
            n_tokens += sum(map(len, run[-1]))
            if n_tokens >= _RUN_TOKENS:
                yield run
                run, n_tokens = [], 0
        if run:
            yield run

    def _windows(self, text: str) -> list[_Window]:
        """A long text is cut into windows of equal length."""
        ids = self.tokens(text)
        n_windows = max(-(-len(ids) // self._room), 1)
        return [window.tolist() for window in np.array_split(np.array(ids, np.int64), n_windows)]

    def _read_all(self, windows: list[_Window]) -> np.ndarray:
        """Shape (windows, dimensions), for windows of any lengths."""
        batches = _batches(windows, self._batch_tokens)
        if len(batches) == 1:
            return self._read(windows)
        vectors = np.empty((len(windows), self.dimensions), np.float32)
        threads = ThreadPoolExecutor(self.n_threads, "tagwright-embed")
        try:
            found = threads.map(self._read, ([windows[i] for i in batch] for batch in batches))
            for batch, part in zip(batches, found, strict=True):
                vectors[batch] = part
        finally:
            # After Ctrl-C, the batches that are still queued must not be waited for.
            threads.shutdown(cancel_futures=True)
        return vectors

    def _read(self, windows: list[_Window]) -> np.ndarray:
        """Shape (windows, dimensions), for windows of one length."""
        rows = [self._opening + self._prefix + window + self._closing for window in windows]
        (states,) = self._session.run([self._output], self._inputs(np.array(rows, np.int64)))
        # Shape (windows, tokens, dimensions), unless the export pools by itself.
        if states.ndim == 3:
            states = map(_POOLS[self.details.pooling], states)
        return np.array([_unit(state) for state in states])

    def _keeps_rows_apart(self) -> bool:
        """Whether a batch gives each window the very vector that it has alone.

        An export may take one row only, and a quantised one scales by all the rows together.
        """
        if isinstance(self._session.get_inputs()[0].shape[0], int):
            return False
        ids = self._ids("1 a 2 b 3 c the card is not here 4 d 5 e 6 f")
        length = min(len(ids) // 3, self._room)
        windows = [ids[start : start + length] for start in (0, length, 2 * length)]
        alone = np.vstack([self._read([window]) for window in windows])
        return np.array_equal(self._read(windows), alone)

    def _ids(self, text: str, *, special: bool = False) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=special).ids


def text_key(text: str | None) -> bytes:
    return hashlib.blake2b((text or "").encode(errors="replace"), digest_size=16).digest()


def _batches(windows: list[_Window], n_tokens: int) -> list[list[int]]:
    """The windows' positions, in batches of one length that have `n_tokens` or one window."""
    by_length = defaultdict(list)
    for position, window in enumerate(windows):
        by_length[len(window)].append(position)
    batches = []
    for length, positions in by_length.items():
        size = max(n_tokens // max(length, 1), 1)
        batches += [positions[start : start + size] for start in range(0, len(positions), size)]
    return batches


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
