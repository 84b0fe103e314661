"""The audit stream and the requests in flight together: each fills the other's gap, and an informer has one row."""

from pathlib import Path

import msgspec
import pytest

from kube_vitals.settings import AuditSettings
from kube_vitals.subjects.audit.objects import Event, unix_time
from tests.subjects.audit.events import STREAMING, Client, in_log_order
from tests.subjects.loads.loads import LoadWorld

operator = Client()
_BATCH_LAG = 20


@pytest.fixture
def world(clock):
    return LoadWorld(clock, audit=AuditSettings(log_path=Path("audit.log")))


def play(world, events, until):
    """Returns each (source, synced) that the informer's row had, in turn."""
    ticks = [event for at in range(0, until, 2) for event in operator.request("get", at)]
    due, seen = msgspec.convert(in_log_order(events + ticks), list[Event]), [None]

    def step():
        while due and unix_time(due[0].staged) <= world.clock.now() - _BATCH_LAG:
            world.audit.observe([due.pop(0)])
        rows = [(row.source, row.state.synced) for row in world.vitals.informer_rows() if row.source != "self"]
        assert len(rows) <= 1
        seen.extend(row for row in rows if row != seen[-1])

    world.on_step = step
    world.play(until)
    return seen[1:]


def test_a_streaming_sync_gets_its_duration_and_is_reported_once(world):
    world.run(10)
    world.stream(11, 25)
    rows = play(world, operator.watch(11, 411, STREAMING) + operator.watch(411.1), 500)
    assert rows == [("inflight", False), ("inflight", True), ("audit", True)]
    assert (world.state().syncs, world.state().duration) == (1, 25)
    assert [finding["kind"] for finding in world.report()["findings"]] == ["informer_sync_slow"]


def test_a_stream_too_quick_for_the_pages_is_synced_without_a_duration(world):
    world.run(10)
    assert play(world, operator.watch(11, query=STREAMING), 60) == [("audit", True)]
    assert (world.state().syncs, world.state().duration) == (1, None)


def test_a_classic_sync_keeps_the_audit_streams_exact_time(world):
    world.run(10)
    world.list(11, 22)
    assert play(world, operator.list(11, seconds=22) + operator.watch(35.25), 100)[-1] == ("audit", True)
    assert (world.state().syncs, world.state().duration) == (1, 24.25)


def test_killed_streams_are_never_synced(world):
    events = []
    for start in (10, 40, 80, 130):
        world.run(start, start + 26, oom=True)
        world.stream(start + 1, 25, complete=False)
        events += operator.watch(start + 1, start + 26, STREAMING)
    assert play(world, events, 250) == [("inflight", False)]


def test_a_stream_on_a_server_that_is_not_read_is_not_taken_for_quick(world):
    world.signal.servers.found(read=1, leased=2)
    world.run(10)
    assert play(world, operator.watch(11, query=STREAMING), 200) == []
