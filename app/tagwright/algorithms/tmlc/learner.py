"""TMLC as a member of a tagger, and the paper's grid of parameters."""

import msgspec

from tagwright.algorithms.member import Outline, Setting, TrainingSet
from tagwright.algorithms.parallel import Work
from tagwright.algorithms.tmlc.fit import count_topics, fit_model
from tagwright.algorithms.tmlc.model import TopicModel
from tagwright.schemas.params import TmlcParams

_SMALL = (1e-4, 1e-3, 1e-2, 1e-1)
_WIDE = (1e-3, 1e-2, 1e-1, 1.0, 1e1, 1e2, 1e3)
# Section 4.4's grid, as its two planes. α and β act only on prediction, and need no new fit.
GRID: tuple[dict[str, tuple[float, ...]], ...] = (
    {"topic_sparsity": _SMALL, "label_coupling": _SMALL},
    {"sign_consistency": _WIDE, "sample_sparsity": _WIDE},
)


class TmlcLearner:
    def __init__(self, params: TmlcParams, outline: Outline) -> None:
        self.settings = [params.model_dump() | {"n_topics": count_topics(params, outline.n_rows)}]

    def fit(self, problem: TrainingSet, settings: list[Setting], work: Work) -> list[TopicModel]:
        fitted: dict[tuple, TopicModel] = {}
        models = []
        for done, setting in enumerate(settings):
            key = tuple(value for name, value in setting.items() if name not in GRID[1])
            if key not in fitted:
                part = work.part(done / len(settings), (done + 1) / len(settings))
                params = TmlcParams(**setting)
                fitted[key] = fit_model(problem.X, problem.Y, params, problem.seed, part)
            models.append(msgspec.structs.replace(fitted[key], **{n: setting[n] for n in GRID[1]}))
        work.report(1)
        return models
