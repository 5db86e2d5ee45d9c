"""What a row's words and features do to a label, measured by scores the row without each.

That holds for the whole stack, whatever its members are. Every word of a text up to a page long
is measured, since no one member foretells which matters most to the stack. Among more words, and
among features, the first member's slopes pick those to measure.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import vstack

from tagwright.algorithms.matrices import as_csr
from tagwright.algorithms.parallel import blocks
from tagwright.rows.dataset import Rows
from tagwright.tagger.encoders.words import distinct_words
from tagwright.tagger.fitted import Fitted
from tagwright.tagger.scores import Scores

_MEASURED_A_LABEL, _SPARE_MEASURED, _MOST_MEASURED = 3, 3, 48
# Each word that is measured has the whole text scored again.
_MOST_WORDS, _CHARACTERS_TO_SCORE = 320, 600_000
_SHORT_TEXT = 200


class Piece(NamedTuple):
    """A part of a row that can be left out."""

    name: str
    column: str | int
    """A name, or a position among the numeric columns."""
    is_word: bool


class Effects(NamedTuple):
    pieces: list[Piece]
    weights: np.ndarray
    """Shape (labels, pieces): how far each label's log-odds fall without the piece."""


def measure_effects(
    fitted: Fitted, rows: Rows, scores: Scores, position: int, labels: list[int]
) -> Effects:
    """For the row at `position` in a block that has been scored."""
    assert scores.scaled is not None
    row = rows if len(rows) == 1 else rows.take(np.array([position]))
    preparation, columns = fitted.preparation, fitted.columns
    prepared = preparation.prepare_cells(columns, row) if preparation else row
    slopes = fitted.ensemble.members[0].slopes(scores.scaled, position, labels)
    pieces = _likeliest_pieces(fitted, prepared, *scores.scaled.stored(position), slopes, labels)
    if not pieces:
        return Effects([], np.empty((len(labels), 0)))
    falls = []
    for block in blocks(len(pieces), max(fitted.ensemble.block_rows, _MOST_MEASURED)):
        variants = _leave_out(fitted, prepared, pieces[block])
        if preparation:
            variants = preparation.fill_gaps(columns, variants)
        odds = fitted.odds_of(variants, labels)
        falls.append(odds[0] - odds[1:])
    if preparation:
        written = {
            name: preparation.as_written(row.strings[name][0] or "") for name in columns.text
        }
        pieces = [
            Piece(written[str(column)].get(name, name) if is_word else name, column, is_word)
            for name, column, is_word in pieces
        ]
    return Effects(pieces, np.vstack(falls).T)


def _likeliest_pieces(
    fitted: Fitted,
    row: Rows,
    features: np.ndarray,
    values: np.ndarray,
    slopes: np.ndarray,
    labels: list[int],
) -> list[Piece]:
    ensemble, scaler = fitted.ensemble, fitted.ensemble.views[0].scaler
    # Shape (labels, the row's features), like `slopes`: each feature's part in a label's signal.
    parts = slopes * (values - scaler.blanks(features))

    numeric = np.flatnonzero(features < len(scaler.columns))
    estimates, others = [parts[:, numeric]], []
    start = scaler.width
    for encoder in ensemble.encoders:
        own = (start <= features) & (features < start + encoder.width)
        cell = row.strings[encoder.column][0]
        if fitted.preparation and encoder.has_words and len(cell or "") <= _SHORT_TEXT:
            # All of these are measured, and an encoder's estimates would cost several predictions.
            names = list(distinct_words(cell).values())
            sums = np.zeros((len(labels), len(names)))
        else:
            names, sums = encoder.pieces(cell, features[own] - start, parts[:, own])
        if fitted.descriptions and encoder.has_words:
            # The slopes know nothing of a word's match with a label's name or description.
            matches = fitted.descriptions.matcher.by_words(names)[:, labels].T
            sums = sums + matches * (2 * np.abs(sums).max(initial=0) or 1)
        others += [Piece(name, encoder.column, encoder.has_words) for name in names]
        estimates.append(sums)
        start += encoder.width

    guesses = np.hstack(estimates)
    picked = _take_turns(
        guesses, min(_MEASURED_A_LABEL * len(labels) + _SPARE_MEASURED, _MOST_MEASURED)
    )
    # A version from before texts were prepared explains itself as it always did.
    if fitted.preparation:
        words = [place for place, piece in enumerate(others, len(numeric)) if piece.is_word]
        length = sum(len(row.strings[name][0] or "") for name in fitted.columns.text)
        affordable = min(_CHARACTERS_TO_SCORE // max(length, 1), _MOST_WORDS)
        picked += [words[place] for place in _take_turns(guesses[:, words], affordable)]

    pieces = []
    for place in dict.fromkeys(picked):
        if place >= len(numeric):
            pieces.append(others[place - len(numeric)])
        else:
            feature = features[numeric[place]]
            name = scaler.feature_name(feature, fitted.columns.numeric)
            pieces.append(Piece(name, int(scaler.columns[feature]), False))
    return pieces


def _take_turns(estimates: np.ndarray, wanted: int) -> list[int]:
    """The pieces to measure. The labels take turns to pick, twice for and then once against."""
    n_pieces = estimates.shape[1]
    wanted = min(wanted, n_pieces)
    order = np.argsort(-estimates, axis=1, kind="stable")
    picked: dict[int, None] = {}
    for turn in range(n_pieces):
        against, step = divmod(turn + 1, 3)
        place = turn - against if step else -against
        picked |= dict.fromkeys(order[:, place].tolist())
        if len(picked) >= wanted:
            break
    return list(picked)[:wanted]


def _leave_out(fitted: Fitted, row: Rows, pieces: list[Piece]) -> Rows:
    """The row as it is, and then once for each piece, without that piece."""
    n_rows = len(pieces) + 1
    strings = {name: cells * n_rows for name, cells in row.strings.items()}
    for encoder in fitted.ensemble.encoders:
        cells = strings[encoder.column]
        own = {i: piece.name for i, piece in enumerate(pieces, 1) if piece.column == encoder.column}
        for place, cell in zip(own, encoder.without(cells[0], list(own.values())), strict=True):
            cells[place] = cell
    places = [place for place, piece in enumerate(pieces, 1) if isinstance(piece.column, int)]
    columns = [int(pieces[place - 1].column) for place in places]
    blank = fitted.ensemble.views[0].scaler.blank
    if isinstance(row.numbers, np.ndarray):
        numbers = row.numbers.repeat(n_rows, axis=0)
        numbers[places, columns] = blank
        return Rows(numbers, strings)
    editable = vstack([row.numbers] * n_rows, format="lil")
    editable[places, columns] = blank
    return Rows(as_csr(editable), strings)
