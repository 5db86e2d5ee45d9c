"""A job that reports on a version with labelled rows, and may compare it with another."""

from contextlib import ExitStack

from tagwright.errors import ConflictError
from tagwright.readers import align, join, load_dataset
from tagwright.rows.dataset import Columns, Dataset
from tagwright.runtime.jobs.encoding import StoredTagger
from tagwright.runtime.jobs.resources import job_cores
from tagwright.runtime.jobs.submit import Data, submit
from tagwright.runtime.jobs.tasks import Run
from tagwright.schemas.base import PRODUCTION
from tagwright.schemas.comparison import Comparison
from tagwright.schemas.jobs import Job
from tagwright.schemas.prediction import ChoiceOptions
from tagwright.schemas.report import Report
from tagwright.store import Store
from tagwright.store.corrections import as_dataset
from tagwright.store.jobs.jobs import NewJob
from tagwright.store.jobs.leases import Lease


def version_columns(store: Store, model: str, version: int | str) -> Columns:
    """What a version takes as input, at no cost in memory: its arrays are not loaded."""
    from tagwright.tagger import read_columns

    with store.bundles.file(store.models.bundle_id(model, version)[1]) as path:
        return read_columns(path)


def submit_evaluation(
    store: Store,
    *,
    model: str,
    version: int | str = PRODUCTION,
    data: Data | None,
    options: ChoiceOptions | None = None,
    against: int | str | None = None,
    idempotency_key: str | None = None,
    keep_as: str | None = None,
) -> Job:
    """With no `data`, the rows are the model's feedback as it is now."""
    from tagwright.tagger.decision import check_options

    choice = options.model_dump(mode="json", exclude_defaults=True) if options else {}
    references = [version] if against is None else [version, against]

    def check(parts: list[Dataset]) -> NewJob:
        dataset = join(parts, "negative")
        numbers = [store.models.bundle_id(model, each)[0] for each in references]
        for number in numbers:
            align(dataset, version_columns(store, model, number))
            if options and choice:
                check_options(store.models.version(model, number), options)
        spec: dict[str, object] = {
            "options": choice,
            "against": None if against is None else numbers[1],
        }
        return NewJob("evaluate", model, spec, version=numbers[0])

    request = ["evaluate", model, *map(str, references), *sorted(choice.items())]
    rows = (lambda: _feedback(store, model, version)) if data is None else data
    return submit(store, model, request, rows, check, idempotency_key, keep_as)


def _feedback(store: Store, model: str, version: int | str) -> Dataset:
    info = store.models.version(model, version)
    with store.scratch() as folder:
        feedback = store.feedback.snapshot(model, folder)
        if not feedback.n_rows:
            raise ConflictError(
                f"Model {model!r} has no feedback. Send some first, or give labelled rows.",
                code="no_feedback",
            )
        return as_dataset(feedback, version_columns(store, model, info.version), info.labels)


class Evaluate:
    def __init__(self, store: Store, lease: Lease, files: ExitStack) -> None:
        spec = lease.spec or {}
        self.options = ChoiceOptions.parse(spec.get("options", {}))
        self.against = spec.get("against")
        versions = filter(None, (lease.version, self.against))
        self.taggers = [StoredTagger(store, lease.model, version, files) for version in versions]
        self.parts = [files.enter_context(store.datasets.file(each)) for each in lease.file_ids]

    def perform(self, run: Run) -> tuple[Report, Comparison | None]:
        from tagwright.training import compare, evaluate

        dataset = join(list(map(load_dataset, self.parts)), "negative")
        tagger, *others = (stored.load(run) for stored in self.taggers)
        cores, options = job_cores(run.settings), self.options
        report = evaluate(tagger, dataset, options, n_jobs=cores, progress=run.progress)
        if self.against is None:
            return report, None
        run.progress("comparing", 1)
        return report, compare(
            tagger, others[0], dataset, against=self.against, options=options, n_jobs=cores
        )

    def publish(self, store: Store, lease: Lease, result: tuple[Report, Comparison | None]) -> bool:
        return store.leases.finish(lease, *result)
