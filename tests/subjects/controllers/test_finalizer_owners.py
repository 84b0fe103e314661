"""Who is blamed for a stuck finalizer, in the shapes that real operators have."""

import pytest

from kube_vitals.model.objects import FullObject
from kube_vitals.model.records import Terminating, Writers
from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.controllers.progress import StatusWrites
from lab import manifests
from lab.incidents.controllers import READ, rule
from tests.operators import LEASES, WIDGETS, FakeOperator, grant, signal_of
from tests.subjects.controllers.test_joins import FINALIZER, chain
from tests.world import decoded

PLAIN = rule("acme.io", "widgets")
EVERYTHING = rule("*", "*")


def stuck(world, added_by, *, status="", created=False, type_="widgets.acme.io", finalizer=FINALIZER, age=3600):
    """The finding on an object whose finalizer that field manager added, with its spec if it `created` it."""
    writers = Writers((added_by,) if created else (), status)
    world.terminating(type_, "shop", "w", finalizer, managers=((finalizer, added_by),), writers=writers, age=age)
    signal_of(world).rejoin()
    (found,) = (found for found in world.report()["findings"] if found["kind"] == "finalizer_stuck")
    return found


def blamed(*arguments, **options):
    return [cause["object"]["name"] for cause in stuck(*arguments, **options)["causes"]]


def down(world, name, *rules, **options):
    """One that has been in a crash loop for as long as is known."""
    operator = FakeOperator(world, f"ops/{name}", rules, **options).crash_loop()
    operator.controller.worked_until = None
    return operator


def test_only_a_status_that_came_without_a_spec_shows_who_reconciles():
    entries = {
        "parent": {"f:spec": {"f:size": {}}, "f:status": {"f:a": {}, "f:b": {}, "f:c": {}, "f:d": {}}},
        "engine": {"f:status": {"f:phase": {}, "f:history": {"f:spec": {}}}},
        "server": {"f:status": {"f:seen": {}}},
        "odd": [],
    }
    managed = [{"manager": name, "fieldsV1": fields} for name, fields in entries.items()]
    metadata = {"deletionTimestamp": manifests.timestamp(0), "finalizers": ["a"], "managedFields": managed}
    assert Terminating.of(decoded({"metadata": metadata}, FullObject).metadata).writers == (("parent",), "engine")


@pytest.mark.parametrize("adder", ["portal", "set-controller", "kubectl-client-side-apply"])
@pytest.mark.parametrize(("remover", "status"), [("engine", "engine"), ("widget-controller", "")])
def test_the_remover_is_blamed_and_never_the_adder(world, adder, remover, status):
    down(world, "portal", PLAIN)
    down(world, "set-controller", PLAIN, rule("acme.io", "sets sets/finalizers"))
    operator = FakeOperator(world, f"ops/{remover}", [PLAIN, EVERYTHING])
    assert blamed(world, adder, status=status) == []
    operator.crash_loop().controller.worked_until = None
    assert blamed(world, adder, status=status) == [remover]


def test_the_status_of_siblings_counts_for_an_object_that_has_none(world):
    down(world, "portal", PLAIN)
    down(world, "engine", EVERYTHING)
    writes = signal_of(world).status_writes[ResourceType("acme.io", "widgets")] = StatusWrites()
    writes.observe(("shop", "other"), 1, "engine", None)
    assert blamed(world, "portal") == ["engine"]


@pytest.mark.parametrize(
    ("rules", "status"),
    [([PLAIN], ""), ([rule("acme.io", "widgets widgets/finalizers")], "engine")],
    ids=["equal roles", "both reconcile"],
)
def test_split_evidence_names_the_candidates_and_no_cause(world, rules, status):
    down(world, "archiver", *rules)
    down(world, "engine", PLAIN)
    found = stuck(world, "archiver", status=status)
    assert (found["causes"], found["controller"]) == ([], None)
    assert all(f"Deployment ops/{name} (crashing)" in found["evidence"][-1] for name in ("archiver", "engine"))


def test_a_finalizer_that_bears_its_adders_name_is_not_the_status_writers(world):
    down(world, "archiver", PLAIN)
    down(world, "engine", WIDGETS)
    assert blamed(world, "archiver", status="engine", finalizer="archiver.acme.io/copy") == ["archiver"]


def test_a_finalizer_of_another_domain_is_not_the_types_controllers(world):
    down(world, "engine", WIDGETS)
    assert blamed(world, "kubectl-edit", status="engine", finalizer="legal.example/hold") == []
    assert blamed(world, "engine", status="engine", finalizer="legal.example/hold") == ["engine"]


@pytest.mark.parametrize(("finalized", "expected"), [("clusters", []), ("widgets", ["acme"])])
def test_a_role_that_names_only_other_types_finalizers_makes_a_guess(world, finalized, expected):
    down(world, "acme", WIDGETS, rule("acme.io", f"{finalized}/finalizers"))
    assert blamed(world, "manager", status="manager") == expected


@pytest.mark.parametrize(("namespace", "expected"), [("shop", []), ("elsewhere", ["acme"])])
def test_a_databases_own_pod_is_a_rival_in_its_namespace(world, namespace, expected):
    down(world, "acme", WIDGETS)
    grant(world, namespace, "db", WIDGETS, only_in=namespace)
    assert blamed(world, "manager", status="manager") == expected


@pytest.mark.parametrize(
    ("type_", "adder", "expected"),
    [
        ("releases.helm.kit.acme.io", "helm-controller", "helm-controller"),
        ("releases.helm.kit.acme.io", "overlay-controller", "helm-controller"),
        ("stacks.kit.acme.io", "kit-overlay-controller", "overlay-controller"),
        ("stacks.kit.acme.io", "OverlayController", "overlay-controller"),
        ("stacks.kit.acme.io", "helm", None),
    ],
)
def test_workloads_under_one_role_are_told_apart(world, type_, adder, expected):
    for name in ("helm-controller", "overlay-controller", "source-controller"):
        down(world, name, rule("helm.kit.acme.io", "*"), rule("kit.acme.io", "*"), account="shared")
    assert blamed(world, adder, type_=type_, finalizer="finalizers.acme.io") == [expected] * bool(expected)


def test_of_two_that_run_one_image_the_one_named_after_it_is_meant(world):
    for name in ("disk-manager", "disk-installer"):
        down(world, name, WIDGETS, account="shared", containers=[{"name": "manager", "image": "disk-manager:1"}])
    assert blamed(world, "disk-manager") == ["disk-manager"]


@pytest.mark.parametrize("type_", ["widgets.acme.io", "configmaps"])
def test_a_deploy_tool_that_copied_the_finalizer_is_not_blamed(world, type_):
    down(world, "gitops", EVERYTHING)
    assert blamed(world, "gitops", type_=type_, created=True) == []
    assert blamed(world, "gitops", type_=type_) == ["gitops"]


@pytest.mark.parametrize("kept", [READ, (*READ, "update")])
@pytest.mark.parametrize(
    ("losers", "stuck_before", "expected"), [(1, False, ["first"]), (2, False, []), (0, False, []), (1, True, [])]
)
def test_the_one_workload_that_lost_the_right_is_the_likely_cause(world, clock, kept, losers, stuck_before, expected):
    names = ("first", "second")
    for name in names:
        FakeOperator(world, f"ops/{name}", [rule("", "configmaps", (*kept, "patch")), LEASES])
    for name in names[:losers]:
        grant(world, "ops", name, rule("", "configmaps", kept), LEASES)
    clock.advance(1000)
    age = 5000 if stuck_before else 900
    assert blamed(world, "kubectl-edit", type_="configmaps", finalizer="x.example/y", age=age) == expected


@pytest.mark.parametrize("dead", [True, False])
def test_a_namespaces_conditions_lead_to_the_controller_of_a_type_that_is_not_listed(world, clock, dead):
    down(world, "acme", WIDGETS) if dead else FakeOperator(world)
    messages = {
        "NamespaceContentRemaining": "Some resources are remaining: widgets.acme.io has 2 resource instances",
        "NamespaceFinalizersRemaining": f"Some content has finalizers remaining: {FINALIZER} in 2 resource instances",
    }
    conditions = [{"type": kind, "status": "True", "message": message} for kind, message in messages.items()]
    namespace = manifests.namespace("shop", deletionTimestamp=manifests.timestamp(clock.now() - 3600))
    world.namespace(namespace | {"spec": {"finalizers": ["kubernetes"]}, "status": {"conditions": conditions}})
    assert chain(world)["content_remaining"] == ["controller_crashing"] * dead
    assert len(world.report()["incidents"]) == 1


def test_a_binding_that_went_with_its_namespace_explains_no_finalizer(world, clock):
    FakeOperator(world)
    grant(world, "ops", "acme", rule("", "configmaps"), only_in="shop")
    roles = signal_of(world).directory.roles
    del roles.bindings["shop", "ops-acme-shop"]
    roles.reindex()
    signal_of(world).rejoin()
    clock.advance(1000)
    assert blamed(world, "kubectl-edit", type_="configmaps", finalizer="x.example/y", age=1000) == []


@pytest.mark.parametrize("type_", ["configmaps", "gadgets.other.io"])
@pytest.mark.parametrize(("writer", "expected"), [("kubectl", []), ("deploy-script", []), ("bystander", ["bystander"])])
def test_a_workload_with_no_role_is_not_blamed_for_what_its_locks_writer_added(world, writer, type_, expected):
    operator = down(world, "bystander", WIDGETS)
    roles = signal_of(world).directory.roles
    roles.bindings.clear()
    roles.reindex()
    world.lock("ops/leader", holder=operator.pod_name, manager=writer)
    assert blamed(world, writer, type_=type_, finalizer="x.example/y") == expected
