"""The daemon's status, and how long its requests take, in Prometheus's text format."""

from collections.abc import Iterator, Mapping

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from recalld.actions.base import Request
from recalld.actions.services import Services
from recalld.actions.status import Status, status

_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def measure(app: web.Application, services: Services) -> None:
    """Add the /metrics route, and time every route."""
    registry = CollectorRegistry()
    seconds = Histogram("recalld_request_seconds", "Time to answer", ["route"], registry=registry)
    ProcessCollector(registry=registry)

    @web.middleware
    async def timing(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not (known := request.match_info.route.resource):  # Labels must stay few.
            return await handler(request)
        with seconds.labels(known.canonical).time():
            return await handler(request)

    async def serve(_request: web.Request) -> web.Response:
        body = generate_latest(_Snapshot(await status(services, Request()))) + generate_latest(registry)
        return web.Response(body=body, headers={"Content-Type": _CONTENT_TYPE})

    app.middlewares.append(timing)
    app.router.add_get("/metrics", serve)


class _Snapshot(Collector):
    def __init__(self, now: Status) -> None:
        self._now = now

    def collect(self) -> Iterator[Metric]:
        now, gauge, counter = self._now, GaugeMetricFamily, CounterMetricFamily
        yield InfoMetricFamily("recalld", "What is running", {"version": now.version, "backend": now.backend})
        yield gauge("recalld_healthy", "1 unless status reports a problem", now.healthy)
        yield gauge("recalld_semantic_ready", "1 once search by meaning works", now.semantic == "ready")
        yield gauge("recalld_messages", "Captured and imported messages", now.stored.messages)
        if now.stored.memories is not None:
            yield gauge("recalld_memories", "Memories that can be recalled", now.stored.memories)
        problems = {finding.code: 1 for finding in now.findings if finding.problem}
        harnesses = {name: time.timestamp() for name, time in now.harnesses.items()}
        jobs = {run.job: run.started.timestamp() for run in now.jobs}
        yield _by("code", problems, gauge, "problem", "1 for each problem that status reports")
        yield _by("kind", now.backlog.model_dump(), gauge, "backlog", "Work that is waiting")
        yield _by("reason", now.skipped, counter, "skipped_events", "Events that were kept out of memory")
        yield _by("outcome", now.prompts, counter, "prompts", "How context calls have fared")
        yield _by("harness", harnesses, gauge, "last_event_timestamp_seconds", "When a harness last sent an event")
        yield _by("name", jobs, gauge, "last_job_timestamp_seconds", "When a scheduled job last started")


def _by(
    label: str, values: Mapping[str, float], kind: type[GaugeMetricFamily | CounterMetricFamily], name: str, about: str
) -> Metric:
    family = kind(f"recalld_{name}", about, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
