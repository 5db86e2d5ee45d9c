"""A fitted model with everything that it needs to answer."""

import os
import tempfile
from collections.abc import Container, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from pydantic import ValidationError
from scipy.sparse import csr_array

from tagwright.algorithms.parallel import SERIAL, Work, blocks
from tagwright.algorithms.stored import require
from tagwright.errors import BundleError, InvalidInputError
from tagwright.pretrained.loading import FindFiles, find_locally, resume
from tagwright.readers import read_rows, record_ids
from tagwright.rows.dataset import Columns, Rows
from tagwright.rows.scheme import stored_scheme
from tagwright.schemas.base import describe_errors, plain
from tagwright.schemas.info import ModelInfo
from tagwright.schemas.prediction import ChoiceOptions, Predictions, PredictOptions, check_ids
from tagwright.schemas.suspects import Suspect, SuspectList
from tagwright.tagger.bundle import read_bundle, write_bundle
from tagwright.tagger.corrections import Corrections
from tagwright.tagger.decision import Decided, Decider, LiveCuts
from tagwright.tagger.explanation import Explainer
from tagwright.tagger.fitted import PROBE_WIDTH, Fitted
from tagwright.tagger.history import NO_NOTE
from tagwright.tagger.replies import Reply, RowReply, hide_rows, row_replies
from tagwright.tagger.scores import Scores

_SECONDS_A_UNIT_OF_WORK = 3e-10
_SECONDS_A_STRING_COLUMN = 3e-4
# For a sentence. A long text takes twenty times that, so this alone keeps it off an event loop.
_SECONDS_AN_EMBEDDING = 1e-2


class Tagger:
    """What `train` returns and `load` reads. It never changes, so threads can share it."""

    def __init__(
        self,
        info: ModelInfo,
        fitted: Fitted,
        nbytes: int = 0,
        find_encoder: FindFiles = find_locally,
    ) -> None:
        labels = info.labels
        require(
            0 < len(set(labels)) == len(labels) == len(fitted.label_counts), "its labels differ"
        )
        cut_labels = set(labels) if fitted.has_probabilities else None
        require((info.cuts and set(info.cuts)) == cut_labels, "its cuts do not fit its labels")
        self.info, self.fitted, self.columns = info, fitted, fitted.columns
        self.nbytes = nbytes
        """Roughly the memory that a loaded bundle takes."""
        require(info.shortlist == fitted.shortlist, "its shortlist is not the one that it names")
        self.scheme = stored_scheme(info)
        self.decider = Decider(
            labels, info.cuts, fitted.precision, fitted.guessed, self.scheme, fitted.label_counts
        )
        self.n_scores = self.decider.width(info.shortlist)
        """How many labels each row has scores for."""
        if self.scheme.described.groups:
            # Dropping rare labels can leave groups that no answer meets.
            self.decider.limits(ChoiceOptions(), self.n_scores)
        details = fitted.ensemble.pretrained
        agree = details == info.encoder_details and (details is None) == (info.encoder is None)
        require(agree, "its encoder is not the one that it names")
        self.network = None
        """The pretrained encoder, which stays loaded for as long as a tagger holds it."""
        if info.encoder is not None and details is not None:
            self.network = resume(info.encoder, details, find_encoder, fitted.tuned)
            # No other version shares a tuned one.
            self.nbytes += self.network.nbytes if fitted.tuned else 0

    def predict(
        self,
        *,
        features: Any = None,
        sparse: Any = None,
        records: Any = None,
        texts: Any = None,
        explain: bool = False,
        **options: Any,
    ) -> Predictions:
        """What `/predict` answers, or with `explain` what `/explain` does, for the same fields."""
        rows = read_rows(
            self.columns, features=features, sparse=sparse, records=records, texts=texts
        )
        answer = self.answer(rows, PredictOptions.parse(plain(options)), explain=explain)
        reply = Predictions.model_validate(answer)
        if options.get("ids") is None:
            for prediction, row_id in zip(
                reply.predictions, record_ids(records) or (), strict=False
            ):
                prediction.id = row_id
        return reply

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a bundle. It replaces `path` only once it has been read back and has agreed."""
        path = Path(path)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder) / "bundle.zip"
            write_bundle(draft, self.info.model_dump_json().encode(), self.fitted)
            probe = self.fitted.probe()
            if not np.allclose(_flat(self.score(probe)), _flat(load(draft).score(probe)), 1e-9):
                raise BundleError("The bundle does not predict what the fitted model does.")
            draft.replace(path)

    def answer(self, rows: Rows, options: PredictOptions, *, explain: bool = False) -> Reply:
        """`Predictions` as plain data, for validated rows."""
        check_ids(options.ids, len(rows))
        first, *others = (
            self.describe(block, self.decide_for_caller(block, options), options, explain=explain)
            for block in self.blocks(rows)
        )
        for reply in others:
            first["predictions"] += reply["predictions"]
        for prediction, row_id in zip(first["predictions"], options.ids or (), strict=False):
            prediction["id"] = row_id
        return first

    def decide(self, rows: Rows, options: ChoiceOptions, work: Work = SERIAL) -> Decided:
        """The model's own answers, which are what a report or a comparison measures."""
        return self.decider.decide(self.score(rows, work), options)

    def decide_for_caller(
        self,
        rows: Rows,
        options: ChoiceOptions,
        live: LiveCuts | None = None,
        scores: Scores | None = None,
    ) -> Decided:
        """The answers of every route: a row that a person corrected is answered as corrected."""
        corrections = self.fitted.corrections.find(rows) if self.fitted.corrections else None
        return self.decider.decide(scores or self.score(rows), options, live, corrections)

    def describe(
        self,
        rows: Rows,
        decided: Decided,
        options: PredictOptions,
        *,
        explain: bool = False,
        hidden_rows: Container[int] = frozenset(),
        to_encode: bool = False,
    ) -> Reply:
        """The reply for rows that have been decided, without their ids.

        No explanation shows the training rows at the positions in `hidden_rows`.
        """
        predictions = row_replies(decided, self.info.labels, options.max_scores, to_encode)
        if explain:
            self._explain(rows, decided, options, predictions, hidden_rows)
        elif options.explain_labels is not None:
            raise InvalidInputError(
                "explain_labels is for explanations. Ask /explain, or leave it out."
            )
        reply: Reply = {
            "algorithm": self.info.algorithm,
            "decision": decided.rule,
            "predictions": predictions,
        }
        if decided.review is not None:
            reply["precision_cut"] = decided.precision_cut
            reply["precision_basis"] = decided.precision_basis
        return reply

    def score(self, rows: Rows, work: Work = SERIAL) -> Scores:
        parts = self.blocks(rows)
        if len(parts) == 1:
            return self.fitted.score(rows)
        return Scores.join(list(work.map(_score_block, self.fitted, parts)))

    def with_corrections(
        self,
        rows: Rows,
        accepted: Sequence[Sequence[str]],
        rejected: Sequence[Sequence[str] | None],
    ) -> "Tagger":
        """A copy that answers these rows as people did. The names are those that they sent.

        None in `rejected` stands for every other label.
        """
        corrections = Corrections.of(rows, accepted, rejected, self.info.labels, self.scheme)
        # A copy keeps the loaded encoder, which a new tagger would have to find again.
        tagger = copy(self)
        tagger.fitted = msgspec.structs.replace(self.fitted, corrections=corrections)
        return tagger

    def suspects(self, limit: int = 100, offset: int = 0) -> SuspectList:
        """The training labels that are most likely to be wrong."""
        history = self.fitted.history
        if history is None:
            raise InvalidInputError(
                "This version was trained by an earlier release, which kept no held-out answers. "
                "To find suspects, train it again.",
                code="train_again",
            )
        suspects = []
        for doubt in history.suspects[offset : offset + limit]:
            note = history.notes.get(doubt.row, NO_NOTE)
            fields = msgspec.structs.asdict(doubt) | {"label": self.info.labels[doubt.label]}
            suspects.append(Suspect(id=note.id, snippet=note.snippet, **fields))
        return SuspectList(suspects=suspects, total=len(history.suspects))

    @cached_property
    def row_cost(self) -> float:
        """Roughly the seconds that one row takes."""
        return (
            _SECONDS_A_UNIT_OF_WORK * self.fitted.ensemble.row_work
            + _SECONDS_A_STRING_COLUMN * (len(self.columns.categorical) + len(self.columns.text))
            + (_SECONDS_AN_EMBEDDING * len(self.columns.text) if self.network else 0)
        )

    def warm(self) -> None:
        """Take every path once, so that no request waits for compiling or for a cache to fill."""
        probe, options = self.fitted.probe(), PredictOptions(min_labels=1, max_labels=1)
        for rows in (probe, probe.take(np.arange(1))):
            self.answer(rows, options, explain=True)
            if self.columns.n_numeric <= PROBE_WIDTH:
                self.answer(Rows(csr_array(rows.numbers).toarray(), rows.strings), options)

    def blocks(self, rows: Rows) -> list[Rows]:
        """The rows in runs that are short enough to score at once."""
        size = self.fitted.ensemble.block_rows
        if len(rows) <= size:
            return [rows]
        return [rows.part(block) for block in blocks(len(rows), size)]

    def _explain(
        self,
        rows: Rows,
        decided: Decided,
        options: PredictOptions,
        predictions: list[RowReply],
        hidden_rows: Container[int],
    ) -> None:
        labels = [self._labels_to_explain(each, options) for each in predictions]
        explanations, start = [], 0
        for block in self.blocks(rows):
            own, start = slice(start, start + len(block)), start + len(block)
            scores = decided.scores.take(own)
            # Rows that were scored together with others have lost their distances.
            scaled = decided.scores.scaled
            scores.scaled = self.fitted.score(block).scaled if scaled is None else scaled
            explanations += self._explainer.explain(
                block, replace(decided, scores=scores), labels[own]
            )
        for prediction, explanation in zip(predictions, explanations, strict=True):
            prediction["explanation"] = explanation
            for label in explanation.values():
                hide_rows(label, hidden_rows)
        if self.fitted.preparation:
            for prediction, parts in zip(predictions, self._explainer.set_aside(rows), strict=True):
                prediction["set_aside"] = parts

    def _labels_to_explain(self, prediction: RowReply, options: PredictOptions) -> list[int]:
        names = options.explain_labels
        if names is None:
            names = prediction["labels"] + prediction.get("review", [])
        positions = (self.decider.labels.position(name, "explain_labels") for name in names)
        return list(dict.fromkeys(positions))

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.fitted, self.info.labels)


def _score_block(fitted: Fitted, rows: Rows) -> Scores:
    """A block's distances would take far more room than its scores."""
    return replace(fitted.score(rows), scaled=None)


def _flat(scores: Scores) -> np.ndarray:
    arrays = (scores.gamma, scores.gamma_threshold, scores.probabilities)
    return np.concatenate([each.ravel() for each in arrays if each is not None])


class _Inputs(msgspec.Struct):
    columns: Columns


def read_columns(path: Path) -> Columns:
    """What a bundle's model takes as input. This reads none of its arrays."""
    return read_bundle(path, _Inputs, None)[1].columns


def load(
    path: str | os.PathLike[str],
    *,
    max_bytes: int | None = None,
    find_encoder: FindFiles = find_locally,
) -> Tagger:
    """Read a bundle, from `Tagger.save` or a server's export. `max_bytes` bounds its content.

    A pretrained encoder that it names is looked for in the table that the environment gives.
    """
    text, fitted, size = read_bundle(Path(path), Fitted, max_bytes)
    try:
        # Lookup tables and centred prototypes, made on first use, about double the arrays.
        tagger = Tagger(ModelInfo.model_validate_json(text), fitted, 2 * size, find_encoder)
        with np.errstate(all="ignore"):
            scores = tagger.score(fitted.probe())
        require(np.isfinite(_flat(scores)).all(), "its scores are not finite")
    except InvalidInputError:
        raise  # About its encoder, and no fault of the bundle's.
    except ValidationError as error:
        raise BundleError(
            f"The bundle's info is wrong: {describe_errors(error.errors())}"
        ) from None
    except ValueError as error:
        raise BundleError(f"The bundle is not consistent: {error}.") from None
    return tagger
