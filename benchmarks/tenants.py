"""A cluster of many tenants, in which CI namespaces come and go: python -m benchmarks.tenants

Each tenant has a namespace and three Deployments, whose accounts may write there. Two more bindings in each give rights
to one operator's account. A namespace with such a set is created, and another deleted, every second.
"""

import argparse
import itertools
import time
import uuid
from collections import deque

from benchmarks.etcd import Etcd, Stored, renamed
from benchmarks.limits import milliseconds
from benchmarks.subjects import KubeVitals, cpu_seconds
from lab import manifests, node_status
from lab.api import fetch, object_path
from lab.background import Repeater
from lab.cluster import Cluster
from lab.exporter import Scrape
from lab.incidents.controllers import RBAC, binding, rule
from lab.incidents.fleet import Fleet

_PATTERN = "tenant-00000"
_WORKLOADS_OF_A_TENANT = 3
_CI_NAMESPACES_AT_ONCE = 20
_FIRST_MINUTE, _MEASURED = 60, 90

_OPERATORS_ROLE = manifests.manifest(f"{RBAC}/v1", "ClusterRole", "tenants-operator")


def _stage_pattern(cluster: Cluster) -> list[Stored]:
    api = cluster.api
    api.create(manifests.manifest(f"{RBAC}/v1", "ClusterRole", "tenant") | {"rules": [rule("", "configmaps pods")]})
    api.create(_OPERATORS_ROLE | {"rules": [rule("apps", "deployments")]})
    api.create(manifests.namespace(_PATTERN))
    operator = {"kind": "ServiceAccount", "namespace": "fleet-0", "name": "operator-0"}
    api.create(binding("operator", "tenants-operator", operator, _PATTERN))
    api.create(binding("operator-too", "tenant", operator, _PATTERN))
    for name in (f"app-{number}" for number in range(_WORKLOADS_OF_A_TENANT)):
        api.create(binding(name, "tenant", {"kind": "ServiceAccount", "name": name}, _PATTERN))
        deployment = manifests.deployment(name, _PATTERN)
        template = deployment["spec"]["template"]
        template["spec"]["serviceAccountName"] = name
        api.create(deployment)
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"{name}-5d8b4d56d9", "uid": str(uuid.uuid4())}
        labels = template["metadata"]["labels"] | {"pod-template-hash": "5d8b4d56d9"}
        pod = api.create(
            manifests.pod(f"{owner['name']}-x7k2p", _PATTERN, template["spec"], labels=labels, ownerReferences=[owner])
        )
        api.request(f"{object_path(pod)}/status", "PATCH", {"status": node_status.running(pod, since=time.time())})
    return Etcd(cluster).holding(_PATTERN)


def _copy(pattern: list[Stored], number: int) -> list[Stored]:
    return renamed(pattern, _PATTERN.encode(), b"tenant-%05d" % number)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tenants", description=__doc__)
    parser.add_argument("--tenants", type=int, default=1000)
    tenants = parser.parse_args().tenants
    with Cluster() as cluster:
        fleet, pattern, etcd = Fleet(cluster), _stage_pattern(cluster), Etcd(cluster)
        fleet.add(1)
        for number in range(1, tenants):
            etcd.put(_copy(pattern, number))
        serial, passing = itertools.count(tenants), deque[list[Stored]]()
        waits: list[float] = []

        def come_and_go() -> None:
            passing.append(_copy(pattern, next(serial)))
            etcd.put(passing[-1])
            for key, _ in passing.popleft() if len(passing) > _CI_NAMESPACES_AT_ONCE else ():
                etcd.delete(key)

        with KubeVitals(cluster) as exporter, Repeater(come_and_go, 1), Repeater(exporter.scrape, 30):
            started = time.monotonic()
            exporter.wait_until(lambda: fetch(f"{exporter.url}/healthz"))
            with Repeater(lambda: waits.append(milliseconds(lambda: fetch(f"{exporter.url}/healthz"))), 0.1):
                time.sleep(_FIRST_MINUTE - (time.monotonic() - started))
                first, cpu, began = Scrape(exporter.scrape()), cpu_seconds(exporter), time.monotonic()
                cluster.api.patch(_OPERATORS_ROLE, {"rules": [rule("apps", "deployments statefulsets")]})
                time.sleep(_MEASURED)
                last, seconds = Scrape(exporter.scrape()), time.monotonic() - began
                busy = (cpu_seconds(exporter) - cpu) / seconds
                (killed,) = fleet.add(1, failing=True)
                killed_at = time.monotonic()
                exporter.wait_until(lambda: f'name="{killed}"' in exporter.scrape(), timeout=300)
                found_after = time.monotonic() - killed_at
            requests = (last.value("api_requests_total") or 0) - (first.value("api_requests_total") or 0)
            figures = {
                "Controllers known after a minute": len(first.series("controller_info")),
                "Slowest /healthz, s (target 0.5)": max(waits) / 1000,
                "Peak memory, MiB (target 160)": exporter.peak_mib(),
                "Requests a second after the first minute (target 20)": requests / seconds,
                "% of a core, with one edit of a role that is bound everywhere": 100 * busy,
                "Seconds until a killed operator is found": found_after,
                "Inputs down": sum(not up for _, up in last.series("input_up")),
            }
    print(f"| {tenants * _WORKLOADS_OF_A_TENANT:,} workloads, {tenants * 5:,} RoleBindings | |\n|---|---|")
    for measure, value in figures.items():
        print(f"| {measure} | {round(value, 2):,g} |")


main()
