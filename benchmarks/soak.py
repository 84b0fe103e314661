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

from lab import manifests
from lab.api import fetch
from lab.cluster import Cluster
from lab.exporter import Exporter
from lab.gateway import Fault, Gateway, expired_watch, status
from lab.incidents.scene import Scene
from lab.leader import Leader
from lab.link import Link
from lab.process import Process
from lab.waiting import wait_for

_FAULT_SECONDS = 8
# How much higher the last third may be than the middle one. The first third is warm-up.
_ALLOWED_GROWTH = {"heap MiB": 0.03, "tasks": 0.03, "descriptors": 0.1}


def churn(cluster: Cluster, turn: int) -> None:
    """Objects, a type, a lock and a webhook come and go, each under a name never used before."""
    api, name = cluster.api, f"churn-{turn}"
    crd = cluster.install_crd(manifests.crd("Churn", f"{name}.example.com"))
    leader = Leader(api, "default", name, duration=600)
    leader.acquire()
    service, endpoints = api.create(manifests.service(name, "default")), manifests.endpoint_slice(name, "default")
    api.create(endpoints)
    target = manifests.service_client_config("default", name, ca=cluster.ca.pem)
    webhook = api.create(manifests.webhook_configuration(name, f"{name}.example.com", target, manifests.rule("none")))
    held = [api.terminate(manifests.config_map(f"{name}-{n}", finalizers=[f"example.com/{name}"])) for n in range(100)]
    api.delete(webhook)
    for manifest in held:
        api.let_go(manifest)
    for manifest in (crd, leader.lock, service, endpoints):
        api.delete(manifest)


def faults(cluster: Cluster, gateway: Gateway, link: Link, exporter: Exporter) -> dict[str, Callable[[], None]]:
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

    async def throttle(_: web.BaseRequest) -> web.StreamResponse:
        return status(429, "too many requests", {"Retry-After": "1"})

    return {
        "API server restarted": restart,
        "etcd paused": partial(pause, cluster.etcd),
        "connections silent": link.silence_open_connections,
        "streams cut": partial(answer_with, partial(gateway.forward, cut_after=100)),
        "watches expired": partial(answer_with, expired_watch),
        "429 storm": partial(answer_with, throttle),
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
        Exporter(cluster.kubeconfig(url=link.url)) as exporter,
    ):
        scene, started = Scene(cluster), time.monotonic()
        scene.caught_up(exporter.wait_ready())
        for turn, (name, fault) in enumerate(itertools.cycle(faults(cluster, gateway, link, exporter).items())):
            if turn >= 3 and time.monotonic() - started > minutes * 60:
                break
            churn(cluster, turn)
            wait_for(lambda: "churn-" not in exporter.scrape().text, "the churn's series to go")
            with scene.without_false_verdicts(exporter):
                fault()
                scene.change()
            gateway.requests.clear()
            readings.append(reading(exporter))
            shown = ", ".join(f"{title} {value:.1f}" for title, value in readings[-1].items())
            print(f"{(time.monotonic() - started) / 60:4.1f} min, {name}: {shown}", flush=True)
        crashed = "Traceback" in exporter.output()
    third, failures = len(readings) // 3, ["the exporter logged a traceback"] * crashed
    print(f"\n| Median of {len(readings)} rounds | First third | Second | Last |\n|---|---|---|---|")
    for title, allowed in _ALLOWED_GROWTH.items():
        parts = readings[:third], readings[third:-third], readings[-third:]
        first, second, last = (median(each[title] for each in part) for part in parts)
        print(f"| {title} | {first:.1f} | {second:.1f} | {last:.1f} |")
        if last > second * (1 + allowed):
            failures.append(f"{title} grew")
    sys.exit("; ".join(failures) or None)


main()
