"""Leader locks of every kind and history, written by the lab."""

import time

import pytest

from lab import manifests
from lab.background import Repeater
from lab.leader import Leader
from lab.waiting import holds, wait_for
from tests.support import check, findings, wait_for_finding

KINDS = {"Lease": "lease", "ConfigMap": "configmap", "Endpoints": "endpoints"}
MONTH = 30 * 86400


def states(scrape, namespace):
    return {
        (labels["lease"], labels["lock"]): labels["state"]
        for labels, value in scrape.series("lease_state", namespace=namespace)
        if value
    }


@pytest.mark.parametrize("kind", KINDS)
def test_a_lock_is_held_expires_and_is_held_again(cluster, exporter, namespace, kind):
    labels = {"namespace": namespace, "lock": KINDS[kind]}
    leader = Leader(cluster.api, namespace, "operator", kind, duration=3)
    leader.acquire(identity="one-identity-for-good")
    exporter.expect("lease_info", 1, holder="one-identity-for-good", **labels)
    exporter.expect("lease_state", 1, state="expired", **labels)
    wait_for(lambda: exporter.scrape().value("lease_renew_age_seconds", **labels) > 5, "whole seconds to show the gap")
    with Repeater(leader.renew, 0.5):
        scrape = exporter.expect("lease_state", 1, state="held", **labels)
    assert scrape.active("lease_holder_changes_total", "cause", **labels) == {"restart"}
    cluster.api.delete(leader.lock)
    exporter.expect("lease_state", None, **labels)


def test_every_restart_between_two_scrapes_is_counted_and_gets_safe_advice(cluster, exporter, namespace):
    leader = Leader(cluster.api, namespace, "db-operator-lock", "ConfigMap")
    for _ in range(11):
        leader.acquire("pod-a")
    leader.acquire("pod-b")
    leader.release()
    leader.acquire("pod-c")
    scrape = exporter.expect("lease_holder_changes_total", 12, namespace=namespace)
    changes = {labels["cause"]: n for labels, n in scrape.series("lease_holder_changes_total", namespace=namespace)}
    assert changes == {"restart": 10, "takeover": 1, "handover": 1}
    advice = wait_for_finding(exporter, "leader_flapping", "db-operator-lock")["advice"]
    assert "lease duration 30s, renew deadline 20s, retry period 2s" in advice


def test_heartbeats_mutexes_and_empty_records_are_no_leader_locks(cluster, exporter, namespace):
    now = manifests.timestamp(time.time())
    heartbeat = {"holderIdentity": "x", "leaseDurationSeconds": 1, "renewTime": now}
    election = heartbeat | {"acquireTime": now, "leaseTransitions": 0}
    for manifest in (
        manifests.lease("node-a", "kube-node-lease", election),
        manifests.lease("agent", namespace, heartbeat),
        manifests.lease("mutex", namespace, {"holderIdentity": "job", "acquireTime": now, "leaseTransitions": 1}),
        manifests.lease("empty", namespace, {}),
        manifests.lease("opted-out", namespace, election, annotations={"kube-vitals/ignore": "true"}),
        manifests.config_map("garbled", namespace, annotations={manifests.LEADER_ANNOTATION: "{not json"}),
        manifests.lease("real", namespace, election),
    ):
        cluster.api.create(manifest)
    scrape = exporter.expect("lease_state", 1, namespace=namespace, lease="real", state="expired")
    assert list(states(scrape, namespace)) == [("real", "lease")]
    assert not states(scrape, "kube-node-lease")


def test_leftovers_are_quiet_at_install(cluster, namespace, stack, start_exporter):
    released, old, dead_legacy, live, twin, twin_legacy = (
        Leader(cluster.api, namespace, name, kind)
        for name, kind in [
            ("released", "Lease"),
            ("month-old", "Lease"),
            ("migrated", "ConfigMap"),
            ("migrated", "Lease"),
            ("dual", "Lease"),
            ("dual", "ConfigMap"),
        ]
    )
    for leader in (released, old, dead_legacy, live):
        leader.acquire()
    for leader in (twin_legacy, twin):
        leader.acquire(identity="writes-both")
    released.release()
    old.abandon(MONTH)
    dead_legacy.abandon(3600)
    stack.enter_context(Repeater(lambda: [leader.renew() for leader in (live, twin_legacy, twin)], 1))
    exporter = start_exporter(f"--namespaces={namespace}")
    assert states(exporter.scrape(), namespace) == {
        ("released", "lease"): "released",
        ("month-old", "lease"): "abandoned",
        ("migrated", "configmap"): "abandoned",
        ("migrated", "lease"): "held",
        ("dual", "lease"): "held",
    }
    assert exporter.report()["findings"] == []


def test_a_required_lease_that_died_before_the_exporter_started_is_unheld(cluster, namespace, start_exporter):
    for name, age in (("dead", 20 * 60), ("long-dead", MONTH), ("deleted", 0)):
        leader = Leader(cluster.api, namespace, name)
        leader.acquire()
        leader.abandon(age)
    required = f"--lease.required={namespace}/*dead,{namespace}/del*,{namespace}/never-made"
    exporter = start_exporter(f"--namespaces={namespace}", required)
    assert exporter.scrape().value("lease_renew_age_seconds", lease="dead") == pytest.approx(20 * 60, abs=60)
    cluster.api.delete(leader.lock)
    scrape = exporter.expect("lease_state", 1, lease="deleted", state="missing")
    assert states(scrape, namespace) == {
        ("dead", "lease"): "expired",
        ("long-dead", "lease"): "expired",
        ("deleted", "lease"): "missing",
        ("never-made", "lease"): "missing",
    }
    assert scrape.value("lease_required") == 4
    assert wait_for_finding(exporter, "lease_expired", "dead")["severity"] == "critical"


@pytest.mark.parametrize("skew", [-3600, 3600])
def test_a_holder_with_a_wrong_clock_is_judged_by_its_changes(cluster, exporter, namespace, skew):
    def stamp():
        return manifests.timestamp(time.time() + skew)

    spec = {"holderIdentity": "a", "leaseDurationSeconds": 6, "leaseTransitions": 0}
    lease = cluster.api.create(
        manifests.lease("skewed", namespace, spec | {"acquireTime": stamp(), "renewTime": stamp()})
    )
    with Repeater(lambda: cluster.api.patch(lease, {"spec": {"renewTime": stamp()}}), 0.5):
        exporter.expect("lease_info", 1, namespace=namespace)
        holds(lambda: exporter.scrape().value("lease_state", namespace=namespace, state="held"), "it is held", 2)
    exporter.expect("lease_state", 1, namespace=namespace, state="expired")


def test_a_controllers_bucket_leases_are_one_finding(cluster, namespace):
    for bucket in range(10):
        leader = Leader(cluster.api, namespace, f"webhook.defaulting.{bucket:02}-of-10")
        leader.acquire(identity=f"not-a-pod-name_{bucket}")
        leader.abandon(600)
    status, report = check(cluster.admin_kubeconfig, f"--namespaces={namespace}")
    assert status == 1
    assert report["findings"] == findings(report, "lease_expired", "webhook.defaulting.00-of-10")
    assert "and 6 more" in " ".join(report["findings"][0]["evidence"])
