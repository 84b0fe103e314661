"""What it costs when controllers run and do no good: python -m benchmarks.useless

One exporter meets 200 Warning Events a second, then 50 looping objects, then 10,000 failing objects. Events and loops
are written straight to etcd, so that the API server keeps up.
"""

import itertools
import time
from collections.abc import Callable

from benchmarks.etcd import Etcd
from benchmarks.subjects import KubeVitals, cpu_seconds, resident_mib
from lab.api import fetch
from lab.background import Repeater
from lab.cluster import Cluster
from lab.exporter import Scrape
from lab.incidents.fleet import Fleet
from lab.incidents.useless import warner

_SECONDS = 60
_EVENTS_A_SECOND = 200
_LOOPING, _WRITES_A_SECOND = 50, 10
_FAILING = 10_000


def _warning_storm(cluster: Cluster, fleet: Fleet, operator: str) -> Callable[[], None]:
    """Each Event is about another object."""
    warner(cluster.api, [cluster.api.create(fleet.install_type(operator))], operator, "SyncFailed", "it was denied")()
    etcd, serial = Etcd(cluster), itertools.count(1)
    key, value = next(pair for pair in etcd.holding("thing-00000") if pair[0].startswith(b"/registry/events/"))

    def tenth_of_a_second() -> None:
        names = [b"thing-%05d" % next(serial) for _ in range(_EVENTS_A_SECOND // 10)]
        etcd.put([(key.replace(b"thing-00000", name), value.replace(b"thing-00000", name)) for name in names])

    return tenth_of_a_second


def _loops(cluster: Cluster, fleet: Fleet, operator: str) -> Callable[[], None]:
    thing, etcd, serial = fleet.install_type(operator), Etcd(cluster), itertools.count(1)
    for number in range(_LOOPING):
        metadata = thing["metadata"] | {"name": f"looping-{number}"}
        cluster.api.create(thing | {"metadata": metadata, "status": {"checked": "turn-0"}})
    stored = etcd.holding("/looping-")

    def turn() -> None:
        mark = b"turn-%d" % next(serial)
        etcd.put([(key, value.replace(b"turn-0", mark)) for key, value in stored])

    return turn


def _measure(exporter: KubeVitals, title: str) -> None:
    def requests() -> float:
        return Scrape(exporter.scrape()).value("api_requests_total") or 0

    before, cpu = requests(), cpu_seconds(exporter)
    time.sleep(_SECONDS)
    busy = 100 * (cpu_seconds(exporter) - cpu) / _SECONDS
    rate, text = (requests() - before) / _SECONDS, exporter.scrape()
    kinds = ", ".join(sorted(Scrape(text).active("finding_since_timestamp_seconds", "kind"))) or "none"
    series = text.count("\nkubevitals_")
    print(f"| {title} | {resident_mib(exporter):.0f} | {series:,} | {rate:.1f} | {busy:.1f} | {kinds} |", flush=True)


def main() -> None:
    with Cluster() as cluster:
        fleet = Fleet(cluster)
        warned, looping, failing, *_ = fleet.add(20)
        storm, loop = _warning_storm(cluster, fleet, warned), _loops(cluster, fleet, looping)
        with KubeVitals(cluster) as exporter:
            exporter.wait_until(lambda: fetch(f"{exporter.url}/readyz"))
            print("| | MiB | Series | Requests a second | % of a core | Findings |\n|---|---|---|---|---|---|")
            _measure(exporter, "Nothing wrong")
            with Repeater(storm, 0.09):
                _measure(exporter, f"{_EVENTS_A_SECOND} Warning Events a second")
            with Repeater(loop, 0.9 / _WRITES_A_SECOND):
                _measure(exporter, f"Then {_LOOPING} objects, each written {_WRITES_A_SECOND} times a second")
            fleet.fail_work(failing, _FAILING)
            _measure(exporter, f"Then {_FAILING:,} failing objects")


main()
