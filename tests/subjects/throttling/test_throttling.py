"""Full priority levels, as the page of requests in flight shows them."""

import pytest

from kube_vitals.subjects.loads.state import LoadSignal
from kube_vitals.subjects.loads.watch.page import parse
from tests.operators import FakeOperator, signal_of
from tests.subjects.loads.loads import own_row, page_text, row

VICTIM, NEIGHBOUR = "system:serviceaccount:ops:acme", "system:serviceaccount:ci:runner"


@pytest.fixture
def operator(world):
    return FakeOperator(world)


def pages(world, count, waits, waiting=VICTIM, filler=NEIGHBOUR, filler_waits=None, last_let_in=9):
    for _ in range(count):
        world.clock.advance(2)
        now = world.clock.now()
        served = [row(filler, "create", "/api/v1/namespaces/ci/configmaps", now - 9, now - last_let_in)] * 10
        queued = [
            row(user, "list", "/api/v1/secrets", now - seconds) | {"RequestIndexInQueue": "0"}
            for user, seconds in ((waiting, waits), (filler, filler_waits or waits))
        ]
        world.vitals.of(LoadSignal).observe("server", parse(page_text([own_row(now), *served, *queued])))


def found(world):
    return [(finding["kind"], finding["incident"]) for finding in world.report()["findings"]]


def test_a_controller_that_keeps_waiting_is_throttled_until_the_level_clears(world, clock, operator):
    FakeOperator(world, "ci/runner")
    pages(world, 6, waits=3)
    (finding,) = world.report()["findings"]
    assert finding["summary"] == (
        "Deployment ops/acme is throttled at the priority level workload-low, which Deployment ci/runner fills"
    )
    assert (operator.state, world.report()["notes"]) == ("throttled", [])
    clock.advance(80)
    assert (found(world), operator.state) == ([], "running")


@pytest.mark.parametrize(
    "how",
    [(30, 0.2), (1, 3), (30, 3, "system:serviceaccount:ci:other")],
    ids=["fair queueing", "one long wait", "only others wait"],
)
def test_ordinary_queueing_is_quiet(world, operator, how):
    pages(world, *how)
    assert (found(world), operator.state) == ([], "running")


def test_a_person_who_fills_the_level_is_in_no_label(world, operator):
    pages(world, 6, waits=3, filler="ada@example.com")
    assert "which one client fills" in world.report()["findings"][0]["summary"]
    assert "ada@" not in world.scrape().text


def expire_its_lock(world, operator):
    lock = world.lock("ops/leader", holder=f"{operator.pod_name}_1")
    pages(world, 10, waits=5)
    lock.write(relist=True)


def test_the_level_is_the_root_of_the_lost_lock_and_of_the_exit(world, operator):
    expire_its_lock(world, operator)
    operator.crash_loop(message="leader election lost")
    assert set(found(world)) == {
        (kind, "prioritylevelconfigurations/workload-low")
        for kind in ("controller_throttled", "lease_expired", "controller_crashing")
    }
    assert world.report()["incidents"][0]["root"]["kind"] == "controller_throttled"


@pytest.mark.parametrize(
    ("last_let_in", "incident"), [(9, "prioritylevelconfigurations/workload-low"), (0.1, "leases/ops/leader")]
)
def test_renewals_that_are_soon_turned_away_count_only_where_no_seat_comes_free(world, operator, last_let_in, incident):
    lock = world.lock("ops/leader", holder=f"{operator.pod_name}_1")
    pages(world, 10, waits=0.4, filler_waits=5, last_let_in=last_let_in)
    lock.write(relist=True)
    signal_of(world).rejoin()
    assert ("lease_expired", incident) in found(world)
    assert (operator.state == "throttled") == (last_let_in > 1)


def test_a_controller_that_is_killed_for_memory_loses_its_lock_for_that(world, operator):
    expire_its_lock(world, operator)
    operator.crash_loop(reason="OOMKilled")
    assert ("lease_expired", "deployments/ops/acme") in found(world)
