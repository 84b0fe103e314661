"""Late, repeated and reordered events, silence, and the limits on state."""

import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kube_vitals.subjects.audit import informers, timeline
from kube_vitals.subjects.audit import metrics as series
from kube_vitals.subjects.audit import state as live
from kube_vitals.subjects.audit.objects import Result
from tests.subjects.audit.events import PLAIN_LIST, RELIST, STREAMING, Client, call_failure
from tests.subjects.audit.stream import Stream

operator = Client()
HISTORY = (
    operator.watch(0, 0.01, STREAMING)
    + operator.lists([0.02, 1], code=429)
    + operator.sync(3, 4, until=50)
    + operator.list(51, RELIST)
    + operator.watch(53)
    + Client(address="10.0.0.2").sync(10, 1)
    + Client(resource="pods").lists([5, 6, 9, 14], code=403)
)


@given(st.permutations(HISTORY), st.lists(st.sampled_from(HISTORY)))
def test_order_and_repeats_change_nothing(shuffled, repeats):
    expected = Stream().play(HISTORY).rows()
    assert sorted((state.synced, state.syncs) for state in expected.values()) == [(False, 0), (True, 3)]
    assert Stream().deliver(repeats + shuffled).rows() == expected


@given(st.permutations(HISTORY))
def test_counters_never_fall_between_scrapes(shuffled):
    stream, highest = Stream(), (0, 0)
    for event in shuffled:
        if state := stream.deliver([event]).state():
            assert state.syncs >= highest[0]
            assert state.failures.total() >= highest[1]
            highest = (state.syncs, state.failures.total())
    assert highest[0] >= 3


def test_a_watch_that_arrives_before_its_list_completes_the_sync(stream):
    assert stream.deliver(operator.watch(12)).rows() == {}
    assert stream.reach(40).deliver(operator.list(2)).state().duration == 10


def test_the_end_of_a_watch_stands_in_for_its_lost_start(stream):
    _lost, ended = operator.watch(3, until=100)
    assert stream.deliver([*operator.list(0), ended]).state().duration == 3


def test_every_event_is_counted_by_its_result(stream):
    failure = operator.request("create", 1, code=500, message=call_failure("a.io", "EOF"))
    polls = operator.lists(range(10, 12 + timeline.REORDER_STEPS), PLAIN_LIST)
    stream.deliver(failure + failure + operator.request("get", 2) + polls + operator.list(3))
    results = {labels: value for metric, labels, value in series.samples(stream.audit) if len(labels) == 1}
    counted = {"used": 1 + len(polls), "duplicate": 1, "ignored": 1, "late": 1, "invalid": 0, "dropped": 0}
    assert results == {(result,): value for result, value in counted.items()}
    assert [errors.count for errors in stream.audit.webhook_errors()] == [1]


def test_requests_that_share_an_audit_id_are_not_repeats(stream):
    stream.play([event | {"auditID": "chosen-by-the-client"} for event in operator.lists([0, 1, 3], code=403)])
    assert stream.state().failures.total() == 3


def test_the_input_is_down_until_the_first_event_and_after_silence(stream):
    assert not stream.audit.is_up()
    stream.play(operator.sync(0))
    stream.clock.advance(live.SILENT_AFTER - 1)
    assert stream.audit.is_up()
    stream.clock.advance(2)
    assert not stream.audit.is_up()
    assert stream.rows() == {}
    assert stream.reach(200).state().syncs == 1


def test_a_shipper_that_lags_changes_no_verdict(stream):
    stream.clock.advance(1200)
    assert stream.play(operator.lists([0, 1, 3], code=403)).state().synced is False


def test_an_event_from_the_future_is_refused(stream):
    event = operator.list(0)[0] | {"requestReceivedTimestamp": "2999-01-01T00:00:00Z"}
    assert stream.deliver([event]).audit.events == {Result.INVALID: 1}
    assert not stream.audit.is_up()
    assert stream.play(operator.sync(1)).state().duration == 1


def test_a_stream_without_watches_is_noticed(stream):
    assert not stream.reach(0).reach(600).audit.omits_watches()
    assert stream.reach(1000).audit.omits_watches()
    assert not stream.play(operator.watch(1001)).audit.omits_watches()


@pytest.mark.parametrize("limit", ["MAX_INFORMERS", "MAX_ROWS"])
def test_informers_past_the_limit_are_refused_until_others_age_out(stream, monkeypatch, limit):
    monkeypatch.setattr(informers, limit, 3)
    stream.play([event for number in range(5) for event in Client(resource=f"type{number}").sync(number)])
    assert (len(stream.rows()), stream.audit.refusals) == (3, {"audit_informers": 2})
    assert stream.reach(2000).play(operator.sync(2001)).state().synced


def test_pollers_cannot_crowd_out_informers(stream, monkeypatch):
    monkeypatch.setattr(informers, "MAX_CANDIDATES", 10)
    monkeypatch.setattr(informers, "MAX_INFORMERS", 2)
    polls = [event for job in range(50) for event in Client(selector=f"labelSelector=job%3D{job}").list(2, PLAIN_LIST)]
    stream.play(operator.sync(0) + polls + Client(resource="pods").sync(3))
    assert (len(stream.rows()), stream.audit.refusals) == (2, {"audit_unpaired_lists": 41})


def test_a_made_up_path_cannot_grow_a_label(stream):
    assert stream.play(Client(resource="x" * 300).lists([0, 1, 3], code=404)).rows() == {}


def test_reading_changes_nothing(stream):
    holder = Client(resource="leases.coordination.k8s.io", namespace="apps", name="lock", agent="op/leader-election")
    stream.play(HISTORY + holder.request("update", 55, code=500)).clock.advance(100)
    before = pickle.dumps(stream.audit)
    assert stream.rows()
    assert stream.audit.lease_renewals()
    assert pickle.dumps(stream.audit) == before
