"""CPU and memory of `kube-vitals serve` under a heavy audit stream: python -m benchmarks.audit

The stream is a simulated cluster's, sped up, and posted as the API server posts it, over TLS.
Nine events in ten change the exporter's state, far more than in a real stream, and pods keep being replaced,
so that state must also age out.
"""

import argparse
import heapq
import http.client
import itertools
import json
import statistics
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from lab.api import fetch
from lab.background import Repeater
from lab.cluster import Cluster
from lab.exporter import Exporter
from lab.manifests import timestamp
from lab.pki import Authority
from lab.process import free_port
from lab.waiting import wait_for

BATCH = 400
CONTROLLERS = 100
TYPES_PER_CONTROLLER = 10
REPLICAS = 5
WATCH_SECONDS = 400
WATCHES_PER_POD = 3
# Enough to end the simulation before the present, as events from the future are refused.
SLOWEST_SIMULATED_RATE = 50

Timed = Iterator[tuple[float, str]]
_request_ids = itertools.count()


def _template(controller: int, verb: str, target: dict[str, str], query: str, message: str = "") -> str:
    """An event of the usual size, as a format string."""
    account = f"system:serviceaccount:team-{controller}:controller"
    reason = f'RBAC: allowed by ClusterRoleBinding "team-{controller}" of ClusterRole "team-{controller}"'
    event = {
        "level": "Metadata",
        "auditID": "%(id)036d",
        "stage": "%(stage)s",
        "requestURI": f"/apis/{target['apiGroup']}/v1/{target['resource']}?{query}",
        "verb": verb,
        "user": {
            "username": account,
            "uid": "246ea4a2-7689-4be6-9bf5-41b9632e5658",
            "groups": ["system:serviceaccounts", f"system:serviceaccounts:team-{controller}", "system:authenticated"],
            "extra": {"authentication.kubernetes.io/pod-uid": ["%(pod)036d"]},
        },
        "sourceIPs": ["10.0.0.1"],
        "userAgent": "manager/v0.0.0 (linux/amd64) kubernetes/df11db1",
        "objectRef": target | {"apiVersion": "v1"},
        "responseStatus": {"metadata": {}, "code": 500 if message else 200, "message": message},
        "requestReceivedTimestamp": "%(received)s",
        "stageTimestamp": "%(staged)s",
        "annotations": {"authorization.k8s.io/decision": "allow", "authorization.k8s.io/reason": reason},
    }
    return json.dumps(event, separators=(",", ":"))


def _event(template: str, pod: int, at: float, seconds: float, stage: str = "ResponseComplete") -> tuple[float, str]:
    times = {"received": timestamp(at), "staged": timestamp(at + seconds)}
    return at + seconds, template % {"id": next(_request_ids), "stage": stage, "pod": pod, **times}


def _informer(controller: int, kind: int, replica: int, at: float) -> Timed:
    target = {"apiGroup": "bench.io", "resource": f"kind{kind}s"}
    listing = _template(controller, "list", target, "limit=500&resourceVersion=0")
    query = f"allowWatchBookmarks=true&resourceVersion=812&timeoutSeconds={WATCH_SECONDS}&watch=true"
    watch = _template(controller, "watch", target, query)
    for pod in itertools.count(replica, REPLICAS):
        yield _event(listing, pod, at, 0.5)
        at += 1
        for _ in range(WATCHES_PER_POD):
            yield _event(watch, pod, at, 0.001, "ResponseStarted")
            yield _event(watch, pod, at, WATCH_SECONDS)
            at += WATCH_SECONDS + 0.002


def _routine(template: str, at: float, period: float) -> Timed:
    return (_event(template, 0, at + turn * period, 0.004) for turn in itertools.count())


def simulated_stream(start: float) -> Iterator[str]:
    failure = 'Internal error occurred: failed calling webhook "inject.bench.io": context deadline exceeded'
    jobs = {"apiGroup": "batch", "resource": "jobs"}
    sources: list[Timed] = []
    for controller in range(CONTROLLERS):
        lease = {"apiGroup": "coordination.k8s.io", "resource": "leases", "namespace": "ops", "name": f"c{controller}"}
        at = start + controller * WATCH_SECONDS / CONTROLLERS
        sources += (
            _informer(controller, kind, n, at + n) for kind in range(TYPES_PER_CONTROLLER) for n in range(REPLICAS)
        )
        sources += [
            _routine(_template(controller, "update", lease, "timeout=5s"), at, 4),
            _routine(_template(controller, "list", jobs, "limit=500"), at, 5),
            _routine(_template(controller, "patch", jobs, "fieldManager=manager"), at, 12),
            _routine(_template(controller, "create", jobs, "", failure), at, 60),
        ]
    return (event for _, event in heapq.merge(*sources))


@dataclass
class Measurements:
    answer_seconds: list[float] = field(default_factory=list)
    health_seconds: list[float] = field(default_factory=list)
    resident_mib: list[float] = field(default_factory=list)


def post(
    batches: list[bytes],
    rate: float,
    connection: http.client.HTTPSConnection,
    process: psutil.Process,
    measured: Measurements,
) -> None:
    start = time.monotonic()
    for number, batch in enumerate(batches):
        time.sleep(max(0, start + number * BATCH / rate - time.monotonic()))
        sent = time.monotonic()
        connection.request("POST", "/audit", batch, {"Content-Type": "application/json"})
        answer = connection.getresponse()
        answer.read()
        if answer.status != 200:
            sys.exit(f"the listener answered HTTP {answer.status}")
        measured.answer_seconds.append(time.monotonic() - sent)
    connection.close()
    measured.resident_mib.append(process.memory_info().rss / 2**20)


def _tls_flag(authority: Authority, folder: Path) -> str:
    certificate, key = authority.issue("listener", ["127.0.0.1"]).write(folder / "listener")
    config = folder / "web.json"
    config.write_text(json.dumps({"tls_server_config": {"cert_file": str(certificate), "key_file": str(key)}}))
    return f"--audit.web.config.file={config}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=20_000, help="events posted per second (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=10, help="rounds of 100,000 events (default: %(default)s)")
    options = parser.parse_args()
    per_round = 100_000
    total = options.rounds * per_round
    events = simulated_stream(time.time() - total / SLOWEST_SIMULATED_RATE - 3600)
    port, measured, posting_seconds = free_port(), Measurements(), 0.0
    flags = [f"--audit.listen-address=127.0.0.1:{port}", "--no-collector.leases", "--no-apiserver-metrics"]

    authority = Authority()
    connection = http.client.HTTPSConnection("127.0.0.1", port, timeout=60, context=authority.client_context())

    with (
        TemporaryDirectory() as folder,
        Cluster() as cluster,
        Exporter(cluster.admin_kubeconfig, *flags, _tls_flag(authority, Path(folder))).wait_ready() as exporter,
    ):
        process = psutil.Process(exporter.popen.pid)
        idle_mib, cpu_before = process.memory_info().rss / 2**20, sum(process.cpu_times()[:2])

        def probe() -> None:
            asked = time.monotonic()
            fetch(f"{exporter.url}/healthz")
            measured.health_seconds.append(time.monotonic() - asked)

        for _ in range(options.rounds):
            # Built ahead, so that the sender does not compete with the exporter for a core.
            items = (",".join(itertools.islice(events, BATCH)) for _ in range(per_round // BATCH))
            batches = [f'{{"kind":"EventList","apiVersion":"audit.k8s.io/v1","items":[{i}]}}'.encode() for i in items]
            with Repeater(probe, 0.1):
                started = time.monotonic()
                post(batches, options.rate, connection, process, measured)
                posting_seconds += time.monotonic() - started
        wait_for(lambda: exporter.scrape().value("audit_events_total") == total, "the backlog", interval=1)
        cpu_seconds = sum(process.cpu_times()[:2]) - cpu_before
        scrape = exporter.scrape()

    results = {labels["result"]: int(value) for labels, value in scrape.series("audit_events_total") if value}
    processed = total - results.get("dropped", 0)
    figures = {
        "Events posted": f"{total:,} of {len(batches[0]) // BATCH} bytes, at {total / posting_seconds:,.0f} a second",
        "Results": ", ".join(f"{number:,} {result}" for result, number in results.items()),
        "Informer rows published": f"{len(scrape.series('informer_synced', source='audit')):,}",
        "Events per CPU second": f"{processed / cpu_seconds:,.0f}",
        "Batch answered in, ms": _median_and_worst(measured.answer_seconds),
        "/healthz answered in, ms": _median_and_worst(measured.health_seconds),
        "Resident MiB, idle": f"{idle_mib:.0f}",
        "Resident MiB, each round": " ".join(f"{mib:.0f}" for mib in measured.resident_mib),
    }
    print("\n".join(f"{name:<26}{figure}" for name, figure in figures.items()))


def _median_and_worst(seconds: list[float]) -> str:
    return f"median {statistics.median(seconds) * 1000:.1f}, worst {max(seconds) * 1000:.0f}"


if __name__ == "__main__":
    main()
