"""What reading the requests in flight costs a busy API server: `python -m benchmarks.inflight`."""

import argparse
import http.client
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from kube_vitals.subjects.loads.objects import PATH
from kube_vitals.subjects.loads.watch.pacing import ReadPacing
from lab.cluster import Cluster
from lab.exporter import Exporter
from lab.process import Process
from lab.waiting import wait_for

_PAGE = f"{PATH}?includeRequestDetails=1"
_READS = 300
# So that the requests are neither queued nor cut while they are measured.
_SERVER_FLAGS = ("--max-requests-inflight=4000", "--request-timeout=1h")
_LEAN = ("--resources.include=configmaps", "--no-apiserver-metrics")


def cpu_seconds(process: Process, work: Callable[[], object]) -> float:
    """The process's own time on a CPU, which others' load on the machine changes little."""

    def so_far() -> float:
        threads = Path(f"/proc/{process.popen.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    before = so_far()
    work()
    return so_far() - before


def connect(cluster: Cluster) -> http.client.HTTPSConnection:
    return http.client.HTTPSConnection("127.0.0.1", cluster.apiserver.port, context=cluster.ca.client_context())


def hold_requests(cluster: Cluster, count: int, stack: ExitStack) -> None:
    """Creates whose body never comes stay in flight, and cost the server nothing meanwhile."""
    token = cluster.service_account("busy-controller", [{"apiGroups": [""], "resources": ["*"], "verbs": ["create"]}])
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json", "Content-Length": "2"}
    wait_for(lambda: cluster.client(token).raw("/api"), "the account's token to be accepted")
    for _ in range(count):
        stack.enter_context(closing(connect(cluster))).request("POST", "/api/v1/namespaces/default/pods", None, headers)
    wait_for(lambda: cluster.api.raw(_PAGE).count(b"busy-controller, create") == count, f"{count} requests in flight")


def cost_of_one_read(cluster: Cluster) -> float:
    with closing(connect(cluster)) as connection:

        def read() -> None:
            for _ in range(_READS):
                connection.request("GET", _PAGE, headers={"Authorization": f"Bearer {cluster.tokens['admin']}"})
                connection.getresponse().read()

        return cpu_seconds(cluster.apiserver, read) / _READS


def at_rest(cluster: Cluster, seconds: float, *flags: str) -> tuple[float, float, float]:
    """The API server's and the exporter's share of a core, and the exporter's requests a second."""
    with Exporter(cluster.admin_kubeconfig, *_LEAN, *flags) as exporter:
        exporter.wait_ready()
        time.sleep(5)  # past its search for API servers
        before, own = exporter.scrape().value("api_requests_total") or 0, []
        server = cpu_seconds(cluster.apiserver, lambda: own.append(cpu_seconds(exporter, lambda: time.sleep(seconds))))
        requests = (exporter.scrape().value("api_requests_total") or 0) - before
    return server / seconds, own[0] / seconds, requests / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=400, help="how many to hold in flight")
    parser.add_argument("--seconds", type=float, default=60, help="how long to measure with the source, and without")
    arguments = parser.parse_args()
    with Cluster(_SERVER_FLAGS) as cluster, ExitStack() as held:
        hold_requests(cluster, arguments.requests, held)
        size, read = len(cluster.api.raw(_PAGE)), cost_of_one_read(cluster)
        without, with_source = at_rest(cluster, arguments.seconds, "--no-inflight"), at_rest(cluster, arguments.seconds)
    server, exporter, rate = (on - off for on, off in zip(with_source, without, strict=True))
    pacing = ReadPacing(2)
    pacing.answered(size, 0, 0)
    fastest = 1 / pacing.pause(loading=True)
    print(f"{arguments.requests} requests in flight: a page of {size / 1024:.0f} KiB")
    print(f"API server, one read:       {read * 1000:.1f} ms of CPU")
    print(f"API server, at rest:        {read * rate:.2%} of a core, at {rate:.2f} reads a second")
    print(f"API server, at the fastest: {read * fastest:.2%} of a core, at {fastest:.2f} reads a second")
    print(f"API server, all its CPU:    {without[0]:.2%} of a core without the source, {server:+.2%} with it")
    print(f"Exporter, at rest:          {without[1]:.2%} of a core without the source, {exporter:+.2%} with it")


if __name__ == "__main__":
    main()
