"""`/metrics`, for Prometheus. A label is a name from cogg.yaml or a member of an enum, and never anyone's words."""

import threading
from collections.abc import Iterator
from itertools import accumulate
from typing import Annotated

from fastapi import APIRouter, Header
from prometheus_client import CollectorRegistry, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, SummaryMetricFamily
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector
from starlette.responses import PlainTextResponse, Response

from cogg.api.daemon import Daemon
from cogg.kernel import clock
from cogg.kernel.failures import CoggError
from cogg.kernel.views.metrics import BOUNDS, Tally
from cogg.kernel.views.status import Lifecycle, Status
from cogg.substrates import meters
from cogg.substrates.meters import Meter

# Each metric's name, and its field of the tally.
_COUNTERS = {
    "cogg_internal_ticks": ("internal_ticks", "Ticks that no person began."),
    "cogg_external_ticks": ("external_ticks", "Ticks that a person's message or wake began, with their tool rounds."),
    "cogg_null_ticks": ("null_ticks", "Ticks whose transition was null."),
    "cogg_tokens_generated": ("generated_tokens", "Output tokens, of failed attempts too."),
    "cogg_tokens_prompt": ("prompt_tokens", "Prompt tokens, cached or not."),
    "cogg_gpu_seconds": ("compute_seconds", "Seconds of attempts on this machine, on its GPU or its CPU."),
    "cogg_cost": ("cost", "Money charged, in the currency of the substrates' prices."),
    "cogg_wake_requested": ("wakes_requested", "Wakes that committed proposals asked for."),
    "cogg_wake_delayed": ("wakes_delayed", "Requested wakes that were granted a later time."),
    "cogg_wake_denied": ("wakes_denied", "Requests to set or cancel a wake that the kernel denied."),
    "cogg_commit_failures": ("commit_failures", "Attempts that failed, were refused, were overtaken or were cut off."),
    "cogg_recovery": ("recoveries", "Recoveries after a process died during a tick."),
}
_HISTOGRAMS = {
    "cogg_tick_duration_seconds": ("ticks", "From the admission of a tick's first attempt to its commit."),
    "cogg_answer_seconds": ("answers", "From the arrival of a person's message to its commit."),
}
_CONTEXTS = {
    "cogg_context_restore_success": (Meter.RESTORED, "Contexts whose KV came from a checkpoint."),
    "cogg_context_restore_failure": (Meter.REJECTED, "Checkpoints that were rejected."),
    "cogg_context_cold_rebuild": (Meter.REBUILT, "Contexts that were computed from durable state."),
}


def router(daemon: Daemon) -> APIRouter:
    routes, registry, scraping = APIRouter(tags=["metrics"]), CollectorRegistry(), threading.Lock()
    registry.register(_Collector(daemon))

    @routes.get("/metrics", response_class=PlainTextResponse)
    def metrics(accept: Annotated[str, Header(include_in_schema=False)] = "") -> Response:
        """Prometheus's text format, or OpenMetrics if it is asked for."""
        encode, media_type = choose_encoder(accept)
        with scraping:
            return Response(encode(registry), media_type=media_type)

    return routes


class _Collector(Collector):
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._tallies: dict[tuple[str, str | None], Tally] = {}

    def collect(self) -> Iterator[Metric]:
        readable = GaugeMetricFamily("cogg_subject_readable", "Whether its store could be read.", labels=["subject"])
        statuses, tallies = {}, {}
        for name in self._daemon.runtime.subjects:
            try:
                status = self._daemon.runtime.subject(name).status()
                tally = self._tallies.setdefault((name, status.genesis), Tally(self._daemon.started_at))
                tally.catch_up(self._daemon.runtime.assembly.core(name))
                statuses[name], tallies[name] = status, tally
            except CoggError:
                pass  # one damaged store must not hide the others
            readable.add_metric([name], name in statuses)
        yield readable
        yield from _standing(statuses)
        yield from _counted(tallies)
        yield from _models(list(self._daemon.runtime.assembly.project.config.substrates))


def _standing(statuses: dict[str, Status]) -> Iterator[Metric]:
    tick = CounterMetricFamily("cogg_subject_tick", "Ticks since the subject was born.", labels=["subject"])
    lifecycle = GaugeMetricFamily("cogg_subject_lifecycle", "1 for its state now.", labels=["subject", "lifecycle"])
    inbox = GaugeMetricFamily("cogg_inbox_occasions", "Occasions that are not settled.", labels=["subject"])
    used = GaugeMetricFamily("cogg_budget_used", "Use within a cap's window.", labels=["subject", "cap"])
    limit = GaugeMetricFamily("cogg_budget_limit", "A cap's limit.", labels=["subject", "cap"])
    for name, status in statuses.items():
        tick.add_metric([name], status.tick)
        inbox.add_metric([name], len(status.pending))
        for state in Lifecycle:
            lifecycle.add_metric([name, state], status.lifecycle is state)
        for cap, allowance in status.budget.items():
            used.add_metric([name, cap], allowance.used)
            limit.add_metric([name, cap], allowance.limit)
    yield from (tick, lifecycle, inbox, used, limit)


def _counted(tallies: dict[str, Tally]) -> Iterator[Metric]:
    for metric, (field, about) in _COUNTERS.items():
        counter = CounterMetricFamily(metric, about, labels=["subject"])
        for name, tally in tallies.items():
            counter.add_metric([name], getattr(tally, field))
        yield counter
    for metric, (field, about) in _HISTOGRAMS.items():
        histogram = HistogramMetricFamily(metric, about, labels=["subject"])
        for name, tally in tallies.items():
            durations, bounds = getattr(tally, field), (*(str(float(it)) for it in BOUNDS), "+Inf")
            histogram.add_metric(
                [name], list(zip(bounds, accumulate(durations.counts), strict=True)), durations.seconds
            )
        yield histogram
    labels = ["subject", "substrate", "class"]
    failures = CounterMetricFamily("cogg_attempt_failures", "The commit failures, by their cause.", labels=labels)
    for name, tally in tallies.items():
        for cause, count in tally.failures.items():
            failures.add_metric([name, *cause], count)
    yield failures


def _models(substrates: list[str]) -> Iterator[Metric]:
    totals = meters.totals()
    for metric, (meter, about) in _CONTEXTS.items():
        counter = CounterMetricFamily(metric, about, labels=["substrate"])
        for name in substrates:
            counter.add_metric([name], totals[meter, name])
        yield counter
    loads = SummaryMetricFamily("cogg_model_load_seconds", "Loading a local model's weights.", labels=["substrate"])
    for name in substrates:
        loads.add_metric([name], totals[Meter.LOADS, name], totals[Meter.LOAD_MILLISECONDS, name] / clock.SECOND)
    yield loads
