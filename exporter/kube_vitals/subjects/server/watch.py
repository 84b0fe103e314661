"""Read the API server's own /metrics: megabytes, of which a few hundred lines matter."""

import asyncio
import logging
import math
import re
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from kube_vitals.engine.vitals import Vitals
from kube_vitals.kube.errors import ApiError, UnreadableError
from kube_vitals.kube.framing import LineFramer
from kube_vitals.model.resources import ResourceType
from kube_vitals.model.server_metrics import (
    QUICK_WATCH_LIST_SECONDS,
    PolicyErrorCounter,
    ServerMetrics,
    WatchListCounter,
    WebhookCounter,
    WebhookId,
    WriteCounter,
)
from kube_vitals.subjects.context import Context
from kube_vitals.subjects.server.state import ApiServers

log = logging.getLogger(__name__)

_ADMISSION = "apiserver_admission_webhook_"
# The second is its name up to Kubernetes 1.24.
_CONVERSION = (
    "apiserver_crd_conversion_webhook_duration_seconds_",
    "apiserver_crd_webhook_conversion_duration_seconds_",
)
_WATCH_LIST = "apiserver_watch_list_duration_seconds_"
_POLICY_CHECKS = {f"apiserver_{phase}_admission_policy_check_total": phase for phase in ("validating", "mutating")}
_CONDITION_ERRORS = "apiserver_admission_match_condition_evaluation_errors_total"
_WANTED = tuple(
    prefix.encode()
    for prefix in (
        _ADMISSION,
        *_CONVERSION,
        *_POLICY_CHECKS,
        _CONDITION_ERRORS,
        f"{_WATCH_LIST}sum",
        f"{_WATCH_LIST}count",
        "apiserver_resource_objects",
        "apiserver_storage_objects",
        "apiserver_resource_size_estimate_bytes",
        "process_start_time_seconds",
    )
)
_WATCH_LIST_BUCKET, _QUICK_BOUND = f"{_WATCH_LIST}bucket".encode(), f'le="{QUICK_WATCH_LIST_SECONDS}"'.encode()
_REQUESTS = "apiserver_request_total"
_WRITES = re.compile(
    rb'%s\{code="(?:20.|400|409|422)".*dry_run="",.*verb="(?:POST|PUT|PATCH|APPLY)"' % _REQUESTS.encode()
)
_WRITE_VERBS = {"POST": "create", "PUT": "update", "PATCH": "patch", "APPLY": "patch"}
# prometheus-client's parser would hold the event loop ten times as long, and renames samples.
_SAMPLE = re.compile(r"(\w+)(?:\{(.*)\})? (\S+)")
_LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')
_RETRY_WITHIN = 10.0


class Parser:
    def __init__(self) -> None:
        self._reading = ServerMetrics()
        self._framer = LineFramer()
        # Calls that did not end in a 200, less all that the API server accounts for. The rest were cancelled.
        self._unexplained: dict[WebhookId, float] = defaultdict(float)

    def feed(self, chunk: bytes) -> None:
        for line in self._framer.feed(chunk):
            wanted = line.startswith(_WANTED) or (line.startswith(_WATCH_LIST_BUCKET) and _QUICK_BOUND in line)
            if (wanted or _WRITES.match(line)) and (sample := _SAMPLE.match(line.decode(errors="replace"))):
                try:
                    if math.isfinite(value := float(sample[3])):
                        self._add(sample[1], dict(_LABEL.findall(sample[2] or "")), value)
                except (KeyError, ValueError):
                    raise UnreadableError(f"the API server's {sample[1]} has a form that is not known") from None

    def finish(self) -> ServerMetrics:
        self.feed(b"\n")
        if not self._reading.process:
            raise UnreadableError("/metrics has no process_start_time_seconds, so API servers cannot be told apart")
        for webhook, calls in self._unexplained.items():
            self._reading.counters[WebhookCounter(webhook, "cancelled")] = max(0, calls)
        return self._reading

    def _add(self, name: str, labels: dict[str, str], value: float) -> None:
        reading = self._reading
        if name.startswith(_ADMISSION):
            webhook = WebhookId(labels["name"], "mutating" if labels["type"] == "admit" else "validating")
            self._add_admission(webhook, name.removeprefix(_ADMISSION), labels, value)
        elif name.startswith(_CONVERSION):
            webhook = WebhookId(labels["crd_name"], "conversion")
            self._add_duration(webhook, name, labels, value)
            if name.endswith("_count"):
                reading.counters[WebhookCounter(webhook, "calls")] += value
                reading.counters[WebhookCounter(webhook, "blocked")] += value * (labels["succeeded"] == "false")
        elif name.startswith(_WATCH_LIST):
            what = "quick" if name.endswith("_bucket") else name.removeprefix(_WATCH_LIST)
            reading.counters[WatchListCounter(_type(labels), what)] += value
        elif name in _POLICY_CHECKS or name == _CONDITION_ERRORS:
            if counter := _policy_error(name, labels):
                reading.counters[counter] += value
        elif name == _REQUESTS:
            code = 200 if labels["code"] < "300" else int(labels["code"])
            reading.counters[WriteCounter(_type(labels), _WRITE_VERBS[labels["verb"]], code)] += value
        elif name == "process_start_time_seconds":
            reading.process, reading.started = str(value), value
        elif value >= 0:  # -1 stands for "not known"
            if name.endswith("_objects"):
                reading.objects[_type(labels)] = value
            elif name.endswith("_bytes"):
                reading.sizes[_type(labels)] = value

    def _add_admission(self, webhook: WebhookId, name: str, labels: dict[str, str], value: float) -> None:
        if name == "request_total":
            what = "calls"
            self._unexplained[webhook] += value * (labels["code"] != "200")
        elif name == "rejection_count":
            # The code cannot tell a denial from an error: before 1.34 both are 400.
            what = "denials" if labels["error_type"] == "no_error" else "blocked"
            self._unexplained[webhook] -= value
        elif name == "fail_open_count":
            what = "bypassed"
            self._unexplained[webhook] -= value
        else:
            if name.startswith("admission_duration_seconds_"):
                self._add_duration(webhook, name, labels, value)
            return
        self._reading.counters[WebhookCounter(webhook, what)] += value

    def _add_duration(self, webhook: WebhookId, name: str, labels: dict[str, str], value: float) -> None:
        if name.endswith("_bucket"):
            self._reading.counters[WebhookCounter(webhook, float(labels["le"]))] += value
        elif name.endswith("_sum"):
            self._reading.counters[WebhookCounter(webhook, "seconds")] += value


def _policy_error(name: str, labels: dict[str, str]) -> PolicyErrorCounter | None:
    if name == _CONDITION_ERRORS:
        phase = "validating" if labels.get("type") == "validate" else "mutating"
        return PolicyErrorCounter(phase, labels.get("name", ""), "") if labels.get("kind") == "policy" else None
    error, action = labels.get("error_type", "no_error"), labels.get("enforcement_action", "allow")
    # An ordinary denial is an invalid_error too, so that counts only where the request was not judged by it.
    if error == "no_error" or (error == "invalid_error" and action != "allow"):
        return None
    return PolicyErrorCounter(_POLICY_CHECKS[name], labels.get("policy", ""), labels.get("policy_binding", ""))


def _type(labels: dict[str, str]) -> ResourceType:
    if "group" in labels:
        return ResourceType(labels["group"], labels["resource"])
    return ResourceType.parse(labels["resource"])


def hand_out(vitals: Vitals, reading: ServerMetrics) -> None:
    increments = vitals.of(ApiServers).observe(reading)
    for signal in vitals.signals.values():
        signal.observe_server_metrics(reading, increments)


async def read_once(context: Context) -> None:
    vitals, client = context.vitals, context.client
    servers = vitals.of(ApiServers)
    parser = Parser()
    try:
        headers = {"Accept": "text/plain", "Accept-Encoding": "gzip"}
        async with client.open("get", "/metrics", headers=headers, timeout=20, pool="fresh") as exchange:
            while chunk := await exchange.next_chunk():
                parser.feed(chunk)
                await asyncio.sleep(0)  # one packet can inflate to megabytes
        hand_out(vitals, parser.finish())
    except ApiError as error:
        if not servers.failure and not client.outage:
            log.warning("cannot read the API server's /metrics", extra={"fields": {"error": error.failure.message}})
        servers.failure = error.failure
        for signal in vitals.signals.values():
            signal.forget_server_metrics()


@asynccontextmanager
async def running(context: Context) -> AsyncIterator[None]:
    interval = context.vitals.settings.apiserver_metrics_interval
    assert interval
    async with context.tasks() as tasks:
        tasks.start("apiserver metrics", partial(poll, context, interval))
        yield


async def poll(context: Context, interval: float) -> None:
    servers = context.vitals.of(ApiServers)
    while True:
        await read_once(context)
        passing_fault = servers.failure and servers.failure.reason != "forbidden"
        await context.client.pacing.rest(min(interval, _RETRY_WITHIN) if passing_fault else interval)
