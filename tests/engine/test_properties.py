"""What holds for any cluster, and for any links."""

from collections import deque
from graphlib import TopologicalSorter

from hypothesis import given
from hypothesis import strategies as st

from kube_vitals.assembly import diagnose
from kube_vitals.engine.detection import Detection, Link
from kube_vitals.engine.graph import CLOCK_SLACK, CauseGraph
from kube_vitals.model.resources import PODS
from kube_vitals.subjects.deletions.kinds import FINALIZER_STUCK
from lab import manifests
from tests.conftest import FakeClock
from tests.engine.test_incidents import EVERYTHING, ONE_USER, UPDATES
from tests.subjects.webhooks.test_webhooks import SERVICE, serve
from tests.world import World

AGES = st.sampled_from([-60, 10, 400, 4000, 40_000])
NAMESPACES = st.sampled_from(["shop", "ops", "kube-system"])
NAMES = st.sampled_from("abcdef")
FINALIZERS = st.sampled_from(
    [(), ("example.com/hold",), ("foregroundDeletion",), ("batch.kubernetes.io/job-tracking",)]
)
OBJECTS = st.one_of(
    st.tuples(st.just("configmap"), st.tuples(NAMESPACES, NAMES), AGES, FINALIZERS, st.lists(NAMES, max_size=2)),
    st.tuples(st.just("namespace"), NAMESPACES, AGES),
    st.tuples(
        st.just("lock"),
        st.tuples(NAMESPACES, st.sampled_from(["kube-controller-manager", "c.a.00-of-02", "c.a.01-of-02"])),
        AGES,
    ),
    st.tuples(st.just("webhook"), NAMES, AGES, st.sampled_from([EVERYTHING, UPDATES]), st.booleans()),
)
CLUSTERS = st.lists(OBJECTS, min_size=4, max_size=25, unique_by=lambda described: described[:2])


def staged(objects):
    world = World(FakeClock())
    serve(world, None)
    for kind, name, age, *rest in objects:
        then = manifests.timestamp(world.clock.now() - age, whole=True)
        if kind == "configmap":
            owners = tuple(f"configmaps/{name[0]}/{owner}" for owner in rest[1])
            world.terminating("configmaps", *name, *rest[0], age=age, owner_uids=owners)
        elif kind == "namespace":
            world.namespace(
                manifests.namespace(name, deletionTimestamp=then) | {"spec": {"finalizers": ["kubernetes"]}}
            )
        elif kind == "lock":
            world.lock("/".join(name), age=abs(age))
        else:
            conditions = ONE_USER if rest[1] else []
            manifest = manifests.webhook_configuration(
                name, f"{name}.example.com", SERVICE, rest[0], matchConditions=conditions
            )
            manifest["metadata"]["creationTimestamp"] = then
            world.webhooks(manifest)
    return world


@given(CLUSTERS)
def test_ids_are_unique_and_causes_form_no_cycle(objects):
    report = staged(objects).report()
    causes = {finding["id"]: [cause["id"] for cause in finding["causes"]] for finding in report["findings"]}
    assert len(causes) == len(report["findings"])
    assert sorted(TopologicalSorter(causes).static_order()) == sorted(causes)
    assert sorted(id_ for incident in report["incidents"] for id_ in incident["findings"]) == sorted(causes)


@given(CLUSTERS)
def test_no_cause_begins_after_its_effect(objects):
    world = staged(objects)
    created = {name: world.clock.now() - age for kind, name, age, *_ in objects if kind == "webhook"}
    for effect in diagnose(world.vitals).findings:
        # A lock's `since` is its last renewal, and it lasts 15 s from then.
        latest = (effect.since or 0) + (15 if effect.kind.startswith("lease_") else 0)
        for cause, *_ in effect.causes:
            if cause.kind.startswith(("webhook_", "lease_")):
                assert (cause.since or created[cause.object.name]) <= latest + CLOCK_SLACK


@given(CLUSTERS, st.randoms())
def test_the_report_does_not_depend_on_the_order_of_its_input(objects, random):
    assert staged(random.sample(objects, len(objects))).report() == staged(objects).report()


def state_of(value, seen):
    """A copy as plain data, in which each object is spelt out once."""
    if isinstance(value, dict):
        # These only remember the last read. The exporter reads on a timer, so no verdict depends on being scraped.
        return {
            key: state_of(item, seen)
            for key, item in value.items()
            if key not in ("_latest_index", "ownership", "_index", "_sightings")
        }
    if isinstance(value, list | tuple | deque):
        return [state_of(item, seen) for item in value]
    if callable(value) or not hasattr(value, "__dict__"):
        return repr(value)
    if id(value) in seen:
        return id(value)
    seen.add(id(value))
    return state_of(vars(value), seen)


@given(CLUSTERS)
def test_reading_changes_no_state(objects):
    world = staged(objects)
    before = state_of(world.vitals, set())
    world.report()
    world.scrape()
    assert state_of(world.vitals, set()) == before


NODES = st.integers(0, 7)


@given(
    st.lists(st.integers(1, 20), min_size=8, max_size=8),
    st.lists(st.tuples(NODES, NODES, st.booleans(), st.booleans()), max_size=30),
    st.randoms(),
)
def test_any_links_give_one_ordered_graph(starts, edges, random):
    nodes = [Detection(FINALIZER_STUCK, PODS.ref("shop", str(n)), None, None, start) for n, start in enumerate(starts)]
    links = [
        Link(nodes[cause], nodes[effect], f"{cascade}", likely, cascade) for cause, effect, likely, cascade in edges
    ]
    graph, shuffled = CauseGraph(nodes, links), CauseGraph(nodes, random.sample(links, len(links)))
    assert (graph.ordered, graph.causes) == (shuffled.ordered, shuffled.causes)
    assert sorted(graph.ordered, key=nodes.index) == nodes
    for link in (link for kept in graph.causes.values() for link in kept):
        assert graph.ordered.index(link.cause) < graph.ordered.index(link.effect)
        assert link.cascade or link.cause.since <= link.effect.since + CLOCK_SLACK
