"""Traffic that resembles a failing informer, and is not one."""

import pytest

from tests.subjects.audit.events import FIRST_LIST, PLAIN_LIST, RELIST, Client, backoff

operator = Client()
pods = Client(resource="pods")
EVERY_MINUTE = range(5, 1800, 60)


def test_a_one_off_list_makes_no_series(stream):
    assert stream.play(operator.list(0) + pods.list(0, code=403)).rows() == {}


@pytest.mark.parametrize("code", [200, 403, 404])
@pytest.mark.parametrize("query", ["", PLAIN_LIST, "resourceVersion=0", f"{RELIST}&resourceVersionMatch=Exact"])
def test_a_poller_makes_no_series(stream, query, code):
    assert not any(stream.states_during(operator.lists(EVERY_MINUTE, query, code=code), 1800).values())


@pytest.mark.parametrize("code", [200, 403])
def test_a_cron_job_makes_no_series_even_if_it_lists_as_an_informer_does(stream, code):
    runs = [event for at in EVERY_MINUTE for event in Client(address=f"10.0.1.{at // 60}").list(at, code=code)]
    assert not any(stream.states_during(runs, 1800).values())


@pytest.mark.parametrize(("period", "code"), [(30, 200), (300, 200), (300, 404)])
def test_a_live_controller_that_lists_on_a_timer_makes_no_series(stream, period, code):
    events = pods.list(0) + pods.renewals(1, 1800) + operator.lists(range(5, 1800, period), code=code)
    assert not any(stream.states_during(events, 1800).values())


@pytest.mark.parametrize(("query", "code"), [(PLAIN_LIST, 200), (PLAIN_LIST, 429), (FIRST_LIST, 200)])
def test_direct_lists_beside_an_informer_are_not_syncs(stream, query, code):
    polls = operator.lists([*EVERY_MINUTE, 401.5], query, code=code)
    states = stream.states_during(operator.list(0) + operator.renewals(2, 1800) + polls, 1800)
    assert {(state.synced, state.syncs, state.duration) for state in states.values()} == {(True, 1, 2)}


@pytest.mark.parametrize("query", [PLAIN_LIST, FIRST_LIST])
def test_direct_lists_do_not_lengthen_the_next_relist(stream, query):
    relist = operator.list(301, RELIST) + operator.watch(304)
    state = stream.play(operator.sync(0, until=300) + operator.lists([20, 150, 280], query) + relist).state()
    assert (state.syncs, state.duration) == (2, 3)


def test_a_direct_list_does_not_turn_a_failed_renewal_into_a_sync(stream):
    renewal = operator.watch(401.1, code=429) + operator.watch(403)
    state = stream.play(operator.sync(0, until=401) + operator.list(350, PLAIN_LIST) + renewal).state()
    assert (state.syncs, state.duration) == (1, 1)


def test_a_direct_list_that_failed_long_before_is_not_part_of_a_sync(stream):
    assert stream.play(operator.list(0, PLAIN_LIST, code=404) + operator.sync(600, 2)).state().duration == 2


@pytest.mark.parametrize(
    "client",
    [
        Client("admin", agent="kubectl/v1.34.3 (linux/amd64) kubernetes/df11db1"),
        Client("admin", agent="kubectl.exe/v1.34.3 (windows/amd64)"),
        Client("admin", agent="k9s/v0.0.0 (darwin/arm64)"),
        Client("ada@example.com"),
        Client("system:node:worker-1", agent="kubelet/v1.34.3"),
        Client("system:apiserver"),
        Client(""),
        Client(agent="kube-vitals/0.1.0"),
    ],
    ids=lambda client: f"{client.user} {client.agent}",
)
def test_people_nodes_and_the_exporter_make_no_series(stream, client):
    assert stream.play(client.sync(0, until=5) + client.lists([6, 7, 9], code=403)).rows() == {}


@pytest.mark.parametrize("agent", ["helm-controller/v1.2.0", "ocs-operator/v0.0.0", "lensmaker/v1"])
def test_a_controller_named_like_a_desktop_tool_is_still_seen(stream, agent):
    assert stream.play(Client(agent=agent).sync(0)).state().synced


@pytest.mark.parametrize("polls", [[], operator.lists([40, 99.5], PLAIN_LIST), operator.list(40)])
def test_joining_the_stream_between_two_renewals_makes_no_series(stream, polls):
    _started_before_joining, *renewals = operator.renewals(-300, 1800)
    assert not any(stream.states_during(renewals + polls, 1800).values())


def test_a_quiet_controller_stays_synced_on_renewals_alone(stream):
    states = stream.states_during(operator.list(0) + operator.renewals(1, 7200), 7200)
    assert {(state.synced, state.syncs) for state in states.values()} == {(True, 1)}


def test_a_rollout_never_looks_unsynced_and_the_counter_never_falls(stream):
    new = Client(address="10.0.0.2")
    states = stream.states_during(operator.sync(0, 9, until=120) + new.list(100) + new.renewals(103, 2400), 2400)
    assert all(state.synced for state in states.values())
    assert {state.syncs for at, state in states.items() if at > 103} == {2}
    assert states[300].duration == 3


def test_a_pod_stopped_during_its_first_list_leaves_no_trace(stream):
    assert stream.play(operator.list(0) + Client(address="10.0.0.2").sync(20)).state().synced


def test_a_failing_pod_that_a_rollout_fixes_clears_within_three_minutes(stream):
    fixed = Client(address="10.0.0.2")
    states = stream.states_during(operator.lists(backoff(0, 900), code=403) + fixed.sync(900), 1200)
    assert (states[900].synced, states[1065].synced) == (False, True)


def test_a_type_removed_along_with_its_informer_clears_within_three_minutes(stream):
    events = (
        operator.sync(0, until=100)
        + operator.watch(100.1, code=404)
        + operator.lists(backoff(101, 130), RELIST, code=404)
    )
    states = stream.states_during(events, 1200)
    assert states[135].synced is False
    assert not any(state for at, state in states.items() if at >= 285)


@pytest.mark.parametrize(("watch_end", "gone_by"), [(60, 555), (None, 900)], ids=["closed", "never closed"])
def test_a_controller_that_is_gone_ages_out(stream, watch_end, gone_by):
    states = stream.states_during(operator.sync(0, until=watch_end), 1800)
    assert states[gone_by - 30].synced
    assert not any(state for at, state in states.items() if at >= gone_by)


def test_watches_that_the_usual_policy_omits_are_not_missed(stream):
    assert stream.play(Client("system:kube-proxy", "services").lists([0, 70, 200], RELIST)).rows() == {}


def test_a_list_long_before_a_watch_is_not_its_sync(stream):
    assert stream.play(operator.list(0, PLAIN_LIST) + operator.watch(600)).rows() == {}
