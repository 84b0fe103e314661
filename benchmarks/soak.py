"""`make soak`: churn and faults, round after round. Fails on a false verdict, or if resource use grows."""

import argparse
import itertools
import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import psutil
from aiohttp import web

from kube_vitals.subjects.loads import objects as inflight
from lab import manifests
from lab.api import Json, fetch
from lab.cluster import Cluster
from lab.exporter import Exporter
from lab.gateway import Fault, Gateway, expired_watch, status
from lab.incidents import admission, loading
from lab.incidents.controllers import RBAC, READ, rule
from lab.incidents.fleet import Fleet
from lab.incidents.fleet_scene import FleetScene
from lab.incidents.scene import Scene
from lab.incidents.useless import child_of, warner
from lab.leader import Leader
from lab.link import Link
from lab.node import Node
from lab.process import Process
from lab.waiting import wait_for

_FAULT_SECONDS = 8
_WRITES_UNTIL_WATCHED = 5
_STEADY_CONTROLLERS, _CONTROLLERS_PER_ROUND = 50, 30
_ROLE = manifests.manifest(f"{RBAC}/v1", "ClusterRole", "vitals")
_RIGHTS = [rule("*", "*", READ), {"nonResourceURLs": ["/metrics", inflight.PATH], "verbs": ["get"]}]
# How much higher the last third may be than the middle one. The first third is warm-up.
_ALLOWED_GROWTH = {"heap MiB": 0.03, "tasks": 0.03, "descriptors": 0.1}


def churn(cluster: Cluster, turn: int) -> None:
    """Objects, a type, a lock, a webhook and a policy come and go, each under a name never used before."""
    api, name = cluster.api, f"churn-{turn}"
    crd = cluster.install_crd(manifests.crd("Churn", f"{name}.example.com"))
    leader = Leader(api, "default", name, duration=600)
    leader.acquire()
    service, endpoints = api.create(manifests.service(name, "default")), manifests.endpoint_slice(name, "default")
    api.create(endpoints)
    target = manifests.service_client_config("default", name, ca=cluster.ca.pem)
    webhook = api.create(manifests.webhook_configuration(name, f"{name}.example.com", target, manifests.rule("none")))
    policy = [api.create(admission.policy(name)), api.create(admission.binding(name))]
    held = [api.terminate(manifests.config_map(f"{name}-{n}", finalizers=[f"example.com/{name}"])) for n in range(100)]
    _misbehave(cluster, manifests.manifest(f"{name}.example.com/v1", "Churn", name, "default"))
    api.delete(webhook)
    for manifest in held:
        api.let_go(manifest)
    for manifest in (crd, leader.lock, service, endpoints, *policy):
        api.delete(manifest)


def _misbehave(cluster: Cluster, manifest: Json) -> None:
    """An object fails, is warned of, is fought over and gets children, all too briefly for a finding to last."""
    api, condition = cluster.api, {"type": "Ready", "status": "False", "reason": "SyncFailed"}
    owner = api.create(manifest | {"status": {"conditions": [condition]}})
    warn = warner(api, [owner], "churner", "SyncFailed", f"{owner['metadata']['name']} was denied")
    rivals = [cluster.client(user_agent=name) for name in ("left", "right")]
    for number in range(10):
        warn()
        rivals[number % 2].patch(owner, {"spec": {"side": number % 2}})
        time.sleep(0.2)
    for child in [api.create(child_of(owner, f"{owner['metadata']['name']}-child-{number}")) for number in range(10)]:
        api.delete(child)


def faults(
    cluster: Cluster, gateway: Gateway, link: Link, exporter: Exporter, fleet: Fleet
) -> dict[str, Callable[[], None]]:
    node = cluster.stack.enter_context(Node(cluster))

    def restart() -> None:
        cluster.apiserver.kill()
        time.sleep(_FAULT_SECONDS)
        cluster.apiserver.start()
        cluster.apiserver.wait_ready()

    def pause(process: Process) -> None:
        with process.paused():
            time.sleep(_FAULT_SECONDS)

    def answer_with(fault: Fault) -> None:
        gateway.fault = fault
        gateway.drop_connections()
        time.sleep(_FAULT_SECONDS)
        gateway.fault = None

    def restart_during_a_load() -> None:
        with Link(cluster.apiserver.port, bytes_per_second=1_000_000) as slow:
            pod = loading.start_bare_loader(cluster, node, slow)
            exporter.expect("informer_synced", 0, source="inflight", resource="secrets")
            restart()
            exporter.expect("informer_synced", 1, timeout=90, source="inflight", resource="secrets")
            cluster.api.delete(pod)
            wait_for(lambda: not cluster.api.exists(pod), "the loader to end")

    def revoke_rights() -> None:
        cluster.api.patch(_ROLE, {"rules": [rule("coordination.k8s.io", "leases", READ)]})
        gateway.drop_connections()
        exporter.expect("informer_failing", 1, resource="pods", reason="forbidden")
        cluster.api.patch(_ROLE, {"rules": _RIGHTS})

    async def throttle(_: web.BaseRequest) -> web.StreamResponse:
        return status(429, "too many requests", {"Retry-After": "1"})

    return {
        "API server restarted": restart,
        "etcd paused": partial(pause, cluster.etcd),
        "connections silent": link.silence_open_connections,
        "streams cut": partial(answer_with, partial(gateway.forward, cut_after=100)),
        "watches expired": partial(answer_with, expired_watch),
        "429 storm": partial(answer_with, throttle),
        "API server restarted during a load": restart_during_a_load,
        "all controllers rolled out": fleet.roll_out,
        "rights revoked": revoke_rights,
        "exporter paused": partial(pause, exporter),
    }


def reading(exporter: Exporter) -> dict[str, float]:
    fetch(exporter.url)  # the status page must not leak either
    process = psutil.Process(exporter.popen.pid)
    memory = process.memory_info()
    # Without file pages, which the kernel may drop at any time and so hide a leak.
    heap = (memory.rss - memory.shared) / 2**20
    return {"heap MiB": heap, "tasks": exporter.scrape().value("tasks") or 0, "descriptors": process.num_fds()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="make soak ARGS=", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    minutes = parser.parse_args().minutes
    readings = []
    with (
        Cluster() as cluster,
        Gateway(cluster) as gateway,
        Link(gateway.port) as link,
        Exporter(cluster.kubeconfig(cluster.service_account("vitals", _RIGHTS), link.url)) as exporter,
    ):
        loading.create_secrets(cluster, "kube-public", 50)
        scene, controllers, started = Scene(cluster), FleetScene(cluster, _STEADY_CONTROLLERS), time.monotonic()
        every_fault = faults(cluster, gateway, link, exporter, controllers.fleet)
        scene.caught_up(exporter.wait_ready())
        # An object that one name keeps writing is watched for a while, ten at a time. Begin with those places taken.
        for _ in range(_WRITES_UNTIL_WATCHED):
            controllers.fleet.roll_out()
        for turn, (name, fault) in enumerate(itertools.cycle(every_fault.items())):
            if turn >= 3 and time.monotonic() - started > minutes * 60:
                break
            churn(cluster, turn)
            wait_for(lambda: "churn-" not in exporter.scrape().text, "the churn's series to go")
            with controllers.without_false_findings(exporter):
                passing = controllers.fleet.add(_CONTROLLERS_PER_ROUND)
                controllers.caught_up(exporter)
                with scene.without_false_verdicts(exporter):
                    fault()
                    scene.change()
                controllers.fleet.remove(passing)
            gateway.requests.clear()
            readings.append(reading(exporter))
            shown = ", ".join(f"{title} {value:.1f}" for title, value in readings[-1].items())
            print(f"{(time.monotonic() - started) / 60:4.1f} min, {name}: {shown}", flush=True)
        crashed = "Traceback" in exporter.output()
    third, failures = len(readings) // 3, ["the exporter logged a traceback"] * crashed
    print(f"\n{len(readings) * _CONTROLLERS_PER_ROUND:,} controllers came and went.")
    print(f"\n| Median of {len(readings)} rounds | First third | Second | Last |\n|---|---|---|---|")
    for title, allowed in _ALLOWED_GROWTH.items():
        parts = readings[:third], readings[third:-third], readings[-third:]
        first, second, last = (median(each[title] for each in part) for part in parts)
        print(f"| {title} | {first:.1f} | {second:.1f} | {last:.1f} |")
        if last > second * (1 + allowed):
            failures.append(f"{title} grew")
    sys.exit("; ".join(failures) or None)


main()
