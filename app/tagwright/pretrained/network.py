"""A loaded model, which turns texts into vectors of length 1, and if tuned into log-odds too.

Only windows of the same length run together, so no padding can touch a vector. A batch has one
thread, and the cores are filled by running several at once.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import PurePosixPath

import numpy as np
import onnxruntime
from joblib import cpu_count

from tagwright.pretrained.bert import Bert
from tagwright.pretrained.files import CONFIG, GRAPHS, SAFETENSORS, ModelFiles
from tagwright.pretrained.tuned import TunedWeights
from tagwright.pretrained.windows import Window, Windows
from tagwright.schemas.encoders import EncoderDetails

# A short text alone spends most of its time fetching the weights, which a batch fetches once.
_BATCH_TOKENS = 256
# Texts are sorted into batches a run at a time, so that progress moves every few seconds.
_RUN_TOKENS = 16_384

_POOLS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": lambda x: x.mean(axis=0),
    "max": lambda x: x.max(axis=0),
    "cls": lambda x: x[0],
}


class Network:
    """Threads can share it."""

    def __init__(
        self, files: ModelFiles, details: EncoderDetails, tuned: TunedWeights | None = None
    ) -> None:
        self.details, self.tuned = details, tuned
        self.nbytes = sum(map(len, files.contents.values()))
        self.memo: dict[bytes, np.ndarray] | None = None
        """What `read` gave, by `text_key`. A job sets it, so that no text is read twice."""
        self.n_threads = cpu_count()
        self.windows = Windows(files, details)
        self.n_labels = len(tuned.biases) if tuned else 0
        self._inputs: Callable[[np.ndarray], dict[str, np.ndarray]]
        if files.has_weights or tuned:
            bert = Bert(files.json(CONFIG), files.contents[SAFETENSORS], tuned)
            self._session, self._inputs = _session(bert.take_graph(), {}), bert.inputs
        else:
            self._session = _export_session(files)
            self._inputs = partial(_export_inputs, [x.name for x in self._session.get_inputs()])
        self._outputs = [x.name for x in self._session.get_outputs()][: 2 if tuned else 1]
        # A whole window, so that a model that cannot read one fails now and not on a request.
        whole = self.windows.framed(self.windows.tokens("a")[:1] * self.windows.room)
        self._width = self._run([whole]).shape[1]
        self.dimensions = self._width - self.n_labels
        self._batch_tokens = _BATCH_TOKENS if self._keeps_rows_apart() else 0

    def embed(
        self, texts: Sequence[str | None], report: Callable[[float], None] | None = None
    ) -> np.ndarray:
        """Shape (texts, dimensions), float32."""
        return self.read(texts, report)[0]

    def read(
        self, texts: Sequence[str | None], report: Callable[[float], None] | None = None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The vectors, and from a tuned model its log-odds, of shape (texts, labels)."""
        keys = list(map(text_key, texts))
        outputs = {} if self.memo is None else self.memo
        new = {key: text or "" for key, text in zip(keys, texts, strict=True) if key not in outputs}
        found = self._read_each(list(new.values()))
        for done, (key, output) in enumerate(zip(new, found, strict=True), 1):
            outputs[key] = output
            if report is not None:
                report(done / len(new))
        joined = np.array([outputs[key] for key in keys], np.float32).reshape(-1, self._width)
        return joined[:, : self.dimensions], joined[:, self.dimensions :] if self.tuned else None

    def _read_each(self, texts: list[str]) -> Iterator[np.ndarray]:
        """A text's vector is the mean of its windows', and its odds are the sum of theirs."""
        for run in self._runs(texts):
            outputs, start = self._run_all([window for windows in run for window in windows]), 0
            for windows in run:
                own, start = outputs[start : start + len(windows)], start + len(windows)
                vector = _unit(own[:, : self.dimensions].mean(axis=0))
                yield np.append(vector, np.logaddexp.reduce(own[:, self.dimensions :]))

    def _runs(self, texts: list[str]) -> Iterator[list[list[Window]]]:
        """Each text's windows, in runs of texts."""
        run, n_tokens = [], 0
        for text in texts:
            run.append(self.windows.of(text))
            n_tokens += sum(map(len, run[-1]))
            if n_tokens >= _RUN_TOKENS:
                yield run
                run, n_tokens = [], 0
        if run:
            yield run

    def _run_all(self, windows: list[Window]) -> np.ndarray:
        """Shape (windows, dimensions + labels), for windows of any lengths."""
        batches = _batches(windows, self._batch_tokens)
        if len(batches) == 1:
            return self._run(windows)
        outputs = np.empty((len(windows), self._width), np.float32)
        threads = ThreadPoolExecutor(self.n_threads, "tagwright-embed")
        try:
            found = threads.map(self._run, ([windows[i] for i in batch] for batch in batches))
            for batch, part in zip(batches, found, strict=True):
                outputs[batch] = part
        finally:
            # After Ctrl-C, the batches that are still queued must not be waited for.
            threads.shutdown(cancel_futures=True)
        return outputs

    def _run(self, windows: list[Window]) -> np.ndarray:
        """Shape (windows, dimensions + labels), for windows of one length."""
        states, *odds = self._session.run(self._outputs, self._inputs(np.array(windows, np.int64)))
        # Shape (windows, tokens, dimensions), unless the export pools by itself.
        if states.ndim == 3:
            first = min(self.windows.first_pooled, states.shape[1] - 1)
            states = map(_POOLS[self.details.pooling], states[:, first:])
        return np.hstack([[_unit(state) for state in states], *odds])

    def _keeps_rows_apart(self) -> bool:
        """Whether a batch gives each window the very output that it has alone.

        An export may take one row only, and a quantised one scales by all the rows together.
        """
        if isinstance(self._session.get_inputs()[0].shape[0], int):
            return False
        ids = self.windows.tokens("1 a 2 b 3 c the card is not here 4 d 5 e 6 f")
        size = min(len(ids) // 3, self.windows.room)
        windows = [self.windows.framed(ids[start : start + size]) for start in (0, size, 2 * size)]
        alone = np.vstack([self._run([window]) for window in windows])
        return np.array_equal(self._run(windows), alone)


def text_key(text: str | None) -> bytes:
    return hashlib.blake2b((text or "").encode(errors="replace"), digest_size=16).digest()


def _batches(windows: list[Window], n_tokens: int) -> list[list[int]]:
    """The windows' positions, in batches of one length that have `n_tokens` or one window."""
    by_length = defaultdict(list)
    for position, window in enumerate(windows):
        by_length[len(window)].append(position)
    batches = []
    for length, positions in by_length.items():
        size = max(n_tokens // max(length, 1), 1)
        batches += [positions[start : start + size] for start in range(0, len(positions), size)]
    return batches


def _export_session(files: ModelFiles) -> onnxruntime.InferenceSession:
    graph = next(PurePosixPath(name) for name in GRAPHS if name in files.contents)
    paths = {PurePosixPath(name): content for name, content in files.contents.items()}
    beside = {path.name: content for path, content in paths.items() if path.parent == graph.parent}
    return _session(beside.pop(graph.name), beside)


def _session(graph: bytes, beside: dict[str, bytes]) -> onnxruntime.InferenceSession:
    """`beside` has the files in which the graph may keep its weights."""
    options = onnxruntime.SessionOptions()
    if beside:
        sizes = list(map(len, beside.values()))
        options.add_external_initializers_from_files_in_memory([*beside], [*beside.values()], sizes)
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
