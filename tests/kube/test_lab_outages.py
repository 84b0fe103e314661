"""Faults of whole processes and connections."""

import pytest

from lab.background import Repeater
from lab.incidents.scene import Scene
from lab.leader import Leader
from lab.link import Link
from lab.waiting import holds


@pytest.fixture(scope="module")
def scene(cluster):
    return Scene(cluster)


def test_the_api_server_is_killed_and_restarted(cluster, scene, start_exporter):
    exporter = start_exporter()
    scene.caught_up(exporter)
    with scene.without_false_verdicts(exporter):
        cluster.apiserver.kill()
        before = exporter.expect("input_up", 0).value("api_requests_total")
        holds(lambda: exporter.scrape().value("input_up") == 0, "every input is down", 8, interval=1)
        quiet = exporter.scrape().value("api_requests_total")
        holds(
            lambda: exporter.scrape().value("api_requests_total") - quiet < 5, "only the heartbeat asks", 4, interval=1
        )
        cluster.apiserver.start()
        cluster.apiserver.wait_ready()
        scene.change()
    scrape = exporter.scrape()
    assert scrape.value("api_requests_total") > before
    assert max(syncs for _, syncs in scrape.series("informer_syncs_total")) <= 2, "at most one relist a type"


def test_etcd_is_paused(cluster, scene, start_exporter):
    leader = Leader(cluster.api, "default", "brief", duration=6)
    leader.acquire()
    with Repeater(leader.renew, 0.5):
        exporter = start_exporter()
        with scene.without_false_verdicts(exporter):
            with cluster.etcd.paused():
                scrape = exporter.expect("lease_state", 1, lease="brief", state="unknown")
                assert scrape.value("input_up", input="leases") == 0
                holds(
                    lambda: not exporter.scrape().value("lease_state", state="expired"), "nothing is called expired", 4
                )
            scene.change()
    cluster.api.delete(leader.lock)


def test_connections_go_silent_without_closing(cluster, scene, stack, start_exporter):
    link = stack.enter_context(Link(cluster.apiserver.port))
    leader = Leader(cluster.api, "default", "lively", duration=6)
    leader.acquire()
    stack.enter_context(Repeater(leader.renew, 0.5))
    exporter = start_exporter(url=link.url)
    scene.caught_up(exporter)
    seen = set()
    watch = Repeater(lambda: seen.update(exporter.scrape().active("lease_state", "state", lease="lively")), 0.5)
    with watch, scene.without_false_verdicts(exporter):
        link.silence_open_connections()
        scene.change()
    assert seen - {"unknown"} == {"held"}
    assert exporter.scrape().value("informer_syncs_total", resource="pods") == 1, "a watch resumes without a list"
