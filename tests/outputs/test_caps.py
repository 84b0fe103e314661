"""A cap costs healthy series first, and shows as blindness when it costs more."""

import pytest

from kube_vitals.model.resources import LEASES
from kube_vitals.outputs import collector
from lab import manifests


@pytest.fixture(autouse=True)
def small_cap(monkeypatch):
    monkeypatch.setattr(collector, "MAX_SERIES_PER_METRIC", 60)


def test_a_slow_lock_and_a_restarting_one_keep_their_series(world):
    for number in range(100):
        world.lock(f"ops/idle-{number}", duration=3600)
    slow, restarting = world.lock("zz/slow"), world.lock("zz/restarting")
    slow.renew(5)
    slow.renew(3, request_delay=3)
    restarting.acquire("host-a_2")
    scrape = world.scrape()
    assert scrape.value("lease_renew_latency_seconds_sum", lease="slow") == 6
    assert scrape.value("lease_duration_seconds", lease="slow") == 15
    assert scrape.value("lease_holder_changes_total", lease="restarting") == 1
    assert scrape.value("input_up", input="leases") == 1


@pytest.mark.parametrize(("expired", "up"), [(60, 1), (61, 0)])
def test_more_unhealthy_locks_than_fit_are_blindness(world, expired, up):
    for number in range(expired):
        world.lock(f"ops/dead-{number}", age=600)
    scrape = world.scrape()
    assert (scrape.value("lease_state", state="expired"), scrape.value("input_up", input="leases")) == (60, up)


def test_a_failing_webhook_keeps_its_counters(world):
    for name in (*range(80), "zz"):
        config = manifests.service_client_config("hooks", "hook")
        world.webhooks(manifests.webhook_configuration(f"c{name}", f"{name}.io", config, manifests.rule("pods")))
    world.server_metrics("")
    world.server_metrics("""
apiserver_admission_webhook_request_total{code="503",name="zz.io",type="validating"} 7
apiserver_admission_webhook_rejection_count{error_type="calling_webhook_error",name="zz.io",type="validating"} 7""")
    scrape = world.scrape()
    assert [scrape.value(name, webhook="zz.io") for name in ("webhook_calls_total", "webhook_call_errors_total")] == [
        7,
        7,
    ]
    assert (scrape.value("webhook_info", webhook="zz.io"), scrape.value("input_up", input="apiserver_metrics")) == (
        1,
        1,
    )


def test_objects_past_an_informers_cap_are_blindness(world):
    world.cache_of("pods").overflowed = world.leases.feeds[LEASES, ""].cache.overflowed = True
    scrape = world.scrape()
    assert [scrape.value("input_up", input=name) for name in ("finalizers", "leases", "webhooks")] == [0, 0, 1]


def test_no_label_holds_a_control_character(world):
    world.terminating("clusterroles.rbac.authorization.k8s.io", "", "a\x1b[31m\u202eb", "x.io/hold")
    scrape = world.scrape()
    assert scrape.text.replace("\n", "").isprintable()
    assert scrape.active("finalizer_object_deletion_timestamp_seconds", "name") == {r"a\x1b[31m\u202eb"}
