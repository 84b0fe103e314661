"""What the controllers signal adds, against the same exporter without it: python -m benchmarks.controllers"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.subjects import compile_bytecode, cpu_seconds, resident_mib
from benchmarks.workload import OBJECTS_PER_NAMESPACE, Workload
from lab import manifests
from lab.cluster import Cluster
from lab.exporter import Exporter
from lab.incidents.controllers import MANAGE, RBAC, READ, Operator, binding, rule
from lab.node import Node

_PODS_PER_NAMESPACE = 500
_POD_EVENTS = 5000
_MEMORY, _SERIES, _REQUESTS = "Resident memory, MiB", "Series", "API requests a second, at rest"
_TARGETS = {_MEMORY: 8, _SERIES: 1500, _REQUESTS: 0.5}


def _stage_controllers(cluster: Cluster, count: int) -> None:
    """Each has a namespace, a role of 20 rules, a Ready pod and a lock. Every fifth serves a webhook."""
    with cluster.start_controller_manager("--leader-elect=false", "--kube-api-qps=200"), Node(cluster) as node:
        for number in range(count):
            rules = (rule(f"group{number}.example.com", f"kind{each}s kind{each}s/status") for each in range(18))
            operator = Operator(cluster, node, f"operator-{number}", *rules)
            operator.run()
            operator.take_buckets(1, duration=86400)
            if not number % 5:
                operator.serve_webhooks(1)


def _stage_roles(cluster: Cluster, pairs: int, namespaces: int) -> None:
    """Ordinary applications' roles, no two alike, each bound to an account among the other pods."""

    def create(number: int) -> None:
        name, namespace = f"app-{number}", f"load-{number % namespaces:04}"
        rules = [
            rule("", "configmaps secrets", ["get"]) | {"resourceNames": [name, f"{name}-tls"]},
            rule("", "pods services endpoints", READ),
            rule("", "events", MANAGE),
            *(rule(f"team{number}.example.com", f"things{each}", READ) for each in range(3)),
        ]
        bound = binding(name, name, {"kind": "ServiceAccount", "name": name}, namespace)
        bound["roleRef"]["kind"] = "Role"
        cluster.api.create(manifests.manifest(f"{RBAC}/v1", "Role", name, namespace) | {"rules": rules})
        cluster.api.create(bound)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(create, range(pairs)))


def _measure(cluster: Cluster, load: Workload, controllers: int, rest: float) -> dict[str, list[float]]:
    """Each figure without the signal, and with it. The two run side by side, so they meet the same load."""
    flags = (("--no-collector.controllers",), ())
    pair = [cluster.stack.enter_context(Exporter(cluster.admin_kubeconfig, "--no-inflight", *own)) for own in flags]
    for exporter in pair:
        exporter.wait_ready()
    figures = {"CPU to sync, s": [cpu_seconds(exporter) for exporter in pair]}
    pair[1].expect("controller_state", controllers, state="running")

    def requests() -> list[float]:
        return [exporter.scrape().value("api_requests_total") or 0 for exporter in pair]

    before = requests()
    cpu = [cpu_seconds(exporter) for exporter in pair]
    time.sleep(rest)
    figures["CPU at rest, % of a core"] = [100 * (cpu_seconds(e) - c) / rest for e, c in zip(pair, cpu, strict=True)]
    figures[_REQUESTS] = [(after - first) / rest for first, after in zip(before, requests(), strict=True)]
    cpu = [cpu_seconds(exporter) for exporter in pair]
    load.update_pods(_POD_EVENTS, per_second=500)
    figures["CPU per 10,000 pod events, s"] = [
        (cpu_seconds(exporter) - used) * 10_000 / _POD_EVENTS for exporter, used in zip(pair, cpu, strict=True)
    ]
    figures[_SERIES] = [exporter.scrape().text.count("\nkubevitals_") for exporter in pair]
    figures[_MEMORY] = [resident_mib(exporter) for exporter in pair]
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.controllers", description=__doc__)
    parser.add_argument("--controllers", type=int, default=100)
    parser.add_argument("--roles", type=int, default=2000, help="further roles and bindings, half of each")
    parser.add_argument("--pods", type=int, default=50_000, help="other pods")
    parser.add_argument("--rest", type=float, default=120, help="seconds to idle, for the request rate")
    options = parser.parse_args()

    compile_bytecode()
    with Cluster() as cluster:
        _stage_controllers(cluster, options.controllers)
        load = Workload(cluster)
        load.grow_to(options.pods // _PODS_PER_NAMESPACE * OBJECTS_PER_NAMESPACE)
        _stage_roles(cluster, options.roles // 2, load.namespaces)
        figures = _measure(cluster, load, options.controllers, options.rest)
    size = f"{options.controllers:,} controllers, {options.roles:,} roles and bindings, {options.pods:,} other pods"
    print(f"| {size} | Without | With | Added | Target |\n|---|---|---|---|---|")
    for measure, (without, with_signal) in figures.items():
        added, target = with_signal - without, _TARGETS.get(measure)
        verdict = f"{target:g}, {'met' if added <= target else 'missed'}" if target else ""
        print(f"| {measure} | {round(without, 2):g} | {round(with_signal, 2):g} | {round(added, 2):g} | {verdict} |")


main()
