"""The members of a tagger, each behind the scaling that it was fitted with."""

from functools import cached_property

import numpy as np
from scipy.sparse import hstack

from tagwright.algorithms.bilas.model import PairModel
from tagwright.algorithms.distances import Anchors
from tagwright.algorithms.kernel_ridge import KernelModel
from tagwright.algorithms.linear import LinearModel
from tagwright.algorithms.matrices import Matrix, as_csr
from tagwright.algorithms.member import ScaledRows, Signals, block_rows
from tagwright.algorithms.stored import Part, Sparse, check_indices, require
from tagwright.algorithms.tmlc.model import TopicModel
from tagwright.algorithms.trees import Forest
from tagwright.datasets.dataset import Columns, Rows
from tagwright.tagger.scaling import Scaler
from tagwright.tagger.strings import Encoded, StringEncoder

# Every kind of member that a bundle can hold.
StoredMember = PairModel | TopicModel | LinearModel | KernelModel | Forest


def join_features(scaler: Scaler, numbers: Matrix, encoded: Encoded) -> Matrix:
    """Scaled numbers, then one-hot categories, then texts."""
    scaled = scaler.apply(numbers)
    if not (encoded.categories or encoded.texts):
        return scaled
    pieces = [as_csr(scaled)] if scaled.shape[1] else []
    pieces += [block * scaler.category_weight for block in encoded.categories]
    pieces += [block * scaler.unit_length for block in encoded.texts]
    return pieces[0] if len(pieces) == 1 else as_csr(hstack(pieces, format="csr"))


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

    def batch(self, numbers: Matrix, encoded: Encoded) -> ScaledRows:
        anchors = self.prototypes.anchors if self.prototypes else None
        return ScaledRows(join_features(self.scaler, numbers, encoded), anchors)


class Ensemble(Part, frozen=True):
    """The first member of the first view is the one whose Γ is reported."""

    strings: StringEncoder
    views: list[View]

    def check_inputs(self, columns: Columns, n_labels: int) -> None:
        names = (tuple(self.strings.categories), tuple(self.strings.texts))
        require(
            names == (columns.categorical, columns.text), "the encoder does not fit the columns"
        )
        require(self.views and all(view.members for view in self.views), "there is no member")
        for view in self.views:
            kept, prototypes = view.scaler.columns, view.prototypes
            require((kept < columns.n_numeric).all(), "the scaling does not fit the columns")
            width = view.scaler.width + self.strings.width
            if prototypes:
                fits = (prototypes.anchors.shape[1], prototypes.labels.width) == (width, n_labels)
                require(fits, "the prototypes do not fit the features and labels")
            for member in view.members:
                measures = isinstance(member, PairModel | KernelModel)
                require(prototypes or not measures, "the prototypes are missing")
                require(member.n_labels == n_labels, "a member does not fit the labels")
                member.check_inputs(width, len(prototypes.rows) if prototypes else 0)

    @property
    def members(self) -> list[StoredMember]:
        return [member for view in self.views for member in view.members]

    @cached_property
    def row_work(self) -> int:
        measuring = sum(view.prototypes.anchors.size for view in self.views if view.prototypes)
        return measuring + sum(member.row_work for member in self.members)

    @cached_property
    def block_rows(self) -> int:
        """A member's scratch space for a row is about its largest count of pairs or samples."""
        cells = [len(view.prototypes.rows) for view in self.views if view.prototypes]
        cells += [len(m.intercepts) for m in self.members if isinstance(m, PairModel)]
        cells += [len(m.samples) for m in self.members if isinstance(m, TopicModel)]
        return block_rows(sum(cells))

    def signals(self, rows: Rows) -> list[Signals]:
        """Each member's, for one block of rows."""
        encoded = self.strings.encode(rows)
        batches = [(view, view.batch(rows.numbers, encoded)) for view in self.views]
        return [member.signals(batch) for view, batch in batches for member in view.members]
