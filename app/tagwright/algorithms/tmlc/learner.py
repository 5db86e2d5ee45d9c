"""TMLC as a member of a tagger, and the paper's grid of parameters."""

from collections.abc import Callable
from itertools import product
from typing import ClassVar

import msgspec
from scipy.sparse import csr_array

from tagwright.algorithms.cuts import best_f1_cut
from tagwright.algorithms.member import (
    Learner,
    Member,
    Setting,
    TrainingSet,
    TrainingSize,
    TrainingSummary,
    ValidationRows,
)
from tagwright.algorithms.parallel import Work
from tagwright.algorithms.tmlc.fit import count_samples, count_topics, fit_model, sample_budget
from tagwright.algorithms.tmlc.model import TopicModel
from tagwright.schemas.params import TmlcParams

_SMALL = (1e-4, 1e-3, 1e-2, 1e-1)
_WIDE = (1e-3, 1e-2, 1e-1, 1.0, 1e1, 1e2, 1e3)
# Section 4.4's grid, as its two planes. α and β act only on prediction, and need no new fit.
_GRID: tuple[dict[str, tuple[float, ...]], ...] = (
    {"topic_sparsity": _SMALL, "label_coupling": _SMALL},
    {"sign_consistency": _WIDE, "sample_sparsity": _WIDE},
)


class TmlcLearner(Learner):
    needs_non_negative = True
    most_cells: ClassVar = {"low": 0, "normal": 1e6}
    serving_cost = 10

    def __init__(self, params: Setting, summary: TrainingSummary) -> None:
        given = TmlcParams(**params)
        self.settings = [given.model_dump() | {"n_topics": count_topics(given, summary.n_rows)}]
        self.searches = given.search
        self._fixed = set(params)

    def narrow(self, best_of: Callable[[list[Setting]], Setting]) -> list[Setting]:
        """The paper's grid has 784 points. Its two planes in turn have 65, and need 17 fits."""
        if not self.searches:
            return self.settings
        best = best_of(self._plane(self.settings[0], _GRID[0]))
        return self._plane(best, _GRID[1])

    def _plane(self, base: Setting, axes: dict[str, tuple[float, ...]]) -> list[Setting]:
        free = {name: values for name, values in axes.items() if name not in self._fixed}
        return [base | dict(zip(free, point, strict=True)) for point in product(*free.values())]

    def tune_gamma(
        self, model: Member, setting: Setting, scored: ValidationRows
    ) -> tuple[Member, Setting]:
        """The paper gives no cut on Yˢ, so this is the one with the best micro-F1."""
        judged = ... if scored.known is None else scored.known
        cut = best_f1_cut(scored.signals[judged], scored.truth[judged])
        return msgspec.structs.replace(model, cut=cut), setting

    def budgets_applied(self, labels: csr_array, setting: Setting) -> dict[str, int]:
        return sample_budget(TmlcParams(**setting), labels.shape[0])

    @classmethod
    def memory_needs(cls, params: Setting, shape: TrainingSize) -> dict[str, float]:
        given, (n_rows, n_labels) = TmlcParams(**params), shape.labels.shape
        n_topics = count_topics(given, n_rows)
        # The factors with their updates' scratch space, and the model's three forms of its samples.
        cells_a_topic = 4 * (n_rows + shape.n_features) + 3 * count_samples(given, n_rows)
        return {
            "Set a lower params.n_topics": 8.0 * cells_a_topic * n_topics,
            "Train on fewer labels": 24.0 * n_labels**2,
        }

    def fit(self, training: TrainingSet, settings: list[Setting], work: Work) -> list[TopicModel]:
        fitted: dict[tuple, TopicModel] = {}
        models = []
        for done, setting in enumerate(settings):
            key = tuple(value for name, value in setting.items() if name not in _GRID[1])
            if key not in fitted:
                part = work.step(done, len(settings))
                params = TmlcParams(**setting)
                fitted[key] = fit_model(
                    training.X, training.Y, params, training.seed, part, training.known
                )
            models.append(msgspec.structs.replace(fitted[key], **{n: setting[n] for n in _GRID[1]}))
        work.report(1)
        return models
