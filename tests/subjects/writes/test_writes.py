"""Fights, loops and runaway creation, beside the healthy writes that look most like them."""

import itertools
import json
from typing import NamedTuple

import pytest

from kube_vitals.model.dated import Writes
from kube_vitals.model.lifelong_locks import NamedOwner
from kube_vitals.model.resources import CONFIG_MAPS, PODS, SECRETS, ResourceType
from kube_vitals.subjects.loads.objects import Page, Write
from kube_vitals.subjects.writes import fields, state
from kube_vitals.subjects.writes.followed import Values
from kube_vitals.subjects.writes.state import WriteSignal
from lab.incidents.controllers import rule
from tests.operators import LEASES, WIDGETS, FakeOperator

WIDGET = ResourceType("acme.io", "widgets")


class Event(NamedTuple):
    entries: list
    owner: NamedOwner | None = None
    ignored: bool = False

    def writes(self):
        return Writes(0, 1, False, self.entries, self.owner)

    def is_ignored(self):
        return self.ignored


class Stored:
    """An object whose fields belong to whoever changed them last, as on an API server."""

    def __init__(self, world, type_=WIDGET, name="w", ignored=False):
        self._signal, self._clock, self._place = world.vitals.of(WriteSignal), world.clock, (type_, ("shop", name))
        self._values, self._owners, self._times, self._ignored = {}, {}, {}, ignored

    def write(self, manager, after=0, **values):
        self._clock.advance(after)
        self._owners |= {key: manager for key, value in values.items() if self._values.get(key) != value}
        self._values |= values
        self._times[manager] = self._clock.now()
        entries = [
            (name, time, json.dumps({"f:spec": owned}).encode())
            for name, time in self._times.items()
            if (owned := {f"f:{key}": {} for key, owner in self._owners.items() if owner == name})
        ]
        self._signal.observe("MODIFIED", *self._place, Event(entries, None, self._ignored))
        self._signal.forget_old()
        one = (self._signal.followed | self._signal.suspects).get(self._place)
        # What the watch of the whole object does.
        if (
            one
            and self._place[0] != SECRETS
            and (one.values or one.has_swapped(self._clock.now()) or one.may_have_namesakes)
        ):
            one.values = one.values or Values()
            one.values.observe(dict(fields.hashes({"spec": self._values})), self._clock.now())


def found(world):
    return [(finding["kind"], finding["summary"]) for finding in world.report()["findings"]]


@pytest.mark.parametrize("apart", [0.2, 5, 180])
def test_three_rounds_make_a_fight_at_any_pace_and_it_ends_when_they_stop(world, clock, apart):
    stored = Stored(world)
    for turn in range(3):
        assert found(world) == []
        stored.write("autoscaler", apart, replicas=2 + turn)
        stored.write("gitops", apart, replicas=1)
    assert found(world) == [
        ("object_contested", "autoscaler and gitops keep undoing each other on spec.replicas of widgets.acme.io shop/w")
    ]
    clock.advance(3 * apart + 40)
    assert found(world) == []


@pytest.mark.parametrize(
    "writes",
    [
        lambda n: (("one", "two")[n % 2], {("left", "right")[n % 2]: n // 2 % 2}),
        lambda n: (("one", "two")[n % 2], {"conditions": [n]}),
        lambda n: ("autoscaler", {"replicas": (1, 2, 5, 3, 4, 8)[n % 6]}),
        lambda n: ("injector" if n == 5 else "helm", {"caBundle": n >= 5, "revision": n}),
        lambda n: ("kube-controller-manager", {"ready": n % 2}),
    ],
    ids=["different fields", "a shared list", "following load", "injected once", "pods that flap"],
)
def test_writers_that_do_not_undo_each_other_are_quiet(world, writes):
    stored = Stored(world)
    for number in range(30):
        manager, values = writes(number)
        stored.write(manager, 5, **values)
        assert found(world) == []


@pytest.mark.parametrize(("copies", "fights"), [(1, False), (2, True)])
def test_two_contents_in_turn_are_a_fight_only_if_two_controllers_bear_the_name(world, copies, fights):
    for name in ("east/edge", "west/edge")[:copies]:
        FakeOperator(world, name)
    stored = Stored(world)
    for number in range(14):
        stored.write("edge", 60, address=number % 2)
    expected = "Deployment east/edge and Deployment west/edge keep undoing each other on spec.address"
    assert [summary[: len(expected)] for _, summary in found(world)] == [expected] * fights


def test_a_fight_over_a_secret_is_seen_without_its_values_and_names_no_key(world):
    stored = Stored(world, SECRETS)
    for number in range(8):
        stored.write(("one", "two")[number % 2], 5, tangerine=number % 2)
    (finding,) = world.report()["findings"]
    assert "tangerine" not in json.dumps(finding)
    assert "yaml" not in finding["next_step"]


def rewrite(stored, manager, per_second, seconds):
    for number in range(per_second * seconds):
        stored.write(manager, 1 / per_second, checked=number)


def test_a_hot_loop_names_the_controller_the_object_and_the_rate(world, clock):
    operator = FakeOperator(world)
    rewrite(Stored(world), "manager", 50, 31)
    (finding,) = world.report()["findings"]
    assert finding["summary"] == "Deployment ops/acme rewrites widgets.acme.io shop/w without end"
    assert "about 50 times a second" in finding["evidence"][0]
    assert operator.state == "looping"
    assert 45 < world.scrape().value("controller_write_rate", workload="acme") < 55
    clock.advance(50)
    assert (found(world), operator.state) == ([], "running")


@pytest.mark.parametrize(
    ("manager", "per_second", "seconds", "ignored"),
    [
        ("acme", 1, 120, False),
        ("acme", 50, 15, False),
        ("kube-controller-manager", 20, 60, False),
        ("acme", 20, 60, True),
    ],
    ids=["progress", "a burst", "a large rollout", "ignored"],
)
def test_busy_writers_that_are_no_loop(world, manager, per_second, seconds, ignored):
    rewrite(Stored(world, ignored=ignored), manager, per_second, seconds)
    assert found(world) == []


def test_ordinary_churn_is_never_decoded_but_for_a_sample_and_fills_no_table(world, clock):
    signal, decoded = world.vitals.of(WriteSignal), []

    class Counted(Event):
        def writes(self):
            decoded.append(self)
            return super().writes()

    for number in range(12_000):
        clock.advance(1 / 200)
        signal.observe("MODIFIED", PODS, ("shop", f"pod-{number % 3000}"), Counted([("kubelet", clock.now(), b"{}")]))
    assert (len(decoded) < 600, signal.followed, signal.suspects) == (True, {}, {})


def test_past_the_bound_on_loops_it_says_so(world, monkeypatch):
    monkeypatch.setattr(state, "MAX_SUSPECTS", 2)
    objects = [Stored(world, name=str(number)) for number in range(3)]
    for number, stored in zip(range(900), itertools.cycle(objects)):
        stored.write("acme", 1 / 30, checked=number)
    report = world.report()
    assert len(report["findings"]) == 1
    assert "further fights and write loops" in [gap["what"] for gap in report["not_covered"]]


def breed(world, seconds, per_second=1, type_=CONFIG_MAPS, manager="acme", owners="ab", lifetime=None):
    signal = world.vitals.of(WriteSignal)
    for number in range(int(seconds * per_second)):
        world.clock.advance(1 / per_second)
        for name in owners or [""]:
            event = Event([(manager, world.clock.now(), b"{}")], NamedOwner("Widget", name, name) if name else None)
            signal.observe("ADDED", type_, ("shop", f"{name}-{number}"), event)
            if lifetime and number >= lifetime:
                signal.observe("DELETED", type_, ("shop", f"{name}-{number - lifetime}"), event)
        signal.forget_old()


def test_runaway_creation_names_the_creator_and_the_owners(world, clock):
    FakeOperator(world, rules=(WIDGETS, LEASES, rule("", "configmaps")))
    breed(world, 32)
    assert found(world) == [
        ("runaway_creation", "Deployment ops/acme keeps creating configmaps for Widget shop/a, Widget shop/b")
    ]
    clock.advance(15)
    assert found(world) == []


@pytest.mark.parametrize(
    "how",
    [
        {"owners": ""},
        {"per_second": 20},
        {"lifetime": 10},
        {"type_": PODS, "manager": "kube-controller-manager", "seconds": 700},
        {"type_": PODS},
        {"per_second": 1 / 30, "seconds": 3000},
    ],
    ids=["no owner", "a bulk import", "short-lived", "scaling up", "a workflow's steps", "now and then"],
)
def test_creation_that_is_no_runaway(world, how):
    breed(world, **{"seconds": 90} | how)
    assert found(world) == []


def refuse(world, code, refused, succeeded=0, readings=3):
    line = 'apiserver_request_total{{code="{}",dry_run="",group="apps",resource="statefulsets",verb="PUT"}} {}'
    for number in range(readings + 1):
        world.server_metrics(f"{line.format(code, number * refused)}\n{line.format(200, number * succeeded)}")
        world.clock.advance(30 * (number < readings))


def test_refused_writes_name_the_type_and_code_and_keep_their_identity_once_the_controller_is_known(world):
    FakeOperator(world)
    refuse(world, 422, 300)
    (before,) = world.report()["findings"]
    assert before["summary"] == "A client keeps trying to update statefulsets.apps, and is refused with 422 Invalid"
    caught = Page(
        0, frozenset(), writes=(Write("system:serviceaccount:ops:acme", ResourceType("apps", "statefulsets")),)
    )
    for _ in range(2):
        world.vitals.of(WriteSignal).observe_page(caught)
    (after,) = world.report()["findings"]
    assert after["summary"].startswith("Deployment ops/acme keeps trying")
    assert (after["id"], after["incident"]) == (before["id"], before["incident"])


@pytest.mark.parametrize(
    "how",
    [(409, 10), (409, 300, 3000), (422, 300, 0, 1)],
    ids=["a few conflicts", "conflicts in a busy cluster", "one burst"],
)
def test_refusals_that_are_no_loop(world, how):
    refuse(world, *how)
    assert found(world) == []
