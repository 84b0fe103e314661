"""Whether pods come back after a drain. Each effect stands beside its harmless twin."""

import pytest

from kube_vitals.impact.scene import Action, NetworkPlugin
from lab import manifests
from tests.impact.scenes import broken, ref

DEADLOCK = {"webhook_blocking guard", "workload_blocked guard-1"}


@pytest.mark.parametrize(
    ("rule", "settings", "expected"),
    [
        (manifests.rule("pods"), {}, DEADLOCK),
        (manifests.rule("pods/binding"), {}, DEADLOCK),
        (manifests.rule("*/*", "UPDATE"), {}, DEADLOCK),
        (manifests.rule("*", "UPDATE"), {}, set()),
        (manifests.rule("pods/exec", "CONNECT"), {}, set()),
        (manifests.rule("pods"), {"failurePolicy": "Ignore"}, set()),
        (manifests.rule("pods"), {"objectSelector": {"matchLabels": {"inject": "yes"}}}, set()),
        (manifests.rule("pods"), {"objectSelector": {"matchLabels": {"app": "guard"}}}, DEADLOCK),
    ],
)
def test_a_webhook_that_covers_its_own_replacement(sketch, rule, settings, expected):
    sketch.webhook("hooks/guard", sketch.pods("hooks/guard", "a"), rule, **settings)
    assert broken(sketch.drain("a")) == expected
    assert sketch.drain("b").effects == []


def test_match_conditions_leave_it_undecided(sketch):
    sketch.webhook("hooks/guard", sketch.pods("hooks/guard", "a"), matchConditions=[{}])
    forecast = sketch.drain("a")
    assert (broken(forecast), forecast.sure) == (set(), False)


def test_two_webhooks_can_block_each_other(sketch):
    sketch.webhook("one/one", sketch.pods("one/one", "a"), covers="two")
    sketch.webhook("two/two", sketch.pods("two/two", "a"), covers="one")
    assert {"webhook_blocking one", "webhook_blocking two"} <= broken(sketch.drain("a"))
    sketch.webhook("two/two", sketch.scene.backends["two", "two"].pods, covers="shop")
    assert broken(sketch.drain("a")) == set()


def test_a_replica_that_is_not_ready_does_not_help(sketch):
    sketch.webhook("hooks/guard", sketch.pods("hooks/guard", "a") + sketch.pods("hooks/guard", "b", ready=False))
    assert broken(sketch.drain("a")) == DEADLOCK


def test_a_webhook_that_is_down_already_blocks_the_evicted(sketch):
    sketch.pods("shop/cart", "a")
    sketch.pods("bank/ledger", "a")
    sketch.webhook("hooks/guard", [], covers="shop")
    sketch.world.namespace(manifests.namespace("bank"))
    assert broken(sketch.drain("a")) == {"workload_blocked cart-1"}


@pytest.mark.parametrize("host_network", [False, True])
def test_no_new_node_gets_a_network_while_the_webhook_is_down(sketch, host_network):
    sketch.webhook("hooks/guard", sketch.pods("hooks/guard", "a", hostNetwork=host_network), covers="kube-system")
    sketch.world.namespace(manifests.namespace("hooks"))
    sketch.scene.network_plugins = [NetworkPlugin(ref("daemonsets.apps kube-system/net"), {})]
    assert broken(sketch.drain("a")) == set()
    [effect] = sketch.drain("a", "b").effects
    assert ("deadlock" in effect.summary, effect.likely) == (not host_network, host_network)


TAINT = {"key": "gpu", "effect": "NoSchedule"}
NEWER = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "age", "operator": "Lt", "values": ["5"]}]}]}
AFFINITY = {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": NEWER}}}


@pytest.mark.parametrize(
    ("other_node", "pod", "fits"),
    [
        ({"unschedulable": True}, {}, False),
        ({"taints": [TAINT]}, {}, False),
        ({"taints": [TAINT]}, {"tolerations": [{"operator": "Exists"}]}, True),
        ({"taints": [TAINT | {"effect": "PreferNoSchedule"}]}, {}, True),
        ({"labels": {"age": "9"}}, AFFINITY, False),
        ({"labels": {"age": "2"}}, AFFINITY, True),
    ],
)
def test_a_replacement_needs_a_node(sketch, other_node, pod, fits):
    sketch.node("a", {"age": "1"})
    sketch.node("b", **other_node)
    sketch.webhook("hooks/guard", sketch.pods("hooks/guard", "a", **pod), manifests.rule("secrets"))
    assert [effect.lasting for effect in sketch.drain("a").effects] == [not fits]


@pytest.mark.parametrize(
    ("pod", "drained", "lost"),
    [
        ({}, [False], [False]),
        ({"owner": ""}, [True], [True]),
        ({"owner": "StatefulSet"}, [False], [True]),
        ({"owner": "DaemonSet"}, [], [True]),
        ({"tolerations": [{"operator": "Exists"}]}, [False], [True]),
        ({"tolerations": [{"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}]}, [False], [False]),
    ],
)
def test_what_is_replaced_after_a_drain_and_after_a_loss(sketch, pod, drained, lost):
    sketch.webhook("hooks/guard", sketch.pods("hooks/guard", "a", **pod), manifests.rule("secrets"))
    assert [effect.lasting for effect in sketch.drain("a").effects] == drained
    assert [effect.lasting for effect in sketch.drain("a", action=Action.LOSE).effects] == lost


@pytest.mark.parametrize(
    ("spec", "unready", "held"),
    [
        ({"minAvailable": 1}, 0, []),
        ({"maxUnavailable": "50%"}, 0, []),
        ({"minAvailable": "100%"}, 0, [True]),
        ({"maxUnavailable": 0}, 0, [True]),
        ({"maxUnavailable": 1}, 1, [False]),
    ],
)
def test_a_budget_holds_a_drain_for_good_or_for_a_while(sketch, spec, unready, held):
    sketch.pods("shop/cart", "a", "a")
    sketch.pods("shop/cart", *["b"] * unready, ready=False)
    sketch.budget("shop/cart", **spec)
    assert [effect.lasting for effect in sketch.drain("a").effects] == held
    assert sketch.drain("a", action=Action.LOSE).effects == []


def test_a_budget_waits_for_a_replacement_that_has_no_node(sketch):
    sketch.pods("shop/cart", "a", "b")
    sketch.budget("shop/cart", minAvailable=1)
    assert sketch.drain("a").effects == []
    assert broken(sketch.drain("a", "b")) == {"drain_blocked budget"}


def test_a_pod_under_two_budgets_cannot_be_evicted(sketch):
    sketch.pods("shop/cart", "a", "b")
    sketch.budget("shop/cart", minAvailable=1)
    sketch.budget("shop/cart", "other", minAvailable=1)
    assert broken(sketch.drain("a")) == {"drain_blocked budget"}
