import shlex
from collections import Counter

import pytest

from kube_vitals.assembly import diagnose
from kube_vitals.model.resources import PODS, Discovery
from kube_vitals.model.sync import Failure, InformerRow, Reason, SyncState
from kube_vitals.outputs import terminal
from lab import manifests
from tests.subjects.webhooks.test_webhooks import configure, counters
from tests.world import World

LEASE_RULE = manifests.rule("leases", "UPDATE", group="coordination.k8s.io")


def links(world):
    """Each finding's object, with its causes' objects."""
    return {f["object"]["name"]: [cause["object"]["name"] for cause in f["causes"]] for f in world.report()["findings"]}


@pytest.mark.parametrize(
    ("lease", "blamed"),
    [("acme-system/4f2a.acme.io", True), ("ops/acme-operator-lock", False), ("ops/other-operator-lock", False)],
)
def test_a_dead_lease_is_the_likely_cause_only_if_it_is_in_the_finalizers_domain(world, lease, blamed):
    world.terminating(
        "widgets.acme.io", "shop", "w", "acme.io/operator-cleanup", managers=(("acme.io/operator-cleanup", "manager"),)
    )
    world.lock(lease, age=7200, manager="manager")
    assert links(world)["w"] == ([lease.partition("/")[2]] if blamed else [])


def test_a_live_controller_that_fits_as_well_clears_the_dead_one(world):
    world.terminating("widgets.acme.io", "shop", "w", "acme.io/cleanup")
    world.lock("old/4f2a.acme.io", age=30 * 86400)
    assert links(world) == {"4f2a.acme.io": [], "w": ["4f2a.acme.io"]}
    world.lock("new/77b1.acme.io")
    assert links(world) == {"w": []}


def test_built_in_finalizers_point_at_the_controller_manager(world):
    world.terminating("pods", "shop", "job-1", "batch.kubernetes.io/job-tracking")
    world.lock("kube-system/kube-controller-manager", age=7200)
    assert links(world)["job-1"] == ["kube-controller-manager"]


def test_one_slow_leader_among_healthy_ones_is_not_the_api_server(world, clock):
    locks = [world.lock(f"ops/{name}", holder=f"{name}_1") for name in "abc"]
    for turn in range(24):
        clock.advance(2)
        for lock in locks[1:] if turn > 8 and turn % 2 else locks:
            lock.renew(every=0)
    assert links(world) == {"a": []}


def test_one_late_renewal_is_no_finding(world):
    lock = world.lock()
    lock.renew(8)
    lock.renew(every=12)
    lock.renew()
    assert links(world) == {}


@pytest.mark.parametrize(("settings", "blamed"), [({}, ["config"]), ({"failurePolicy": "Ignore"}, [])])
def test_a_webhook_that_fails_at_once_costs_a_lease_only_if_it_fails_closed(world, settings, blamed):
    configure(world, LEASE_RULE, **settings)
    world.server_metrics(counters())
    world.server_metrics(counters(bypassed=9) if settings else counters(blocked=9))
    world.lock(age=600)
    assert links(world)["leader"] == blamed


def test_a_healthy_webhook_on_leases_is_not_blamed_for_a_dead_controller(world):
    configure(world, LEASE_RULE)
    world.server_metrics(counters(ok=5, blocked=1))
    world.server_metrics(counters(ok=50, blocked=1))
    world.lock(age=600)
    assert links(world) == {"leader": []}


def test_errors_from_before_the_look_began_are_a_note_and_no_finding(world):
    configure(world, LEASE_RULE)
    world.server_metrics(counters(ok=90, blocked=10))
    report = world.report()
    assert report["findings"] == []
    assert any("failed 10 of 100 calls since the API server started" in note for note in report["notes"])


@pytest.mark.parametrize(("healthy_for", "may_be_older"), [(0, True), (120, False)])
def test_a_fault_that_was_there_at_first_sight_is_not_called_new(world, clock, healthy_for, may_be_older):
    configure(world, LEASE_RULE)
    clock.advance(healthy_for)
    world.server_metrics(counters(ok=90, blocked=10))
    clock.advance(20)
    world.server_metrics(counters(ok=106, blocked=14))
    (finding,) = world.report()["findings"]
    assert "it failed 14 of 120 calls since the API server started" in finding["evidence"]
    assert any("may have begun earlier" in line for line in finding["evidence"]) is may_be_older


def test_owners_that_wait_for_each_other_still_have_a_root(world, capsys):
    for name, owner in ("ab", "ba"):
        world.terminating("configmaps", "shop", name, "foregroundDeletion", uid=name, owner_uids=(owner,))
    assert sorted(links(world).values()) in ([[], ["a"]], [[], ["b"]])
    terminal.print_report(diagnose(world.vitals))
    assert capsys.readouterr().out.count("WARNING") == 2


def test_a_long_chain_of_owners_is_reported(world, capsys):
    for number in range(3000):
        world.terminating(
            "configmaps",
            f"ns-{number}",
            f"c{number}",
            "foregroundDeletion",
            uid=str(number),
            owner_uids=(str(number + 1),),
        )
    terminal.print_report(diagnose(world.vitals))
    assert "configmaps ns-0/c0" in capsys.readouterr().out


def test_a_cause_is_shown_although_it_is_too_young_to_be_stuck(world):
    deleted = manifests.timestamp(world.clock.now() - 600, whole=True)
    world.namespace(manifests.namespace("shop", deletionTimestamp=deleted) | {"spec": {"finalizers": ["kubernetes"]}})
    world.terminating("pods", "shop", "draining", age=-3000)
    world.terminating("pods", "other", "unrelated", age=10)
    assert links(world) == {"draining": [], "shop": ["draining"]}


def test_during_an_outage_the_exporters_own_failures_are_a_gap_not_findings(world, clock):
    world.types.discovered(Discovery({}, {}))
    sync = world.cache_of("pods").sync
    sync.synced, sync.unsynced_since, sync.failure = False, clock.now() - 60, Failure(Reason.TIMEOUT, "late")
    assert [finding["kind"] for finding in world.report()["findings"]] == ["informer_not_syncing"]
    world.vitals.note_outage(sync.failure)
    report = world.report()
    assert (report["findings"], [gap["what"] for gap in report["not_covered"]]) == ([], ["the whole cluster"])


def test_commands_reach_the_same_cluster_and_never_print_a_secret(clock):
    world = World(clock, context="prod east")
    world.terminating("secrets", "shop", "token", "example.com/hold")
    (finding,) = world.report()["findings"]
    expected = ["kubectl", "get", "secrets/token", "-n", "shop", "-o", "jsonpath={.metadata.finalizers}"]
    assert shlex.split(finding["next_step"]) == [*expected, "--context=prod east"]


@pytest.mark.parametrize(
    ("controller", "state", "kinds"),
    [
        ("operator", {"synced": True, "duration": 40}, ["informer_sync_slow"]),
        ("operator", {"synced": True, "duration": 3600, "waited_for_access": True}, []),
        (
            "operator",
            {"synced": True, "duration": 40, "failures": Counter({Reason.FORBIDDEN: 1})},
            ["informer_sync_slow"],
        ),
        ("operator", {"failure": Failure(Reason.NOT_FOUND, "HTTP 404")}, ["informer_not_syncing"]),
        ("system:kube-controller-manager", {"failure": Failure(Reason.NOT_FOUND, "HTTP 404")}, []),
    ],
)
def test_audited_informers(world, monkeypatch, controller, state, kinds):
    row = InformerRow("audit", controller, PODS, SyncState(unsynced_since=world.clock.now() - 30, **state))
    monkeypatch.setattr(world.vitals, "informer_rows", lambda: [row])
    assert [finding["kind"] for finding in world.report()["findings"]] == kinds
