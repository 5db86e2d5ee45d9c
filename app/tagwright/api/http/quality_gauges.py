"""What `/quality` says of each reviewed model, as Prometheus series. Every replica has the same."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from prometheus_client.core import GaugeMetricFamily

from tagwright.schemas.review import Quality

_GAUGES: dict[str, tuple[Callable[[Quality], float | None], str]] = {
    "quality_checked": (lambda q: q.n_checked, "Spot checks answered in the last 30 days."),
    "quality_precision": (lambda q: q.precision.estimate, "The precision that they show."),
    "quality_precision_low": (lambda q: q.precision.interval[0], "Its interval's lower end."),
    "quality_precision_high": (lambda q: q.precision.interval[1], "Its interval's upper end."),
    "quality_recall": (lambda q: q.recall.estimate, "The recall that they show."),
    "quality_promised": (lambda q: q.promised, "The policy's precision."),
    "quality_short": (lambda q: q.verdict == "short", "1 if the verdict is `short`."),
    "quality_automatic_share": (lambda q: q.automatic_share, "Of the rows of those days."),
    "queue_waiting": (lambda q: q.waiting, "Rows that wait for a reviewer."),
}


@dataclass(frozen=True)
class QualityGauges:
    qualities: list[Quality]

    def collect(self) -> Iterator[GaugeMetricFamily]:
        for name, (read, meaning) in _GAUGES.items():
            family = GaugeMetricFamily(f"tagwright_{name}", meaning, labels=["model"])
            for quality in self.qualities:
                if (value := read(quality)) is not None:
                    family.add_metric([quality.model], value)
            yield family
