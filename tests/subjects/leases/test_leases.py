import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kube_vitals.model.objects import FullObject, Lease
from kube_vitals.model.records import LockRecord
from kube_vitals.model.resources import CONFIG_MAPS, ENDPOINTS
from kube_vitals.subjects.leases.findings import advised_timing
from kube_vitals.subjects.leases.lock import Claimants, Lock
from lab import manifests
from tests.world import World, decoded

DAY = 86400
MANAGER = "kube-system/kube-controller-manager"


def test_latency_is_the_interval_less_the_cadence(world):
    lock = world.lock()
    lock.renew(5)
    lock.renew(3, request_delay=0.5)
    lock.renew(2)
    assert lock.latencies == [0, 0, 0, 0.5, 0.5, 0.5, 0]


def test_an_hour_of_slowness_is_not_learnt_as_normal(world):
    lock = world.lock()
    lock.renew(5)
    lock.renew(900, request_delay=2)
    assert set(lock.latencies) == {2}


def test_a_cadence_learnt_during_a_slowdown_is_corrected_afterwards(world):
    lock = world.lock(duration=20)
    lock.renew(30, request_delay=2)
    assert lock.tracked.cadence == 4
    lock.renew(12)
    assert lock.tracked.cadence == 2


@pytest.mark.parametrize(("duration", "period", "delay"), [(15, 2, 3), (60, 10, 7)])
def test_a_holder_with_default_timings_that_was_slow_from_the_start_shows_as_slow(world, duration, period, delay):
    lock = world.lock(duration=duration)
    lock.renew(3, every=period, request_delay=delay)
    assert lock.latencies == [delay] * 2
    assert [finding["kind"] for finding in world.report()["findings"]] == ["lease_slow"]
    lock.renew(2, every=period)
    lock.renew(20, every=period)
    assert set(lock.latencies[-20:]) == {0}


@pytest.mark.parametrize(("period", "skew"), [(5, 0), (2, -3), (5, -2), (5, -4), (5, 3), (5, -3600)])
def test_a_long_period_or_a_clock_that_is_behind_is_no_slowdown(world, period, skew):
    lock = world.lock()
    lock.skew = skew
    lock.renew(20, every=period)
    assert set(lock.latencies) == {0}


def test_the_renewal_right_after_acquiring_sets_no_cadence(world):
    lock = world.lock()
    lock.acquire("host-b_1")
    lock.renew(every=0.01)
    lock.renew(6)
    assert set(lock.latencies) == {0}


def test_a_few_quick_writes_set_no_cadence(world):
    lock = world.lock()
    lock.renew(20)
    lock.renew(4, every=0.1)
    lock.renew(20)
    assert set(lock.latencies) == {0}


def test_a_new_holder_has_a_cadence_of_its_own(world):
    lock = world.lock()
    lock.renew(6)
    lock.acquire("host-b_1")
    lock.renew(8, every=10)
    assert set(lock.latencies) == {0}


@pytest.mark.parametrize("step", [-3600, -1.5, 1, 7, 3600])
def test_a_step_of_the_holders_clock_is_no_sample_and_no_restart(world, step):
    lock = world.lock()
    lock.renew(6)
    lock.skew = step
    lock.renew(4)
    assert lock.latencies == [0] * 6
    assert not any(lock.tracked.holder_changes.values())


def test_no_sample_and_no_restart_across_a_relist(world):
    lock = world.lock()
    lock.renew(6)
    lock.renew(every=100, relist=True)
    lock.renew(3)
    assert set(lock.latencies) == {0}
    assert not any(lock.tracked.holder_changes.values())


@pytest.mark.parametrize("cadence", [1.02, 2.007, 2.5, 26.3])
def test_whole_second_stamps_show_no_false_latency_and_a_true_one(world, cadence):
    lock = world.lock(type_=CONFIG_MAPS, duration=137)
    lock.renew(200, every=cadence)
    assert lock.tracked.latency.sum == pytest.approx(0, abs=0.01)
    lock.renew(6, every=cadence, request_delay=0.5)
    assert lock.latencies[-5:] == [0.5] * 5


def test_an_overdue_lock_is_expired_only_once_a_read_confirms_it(world, clock):
    lock, signal = world.lock(), world.leases
    clock.advance(15.5)
    assert (lock.state, signal.due_for_reading()) == ("held", [lock.tracked])
    lock.tracked.note_read(confirmed=False, failed=True)
    assert (lock.state, signal.is_up()) == ("unknown", False)
    lock.tracked.note_read(confirmed=True)
    assert (lock.state, signal.is_up(), signal.due_for_reading()) == ("expired", True, [])
    clock.advance(11)
    assert signal.due_for_reading() == [lock.tracked], "a silent watch must not keep it expired"
    clock.advance(DAY)
    assert (lock.state, signal.due_for_reading()) == ("abandoned", [])


def test_a_read_that_hangs_leaves_it_unknown_within_five_seconds(world, clock):
    lock = world.lock()
    clock.advance(19.5)
    assert lock.state == "unknown"


def test_without_a_watch_only_a_fresh_renewal_is_known(world, clock):
    fresh, dead = world.lock("ops/fresh"), world.lock("ops/dead", age=600)
    fresh.feed.cache.sync.synced = False
    assert (fresh.state, dead.state) == ("held", "unknown")


def test_holder_changes_are_told_apart_by_host(world):
    lock = world.lock(holder="a_1")
    lock.acquire("a_2")
    lock.release()
    lock.acquire("a_3")
    lock.acquire("b_1")
    lock.release()
    lock.acquire("c_1")
    lock.acquire("b_2")
    assert lock.tracked.holder_changes == {"restart": 3, "takeover": 1, "handover": 1}


def test_one_identity_that_resumes_after_the_duration_has_restarted(world):
    lock = world.lock(holder="cert-manager-0")
    lock.renew(5)
    lock.renew(every=8)
    lock.renew(every=30)
    assert lock.tracked.holder_changes["restart"] == 1
    assert max(lock.latencies) == 6


def test_the_default_required_leases_are_gentle(world, clock):
    assert world.scrape().value("lease_state") is None
    leftover, dead = world.lock("kube-system/kube-scheduler", age=30 * DAY), world.lock(MANAGER, age=1200)
    clock.advance(2 * DAY)
    assert (leftover.state, dead.state) == ("abandoned", "expired")
    dead.delete()
    assert dead.state == "missing"
    dead.acquire("new_1")
    assert dead.state == "held"


def test_required_applies_to_the_lease_if_there_is_one(clock):
    world = World(clock, required_leases=("ops/leader",))
    world.lock(type_=ENDPOINTS, holder="old_1", age=40 * DAY)
    assert world.scrape().active("lease_state", "state", lock="endpoints") == {"expired"}
    assert world.scrape().value("lease_state", lock="lease") is None
    world.lock()
    scrape = world.scrape()
    assert scrape.active("lease_required", "lock") == {"lease"}
    assert scrape.active("lease_state", "state", lock="endpoints") == {"abandoned"}


def test_a_lock_written_to_both_places_counts_once_through_a_restart_and_its_death(world, clock):
    legacy, lease = world.lock(type_=CONFIG_MAPS), world.lock()
    legacy.acquire("host-a_2")
    clock.advance(-1)
    assert legacy.state is None
    lease.acquire("host-a_2")
    clock.advance(600)
    assert world.scrape().active("lease_state", "lock") == {"lease"}
    assert world.scrape().value("lease_holder_changes_total") == 1


def test_age_at_first_sight_is_by_the_api_servers_clock():
    times = {"acquireTime": "2001-01-01T00:00:00.000000Z", "renewTime": "2001-01-01T00:00:02.000000Z"}
    managed = [
        {"manager": "operator", "time": "2026-01-01T00:00:00Z", "fieldsV1": {"f:spec": {"f:renewTime": {}}}},
        {"manager": "labeller", "time": "2026-06-01T00:00:00Z", "fieldsV1": {"f:metadata": {"f:labels": {}}}},
    ]
    spec = {"holderIdentity": "a", "leaseDurationSeconds": 15, "leaseTransitions": 0, **times}
    record = LockRecord.of_lease(decoded(manifests.lease("x", "ops", spec, managedFields=managed), Lease))
    assert (record.written, record.manager, record.elected) == (1767225600, "operator", True)


@pytest.mark.parametrize(
    ("annotation", "expected"),
    [
        ({"holderIdentity": "py", "leaseDurationSeconds": "17", "renewTime": "2026-01-01 00:00:00.5"}, ("py", 17)),
        ({"holderIdentity": "", "leaseDurationSeconds": 0, "renewTime": None}, ("", 0)),
        ({"leaseDurationSeconds": 15}, None),
        ({"holderIdentity": "a", "renewTime": 7}, None),
        ({"holderIdentity": "a", "leaseDurationSeconds": 1e999}, ("a", 0)),
        ({"holderIdentity": "\ud800"}, ("\\ud800", 0)),
        ({"holderIdentity": "flink", "leaseDuration": "PT15S"}, ("flink", 15)),
        ({"holderIdentity": "flink", "leaseDuration": "PT1M30.5S"}, ("flink", 90.5)),
        ({"holderIdentity": "flink", "leaseDuration": 15.000000000}, ("flink", 15)),
        ({"holderIdentity": "flink", "leaseDuration": {"seconds": 15}}, ("flink", 0)),
        ({"leaseDuration": "PT1S", "leaderTransitions": 3}, ("", 1)),
        ({"holderIdentity": "java", "leaseDurationSeconds": 10, "renewTime": "2026-01-01T00:00:00.123Z"}, ("java", 10)),
        ([], None),
    ],
)
def test_legacy_records_as_clients_write_them(annotation, expected):
    manifest = manifests.config_map("x", annotations={manifests.LEADER_ANNOTATION: json.dumps(annotation)})
    record = LockRecord.of_annotation(decoded(manifest, FullObject).metadata)
    assert (record and record[:2]) == expected


@given(st.integers(1, 3600), st.none() | st.floats(0.01, 600), st.floats(0, 600))
def test_timing_advice_always_lets_a_controller_start(duration, cadence, latency):
    timing = advised_timing(duration, cadence, latency)
    assert timing.duration > timing.deadline > 1.2 * timing.retry > 0
    assert timing.deadline / 2 > latency
    assert timing.duration > duration


def test_a_legacy_lock_beside_another_holders_lease_goes_from_held_to_abandoned(world):
    legacy, lease = world.lock(type_=CONFIG_MAPS, holder="old_1"), world.lock(holder="new_1")
    seen = set()
    for _ in range(15):
        lease.renew(every=1.9)
        seen.add(legacy.state)
    assert seen == {"held", "abandoned"}


def test_the_audit_stream_is_told_only_what_the_watches_know(world):
    signal, leader, mutex = world.leases, world.lock(), world.lock("ops/mutex")
    mutex.delete()
    mutex.write(elected=False)
    unseen, plain = leader.ref._replace(name="unseen"), CONFIG_MAPS.ref("ops", "plain")
    assert [signal.is_leader_lock(ref) for ref in (leader.ref, mutex.ref, plain, unseen)] == [True, False, False, None]
    signal.feeds[CONFIG_MAPS, ""].cache.sync.synced = False
    assert signal.is_leader_lock(plain) is None


@pytest.mark.parametrize(
    ("written", "renewed", "age"),
    [(-DAY, -2, 2), (-DAY, -60, 60), (-DAY, 1, 0), (-2, -3600, 2), (-60, 3600, 60)],
    ids=["1.24, healthy", "1.24, dead", "1.24, a little ahead", "clock behind", "clock ahead"],
)
def test_the_age_of_a_lock_that_is_first_seen(clock, written, renewed, age):
    now = clock.now()
    record = LockRecord("host-a_1", 15, now - DAY, now + renewed, written=now + written)
    assert Lock(CONFIG_MAPS.ref("ops", "lock"), record, clock, Claimants().is_gone).age == age
