"""The last day's traffic as Prometheus series.

They are read from the database at each scrape, so every process and replica reports the same, and
a version's series end when it loses its alias.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client.core import GaugeMetricFamily

from tagwright.schemas.traffic import Traffic

_PREFIX = "tagwright_traffic_"
_KEYS = ["model", "alias", "version"]
_GAUGES = {
    "rows": ("n_rows", "Rows predicted in the last day."),
    "novel_share": ("novel_share", "The share of those rows that look unlike the training data."),
    "empty_share": ("empty_share", "The share of those rows that got no label."),
    "drift": ("drift", "1 if those rows have drifted from what was expected."),
}
_LABEL_GAUGES = {
    "label_share": ("share", "The share of those rows that got a label."),
    "label_expected_share": ("expected", "The share of the held-out rows that got it."),
}


@dataclass(frozen=True)
class TrafficGauges:
    reports: list[tuple[str, Traffic]]
    """Each with its alias."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        keyed = [([each.model, alias, str(each.version)], each) for alias, each in self.reports]
        for name, (field, meaning) in _GAUGES.items():
            family = GaugeMetricFamily(_PREFIX + name, meaning, labels=_KEYS)
            for keys, report in keyed:
                if (value := getattr(report, field)) is not None:
                    family.add_metric(keys, value)
            yield family
        for name, (field, meaning) in _LABEL_GAUGES.items():
            family = GaugeMetricFamily(_PREFIX + name, meaning, labels=[*_KEYS, "label"])
            for keys, report in keyed:
                for label, shares in report.labels.items():
                    if (value := getattr(shares, field)) is not None:
                        family.add_metric([*keys, label], value)
            yield family
