"""`/metrics`, for Prometheus. No label takes its value from a client or from a world's name."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from websockets.http11 import Request, Response

from thinkwheel_protocol import ErrorCode

from ..fleet.host import Host
from ..model.spectator import Spectator
from ..transport.site import reply

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
"""What `generate_latest` writes. The library's CONTENT_TYPE_LATEST names a later version."""
BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1)
ERROR_SOURCES = ("think", "call", "hook", "task", "store")


class Metrics(Collector):
    """A Route. It has a registry of its own, since a process may hold two servers."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._registry = registry = CollectorRegistry()
        self._duration, self._lateness = (
            Histogram(f"thinkwheel_{name}_seconds", text, buckets=BUCKETS, registry=registry)
            for name, text in [
                ("tick", "How long ticks run."),
                ("tick_lateness", "How late they begin."),
            ]
        )
        ProcessCollector(registry=registry)
        registry.register(self)
        host.counters.on_tick = self._observe_tick

    def __call__(self, path: str, request: Request) -> Response | None:
        if path != "/metrics":
            return None
        return reply(generate_latest(self._registry), CONTENT_TYPE)

    def collect(self) -> Iterator[Metric]:
        host, counters = self._host, self._host.counters
        totals = [
            ("thinks", "Thinks that came due.", counters.thinks),
            ("calls", "Calls from clients, within their rate.", counters.calls),
            ("sent_bytes", "Of messages to clients.", counters.bytes_sent),
            ("received_bytes", "Of messages from clients.", counters.bytes_received),
            ("store_statements", "SQL statements run.", host.worker.database.statements),
        ]
        for name, text, total in totals:
            yield CounterMetricFamily(f"thinkwheel_{name}", text, total)

        errors = CounterMetricFamily("thinkwheel_errors", "Exceptions.", labels=["source"])
        for source in ERROR_SOURCES:
            errors.add_metric([source], counters.errors[source])
        refusals = CounterMetricFamily("thinkwheel_refusals", "Failed calls.", labels=["code"])
        for code in ErrorCode:
            refusals.add_metric([str(code)], counters.refusals[code])
        yield from (errors, refusals)

        worlds, unsaved, players, spectators, entities = (
            GaugeMetricFamily(f"thinkwheel_{name}", text, labels=["world_class"])
            for name, text in [
                ("worlds", "Running."),
                ("unsaved_worlds", "Running, while their saves fail."),
                ("players", "Connected."),
                ("spectators", "Connected."),
                ("entities", "Alive."),
            ]
        )
        failing = Counter(journal.lease.world for journal in host.worker.unsaved)
        for class_name in host.classes:
            runtimes = [runtime for key, runtime in host.runtimes.items() if key[0] == class_name]
            worlds.add_metric([class_name], len(runtimes))
            unsaved.add_metric([class_name], failing[class_name])
            online = [session.player for r in runtimes for session in r.sessions.online]
            watching = sum(isinstance(each, Spectator) for each in online)
            players.add_metric([class_name], len(online) - watching)
            spectators.add_metric([class_name], watching)
            entities.add_metric([class_name], sum(len(r.world.entities) for r in runtimes))
        yield from (worlds, unsaved, players, spectators, entities)

        lag = host.worker.save_lag
        yield GaugeMetricFamily("thinkwheel_save_lag_seconds", "Play that a crash would lose.", lag)

    def _observe_tick(self, seconds: float, seconds_late: float) -> None:
        self._duration.observe(seconds)
        self._lateness.observe(max(0, seconds_late))
