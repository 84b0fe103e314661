import pytest

from devtools.generate import kinds_doc, metrics_doc
from kube_vitals.kube.clock import ClusterClock
from kube_vitals.outputs import collector, metrics
from kube_vitals.subjects.leases import metrics as leases


@pytest.mark.parametrize("page", [kinds_doc, metrics_doc])
def test_the_manuals_tables_are_generated_from_the_declarations(page):
    assert page.PATH.read_text() == page.render(), "run `make generate`"


def test_no_label_collides_with_one_that_prometheus_adds():
    used = {label for metric in metrics.ALL for label in metric.labels}
    assert used.isdisjoint({"job", "instance", "cluster", "pod", "service", "type"})


def test_series_past_the_cap_are_counted_and_logged_and_the_worst_are_kept(world, monkeypatch, caplog):
    monkeypatch.setattr(collector, "MAX_SERIES_PER_METRIC", 60)
    for number in range(20):
        world.lock(f"ops/healthy-{number}")
    world.lock("ops/zombie", age=600)
    scrape = world.scrape()
    assert len(scrape.series("lease_state")) == 60
    assert scrape.value("lease_state", lease="zombie", state="expired") == 1
    assert scrape.value("series_dropped", metric="kubevitals_lease_state") == 21 * 6 - 60
    assert "too many series" in caplog.text


def test_a_collector_that_fails_marks_its_input_down_and_spares_the_others(world, monkeypatch):
    def broken(*_):
        yield 1 / 0

    monkeypatch.setattr(leases, "samples", broken)
    world.terminating("pods", "shop", "web")
    scrape = world.scrape()
    assert (scrape.value("input_up", input="leases"), scrape.value("finalizer_objects")) == (0, 1)


def test_the_exporters_own_streaming_lists_do_not_pass_for_a_controllers(world):
    def lists(count, seconds):
        name, labels = "apiserver_watch_list_duration_seconds", '{group="",resource="secrets",scope="cluster"}'
        world.server_metrics(f"{name}_count{labels} {count}\n{name}_sum{labels} {seconds}")
        return world.scrape().value("resource_watch_list_duration_seconds", resource="secrets")

    own = world.cache_of("secrets").sync
    assert lists(5, 100) is None
    own.syncs += 1
    assert lists(6, 100) is None
    assert lists(8, 160) == 30
    world.clock.advance(7200)
    assert lists(8, 160) is None


def test_counts_and_sizes_are_read_in_both_forms_and_only_for_served_types(world):
    for type_ in ("widgets.acme.io", "secrets", "pods"):
        world.cache_of(type_).sync.synced = False
    world.server_metrics("""
apiserver_storage_objects{resource="widgets.acme.io"} 7
apiserver_storage_objects{resource="removed.acme.io"} 9
apiserver_resource_objects{group="",resource="secrets"} 3
apiserver_resource_objects{group="",resource="pods"} -1
apiserver_resource_size_estimate_bytes{group="",resource="secrets"} 1e+06""")
    scrape = world.scrape()
    assert {labels["resource"]: n for labels, n in scrape.series("resource_objects")} == {"widgets": 7, "secrets": 3}
    assert scrape.value("resource_size_bytes") == 1_000_000


def test_ages_follow_the_api_servers_clock_not_this_machines():
    clock = ClusterClock()
    clock.observe("Thu, 01 Jan 2015 00:00:00 GMT", round_trip=0.5)
    clock.observe("not a date", round_trip=0)
    assert 0 <= clock.now() - 1420070400 < 60
