"""The members of a tagger, each behind the encoders and the scaling that it was fitted with."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import hstack

from tagwright.algorithms.distances import Anchors
from tagwright.algorithms.matrices import as_csr
from tagwright.algorithms.member import ScaledRows, Signals, block_rows
from tagwright.algorithms.members import StoredMember
from tagwright.algorithms.stored import Part, Sparse, check_indices, require
from tagwright.rows.dataset import Columns, Rows
from tagwright.schemas.encoders import EncoderDetails
from tagwright.tagger.encoders import Encoded, Encoder, StoredEncoder
from tagwright.tagger.encoders.numbers import Scaler
from tagwright.tagger.encoders.pretrained import EmbeddedText


def join_features(
    scaler: Scaler, numbers: Encoded, encoders: Sequence[Encoder], blocks: Sequence[Encoded]
) -> Encoded:
    """A view's scaled numbers, then each encoder's block at the weight that the view gives it."""
    if not encoders:
        return numbers
    pieces = [as_csr(numbers.features)] if scaler.width else []
    known, worth = scaler.worth * numbers.known, scaler.worth
    for encoder, block in zip(encoders, blocks, strict=True):
        weight = encoder.weight(scaler.weights)
        pieces.append(as_csr(block.features if weight == 1 else block.features * weight))
        known, worth = known + encoder.worth * block.known, worth + encoder.worth
    features = pieces[0] if len(pieces) == 1 else as_csr(hstack(pieces, format="csr"))
    # A row's odds are the sum of its texts', as a text's are of its tokens'.
    odds = [block.odds for block in blocks if block.odds is not None]
    return Encoded(features, known / worth, np.logaddexp.reduce(odds) if odds else None)


class Prototypes(Part, frozen=True):
    """The training rows that distances are measured to."""

    anchors: Anchors
    rows: np.ndarray
    labels: Sparse

    def __post_init__(self) -> None:
        check_indices("a prototype's row", self.rows, 2**31, self.anchors.shape[0])
        require(self.labels.height == len(self.rows), "the prototypes do not fit their labels")


class View(Part, frozen=True):
    """The members that share one scaling, and so one set of distances."""

    scaler: Scaler
    prototypes: Prototypes | None
    members: list[StoredMember]

    def check_inputs(self, n_numeric: int, shared_width: int, n_labels: int) -> None:
        require(self.members, "there is no member")
        require((self.scaler.columns < n_numeric).all(), "the scaling does not fit the columns")
        width, n_anchors = self.scaler.width + shared_width, 0
        if self.prototypes:
            n_anchors, anchor_width = self.prototypes.anchors.shape
            fits = anchor_width == width and self.prototypes.labels.width == n_labels
            require(fits, "the prototypes do not fit the features and labels")
        for member in self.members:
            require(self.prototypes or not member.uses_distances, "the prototypes are missing")
            require(member.n_labels == n_labels, "a member does not fit the labels")
            member.check_inputs(width, n_anchors)

    def scaled(self, encoded: Encoded) -> ScaledRows:
        anchors = self.prototypes.anchors if self.prototypes else None
        return ScaledRows(encoded.features, anchors, encoded.odds)


class Ensemble(Part, frozen=True):
    """The first member of the first view is the one whose Γ is reported."""

    encoders: list[StoredEncoder]
    views: list[View]

    def check_inputs(self, columns: Columns, n_labels: int) -> None:
        encoded = {encoder.column for encoder in self.encoders}
        require(encoded == {*columns.categorical, *columns.text}, "the encoders lack some columns")
        require(self.views, "there is no member")
        shared_width = sum(encoder.width for encoder in self.encoders)
        for view in self.views:
            view.check_inputs(columns.n_numeric, shared_width, n_labels)
        require(self.members[0].gives_gamma, "the first member has no Γ")

    @cached_property
    def members(self) -> list[StoredMember]:
        return [member for view in self.views for member in view.members]

    @property
    def pretrained(self) -> EncoderDetails | None:
        """The model that embeds the texts, if one does."""
        models = {each.model for each in self.encoders if isinstance(each, EmbeddedText)}
        require(len(models) <= 1, "the texts have different pretrained encoders")
        return next(iter(models), None)

    @cached_property
    def row_work(self) -> int:
        measuring = sum(view.prototypes.anchors.size for view in self.views if view.prototypes)
        return measuring + sum(member.row_work for member in self.members)

    @cached_property
    def block_rows(self) -> int:
        distances = sum(len(view.prototypes.rows) for view in self.views if view.prototypes)
        return block_rows(distances + sum(member.scratch_cells for member in self.members))

    @property
    def training_rows(self) -> np.ndarray:
        """The positions of those that an explanation can name."""
        view = self.views[0]
        anchors = view.prototypes.rows if view.prototypes else np.empty(0)
        return np.union1d(anchors, view.members[0].training_rows).astype(np.int64)

    def encode(self, rows: Rows) -> list[Encoded]:
        """The rows' features for each view."""
        blocks = [encoder.encode(rows.strings[encoder.column]) for encoder in self.encoders]
        return [
            join_features(view.scaler, view.scaler.encode(rows.numbers), self.encoders, blocks)
            for view in self.views
        ]

    def scaled(self, encoded: Sequence[Encoded]) -> list[ScaledRows]:
        return [view.scaled(own) for view, own in zip(self.views, encoded, strict=True)]

    def signals(self, scaled: Sequence[ScaledRows]) -> list[Signals]:
        """Each member's, for one block of rows."""
        return [
            member.signals(rows)
            for view, rows in zip(self.views, scaled, strict=True)
            for member in view.members
        ]

    def feature_name(self, position: int, columns: Columns) -> str:
        """Of a feature of the first view."""
        scaler = self.views[0].scaler
        if position < scaler.width:
            return scaler.feature_name(position, columns.numeric)
        position -= scaler.width
        for encoder in self.encoders:
            if position < encoder.width:
                return f"{encoder.column}: {encoder.feature_name(position)}"
            position -= encoder.width
        raise IndexError(position)
