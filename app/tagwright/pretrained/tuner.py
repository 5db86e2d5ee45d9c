"""Tune an encoder's upper layers and a head on labelled texts, with PyTorch.

The head scores each token for each label, and a text's odds are the sum of its tokens'. A label
mostly rests on a phrase, which a mean over the whole text would drown among the other labels'.
"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from transformers import AutoModel
from transformers.utils import logging

from tagwright.pretrained.families import bert_name
from tagwright.pretrained.files import CONFIG, SAFETENSORS, ModelFiles
from tagwright.pretrained.tuned import TunedWeights
from tagwright.pretrained.windows import Window

BATCH_ROWS = 16
# For a model 384 wide. A wider one takes smaller steps.
_LAYERS_RATE, _HEAD_RATE, _WIDTH = 2e-4, 3e-3, 384
_WARM_UP = 0.1
# A batch of long texts is read in pieces, so that memory does not grow with their length.
_TOKENS_AT_ONCE = 2048
_ROWS_TO_START_FROM = 128

Row = list[Window]
"""The windows of all of a row's texts."""
Answers = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From rows' positions to their labels and to which were judged, each of shape (rows, labels)."""


class Tuner:
    """One loaded model, which can be tuned many times from different starts."""

    def __init__(self, files: ModelFiles, rows: Sequence[Row], answers: Answers) -> None:
        self._rows, self._answers = rows, answers
        self._lengths = np.array([sum(map(len, row)) for row in rows])
        self._device = torch.accelerator.current_accelerator(True) or torch.device("cpu")
        self._model = _load(files).to(self._device).requires_grad_(False)
        stack = next(x for x in self._model.modules() if isinstance(x, torch.nn.ModuleList))
        self._upper = stack[len(stack) // 2 :].requires_grad_(True)
        self._layers = {
            bert_name(name): weight
            for name, weight in self._model.named_parameters()
            if weight.requires_grad
        }
        self._pretrained = _arrays(self._layers)

    def start(self, wordings: Sequence[Row], positions: np.ndarray) -> TunedWeights:
        """The pretrained layers, under a head that looks for each label's wording.

        Its biases give each label about its share of the rows at `positions`.
        """
        self._take_layers(self._pretrained)
        self._model.eval()
        with torch.no_grad():
            states = (self._states(windows) for windows in wordings)
            head = functional.normalize(torch.stack([x[read].mean(dim=0) for x, read in states]))
            if (centred := head - head.mean(dim=0)).norm(dim=1).min() > 1e-3:
                head = functional.normalize(centred)
            sample = positions[:: max(len(positions) // _ROWS_TO_START_FROM, 1)]
            scores = [x[read] @ head.T for x, read in (self._states(self._rows[i]) for i in sample)]
            spread = torch.cat(scores).std()
            usual = torch.stack([(each / spread).logsumexp(dim=0) for each in scores]).mean(dim=0)
        truth, known = self._answers(positions)
        odds = np.log(((truth & known).sum(axis=0) + 0.5) / ((~truth & known).sum(axis=0) + 0.5))
        biases = (odds - usual.cpu().numpy()).astype(np.float32)
        return TunedWeights(self._pretrained, (head / spread).cpu().numpy(), biases)

    def tune(
        self,
        start: TunedWeights,
        epochs: Sequence[np.ndarray],
        generator: np.random.Generator,
        report: Callable[[float], None],
        rate: float = 1,
    ) -> TunedWeights:
        """`epochs` has the positions of the rows for each pass, and `rate` scales the steps."""
        self._take_layers(start.layers)
        head, biases = (self._tensor(each).requires_grad_() for each in (start.head, start.biases))
        layers, rate_of_layers = list(self._layers.values()), _LAYERS_RATE * _WIDTH / head.shape[1]
        groups = [
            {"params": layers, "lr": rate * rate_of_layers},
            {"params": [head, biases], "lr": rate * _HEAD_RATE, "weight_decay": 0},
        ]
        optimiser = torch.optim.AdamW(groups, fused=True)
        batches = [batch for rows in epochs for batch in self._batches(rows, generator)]
        n = len(batches)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min((step + 1) / (_WARM_UP * n), (n - step) / n, 1)
        )
        self._upper.train()
        for done, batch in enumerate(batches):
            report(done / n)
            n_pieces = min(-(-self._lengths[batch].sum() // _TOKENS_AT_ONCE), len(batch))
            for piece in np.array_split(batch, n_pieces):
                self._loss(piece, head, biases).backward()
            torch.nn.utils.clip_grad_norm_([*layers, head, biases], 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
        return TunedWeights(_arrays(self._layers), **_arrays({"head": head, "biases": biases}))

    def _batches(self, positions: np.ndarray, generator: np.random.Generator) -> list[np.ndarray]:
        """Of rows of about one length, so that little is padding, and other ones in each pass."""
        lengths = self._lengths[positions] * generator.uniform(0.85, 1.15, len(positions))
        batches = np.array_split(positions[np.argsort(lengths)], -(-len(positions) // BATCH_ROWS))
        return [batches[place] for place in generator.permutation(len(batches))]

    def _loss(self, piece: np.ndarray, head: torch.Tensor, biases: torch.Tensor) -> torch.Tensor:
        rows = [self._rows[position] for position in piece]
        states, read = self._states([window for row in rows for window in row])
        by_window = (states @ head.T).masked_fill(~read[..., None], -torch.inf).logsumexp(dim=1)
        by_row = [each.logsumexp(dim=0) for each in by_window.split(list(map(len, rows)))]
        truth, known = (self._tensor(each).float() for each in self._answers(piece))
        odds = torch.stack(by_row) + biases
        loss = functional.binary_cross_entropy_with_logits(odds, truth, known, reduction="sum")
        return loss / BATCH_ROWS

    def _states(self, windows: list[Window]) -> tuple[torch.Tensor, torch.Tensor]:
        """Shape (windows, tokens, dimensions), and where that is no padding."""
        lengths = np.array(list(map(len, windows)))
        read = np.arange(lengths.max()) < lengths[:, None]
        ids = np.full(read.shape, self._model.config.pad_token_id or 0)
        ids[read] = np.concatenate(windows)
        mask = self._tensor(read)
        with torch.autocast(self._device.type, torch.bfloat16, has_bfloat16(self._device)):
            output = self._model(input_ids=self._tensor(ids), attention_mask=mask.long())
        return output.last_hidden_state.float(), mask

    def _take_layers(self, layers: dict[str, np.ndarray]) -> None:
        for name, weight in self._layers.items():
            weight.detach().copy_(self._tensor(layers[name]))

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.tensor(array, device=self._device)


@contextmanager
def seeded(seed: int, n_threads: int) -> Iterator[None]:
    """PyTorch's random numbers and threads belong to the process, so they are put back after."""
    before = torch.get_num_threads()
    torch.set_num_threads(n_threads)
    try:
        with torch.random.fork_rng(range(torch.accelerator.device_count())):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(before)


def has_bfloat16(device: torch.device) -> bool:
    """Where it is only emulated, it is far slower than single precision."""
    if device.type == "cpu":
        return any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def _load(files: ModelFiles) -> torch.nn.Module:
    # It would draw on a worker's JSON log, and list the pooler and other heads that go unused.
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    with tempfile.TemporaryDirectory() as folder:
        for name in (CONFIG, SAFETENSORS):
            Path(folder, name).write_bytes(files.contents[name])
        return AutoModel.from_pretrained(folder, dtype=torch.float32, trust_remote_code=False)


def _arrays(tensors: dict[str, torch.Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}
