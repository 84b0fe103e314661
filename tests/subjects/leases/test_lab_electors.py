"""Locks that client-go's usual elector did not write. They run side by side, among a thousand idle locks."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from lab import manifests, programs
from lab.background import Repeater
from lab.cluster import Cluster
from lab.exporter import Exporter
from lab.incidents import locks
from lab.waiting import wait_for
from tests.support import QUICK, check, findings, wait_for_finding

COORDINATED = "--feature-gates=CoordinatedLeaderElection=true"


def coordinates_elections():
    usage = subprocess.check_output([programs.find("kube-apiserver"), "--help"], text=True)
    return "CoordinatedLeaderElection=true|false (BETA" in usage


@pytest.fixture(scope="module")
def cluster():
    flags = [COORDINATED, "--runtime-config=coordination.k8s.io/v1beta1=true"] if coordinates_elections() else []
    with Cluster(flags) as started:
        yield started


@pytest.fixture(scope="module")
def staged(cluster):
    api, enter = cluster.api, cluster.stack.enter_context
    for name in ("java", "load", "python", "rust", "zz"):
        api.create(manifests.namespace(name))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: locks.held_lease(api, "load", f"lock-{number}", 3600), range(1000)))
    locks.held_lease(api, "rust", "released", 30)
    locks.release_as_kubert(api, "rust", "released")
    locks.held_lease(api, "python", "mutex", 1, leaseTransitions=None)
    if coordinates_elections():
        scheduler = cluster.start_scheduler(COORDINATED)
    else:
        renew = locks.held_lease(api, "kube-system", "kube-scheduler", 15, acquireTime=None)
        scheduler = enter(Repeater(lambda: renew(time.time()), 2))
    pythons = [locks.python_elector(cluster, kind, "python", kind.lower(), 8) for kind in ("Lease", "ConfigMap")]
    exporter = enter(Exporter(cluster.admin_kubeconfig, *QUICK, "--resources.include=configmaps")).wait_ready()
    for name, duration in (("iso", "PT15S"), ("decimal", 15.0), ("unreadable", {"seconds": 15})):
        enter(locks.FixedRateLeader(locks.fabric8_config_map(api, "java", name, duration), 2))
    slowing = {
        "fabric8": locks.fabric8_config_map(api, "java", "fabric8", "PT15S"),
        "unrecognised": locks.held_lease(api, "zz", "unrecognised", 15),
    }
    leaders = [enter(locks.FixedRateLeader(renew, 3)) for renew in slowing.values()]
    return SimpleNamespace(exporter=exporter, scheduler=scheduler, pythons=pythons, slowing=leaders)


@pytest.fixture(scope="module")
def stopped(cluster, staged):
    """The real electors are seen to lead, and then stop."""
    exporter = staged.exporter
    for lease in ("lease", "configmap", "kube-scheduler"):
        exporter.expect("lease_state", 1, lease=lease, state="held")
    lease = manifests.lease("kube-scheduler", "kube-system", {})
    wait_for(lambda: cluster.api.get(lease)["spec"]["leaseDurationSeconds"] == 15, "the scheduler's first renewal")
    assert not cluster.api.get(lease)["spec"].get("acquireTime")
    for elector in (*staged.pythons, staged.scheduler):
        elector.stop() if isinstance(elector, Repeater) else elector.kill()


@pytest.mark.skipif(programs.KUBERNETES_MINOR < 25, reason="older API servers do not record when a renewal arrives")
def test_fixed_rate_holders_show_their_latency_even_past_the_cap(staged, stopped):
    exporter = staged.exporter
    wait_for(
        lambda: (exporter.scrape().value("lease_renew_latency_seconds_count", lease="fabric8") or 0) > 3, "a cadence"
    )
    before = exporter.scrape()
    for leader in staged.slowing:
        leader.delay = 2.5
    for name in ("fabric8", "unrecognised"):
        wait_for_finding(exporter, "lease_slow", name)
    scrape = exporter.scrape()
    assert scrape.value("series_dropped", metric="kubevitals_lease_renew_latency_seconds") > 0
    assert before.value("lease_renew_latency_seconds_sum", lease="unrecognised") is None
    assert scrape.value("lease_renew_latency_seconds_sum", lease="unrecognised") > 4
    assert scrape.value("input_up", input="leases") == 1


def test_the_python_electors_locks_expire_and_a_mutex_stays_out(cluster, staged, stopped):
    for lease in ("lease", "configmap"):
        scrape = staged.exporter.expect("lease_state", 1, namespace="python", lease=lease, state="expired")
    assert scrape.active("lease_state", "lease", namespace="python") == {"lease", "configmap"}
    _, report = check(cluster.admin_kubeconfig, "--namespaces=python")
    assert {(each["kind"], each["object"]["name"]) for each in report["findings"]} == {
        ("lease_expired", "lease"),
        ("lease_expired", "configmap"),
    }


def test_a_dead_scheduler_under_coordinated_election_pages(staged, stopped):
    assert wait_for_finding(staged.exporter, "lease_expired", "kube-scheduler")["severity"] == "critical"


def test_fabric8_locks_are_held_with_no_restart_and_an_unknown_duration_is_not_judged(staged):
    scrape, report = staged.exporter.scrape(), staged.exporter.report()
    for name in ("iso", "decimal"):
        assert scrape.active("lease_state", "state", lease=name) == {"held"}
        assert scrape.value("lease_duration_seconds", lease=name) == 15
        assert scrape.value("lease_holder_changes_total", lease=name) == 0
        assert not findings(report, "lease_slow", name)
    assert scrape.value("lease_state", lease="unreadable") is None
    assert "java/unreadable" in str(report["not_covered"])


def test_a_lease_that_kubert_released_before_the_start_is_released(staged):
    assert staged.exporter.scrape().active("lease_state", "state", lease="released") == {"released"}


def test_control_characters_in_a_holder_are_spelt_out(cluster, staged):
    locks.held_lease(cluster.api, "rust", "odd", 3600, holderIdentity="pod\x1b[2J\r\u202e")
    scrape = staged.exporter.expect("lease_info", 1, lease="odd")
    assert scrape.active("lease_info", "holder", lease="odd") == {r"pod\x1b[2J\r\u202e"}
    assert scrape.text.replace("\n", "").isprintable()
