"""A stored version as a job sees it: its files, its rows, and how a new version measures up."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tagwright.errors import BundleError, NotFoundError, TagwrightError
from tagwright.readers import join, load_dataset
from tagwright.rows.dataset import Dataset
from tagwright.runtime.jobs.encoding import StoredTagger
from tagwright.runtime.jobs.resources import job_cores
from tagwright.runtime.jobs.tasks import Run
from tagwright.schemas.comparison import Comparison
from tagwright.schemas.info import ModelInfo
from tagwright.schemas.report import Report
from tagwright.store import Store
from tagwright.store.jobs.trained import Gate
from tagwright.store.models.lineage import Lineage

if TYPE_CHECKING:
    from tagwright.tagger import Tagger

# Two reports come from different rows, so only a wide gap between them says anything.
_WIDE_GAP = 0.1


def training_rows(lineage: Lineage, load: Callable[[str], Dataset]) -> Dataset | None:
    """Exactly what the version was trained on, if it keeps that. `load` takes a file's id."""
    if lineage.data is None or not lineage.file_ids:
        return None
    rows, *feedback = map(load, lineage.file_ids)
    return join([rows], lineage.data.absent_labels, feedback)


class Incumbent:
    """The version that has `production`. A file that it has lost must not stop a successor."""

    def __init__(self, store: Store, model: str, lineage: Lineage, files: ExitStack) -> None:
        self.version = lineage.version
        self._lineage = lineage
        self._report = store.models.version(model, lineage.version).report
        self._paths: dict[str, Path] = {}
        self._stored: StoredTagger | None = None
        with suppress(NotFoundError, BundleError):
            self._stored = StoredTagger(store, model, lineage.version, files)
            for file_id in lineage.file_ids:
                self._paths[file_id] = files.enter_context(store.datasets.file(file_id))

    def judge(self, candidate: "Tagger", dataset: Dataset, run: Run) -> Gate:
        from tagwright.training import judge

        tagger = None
        with suppress(KeyError, FileNotFoundError, TagwrightError):
            rows = training_rows(self._lineage, lambda each: load_dataset(self._paths[each]))
            tagger = self._stored.load(run) if self._stored else None
        if tagger is None:
            reason = (
                f"Not promoted: version {self.version} or its rows cannot be loaded, so the two "
                "cannot be compared. Promote this one yourself."
            )
            return Gate(not_compared(candidate.info, self.version, reason), passed=False)
        n_jobs = job_cores(run.settings)
        return Gate(*judge(candidate, dataset, tagger, rows, against=self.version, n_jobs=n_jobs))

    def warning(self, candidate: ModelInfo, comparison: Comparison) -> str | None:
        """For a candidate that is promoted whatever the comparison says."""
        evidence = _head_to_head(comparison)
        if comparison.verdict in ("same", "unknown") and comparison.on_incumbent_rows is None:
            evidence = _by_reports(candidate.report, self._report)
        if evidence is None:
            return None
        return (
            f"This version took `production`, but looks worse than version {self.version}: "
            f"{evidence}. Roll back to undo that, and use promote `if_better` to prevent it."
        )


def not_compared(candidate: ModelInfo, against: int | None, reason: str) -> Comparison:
    metric = "hamming_loss" if candidate.optimize == "hamming" else candidate.optimize
    return Comparison(against=against, metric=metric, verdict="unknown", reason=reason)


def _head_to_head(comparison: Comparison) -> str | None:
    if comparison.verdict != "worse":
        return None
    # Hamming loss is the one metric that is better when lower.
    sign = -1 if comparison.metric == "hamming_loss" else 1
    contests = filter(None, (comparison, comparison.on_incumbent_rows))
    worst = min(contests, key=lambda each: sign * (each.difference or 0))
    return (
        f"{comparison.metric} is {worst.candidate:.3f} against {worst.incumbent:.3f} on the same "
        f"{worst.n_rows:,} rows"
    )


def _by_reports(candidate: Report | None, incumbent: Report | None) -> str | None:
    """For want of the incumbent's rows, which are what shows up a model of wrong labels."""
    if incumbent is None or incumbent.metrics.micro_f1 is None:
        return None
    if candidate is None:
        return "it has too few rows for any to be held out"
    ours, theirs = candidate.metrics.micro_f1 or 0, incumbent.metrics.micro_f1
    if theirs - ours < _WIDE_GAP:
        return None
    return f"micro_f1 is {ours:.3f} against {theirs:.3f}, each on its own held-out rows"
