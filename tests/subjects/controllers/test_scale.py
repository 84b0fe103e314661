"""Thousands of tenants must neither hide an operator nor freeze the exporter."""

import pytest

from kube_vitals.subjects.controllers import directory
from kube_vitals.subjects.controllers.objects import RoleObject
from kube_vitals.subjects.controllers.roles import Binding, Role, Rule
from kube_vitals.subjects.controllers.workloads import WorkloadId, WorkloadRecord
from lab.incidents.controllers import rule
from tests.operators import WIDGETS, FakeOperator, signal_of
from tests.world import decoded

PODS = rule("", "pods")


def bind(world, accounts, *rules):
    """`accounts` maps each namespace to the account that gets the rules there."""
    roles = signal_of(world).directory.roles
    roles.roles["", "tenant"] = Role.of(decoded({"rules": rules}, RoleObject))
    roles.bindings |= {(space, "tenant"): Binding(("", "tenant"), (account,)) for space, account in accounts.items()}
    roles.reindex()
    signal_of(world).rejoin()


def tenants(world, count):
    spaces = [f"tenant-{number}" for number in range(count)]
    bind(world, {space: (space, "app") for space in spaces}, PODS)
    records = [WorkloadRecord(WorkloadId(space, "Deployment", "app"), "1", 0, "app", 1, 1) for space in spaces]
    for record in records:
        signal_of(world).directory.observe(record, world.clock.now())
    signal_of(world).rejoin()
    return records


def test_a_dead_operator_shows_among_three_thousand_tenants(world):
    tenants(world, 3000)
    FakeOperator(world).crash_loop(reason="OOMKilled")
    report = world.report()
    assert [found["kind"] for found in report["findings"]] == ["controller_oom_killed"]
    assert report["inputs"]["controllers"]


@pytest.fixture
def small_cap(monkeypatch):
    monkeypatch.setattr(directory, "MAX_WORKLOADS", 5)


@pytest.mark.usefixtures("small_cap")
def test_past_the_cap_those_that_fail_or_hold_a_lock_come_first_and_the_cap_shows(world):
    records, known = tenants(world, 8), signal_of(world).directory
    assert world.scrape().value("input_up", input="controllers") == 0
    world.lock("tenant-7/leader", holder="app-5d8b4d56d9-4nhww")
    signal_of(world).rejoin()
    for record in (records[5], records[6]._replace(ready=0), records[7]):
        known.observe(record, world.clock.now())
    assert [record.id in known.known for record in records[5:]] == [False, True, True]
    assert len(known.known) == 5


@pytest.mark.usefixtures("small_cap")
def test_deleted_workloads_keep_no_place(world):
    records, known = tenants(world, 6), signal_of(world).directory
    for record in records[:2]:
        known.observe_removal(record.id, world.clock.now())
    assert known.observe(records[5], world.clock.now())
    signal_of(world).rejoin()
    assert world.scrape().value("input_up", input="controllers") == 1


def test_a_role_edit_looks_at_no_more_rules_for_more_namespaces(world, monkeypatch):
    operator, looks = FakeOperator(world), []
    covers = Rule.covers
    monkeypatch.setattr(Rule, "covers", lambda *arguments: looks.append(1) or covers(*arguments))

    def cost_of_an_edit(namespaces):
        accounts = {f"tenant-{number}": ("ops", "acme") for number in range(namespaces)}
        bind(world, accounts, PODS)
        looks.clear()
        bind(world, accounts, PODS, WIDGETS)
        return len(looks)

    assert cost_of_an_edit(50) == cost_of_an_edit(5000)
    bind(world, {}, WIDGETS)
    assert {lost.type.resource for lost in operator.controller.lost_rights} == {"pods"}
