"""kube-vitals and its peer, in turn, on one loaded cluster."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from statistics import median

from benchmarks.server_profile import serving_seconds
from benchmarks.subjects import Subject, cpu_seconds, resident_mib
from benchmarks.workload import Workload
from lab.cluster import Cluster

EVENTS = 10_000
# About as fast as two cores sustain, with etcd and the API server on them too.
EVENTS_PER_SECOND = 400
# At half the rate, one in this many events is sent.
_SLOW_SAMPLE = 4
# The API server is profiled this much longer than the events should take, since a slow machine falls behind.
_SPARE_SECONDS = 14
PEAK, SETTLED = "Peak memory, MiB", "Settled memory, MiB"
SYNC_CPU, EVENT_CPU = "CPU to sync, s", f"CPU per {EVENTS:,} events, s"
SLOW_EVENT_CPU = f"CPU per {EVENTS:,} events at half the rate, s"
SERVER_SYNC_CPU, SERVER_EVENT_CPU = "API server CPU to sync, s", f"API server CPU per {EVENTS:,} events, s"

# Measure -> subject's name -> value
Figures = dict[str, dict[str, float]]


def compare(cluster: Cluster, load: Workload, starters: Sequence[Callable[[], Subject]], runs: int) -> Figures:
    """Medians of `runs`."""
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    events = partial(load.update_pods, EVENTS, EVENTS_PER_SECOND)
    for run in range(1, runs + 1):
        for start in starters:
            # So that a collection which was due anyway does not fall into this turn.
            cluster.api.raw("/debug/pprof/heap?gc=1")
            server_before = cpu_seconds(cluster.apiserver)
            with start() as subject:
                measured = {SYNC_CPU: subject.wait_for_sync(load.namespaces)}
                measured[SERVER_SYNC_CPU] = cpu_seconds(cluster.apiserver) - server_before
                before = cpu_seconds(subject)
                measured[SERVER_EVENT_CPU] = serving_seconds(
                    cluster, events, EVENTS // EVENTS_PER_SECOND + _SPARE_SECONDS
                )
                measured |= {EVENT_CPU: cpu_seconds(subject) - before, PEAK: subject.peak_mib()}
                before = cpu_seconds(subject)
                load.update_pods(EVENTS // _SLOW_SAMPLE, EVENTS_PER_SECOND / 2)
                measured[SLOW_EVENT_CPU] = (cpu_seconds(subject) - before) * _SLOW_SAMPLE
            print(f"  run {run}, {subject.name}:", {name: round(n, 2) for name, n in measured.items()}, flush=True)
            for name, value in measured.items():
                values[name][subject.name].append(value)
    return {name: {who: median(each) for who, each in by_subject.items()} for name, by_subject in values.items()}


def settled(load: Workload, starters: Sequence[Callable[[], Subject]], seconds: float) -> dict[str, float]:
    """Memory after idling side by side, scraped every 30 s."""
    with ExitStack() as running:
        subjects = []
        for start in starters:
            subjects.append(running.enter_context(start()))
            subjects[-1].wait_for_sync(load.namespaces)
        for _ in range(round(seconds / 30)):
            for subject in subjects:
                subject.scrape()
            time.sleep(30)
        return {subject.name: resident_mib(subject) for subject in subjects}
