"""What clients do, as the requests in flight show it, and what is published for it."""

import pytest

from kube_vitals.model.sync import Failure, Reason
from kube_vitals.settings import COLLECTORS, Scope
from kube_vitals.subjects.loads import tracker
from kube_vitals.subjects.loads.watch.page import parse
from tests.subjects.loads.loads import EPOCH, MIB, USER, LoadWorld, own_row, page_text

NO_CONTROLLERS = frozenset(COLLECTORS) - {"controllers"}


@pytest.fixture
def world(clock):
    return LoadWorld(clock)


def crash_loop(world, until, seconds=25, *, streaming=True, start=10, **run):
    pause = 0
    while start < until:
        world.run(start, start + 1 + seconds, **{"oom": True} | run)
        world.stream(start + 1, seconds, complete=False) if streaming else world.list(start + 1, seconds)
        start, pause = start + seconds + 1.2 + pause, min(300, pause * 2 or 10)
    return start


def test_a_stream_shows_while_it_loads_and_then_has_the_servers_own_time(world):
    world.run(10)
    world.stream(11, 15.3)
    assert world.states_until(20) == [None, "loading"]
    assert world.report()["notes"] == ["Deployment apps/operator has been loading secrets for 9s."]
    assert not world.kinds_until(200)
    assert (world.state().synced, world.state().syncs, world.state().duration) == (True, 1, pytest.approx(15.3))
    assert world.scrape().value("informer_synced", source="inflight", controller=USER, resource="secrets") == 1


def test_a_sync_is_published_for_as_long_as_its_process_runs(world):
    world.run(10, 5000)
    world.list(11, 30)
    assert world.states_until(4990) == [None, "loading", "synced"]
    slow = world.finding("informer_sync_slow")
    assert world.state().duration == pytest.approx(30, abs=0.5)
    assert slow["incident"] == "deployments/apps/operator"
    assert slow["next_step"] == "kubectl describe deployments.apps/operator -n apps"
    assert world.play(5010).state() is None


def test_pages_are_one_sync(world):
    world.run(10)
    for page in range(30):
        world.list(11 + page * 0.9, 0.7)
    assert world.states_until(100) == [None, "loading", "synced"]
    assert (world.state().syncs, world.state().duration) == (1, pytest.approx(27, abs=1.5))


def test_pages_of_a_client_that_is_slow_to_take_each_in_are_one_sync(world):
    world.run(10)
    for page in range(3):
        world.list(11 + page * 9, 4)
    assert world.states_until(100) == [None, "loading", "synced"]
    assert world.state().duration == pytest.approx(22, abs=1)


def test_lists_that_time_out_are_one_sync_that_has_not_finished(world):
    world.run(10)
    for began in (11, 72, 135):
        world.list(began, 60)
    world.list(200, 40)
    assert world.states_until(190) == [None, "loading"]
    assert (world.state().failure.reason, world.state().unsynced_since) == (Reason.TIMEOUT, EPOCH + 11)
    assert world.finding("informer_not_syncing")["summary"].endswith("fails: timeout")
    assert world.states_until(300) == ["loading", "synced"]
    state = world.state()
    assert (state.syncs, state.duration, state.failures) == (1, pytest.approx(229, abs=1), {Reason.TIMEOUT: 3})


def test_a_stream_that_is_cut_and_begun_again_is_one_sync(world):
    world.run(10)
    world.stream(11, 20, complete=False)
    world.stream(32, 30)
    assert world.states_until(150) == [None, "loading", "synced"]
    assert (world.state().syncs, world.state().duration) == (1, pytest.approx(51, abs=1.5))


@pytest.mark.parametrize("restart", range(31, 61, 6))
def test_a_stream_that_a_restart_of_the_api_server_cuts_is_confirmed_soon_after_its_retry(world, restart):
    world.server_restarts_at = restart
    world.run(restart - 8)
    world.stream(restart - 7, 7, complete=False)
    world.stream(restart + 4, 10)
    assert "synced" not in world.states_until(restart + 13)
    assert world.states_until(restart + 30)[-1] == "synced"
    state = world.play(restart + 200).state()
    assert (state.synced, state.syncs, state.duration) == (True, 1, pytest.approx(21, abs=1.5))


@pytest.mark.parametrize("outage", [4, 20])
def test_a_list_that_a_restart_of_the_api_server_cuts_is_no_sync(world, outage):
    retry = 15 + outage + 15
    world.run(10)
    world.list(11, 4)
    world.list(retry, 12)
    world.play(15).play_unread(outage)
    assert "synced" not in world.states_until(retry + 12)
    state = world.play(200).state()
    assert (state.synced, state.syncs, state.duration) == (True, 1, pytest.approx(12, abs=1))


def test_a_restart_between_two_reads_shows_only_as_a_new_connection_and_is_no_sync(world):
    world.run(10)
    world.list(11, 4)
    world.list(30, 12)
    world.play(15).signal.observe(None, parse(page_text([own_row(EPOCH + 15)])))
    assert "synced" not in world.states_until(42)
    assert world.play(200).state().syncs == 1


@pytest.mark.parametrize(("seconds", "last_state"), [(6, None), (12, "synced")], ids=["ends unseen", "outlasts it"])
def test_a_healthy_list_during_a_break_in_the_readings_is_no_finding(world, seconds, last_state):
    world.run(10)
    world.list(11, seconds)
    world.play(15).play_unread(4)
    assert not world.kinds_until(900)
    assert world.states_until(910) == [last_state]


@pytest.mark.parametrize("streaming", [True, False])
def test_a_controller_that_is_killed_while_it_loads_is_one_incident_through_every_back_off(world, streaming):
    world.secrets_mib = 287
    crash_loop(world, 1500, streaming=streaming)
    assert world.states_until(1400) == [None, "loading"]
    assert (world.state().syncs, world.state().duration, world.state().unsynced_since) == (0, None, EPOCH + 11)
    killed, informer = world.finding("controller_oom_killed"), world.finding("informer_not_syncing")
    assert killed["summary"] == "Deployment apps/operator is killed for memory while it loads secrets"
    assert "for 25s" in str(killed["evidence"])
    assert informer["incident"] == killed["incident"] == "deployments/apps/operator"
    assert world.scrape().value("controller_load_bytes", workload="operator", resource="secrets") == 287 * MIB
    assert world.scrape().value("controller_memory_needed_bytes", bound="low") > 400 * MIB


def test_a_kill_just_after_the_last_byte_is_no_sync(world):
    world.run(10, 33, oom=True)
    world.stream(11, 20)
    assert "synced" not in world.states_until(100)


def test_a_crash_after_a_complete_stream_is_not_blamed_on_the_load(world):
    for start in (10, 30, 60, 100):
        world.run(start, start + 9)
        world.stream(start + 1, 6)
    assert world.kinds_until(130) == {"controller_crashing"}
    assert "loads" not in world.finding("controller_crashing")["summary"]


@pytest.mark.parametrize("next_load", [30, 0.1], ids=["slow", "too quick to see"])
def test_a_repair_ends_the_finding_and_the_crashes_are_not_part_of_the_sync(world, next_load):
    repaired = crash_loop(world, 200)
    world.run(repaired)
    world.stream(repaired + 1, next_load)
    assert "informer_not_syncing" in world.kinds_until(repaired)
    state = world.play(repaired + 45).state()
    assert (state and (state.synced, state.duration)) == ((True, 30) if next_load > 1 else None)


def test_a_crash_loop_that_is_scaled_to_zero_is_no_longer_reported(world):
    crash_loop(world, 200)
    assert world.play(230).finding("informer_not_syncing")
    world.scale_to_zero()
    assert (world.play(235).state(), world.report()["findings"]) == (None, [])


def test_a_rollout_after_a_repair_does_not_bring_the_finding_back(world):
    repaired = crash_loop(world, 200)
    world.run(repaired)
    world.delete_pod(repaired + 90)
    world.run(repaired + 88, pod="b")
    assert not world.play(repaired + 45).kinds_until(repaired + 200) - {"controller_oom_killed"}


def test_one_restart_during_a_load_is_no_finding(world):
    world.run(10, 20, oom=True)
    world.stream(11, 9, complete=False)
    world.run(20.2)
    world.stream(21, 15)
    assert not world.kinds_until(200)
    assert (world.state().syncs, world.state().duration) == (1, 15)


def test_a_rollout_is_no_finding_and_its_pods_lists_are_not_added_up(world):
    for number, pod in enumerate("abcd"):
        world.run(10 + 16 * number, pod=pod)
        world.list(11 + 16 * number, 15)
    assert not world.kinds_until(200)
    assert (world.state().syncs, world.state().duration) == (4, pytest.approx(15, abs=0.5))


def test_a_pod_that_is_deleted_while_it_loads_leaves_nothing(world):
    world.run(10)
    world.list(11, 9)
    world.delete_pod(20)
    assert world.states_until(100) == [None, "loading", None]


def test_of_three_workloads_on_one_account_only_the_one_that_dies_with_the_load_is_blamed(world):
    world.run(9, workload="webhook")
    for start in range(5, 400, 70):
        world.run(start, start + 12, oom=True, workload="autoscaler")
    crash_loop(world, 400)
    findings = world.play(380).report()["findings"]
    killed = {one["controller"]["name"]: "while it loads" in one["summary"] for one in findings if "oom" in one["kind"]}
    assert killed == {"operator": True, "autoscaler": False}
    assert world.finding("informer_not_syncing")["incident"] == "deployments/apps/operator"


@pytest.mark.parametrize("start", [10, 10.3, 10.6, 10.9])
def test_a_list_that_comes_before_the_news_of_a_restart_is_no_neighbours_sync(world, start):
    world.run(10, workload="webhook")
    for began in (start, start + 8):
        world.run(began, began + 8, oom=True)
        world.list(began + 0.1, 7.8)
    assert "synced" not in world.states_until(60)
    assert world.state().syncs == 0


def test_a_complete_stream_is_the_survivors_although_a_neighbour_died_with_it(world):
    world.run(10, 30, oom=True, workload="neighbour")
    world.run(10)
    world.stream(11, 20)
    assert world.states_until(100) == [None, "loading", "synced"]


def test_a_watch_that_resumes_and_a_jobs_list_are_no_informers(world):
    world.run(0)
    for began in range(300, 900, 40):
        world.stream(began, 12, complete=False)
    world.list(1000, 30)
    world.list(1100, 30, user="system:serviceaccount:apps:backup")
    assert world.states_until(1200) == [None]


def test_a_slow_list_on_a_timer_does_not_replace_the_informers_time(world):
    world.run(10)
    world.list(11, 6)
    for began in range(40, 400, 45):
        world.list(began, 25)
    assert not world.kinds_until(450)
    assert (world.state().syncs, world.state().duration) == (1, pytest.approx(6, abs=0.5))


def test_a_client_that_lists_without_a_pause_is_never_a_finding(world):
    world.run(10)
    for began in range(11, 900, 3):
        world.list(began, 2.5)
    assert not world.kinds_until(1000)
    assert world.state() is None


def test_a_relist_long_after_the_start_counts_once_the_histogram_confirms_it(world):
    world.run(0)
    world.stream(500, 12)
    assert world.play(560).state().duration == 12


def test_quick_lists_of_others_do_not_pass_a_resumed_watch_off_as_complete(world):
    world.run(0)
    world.stream(500, 6, complete=False)
    for number in range(60):
        world.stream(495 + number / 4, 0.5, user="system:node:worker")
    assert world.states_until(600) == [None]


@pytest.mark.parametrize("collectors", [frozenset(COLLECTORS), NO_CONTROLLERS], ids=["with pods", "without"])
def test_a_killed_stream_never_takes_the_credit_for_another_clients_complete_one(clock, collectors):
    world = LoadWorld(clock, collectors=collectors)
    world.run(10, 20, oom=True)
    world.stream(11, 8.8, complete=False)
    world.stream(11, 9, user="system:kube-scheduler")
    synced = set()
    world.on_step = lambda: synced.update(row.controller for row in world.vitals.informer_rows() if row.state.syncs)
    world.play(200)
    assert synced == ({"system:kube-scheduler"} if world.controllers else set())


def test_replicas_that_stream_side_by_side_are_all_confirmed(world):
    for pod in "ab":
        world.run(0, pod=pod)
        world.stream(500 + (pod == "b"), 12)
    assert (world.play(560).state().syncs, world.state().duration) == (2, pytest.approx(11, abs=0.5))


def test_without_the_histogram_a_process_that_lives_on_has_synced(clock):
    world = LoadWorld(clock, apiserver_metrics_interval=None)
    world.run(10)
    world.stream(11, 20)
    assert world.play(60).state().duration == pytest.approx(19, abs=0.5)


def test_without_pods_streams_are_still_judged_and_classic_lists_are_not_covered(clock):
    world = LoadWorld(clock, collectors=NO_CONTROLLERS)
    restart = crash_loop(world, 1000)
    world.stream(restart, 12)
    world.list(100, 30, path="/api/v1/pods")
    assert "synced" not in world.states_until(restart - 5)
    assert world.state("pods") is None
    assert "--field-selector=spec.serviceAccountName=operator" in world.finding("informer_not_syncing")["next_step"]
    assert "no_pods" in {gap["reason"] for gap in world.report()["not_covered"]}
    assert (world.play(restart + 30).state().synced, world.state().duration) == (True, 12)


def test_a_hidden_controller_manager_has_synced_once_it_does_not_list_again(world):
    for began in (10, 50, 100):
        world.list(began, 25, user="system:kube-controller-manager")
    assert world.states_until(250) == [None, "loading", "synced"]
    assert (world.state().syncs, world.state().duration) == (1, pytest.approx(25, abs=1))


@pytest.mark.parametrize("balancer", ["connection", "request"])
@pytest.mark.parametrize("verb", ["stream", "list"])
def test_absence_from_another_servers_page_is_not_the_end(clock, balancer, verb):
    world = LoadWorld(clock, servers=3, balancer=balancer)
    world.run(200)
    getattr(world, verb)(201, 40, server=2)
    assert world.states_until(500) == [None, "loading", "synced"]
    assert (world.state().syncs, world.state().duration) == (1, pytest.approx(40, abs=4))


def test_a_row_that_comes_back_reveals_a_second_server(clock):
    world = LoadWorld(clock, servers=2, balancer="request", apiserver_metrics_interval=None)
    world.signal.servers.found(1, 0)
    world.run(10)
    world.list(11, 40)
    assert (world.play(100).state().syncs, world.state().duration) == (1, pytest.approx(40, abs=4))
    [gap] = [gap for gap in world.report()["not_covered"] if gap["reason"] == "partial"]
    assert "1 of 2 API servers" in gap["detail"]


def test_memory_is_tight_before_the_controller_dies(world):
    world.secrets_mib = 100
    world.run(10)
    world.stream(11, 8)
    assert not world.kinds_until(100)
    world.secrets_mib = 160
    tight = world.play(140).finding("controller_memory_tight")
    assert tight["summary"].endswith("loading secrets needs about 260 MiB to 380 MiB, of 400 MiB")
    assert (tight["controller"]["name"], tight["alert"]) == ("operator", "KubeVitalsControllerMemoryTight")
    assert world.scrape().value("controller_memory_needed_bytes", bound="high") == 384 * MIB


@pytest.mark.parametrize(
    ("secrets_mib", "path"),
    [(2000, "/api/v1/secrets"), (160, "/api/v1/namespaces/apps/secrets")],
    ids=["it must be filtering", "one namespace"],
)
def test_memory_is_not_tight_for_a_controller_that_loads_only_a_part(world, secrets_mib, path):
    world.secrets_mib = secrets_mib
    world.run(10)
    world.stream(11, 8, path=path)
    assert not world.kinds_until(100)
    assert world.state().synced


def test_a_page_that_cannot_be_read_is_not_covered_and_no_blindness(world):
    world.run(10)
    world.stream(11, 8)
    inputs = world.play(60).report()["inputs"]
    world.signal.note_failure(Failure(Reason.FORBIDDEN, "HTTP 403: cannot get path"))
    assert world.report()["inputs"] == inputs
    assert "HTTP 403: cannot get path" in {gap["detail"] for gap in world.report()["not_covered"]}
    assert (world.state().synced, world.scrape().value("inflight_apiservers_read")) == (True, 0)
    world.clock.advance(200)
    assert world.state() is None


def test_only_accounts_in_the_watched_namespaces_are_followed(clock):
    world = LoadWorld(clock, scope=Scope(namespaces=("shop",)), collectors=NO_CONTROLLERS)
    world.stream(11, 20)
    assert world.states_until(60) == [None]


def test_loads_past_the_limit_are_refused_and_counted(world, monkeypatch):
    monkeypatch.setattr(tracker, "MAX_COLLECTIONS", 1)
    world.run(10)
    world.list(11, 10)
    world.list(12, 10, path="/api/v1/pods")
    assert (world.play(60).state().synced, world.state("pods")) == (True, None)
    assert world.scrape().value("refusals_total", limit="inflight_loads") > 0


@pytest.mark.parametrize("pauses", [(0.1,) * 20, (1, 2, 4, 8, 16, 30, 45, 30, 50, 40), (10,) * 14, (40,) * 8])
def test_a_list_that_its_client_gives_up_and_begins_again_is_never_a_sync(world, pauses):
    world.run(10)
    began, second = 11, 11 + 25 + pauses[0]
    for pause in pauses:
        world.list(began, 25)
        began += 25 + pause
    end = began - pauses[-1]
    assert "synced" not in world.play(second + 4).states_until(end - 5)
    assert "informer_sync_slow" not in world.kinds_until(end)
    stuck = world.finding("informer_not_syncing")
    assert "each list ends after about 2" in stuck["evidence"][0]
    assert world.state().unsynced_since == EPOCH + 11
    assert "synced" not in world.states_until(end + 300)


def test_the_time_of_one_classic_list_is_only_likely(world):
    world.run(10)
    world.list(11, 25)
    assert "likely took 2" in world.play(100).finding("informer_sync_slow")["summary"]


def test_a_list_that_succeeds_at_last_has_taken_all_its_tries(world):
    world.run(10)
    for began, seconds in ((11, 25), (46, 25), (81, 12)):
        world.list(began, seconds)
    assert world.play(200).state().duration == pytest.approx(82, abs=1.5)


@pytest.mark.parametrize("pause", [0.5, 6])
@pytest.mark.parametrize("last_page", [12, 3])
def test_slow_pages_of_a_large_type_are_no_repeats(world, last_page, pause):
    world.cache_of("secrets").objects = 2400
    world.run(10)
    for page, seconds in enumerate((12, 12, 12, 12, last_page)):
        world.list(11 + page * (12 + pause), seconds)
    assert "informer_not_syncing" not in world.kinds_until(200)
    assert world.state().duration == pytest.approx(4 * (12 + pause) + last_page, abs=1.5)
