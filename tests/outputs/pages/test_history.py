"""Incidents that have ended, or may have."""

import json
import logging

import pytest

from kube_vitals.engine import history
from kube_vitals.model.sync import Failure, Reason
from tests.operators import FakeOperator
from tests.outputs.pages.test_routes import heading

ADDRESS = "/incidents/finalizers/example.com/hold"


def past(site):
    return json.loads(site.get("/findings.json"))["past_incidents"]


def stick(world, name="cart", finalizer="example.com/hold"):
    world.terminating("configmaps", "shop", name, finalizer)


def free(world):
    world.cache_of("configmaps").items.clear()


def test_an_incident_that_nobody_looked_at_is_kept_whole_and_logged(world, site, caplog):
    caplog.set_level(logging.INFO, history.log.name)
    operator = FakeOperator(world).crash_loop(reason="OOMKilled")
    site.tick(0)
    lock = world.lock("ops/leader", holder=f"{operator.pod_name}_1", age=25)
    world.controllers.rejoin()
    site.tick(1)
    operator.has(operator.pod())
    lock.renew()
    site.tick(1)

    (ended,) = (each for each in past(site) if each["name"] == "deployments/ops/acme")
    assert [finding["kind"] for finding in ended["findings"]] == ["controller_oom_killed", "lease_expired"]
    assert ended["findings"][0]["evidence"] and ended["since"] < ended["ended"]
    assert [each["change"] for each in ended["changes"]] == [
        "It was first listed, as warning",
        "It held up leader lock leader",
        "It ended",
    ]
    said = [record.message for record in caplog.records if record.fields["incident"] == ended["name"]]
    assert said == ["incident opened", "incident ended"]
    for path in ("/", "/history", "/history?q=leader&namespace=op"):
        assert ended["root"]["summary"] in site.get(path)
    assert ended["root"]["summary"] not in site.get("/history?namespace=shop")


def test_an_incident_that_grows_graver_is_logged(world, site, caplog):
    caplog.set_level(logging.INFO, history.log.name)
    operator = FakeOperator(world, "kube-system/acme").crash_loop()
    site.tick(0)
    world.lock("kube-system/kube-scheduler", holder=f"{operator.pod_name}_1", age=25)
    world.controllers.rejoin()
    site.tick(0)
    assert [record.message for record in caplog.records] == ["incident opened", "incident grew graver"]


def test_an_incident_that_was_never_seen_is_not_called_over(world, site):
    stick(world, finalizer="example.com/held")
    page = site.get(ADDRESS)
    assert heading(page).startswith("Cannot tell")
    assert "finalizers/example.com/held" in page


@pytest.mark.parametrize(
    ("blindness", "seconds", "said"),
    [("unsynced", 5, "shop/cart is held"), ("forbidden", 2 * 86400, "Cannot tell"), ("outage", 5, "Cannot tell")],
)
def test_an_incident_ends_only_when_its_end_can_be_seen(world, site, blindness, seconds, said):
    stick(world)
    site.tick()
    free(world)
    sync = world.cache_of("configmaps").sync
    if blindness == "outage":
        world.vitals.outage = Failure(Reason.UNAVAILABLE, "cannot connect")
    else:
        sync.synced, sync.failure = False, Failure(Reason.FORBIDDEN, "HTTP 403") if blindness == "forbidden" else None
        sync.unsynced_since = world.clock.now()
    site.tick(seconds)
    assert said in heading(site.get(ADDRESS))
    assert past(site) == []

    world.vitals.outage, sync.synced, sync.failure = None, True, None
    world.cache_of("secrets").sync.synced = False
    site.tick()
    over = site.get(ADDRESS)
    assert heading(over) == "This incident is over."
    assert "configmaps shop/cart is held" in over


@pytest.mark.parametrize(("pause", "episodes"), [(60, 1), (600, 2)])
def test_trouble_that_is_soon_back_is_the_same_episode(world, site, pause, episodes):
    for _ in range(2):
        stick(world)
        site.tick(pause)
        free(world)
        site.tick()
    assert len(past(site)) == episodes


def test_the_oldest_episodes_make_room(world, site):
    for batch in ("old", "new"):
        for number in range(history.MAX_ENDED):
            stick(world, f"c{number}", f"example.com/{batch}-{number}")
        site.tick()
        free(world)
        site.tick()
    assert [each["name"].partition("-")[0] for each in past(site)] == ["finalizers/example.com/new"] * history.MAX_ENDED
