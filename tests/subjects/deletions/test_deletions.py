import pytest

from kube_vitals.model.resources import Discovery
from kube_vitals.subjects.deletions.state import MAX_NAMED_OBJECTS, MAX_SERIES


def test_a_teardown_of_50000_objects_keeps_exact_counts_and_capped_series(world):
    for number in range(50_000):
        world.terminating("pods", f"tenant-{number % 2000}", f"pod-{number}", "example.com/hold", age=100_000 - number)
    scrape = world.scrape()
    series = scrape.series("finalizer_objects")
    assert sum(count for _, count in series) == 50_000
    assert {labels["namespace"] for labels, _ in series} == {f"tenant-{n}" for n in range(MAX_SERIES)} | {"_other"}
    assert scrape.value("finalizer_age_seconds", namespace="_other") == 100_000 - MAX_SERIES
    named = scrape.active("finalizer_object_deletion_timestamp_seconds", "name")
    assert named == {f"pod-{number}" for number in range(MAX_NAMED_OBJECTS)}
    assert scrape.value("series_dropped", metric="kubevitals_finalizer_objects") == 2000 - MAX_SERIES
    report = world.report()
    assert len(report["findings"]) == 200
    assert "1,800 further findings of the incidents listed" in [gap["what"] for gap in report["not_covered"]]


def test_finalizers_that_embed_a_name_cannot_make_endless_series(world):
    for number in range(5000):
        world.terminating("pods", "shop", f"pod-{number}", f"example.com/for-{number}")
    series = world.scrape().series("finalizer_objects")
    assert (len(series), sum(count for _, count in series)) == (2 * MAX_SERIES + 1, 5000)


def test_an_object_served_by_two_groups_counts_once(world):
    for type_ in ("ingresses.extensions", "ingresses.networking.k8s.io"):
        world.terminating(type_, "shop", "web", "example.com/hold", uid="same")
    assert world.scrape().value("finalizer_objects") == 1


def test_age_starts_when_the_grace_period_ends(world, clock):
    world.terminating("pods", "shop", "web", age=-600)
    assert world.scrape().value("finalizer_age_seconds") is None
    clock.advance(630)
    assert world.scrape().value("finalizer_age_seconds", finalizer="") == 30


def test_what_was_stuck_stays_through_a_long_failure_and_the_rest_does_not(world, clock):
    world.terminating("pods", "shop", "web", "example.com/hold")
    world.terminating("pods", "shop", "leaving", "example.com/hold", age=1)
    sync = world.cache_of("pods").sync
    sync.synced, sync.unsynced_since = False, clock.now()
    assert world.scrape().value("finalizer_objects") == 2
    clock.advance(3600)
    assert world.scrape().value("finalizer_objects") == 1
    (found,) = world.report()["findings"]
    assert "last seen 1h ago: pods cannot be listed now" in found["evidence"]
    assert "pods" in [gap["what"] for gap in world.report()["not_covered"]]


@pytest.mark.parametrize(("group_fails", "kept"), [(True, 1), (False, None)], ids=["unavailable", "deleted"])
def test_stuck_objects_outlast_their_types_watch_only_if_its_group_fails(world, clock, group_fails, kept):
    world.terminating("widgets.acme.io", "shop", "w", "acme.io/hold")
    world.scrape()
    world.types.caches.clear()
    world.types.discovered(Discovery({}, {("acme.io", "v1"): False} if group_fails else {}))
    clock.advance(3600)
    assert world.scrape().value("finalizer_objects") == kept
