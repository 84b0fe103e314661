"""Leader locks as electors other than client-go write them."""

import itertools
import json
import sys
import time
from collections.abc import Callable

from lab import manifests
from lab.api import Api, Json
from lab.background import Repeater
from lab.cluster import Cluster
from lab.process import Process

_PYTHON_ELECTOR = """
import sys
from kubernetes import config
from kubernetes.leaderelection import electionconfig, leaderelection
from kubernetes.leaderelection.resourcelock import configmaplock, leaselock

kubeconfig, kind, namespace, name, duration = sys.argv[1:]
config.load_kube_config(kubeconfig)
lock = (leaselock.LeaseLock if kind == "Lease" else configmaplock.ConfigMapLock)(name, namespace, "python-pod")
settings = electionconfig.Config(lock, int(duration), int(duration) - 1, 1, lambda: None, lambda: None)
leaderelection.LeaderElection(settings).run()
"""


def python_elector(cluster: Cluster, kind: str, namespace: str, name: str, duration: int) -> Process:
    """The official Python client's own elector, in a time zone that is not the cluster's."""
    command = [
        sys.executable,
        "-c",
        _PYTHON_ELECTOR,
        str(cluster.admin_kubeconfig),
        kind,
        namespace,
        name,
        str(duration),
    ]
    return cluster.stack.enter_context(Process(command, cluster.path("python-elector.log"), {"TZ": "XYZ-9"}))


class FixedRateLeader(Repeater):
    """Stamps a renewal every `period` seconds, as fabric8 and kubert do. `delay` holds up each write."""

    def __init__(self, write: Callable[[float], object], period: float) -> None:
        self.delay = 0.0
        started, turns = time.time(), itertools.count()

        def renew() -> None:
            time.sleep(max(0, started + period * next(turns) - time.time()))
            stamp = time.time()
            time.sleep(self.delay)
            write(stamp)

        super().__init__(renew, 0)


def fabric8_config_map(api: Api, namespace: str, name: str, duration: object) -> Callable[[float], Json]:
    """Creates the lock of a Flink cluster or a Java operator. Returns the function that renews it."""
    lock, acquired = api.create(manifests.config_map(name, namespace)), manifests.timestamp(time.time())

    def renew(stamp: float) -> Json:
        times = {"acquireTime": acquired, "renewTime": manifests.timestamp(stamp)}
        record = {"holderIdentity": f"{name}-pod", "leaseDuration": duration, **times, "leaderTransitions": 0}
        return api.patch(lock, {"metadata": {"annotations": {manifests.LEADER_ANNOTATION: json.dumps(record)}}})

    return renew


def held_lease(api: Api, namespace: str, name: str, duration: int, **spec: object) -> Callable[[float], Json]:
    """Creates a Lease with a holder. Returns the function that renews it."""
    now = manifests.timestamp(time.time())
    held = {"holderIdentity": f"{name}-pod", "leaseDurationSeconds": duration, "acquireTime": now, "renewTime": now}
    lease = api.create(manifests.lease(name, namespace, {**held, "leaseTransitions": 1, **spec}))
    return lambda stamp: api.patch(lease, {"spec": {"renewTime": manifests.timestamp(stamp)}})


def release_as_kubert(api: Api, namespace: str, name: str) -> None:
    fields = ("holderIdentity", "leaseDurationSeconds", "acquireTime", "renewTime")
    api.patch(manifests.lease(name, namespace, {}), {"spec": dict.fromkeys(fields)})
