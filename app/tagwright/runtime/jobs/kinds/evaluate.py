"""A job that reports on a version with labelled rows, and may compare it with another."""

from contextlib import ExitStack

from tagwright.errors import ConflictError
from tagwright.readers import join, load_dataset
from tagwright.rows.dataset import Columns, Dataset
from tagwright.runtime.jobs.encoding import load_version
from tagwright.runtime.jobs.tasks import Run
from tagwright.schemas.comparison import Comparison
from tagwright.schemas.prediction import ChoiceOptions
from tagwright.schemas.report import Report
from tagwright.schemas.rows import RowFilter
from tagwright.service.resources import job_cores
from tagwright.store import Store
from tagwright.store.jobs.leases import Lease
from tagwright.store.pool.reading import PoolReader
from tagwright.store.pool.snapshot import check_columns, dataset_of


class Evaluate:
    """With no files, its rows are those of the pool that have feedback."""

    def __init__(self, store: Store, lease: Lease, files: ExitStack) -> None:
        spec = lease.spec or {}
        self.model, self.version, self.against = (
            lease.model,
            lease.version or 0,
            spec.get("against"),
        )
        self.options = ChoiceOptions.parse(spec.get("options", {}))
        self.parts = [files.enter_context(store.datasets.file(each)) for each in lease.file_ids]

    def perform(self, run: Run) -> tuple[Report, Comparison | None]:
        from tagwright.training import compare, evaluate

        tagger = load_version(run, self.model, self.version)
        parts = list(map(load_dataset, self.parts))
        dataset = join(parts, "negative") if parts else self._feedback(run, tagger.columns)
        cores, options = job_cores(run.settings), self.options
        report = evaluate(tagger, dataset, options, n_jobs=cores, progress=run.progress)
        if self.against is None:
            return report, None
        run.progress("comparing", 1)
        other = load_version(run, self.model, self.against)
        return report, compare(
            tagger, other, dataset, against=self.against, options=options, n_jobs=cores
        )

    def publish(self, store: Store, lease: Lease, result: tuple[Report, Comparison | None]) -> bool:
        return store.leases.finish(lease, *result)

    def _feedback(self, run: Run, columns: Columns) -> Dataset:
        with run.store.database.read() as connection:
            reader = PoolReader(connection, self.model)
            check_columns(reader, columns)
            if rows := list(reader.all(RowFilter(source="feedback"))):
                return dataset_of(reader, rows, columns, keeps_unused=True)
        raise ConflictError("The model's feedback has been deleted.", code="no_feedback")
