"""Prometheus metrics. The hot path only adds to plain counters, once for each batch."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from prometheus_client import Metric

    from workcore.runtime.ledger import Change

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

heard: Counter[tuple[str]] = Counter()
buried: Counter[tuple[str]] = Counter()
_decided: Counter[tuple[str, str]] = Counter()


class Reading(NamedTuple):
    name: str
    help: str
    labels: tuple[str, ...]
    values: Mapping[tuple[str], int] | Mapping[tuple[str, str], int]
    type: Literal["gauge", "counter"] = "gauge"


def count_decisions(service: str, changes: Iterable["Change"]) -> None:
    _decided.update(
        (service, letter.subject) for each in changes for cause in each.causes for letter in cause.decisions
    )


def counted() -> list[Reading]:
    """What this process has done since it started."""
    by_kind: Counter[tuple[str, str]] = Counter()
    for (service, subject), count in _decided.items():
        by_kind[service, ".".join(subject.split(".")[2:4])] += count
    return [
        Reading("events", "Events handled.", ("consumer",), heard, "counter"),
        Reading("decisions", "Decisions committed.", ("service", "kind"), by_kind, "counter"),
        Reading("dead_letters", "Events given up on.", ("consumer",), buried, "counter"),
    ]


def exposition(readings: Iterable[Reading]) -> bytes:
    # Imported here: a process that is never scraped need not hold it in memory.
    from prometheus_client import PROCESS_COLLECTOR, generate_latest
    from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

    class Scrape:
        def collect(self) -> Iterable["Metric"]:
            yield from PROCESS_COLLECTOR.collect()
            for reading in readings:
                kind = CounterMetricFamily if reading.type == "counter" else GaugeMetricFamily
                family = kind(f"workcore_{reading.name}", reading.help, labels=reading.labels)
                for labels, value in reading.values.items():
                    family.add_metric(labels, value)
                yield family

    return generate_latest(Scrape())
