"""`python -m benchmarks.sick`: what diagnosis costs in a sick cluster, at a tenth of its size and in full."""

import argparse
import asyncio
import gc
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from benchmarks import sick_cluster
from benchmarks.limits import milliseconds
from benchmarks.subjects import KubeVitals, cpu_seconds
from kube_vitals.app import watching
from kube_vitals.assembly import assemble, diagnose
from kube_vitals.kube.client import ApiClient
from kube_vitals.kube.clock import ClusterClock
from kube_vitals.kube.credentials.access import Credentials
from kube_vitals.settings import Settings
from kube_vitals.subjects.context import Context
from lab.api import fetch
from lab.background import Repeater
from lab.cluster import Cluster
from lab.exporter import Scrape, run

_PATHS = ("/metrics", "/", "/findings.json")
_READERS = 30
_READING_SECONDS = 15
_IDLE_SECONDS = 60
# The first searches for pods and the first reads of locks are paced, and go on after the exporter is ready.
_SETTLING_SECONDS = 90
# Long enough that nothing of the last answer is reused.
_BETWEEN_READS = 6


def measure(share: float) -> dict[str, float]:
    with Cluster() as cluster:
        sick_cluster.stage(cluster, share)
        with KubeVitals(cluster, "--stuck-after=0") as exporter:
            exporter.wait_until(lambda: fetch(f"{exporter.url}/readyz"))
            time.sleep(_SETTLING_SECONDS)
            figures = {"Idle, % of a core": 100 * _cpu_of(exporter, lambda: time.sleep(_IDLE_SECONDS)) / _IDLE_SECONDS}
            for path in _PATHS:
                figures[f"CPU for {path}, evaluation included, s"] = median(
                    _cold_read(exporter, path) for _ in range(3)
                )
            figures["CPU for /metrics, just after another page, s"] = median(_warm_scrape(exporter) for _ in range(3))
            text = exporter.scrape()
            figures |= {
                "Series": sum(not line.startswith("#") for line in text.splitlines()),
                "Findings listed": len(Scrape(text).series("finding_since_timestamp_seconds")),
                "Size of /, kB": len(fetch(exporter.url)) / 1000,
                "Size of /findings.json, kB": len(fetch(f"{exporter.url}/findings.json")) / 1000,
            }
            cut_before = _watch_setbacks(exporter)
            for path in _PATHS:
                figures[f"Slowest /healthz with {_READERS} readers of {path}, s"] = _slowest_probe(exporter, path)
            figures |= {"Watches cut": _watch_setbacks(exporter) - cut_before, "Peak memory, MiB": exporter.peak_mib()}
        figures["CPU for an evaluation, s"] = asyncio.run(_evaluation_seconds(cluster))
        printed = run("check", f"--kubeconfig={cluster.admin_kubeconfig}", "--duration=1s", "--stuck-after=0").stdout
        return figures | {"Lines that `check` prints": len(printed.splitlines())}


def _cpu_of(exporter: KubeVitals, work: Callable[[], object]) -> float:
    before = cpu_seconds(exporter)
    work()
    return cpu_seconds(exporter) - before


def _cold_read(exporter: KubeVitals, path: str) -> float:
    time.sleep(_BETWEEN_READS)
    return _cpu_of(exporter, lambda: fetch(exporter.url + path))


def _warm_scrape(exporter: KubeVitals) -> float:
    """Reuses the other page's evaluation, unless that was too cheap to be kept."""
    _cold_read(exporter, "/findings.json")
    return _cpu_of(exporter, lambda: fetch(f"{exporter.url}/metrics"))


def _slowest_probe(exporter: KubeVitals, path: str) -> float:
    waits: list[float] = []
    deadline = time.monotonic() + _READING_SECONDS

    def keep_reading(_: int) -> None:
        while time.monotonic() < deadline:
            fetch(exporter.url + path, headers={"Accept-Encoding": "gzip"})
            time.sleep(0.5)

    probe = Repeater(lambda: waits.append(milliseconds(lambda: fetch(f"{exporter.url}/healthz"))), 0.05)
    with probe, ThreadPoolExecutor(_READERS) as readers:
        list(readers.map(keep_reading, range(_READERS)))
    return max(waits) / 1000


def _watch_setbacks(exporter: KubeVitals) -> float:
    scrape = Scrape(exporter.scrape())
    return sum(scrape.value(f"informer_{name}_total", source="self") or 0 for name in ("sync_failures", "syncs"))


async def _evaluation_seconds(cluster: Cluster) -> float:
    settings, clock = Settings(str(cluster.admin_kubeconfig), stuck_after=0), ClusterClock()
    gc.freeze()
    vitals, seconds = assemble(settings, clock), []
    async with (
        ApiClient(await Credentials.load(settings.kubeconfig, None), clock) as client,
        watching(Context(client, vitals)),
    ):
        while not vitals.ready():
            await asyncio.sleep(0.5)
        for _ in range(5):
            await asyncio.sleep(1)
            began = time.thread_time()
            diagnose(vitals)
            seconds.append(time.thread_time() - began)
    return median(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shares", type=float, nargs="+", default=[0.1, 1], help="sizes, as shares of the full one")
    shares = parser.parse_args().shares
    columns = [measure(share) for share in shares]
    print(f"| | {' | '.join(f'{share:.0%}' for share in shares)} |\n{'|---' * (len(shares) + 1)}|")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(f'{round(column[name], 2):,g}' for column in columns)} |")


if __name__ == "__main__":
    main()
