"""Locks that client-go did not write."""

import pytest

from kube_vitals.model.objects import Lease
from kube_vitals.model.records import LockRecord
from lab import manifests
from tests.world import decoded

TAKEN, LATER = "2026-01-01T00:00:00.000000Z", "2026-01-01T00:05:00.000000Z"
HELD = {"holderIdentity": "pod-1", "leaseDurationSeconds": 15, "acquireTime": TAKEN, "renewTime": LATER}


@pytest.mark.parametrize(
    ("name", "spec", "elected"),
    [
        ("python", HELD, True),
        ("coordinated", HELD | {"acquireTime": None, "strategy": "OldestEmulationVersion"}, True),
        ("released-by-kubert", {"leaseTransitions": 4}, True),
        ("released-by-fabric8", HELD | {"holderIdentity": None, "leaseTransitions": 0}, True),
        ("mutex", HELD | {"renewTime": "2026-01-01T00:00:00.000031Z"}, False),
        ("unlocked-mutex", HELD | {"holderIdentity": ""}, False),
        ("heartbeat", HELD | {"acquireTime": None}, False),
        ("pod-1", HELD, False),
        ("member-pod-1", HELD, False),
    ],
)
def test_elections_are_told_from_other_uses_of_a_lease(name, spec, elected):
    assert LockRecord.of_lease(decoded(manifests.lease(name, "ops", spec), Lease)).elected == elected


class Schedule:
    """Renews as fabric8 does: on a fixed schedule, one write at a time, catching up on the turns that it missed."""

    def __init__(self, world, period, *, recognised):
        self.lock, self._clock, self._period = world.lock(duration=30), world.clock, period
        self.lock.write(holder="new", fixed_rate=recognised)
        self._turn = self._clock.now() + 0.3

    def renew(self, times, request_delay=0.01, storage_delay=0.0, drift=0.0):
        for _ in range(times):
            self._turn += self._period
            self._clock.advance(max(0, self._turn - self._clock.now()))
            self.lock.skew += drift * self._period
            stamp = self.lock.stamp()
            self._clock.advance(request_delay)
            written = self._clock.now() // 1
            self._clock.advance(storage_delay)
            self.lock.write(renewed=stamp, written=written)


@pytest.mark.parametrize("recognised", [True, False])
@pytest.mark.parametrize("skew", [0, -3600, 40])
@pytest.mark.parametrize("period", [2, 10, 29])
def test_a_fixed_rate_holder_shows_its_latency_for_as_long_as_it_is_slow(world, period, skew, recognised):
    holder = Schedule(world, period, recognised=recognised)
    holder.lock.skew = skew
    holder.renew(6)
    assert max(holder.lock.latencies) <= 0.01
    holder.renew(200, request_delay=8.01)
    assert holder.lock.latencies[-5:] == pytest.approx([8] * 5, abs=0.02)
    assert [finding["kind"] for finding in world.report()["findings"]] == ["lease_slow"]
    holder.renew(800)
    assert set(holder.lock.latencies[-20:]) == {0}
    assert holder.lock.tracked.cadence == pytest.approx(period)


def test_slow_storage_shows_for_a_recognised_fixed_rate_holder(world):
    holder = Schedule(world, 10, recognised=True)
    holder.renew(5)
    holder.renew(4, storage_delay=4)
    assert holder.lock.latencies[-3:] == pytest.approx([4] * 3, abs=0.02)


@pytest.mark.parametrize("drift", [-0.0002, 0.0002])
def test_a_drifting_clock_is_no_latency(world, drift):
    holder = Schedule(world, 29, recognised=True)
    holder.renew(3000, drift=drift)
    assert max(holder.lock.latencies) == 0


@pytest.mark.parametrize("step", [-3600, -4, 4, 3600])
def test_a_step_of_a_fixed_rate_holders_clock_is_no_latency(world, step):
    holder = Schedule(world, 10, recognised=True)
    holder.renew(5)
    holder.lock.skew = step
    holder.renew(5)
    assert max(holder.lock.latencies) <= 0.01


def test_renewals_that_a_stalled_watch_delivers_together_are_no_latency(world, clock):
    holder = Schedule(world, 2, recognised=True)
    holder.renew(6)
    last = holder.lock.record.renewed
    clock.advance(11)
    for turn in range(1, 7):
        clock.advance(max(0, last + 2 * turn + 0.01 - clock.now()))
        holder.lock.write(renewed=last + 2 * turn, written=(last + 2 * turn) // 1)
    assert max(holder.lock.latencies) <= 0.01


def test_a_watch_that_lags_is_not_blamed_on_a_holder_that_sleeps(world):
    holder = Schedule(world, 10, recognised=False)
    holder.renew(6)
    holder.renew(20, storage_delay=5)  # to the exporter, the same as a watch that is 5 s behind
    assert max(holder.lock.latencies) <= 0.01


def test_a_lock_with_no_duration_is_unknown_only_if_it_is_required(world, clock):
    optional, required = world.lock(duration=0), world.lock("kube-system/kube-scheduler", duration=0)
    optional.renew(5, every=5)
    assert (optional.state, required.state) == (None, "unknown")
    assert (optional.tracked.holder_changes["restart"], world.report()["findings"]) == (0, [])


def test_a_free_mutex_stops_passing_for_a_released_lock_once_it_is_taken(world):
    mutex = world.lock(holder="")
    assert mutex.state == "released"
    mutex.write(holder="job", elected=False)
    assert mutex.state is None
