"""`make bench`: prints the tables of docs/performance.md."""

import argparse
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks import comparison, limits
from benchmarks.subjects import KubeVitals, Peer, Subject
from benchmarks.workload import CONTROLLERS, Workload
from lab.cluster import Cluster
from lab.incidents.fleet import Fleet

_TARGET_RATIOS = {
    comparison.PEAK: 0.045,
    comparison.SETTLED: 0.55,
    comparison.SYNC_CPU: 0.35,
    comparison.EVENT_CPU: 0.6,
    comparison.SLOW_EVENT_CPU: 0.6,
    comparison.SERVER_SYNC_CPU: 1.0,
    comparison.SERVER_EVENT_CPU: 1.0,
}


def _print_comparison(objects: int, figures: comparison.Figures, judged: bool) -> None:
    print(f"\n| {objects:,} objects | {KubeVitals.name} | {Peer.name} | Ratio | Target |\n|---|---|---|---|---|")
    for measure, target in _TARGET_RATIOS.items():
        if measure in figures:
            own, peer = figures[measure][KubeVitals.name], figures[measure].get(Peer.name)
            verdict = f"{target:g}, {'met' if own <= target * peer else 'missed'}" if judged and peer else ""
            print(f"| {measure} | {own:.2f} |", f"{peer:.2f} | {own / peer:.3f} | {verdict} |" if peer else "| | |")


def _print_figures(title: str, figures: dict[str, float]) -> None:
    print(f"\n| {title} | |\n|---|---|")
    for measure, value in figures.items():
        print(f"| {measure} | {round(value, 2):g} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("--peer", type=Path, help="a kube-state-metrics binary to measure in the same run")
    parser.add_argument("--objects", type=int, nargs="+", default=[10_000, 100_000], help="cluster sizes, rising")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--rest", type=float, default=600, help="seconds to idle, for settled memory and request rates")
    options = parser.parse_args()
    if options.peer and not options.peer.is_file():
        parser.error(f"--peer: no file {options.peer}")

    with Cluster() as cluster:
        starters: list[Callable[[], Subject]] = [partial(KubeVitals, cluster)]
        if options.peer:
            starters.append(partial(Peer, cluster, options.peer))
        results = {}
        Fleet(cluster).add(CONTROLLERS)
        load = Workload(cluster)
        for objects in options.objects:
            print(f"Loading and measuring {objects:,} objects", flush=True)
            load.grow_to(objects)
            results[objects] = comparison.compare(cluster, load, starters, options.runs)
        serving = limits.serving(cluster, load)
        print(f"Resting for {options.rest:g}s", flush=True)
        # Neither of these two is a measure of time, so they can share the wait.
        with ThreadPoolExecutor() as pool:
            many_crds = pool.submit(limits.many_crds, options.rest)
            results[objects][comparison.SETTLED] = comparison.settled(load, starters, options.rest)

        for size, figures in results.items():
            _print_comparison(size, figures, judged=size == objects)
        first, last = (results[size][comparison.PEAK][KubeVitals.name] for size in (options.objects[0], objects))
        print(f"\nPeak memory grows by {last / first - 1:.1%} from {options.objects[0]:,} to {objects:,} objects.")
        _print_figures("With 500 CRDs", many_crds.result())
        _print_figures(f"{objects:,} objects, 100 leases, 50 webhooks", serving)


main()
