"""A tuned encoder's own log-odds, as a member. They come with the rows' features, in one pass."""

from tagwright.algorithms.member import (
    Learner,
    Member,
    ScaledRows,
    Setting,
    Signals,
    TrainingSet,
    TrainingSummary,
)
from tagwright.algorithms.parallel import Work

NETWORK = "network"


class TunedHead(Member, frozen=True, tag=NETWORK):
    width: int

    @property
    def n_labels(self) -> int:
        return self.width

    @property
    def row_work(self) -> int:
        return 0

    def check_inputs(self, n_features: int, n_anchors: int) -> None:
        """It reads neither."""

    def signals(self, rows: ScaledRows) -> Signals:
        assert rows.odds is not None
        return Signals(rows.odds[..., None].astype(float))


class TunedHeadLearner(Learner):
    """The tuning has been done by the time that the rows are encoded."""

    def __init__(self, params: Setting, summary: TrainingSummary) -> None:
        self.settings = [{}]

    def fit(self, training: TrainingSet, settings: list[Setting], work: Work) -> list[Member]:
        return [TunedHead(training.labels.shape[1])]
