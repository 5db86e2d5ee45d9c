"""One pass over a file to tag: each batch is read, answered and written before the next."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from tagwright.cli.display import show_warnings
from tagwright.cli.journal import Journal, Origin
from tagwright.cli.misfits import UnseenCategories, setting_aside
from tagwright.cli.terminal import count, note
from tagwright.cli.writers import Header, Output, Row, Write
from tagwright.client import Client
from tagwright.errors import InvalidInputError, ResponseError, TooLargeError
from tagwright.readers import BadRow, RowsToTag, stream_records
from tagwright.rows.dataset import columns_of
from tagwright.schemas.datasets import ReadOptions
from tagwright.schemas.models import VersionInfo
from tagwright.schemas.prediction import Prediction

_PREDICTIONS = TypeAdapter(list[Prediction])
_MOST_ROWS = 1000
_MOST_SCORES = 500_000


def origin_of(info: VersionInfo) -> Origin:
    return Origin(info.model, info.version, info.created_at.isoformat())


class Backfill:
    def __init__(
        self, client: Client, info: VersionInfo, options: dict[str, Any], journal: Journal | None
    ) -> None:
        self._client, self._info, self._options, self._journal = client, info, options, journal
        self._has_scores = options["max_scores"] != 0
        self._unseen = UnseenCategories(info)
        self._warnings: list[str] = []
        self._n_done = self._n_recalled = self._n_novel = self._n_bad = 0

    def run(
        self,
        path: Path,
        reading: ReadOptions,
        id_column: str | None,
        target: Output,
        aside: Output | None,
    ) -> Iterator[int]:
        """Yields the rows done so far. The outputs are whole once it is exhausted."""
        batches = stream_records(
            path,
            columns_of(self._info),
            reading,
            batch_size=self._batch_size(),
            id_column=id_column,
            set_aside=aside is not None,
        )
        with ExitStack() as stack:
            set_aside = stack.enter_context(setting_aside(aside)) if aside else None
            write: Write | None = None
            for batch in batches:
                self._warnings += batch.warnings
                predictions, too_large = self._predictions(batch) if len(batch) else ([], [])
                if set_aside:
                    set_aside([*batch.bad_rows, *too_large])
                    self._n_bad += len(batch.bad_rows) + len(too_large)
                elif too_large:
                    raise TooLargeError(
                        f"The service refused row {too_large[0].number:,} of the file, sent alone. "
                        f"{too_large[0].reason} To go on past it, add --bad-rows FILE."
                    )
                if not predictions:
                    continue
                # Only now, so that most faults show before anything is written.
                if write is None:
                    header = self._header(id_column, predictions[0], has_ids=batch.ids is not None)
                    write = stack.enter_context(target.open(header))
                id_name = next(iter(header.types))
                write([self._row(id_name, one, flat=not target.is_json) for one in predictions])
                yield self._n_done
        if not self._n_done:
            where = (aside and aside.path) or "the list of bad rows"
            raise InvalidInputError(f"No row could be read. The reasons are in {where}.")

    def sum_up(self, aside: Output | None) -> None:
        info = self._info
        note(f"Labelled {count(self._n_done, 'row')} with {info.model} version {info.version}.")
        if self._n_recalled:
            note(f"  answered in an earlier run: {self._n_recalled:,}")
        if self._n_novel:
            note(f"  novel, unlike the training rows: {self._n_novel:,}")
        warnings = self._warnings + self._unseen.warnings()
        if aside and self._n_bad:
            warnings.append(f"Set {count(self._n_bad, 'row')} aside in {aside.path}.")
        show_warnings(warnings)

    def _batch_size(self) -> int:
        scores_a_row = self._options["max_scores"]
        if scores_a_row is None:
            scores_a_row = self._info.shortlist or len(self._info.labels)
        return max(1, min(_MOST_ROWS, _MOST_SCORES // (scores_a_row + 1)))

    def _predictions(self, batch: RowsToTag) -> tuple[list[Prediction], list[BadRow]]:
        origin = origin_of(self._info)
        by_row: dict[str, list[Any]] = {**batch.rows, "ids": batch.ids or batch.numbers}
        request = self._options | by_row
        too_large: list[BadRow] = []
        if known := self._journal and self._journal.find(origin, request):
            predictions = _PREDICTIONS.validate_json(known)
            self._n_recalled += len(predictions)
        else:
            predictions, too_large = self._ask(batch, by_row)
            if self._journal and not too_large:
                self._journal.keep(origin, request, _PREDICTIONS.dump_json(predictions))
        self._unseen.count(batch.rows.get("records", []))
        self._n_done += len(predictions)
        self._n_novel += sum(bool(one.novel) for one in predictions)
        return predictions, too_large

    def _ask(
        self, batch: RowsToTag, by_row: dict[str, list[Any]]
    ) -> tuple[list[Prediction], list[BadRow]]:
        """Only the service knows its limits. The client narrows a refusal down to one row."""
        predictions: list[Prediction] = []
        too_large: list[BadRow] = []
        request: dict[str, Any] = {"model": self._info.model, "version": self._info.version}
        request |= self._options
        while (done := len(predictions) + len(too_large)) < len(batch):
            request |= {name: values[done:] for name, values in by_row.items()}
            try:
                for reply in self._client.predict_batches(**request):
                    predictions += reply.predictions
            except ResponseError as error:
                if error.status != 413:
                    raise
                at = len(predictions) + len(too_large)
                row_id = batch.ids[at] if batch.ids else None
                too_large.append(BadRow(batch.numbers[at], row_id, error.detail, {"id": row_id}))
        return predictions, too_large

    def _header(self, id_column: str | None, sample: Prediction, *, has_ids: bool) -> Header:
        info = self._info
        types: dict[str, type] = {"labels": list}
        if self._has_scores:
            kinds = ("gamma",) if info.cuts is None else ("probability", "gamma")
            keys: Sequence[str | int] = info.labels
            if info.shortlist:
                # A column for each label would be almost empty, so there is one for each rank.
                keys = range(
                    1, min(self._options["max_scores"] or info.shortlist, info.shortlist) + 1
                )
                types |= {f"label:{rank}": str for rank in keys}
            types |= {f"{kind}:{key}": float for kind in kinds for key in keys}
            types |= {"gamma_threshold": float, "familiarity": float}
        if sample.review is not None:  # The precision may be the policy's.
            types |= {"review": list, "automatic": bool}
        types |= {"corrected": bool, "novel": bool, "version": int}
        if not has_ids:
            first: dict[str, type] = {"row": int}
        elif id_column is None or id_column in (*Prediction.model_fields, *types):
            first = {"id": str}
        else:
            first = {id_column: str}
        return Header(first | types, tuple(info.labels))

    def _row(self, id_name: str, prediction: Prediction, *, flat: bool) -> Row:
        fields = prediction.model_dump(exclude={"id", "explanation", "set_aside"})
        row = {id_name: prediction.id, **fields, "version": self._info.version}
        if flat and self._has_scores:
            keys: Sequence[str | int] = list(prediction.gamma)
            if self._info.shortlist:
                keys = range(1, len(keys) + 1)
                row |= {f"label:{rank}": label for rank, label in enumerate(prediction.gamma, 1)}
            for kind, scores in (
                ("probability", prediction.probabilities),
                ("gamma", prediction.gamma),
            ):
                values = zip(keys, (scores or {}).values(), strict=False)
                row |= {f"{kind}:{key}": value for key, value in values}
        return row
