"""What informers do, and what is published for it."""

import pytest

from kube_vitals.model.sync import Reason
from tests.subjects.audit.events import EPOCH, OPERATOR, PLAIN_LIST, RELIST, STREAMING, Client, backoff

operator = Client()


def seconds(value):
    return pytest.approx(value, abs=1e-4)


def test_a_sync_lasts_from_the_list_to_the_watch(stream):
    stream.play(operator.list(10, seconds=10.3) + operator.watch(21.242))
    [row] = stream.audit.informer_rows()
    assert (row.source, row.controller, str(row.type)) == ("audit", OPERATOR, "secrets")
    assert (row.state.synced, row.state.syncs, row.state.duration) == (True, 1, seconds(11.242))
    assert (row.state.failure, row.state.unsynced_since) == (None, None)


@pytest.mark.parametrize("first_page", ["limit=500&resourceVersion=0", PLAIN_LIST])
def test_pages_are_one_sync(stream, first_page):
    pages = operator.lists(range(5, 200, 5), "limit=500&continue=abc", seconds=4)
    state = stream.play(operator.list(0, first_page) + pages + operator.watch(200)).state()
    assert (state.syncs, state.duration) == (1, seconds(200))


@pytest.mark.parametrize("query", ["limit=500&resourceVersion=0", PLAIN_LIST])
def test_failed_tries_are_part_of_the_sync(stream, query):
    state = stream.play(
        operator.lists([0, 1, 4], query, code=429) + operator.list(9, query) + operator.watch(12)
    ).state()
    assert (state.synced, state.failure, state.duration) == (True, None, seconds(12))
    assert state.failures == {Reason.THROTTLED: 3}


@pytest.mark.parametrize(
    ("code", "message", "reason"),
    [
        (403, "secrets is forbidden", Reason.FORBIDDEN),
        (404, None, Reason.NOT_FOUND),
        (500, "conversion webhook for lab.io/v1, Kind=Gadget failed: EOF", Reason.CONVERSION),
        (504, "Timeout: request did not complete", Reason.TIMEOUT),
    ],
)
def test_an_informer_that_keeps_failing_is_unsynced_throughout(stream, code, message, reason):
    tries = list(backoff(1, 1800))
    states = stream.states_during(operator.lists(tries, code=code, message=message), 1800)
    assert {(state.synced, state.failure.reason, state.unsynced_since) for state in states.values()} == {
        (False, reason, EPOCH + 1)
    }
    assert states[1800].failures == {reason: len(tries)}
    assert states[1800].failure.message == (message or "HTTP 404")


def test_a_type_removed_under_an_informer_fails_at_once_and_keeps_its_history(stream):
    state = stream.play(operator.sync(0, 2, until=100) + operator.watch(100.01, code=404)).state()
    assert (state.synced, state.failure.reason, state.failures) == (False, Reason.NOT_FOUND, {Reason.NOT_FOUND: 1})
    assert (state.syncs, state.duration) == (1, seconds(2))


def test_an_informer_that_was_failing_before_the_stream_was_joined_is_found(stream):
    assert stream.play(operator.lists([20, 65, 99], RELIST, code=404)).state().failure.reason is Reason.NOT_FOUND


def test_an_informer_that_may_list_but_not_watch_fails_without_flapping(stream):
    events = [event for at in backoff(1, 600) for event in operator.list(at) + operator.watch(at + 0.5, code=403)]
    assert stream.play(events + operator.list(650)).state().failure.reason is Reason.FORBIDDEN
    assert stream.state().syncs == 0


def crash_loop(start, end, life=30):
    pause = 10
    while start < end:
        yield start
        start, pause = start + life + pause, min(300, pause * 2)


@pytest.mark.parametrize("with_other_informers", [False, True])
def test_listing_and_dying_is_unsynced_through_every_back_off(stream, with_other_informers):
    starts = list(crash_loop(1, 3000))
    events = operator.lists(starts, seconds=29)
    if with_other_informers:
        events += [event for at in starts for event in Client(resource="pods").sync(at, 0.2, until=at + 30)]
    states = stream.states_during(events, 3000)
    late = {(state.synced, state.failure, state.unsynced_since) for at, state in states.items() if at > 120}
    assert late == {(False, None, EPOCH + 1)}
    if with_other_informers:
        assert stream.state("pods").syncs == len(starts)


def test_a_regular_crash_loop_is_not_taken_for_a_poller(stream):
    starts = range(0, 1500, 330)
    others = [event for at in starts for event in Client(resource="pods").sync(at, 0.2, until=at + 30)]
    assert stream.play(operator.lists(starts, seconds=5) + others).state().synced is False


def test_a_forbidden_controller_that_exits_and_restarts_stays_unsynced(stream):
    tries = [at for start in crash_loop(1, 3000, life=120) for at in backoff(start, start + 120)]
    states = stream.states_during(operator.lists(tries, code=403), 3000)
    assert all(state and state.unsynced_since == EPOCH + 1 for state in states.values())


def test_a_live_controller_that_cannot_decode_its_list_is_unsynced(stream):
    pods = Client(resource="pods")
    states = stream.states_during(pods.list(0) + pods.renewals(1, 900) + operator.lists(backoff(0, 900)), 900)
    assert {state.synced for state in states.values()} == {False}


def test_relists_and_restarts_are_counted_and_the_last_is_timed(stream):
    relist = operator.list(101, RELIST, code=410) + operator.list(101.5, PLAIN_LIST) + operator.watch(104, until=200)
    state = stream.play(operator.sync(0, 9, until=100) + relist).state()
    assert (state.syncs, state.duration, state.failures) == (2, seconds(3), {})
    state = stream.play(operator.sync(210, 5)).state()
    assert (state.syncs, state.duration) == (3, seconds(5))


def test_a_restart_is_timed_while_the_dead_process_still_has_a_watch_open(stream):
    state = stream.play(operator.sync(0, 1) + operator.sync(60, 7)).state()
    assert (state.syncs, state.duration) == (2, seconds(7))


def test_a_client_that_relists_without_a_pause_is_timed(stream):
    first = operator.list(0, PLAIN_LIST) + operator.watch(1, until=50.002)
    state = stream.play(first + operator.list(50, PLAIN_LIST) + operator.watch(53)).state()
    assert (state.syncs, state.duration) == (2, seconds(3))


def test_a_failed_renewal_is_no_sync(stream):
    state = stream.play(operator.sync(0, until=401) + operator.watch(401.1, code=429) + operator.watch(403)).state()
    assert (state.synced, state.syncs, state.duration, state.failures) == (True, 1, seconds(1), {Reason.THROTTLED: 1})


@pytest.mark.parametrize(
    "other",
    [
        Client(address="10.0.0.2"),
        Client(agent="operator/v1/metadata"),
        Client(namespace="shop"),
        Client(selector="labelSelector=app%3Dshop"),
        Client(selector="fieldSelector=type%3Dtls"),
        Client(apiVersion="v2"),
    ],
    ids=["replica", "user agent", "namespace", "labels", "fields", "version"],
)
def test_informers_on_one_type_are_tracked_apart_and_published_merged(stream, other):
    state = stream.play(other.lists([0, 1, 3], code=403) + operator.sync(4, 2)).state()
    assert (state.synced, state.syncs, state.duration, state.failures) == (False, 1, seconds(2), {Reason.FORBIDDEN: 3})
    state = stream.play(other.sync(7, 1)).state()
    assert (state.synced, state.syncs, state.duration) == (True, 2, seconds(8))


def test_pods_behind_one_address_are_told_apart_by_their_tokens(stream):
    def of_pod(uid, events):
        user = {"username": OPERATOR, "extra": {"authentication.kubernetes.io/pod-uid": [uid]}}
        return [event | {"user": user} for event in events]

    stream.play(of_pod("a", operator.lists([0, 1, 3], code=429)) + of_pod("b", operator.sync(4)))
    assert stream.state().synced is False


def test_a_quick_twin_does_not_hide_a_slow_informer(stream):
    state = stream.play(operator.sync(0, 0.1) + operator.list(0.01, seconds=20) + operator.watch(21)).state()
    assert state.duration == pytest.approx(21, abs=0.02)


def test_a_streaming_list_is_a_sync_once_its_client_resumes_from_it(stream):
    assert stream.play(operator.sync(0, until=50) + operator.watch(60, 460, STREAMING)[:1]).reach(450).state() is None
    state = stream.play(operator.watch(60, 460, STREAMING) + operator.watch(460.1)).state()
    assert (state.synced, state.syncs, state.duration) == (True, 2, None)


def test_streams_that_are_killed_are_never_synced(stream):
    events = [event for at in crash_loop(1, 1500) for event in operator.watch(at, at + 25, STREAMING)]
    assert set(stream.states_during(events, 1500).values()) == {None}


def test_a_stream_that_outlasts_its_timeout_and_begins_again_is_not_synced(stream):
    assert stream.play(operator.watch(0, 400, STREAMING) + operator.watch(401, query=STREAMING)).state() is None


def test_a_refused_renewal_also_proves_the_stream_before_it(stream):
    state = stream.play(operator.watch(0, 100, STREAMING) + operator.watch(100.01, code=404)).state()
    assert (state.synced, state.syncs, state.failure.reason) == (False, 1, Reason.NOT_FOUND)


def test_only_the_sync_that_waited_for_a_right_is_marked_so(stream):
    assert stream.play(operator.lists([0, 1, 3], code=403) + operator.sync(40, until=90)).state().waited_for_access
    state = stream.play(operator.sync(100, 30)).state()
    assert (state.duration, state.waited_for_access) == (seconds(30), False)


def test_a_streaming_client_has_its_failures_attributed(stream):
    tries = [
        e for at in (0, 2) for e in operator.watch(at, query=STREAMING, code=403) + operator.list(at + 0.1, code=403)
    ]
    state = stream.play(tries).state()
    assert (state.synced, state.failures) == (False, {Reason.FORBIDDEN: 4})


@pytest.mark.parametrize("refusal", [{"code": 422}, {"until": 0.004}, {"until": 0.006}], ids=str)
def test_falling_back_from_a_streaming_list_is_one_sync_and_no_failure(stream, refusal):
    events = operator.watch(0, query=STREAMING, **refusal) + operator.list(0.005, seconds=3) + operator.watch(4)
    state = stream.play(events).state()
    assert (state.synced, state.syncs, state.duration, state.failures) == (True, 1, seconds(4), {})


def test_streaming_lists_refused_inside_a_200_are_not_syncs(stream):
    events = [
        event
        for at in backoff(1, 300)
        for event in operator.watch(at, at + 0.01, STREAMING) + operator.list(at + 0.02, code=500)
    ]
    state = stream.play(events).state()
    assert (state.synced, state.syncs, state.unsynced_since) == (False, 0, EPOCH + 1)
