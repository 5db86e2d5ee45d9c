"""Prometheus metrics. No label takes a value that a caller can make up."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from tagwright.schemas.jobs import JobStatus

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"

_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"})
_MAX_MODELS = 500
_OTHER = "(other)"
_BUCKETS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60)


class Metrics:
    """With several processes each writes to a file of its own, and any of them sums the files."""

    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        requests = Counter(
            "tagwright_requests",
            "Requests answered.",
            ["method", "route", "status", "model"],
            registry=registry,
        )
        seconds = Histogram(
            "tagwright_request_duration_seconds",
            "Time from a request's headers to the end of its reply.",
            ["method", "route", "model"],
            buckets=_BUCKETS,
            registry=registry,
        )
        rows = Counter("tagwright_predicted_rows", "Rows predicted.", ["model"], registry=registry)
        unlabelled = Counter(
            "tagwright_empty_predictions", "Rows given no label.", ["model"], registry=registry
        )
        # `labels()` takes a lock and builds strings, so each child is looked up once.
        self._requests, self._seconds = cache(requests.labels), cache(seconds.labels)
        self._rows, self._unlabelled = cache(rows.labels), cache(unlabelled.labels)
        self._models: set[str] = {""}

    def count_request(
        self, method: str, route: str, status: int, model: str, seconds: float
    ) -> None:
        model = self._bounded(model)
        if method not in _METHODS:
            method = _OTHER
        self._requests(method, route, status, model).inc()
        self._seconds(method, route, model).observe(seconds)

    def count_rows(self, model: str, n_rows: int, n_unlabelled: int) -> None:
        model = self._bounded(model)
        self._rows(model).inc(n_rows)
        unlabelled = self._unlabelled(model)  # which also starts its series at 0
        if n_unlabelled:
            unlabelled.inc(n_unlabelled)

    def render(self, gauges: Iterable[Collector], sees: Callable[[str], bool]) -> bytes:
        """The exposition text of the counters and of `gauges`, for the models that `sees` takes."""
        shared = SHARED_FOLDER_VARIABLE in os.environ
        counted = MultiProcessCollector(None) if shared else self._registry
        return generate_latest(_Visible([counted, *gauges], sees))

    def _bounded(self, model: str) -> str:
        if model not in self._models:
            if len(self._models) > _MAX_MODELS:
                return _OTHER
            self._models.add(model)
        return model


class _Visible(NamedTuple):
    collectors: list[Collector]
    sees: Callable[[str], bool]

    def collect(self) -> Iterator[Metric]:
        for collector in self.collectors:
            for family in collector.collect():
                # Requests that name no model count those of every team, so they are hidden too.
                family.samples = [
                    sample
                    for sample in family.samples
                    if "model" not in sample.labels or self.sees(sample.labels["model"])
                ]
                yield family


class JobGauges(NamedTuple):
    """Read from the database at each scrape, so every process and replica reports the same."""

    counts: Mapping[tuple[str, JobStatus], int] | None
    """None while the database is away."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        up = self.counts is not None
        yield GaugeMetricFamily("tagwright_database_up", "Whether the database answered.", int(up))
        jobs = GaugeMetricFamily("tagwright_jobs", "Jobs on record.", labels=["model", "status"])
        depth = GaugeMetricFamily("tagwright_queue_depth", "Jobs waiting.", labels=["model"])
        counts = self.counts or {}
        for (model, status), count in sorted(counts.items()):
            jobs.add_metric([model, status], count)
        for model in sorted({model for model, _ in counts}):
            depth.add_metric([model], counts.get((model, "queued"), 0))
        yield jobs
        yield depth
