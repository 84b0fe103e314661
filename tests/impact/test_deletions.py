"""What a deletion takes with it, and what then cannot finish. Each effect stands beside its harmless twin."""

import pytest

from kube_vitals.impact.objects import ClusterRoleObject
from kube_vitals.model.resources import ResourceType
from kube_vitals.model.sync import Failure, Reason
from kube_vitals.subjects.controllers.objects import RoleObject
from kube_vitals.subjects.controllers.roles import Binding, Role
from lab import manifests
from lab.incidents.controllers import rule
from tests.impact.scenes import broken
from tests.operators import WIDGETS, grant
from tests.world import decoded

OPERATOR, WIDGET, HOLD = "deployments.apps ops/acme", "widgets.acme.io shop/one", "acme.io/cleanup"
CRD = "customresourcedefinitions.apiextensions.k8s.io widgets.acme.io"
STUCK = {"finalizer_stuck one"}


@pytest.fixture
def operator(sketch):
    sketch.put(WIDGET, HOLD)
    return sketch.operator()


def test_only_objects_with_a_finalizer_need_their_operator(sketch):
    sketch.operator()
    sketch.put(WIDGET)
    assert sketch.delete(OPERATOR).effects == []
    sketch.put(WIDGET, HOLD)
    assert broken(sketch.delete(OPERATOR)) == STUCK


def test_a_second_copy_of_the_operator_stands_in(sketch, operator):
    sketch.operator("green/acme", image="ops/acme:2")
    assert (sketch.delete(OPERATOR).effects, sketch.delete(OPERATOR).sure) == ([], True)
    assert broken(sketch.delete(OPERATOR, "deployments.apps green/acme")) == STUCK


def test_between_two_programs_that_fit_it_cannot_tell(sketch, operator):
    sketch.operator("ops/other")
    forecast = sketch.delete(OPERATOR)
    assert (forecast.effects, forecast.sure) == ([], False)


def test_another_operators_loss_is_harmless(sketch, operator):
    sketch.operator("else/other", rules=[rule("other.io", "things things/status")])
    forecast = sketch.delete("deployments.apps else/other")
    assert (forecast.effects, forecast.sure) == ([], True)


def test_an_object_is_released_before_the_operator_that_it_owns_goes(sketch, operator):
    sketch.put("widgets.acme.io ops/parent", HOLD)
    sketch.put(OPERATOR, owners=["widgets.acme.io ops/parent"])
    assert broken(sketch.delete("widgets.acme.io ops/parent")) == STUCK
    assert sketch.delete("widgets.acme.io ops/parent", WIDGET).effects == []


def test_a_dependent_goes_only_with_its_last_owner(sketch, operator):
    sketch.put(OPERATOR, owners=["configmaps ops/middle", "configmaps ops/other"])
    sketch.put("configmaps ops/middle", owners=["configmaps ops/top"])
    assert sketch.delete("configmaps ops/top").effects == []
    assert broken(sketch.delete("configmaps ops/top", "configmaps ops/other")) == STUCK


def test_a_cluster_scoped_owner_takes_a_namespace_and_all_in_it(sketch, operator):
    sketch.put("namespaces ops", owners=["gadgets.acme.io tenant"])
    assert broken(sketch.delete("gadgets.acme.io tenant")) == STUCK


def test_what_an_owner_may_put_back_is_only_likely(sketch, operator):
    assert [effect.likely for effect in sketch.delete(OPERATOR).effects] == [False]
    sketch.put(OPERATOR, owners=["gadgets.acme.io parent"])
    assert [effect.likely for effect in sketch.delete(OPERATOR).effects] == [True]


def test_a_namespace_that_holds_the_operators_only_right_on_it(sketch):
    sketch.put(WIDGET, HOLD)
    sketch.operator(rules=[rule("acme.io", "gadgets")])
    grant(sketch.world, "ops", "acme", WIDGETS, only_in="shop")
    assert broken(sketch.delete("namespaces shop")) == STUCK | {"namespace_stuck shop"}
    grant(sketch.world, "ops", "acme", WIDGETS)
    assert sketch.delete("namespaces shop").effects == []


def test_an_operator_that_is_scaled_to_zero_matters_only_to_what_is_deleted(sketch, operator):
    operator.scale(0)
    assert sketch.delete("configmaps shop/settings").effects == []
    forecast = sketch.delete("namespaces shop")
    assert broken(forecast) == STUCK | {"namespace_stuck shop"}
    assert [step.words for step in forecast.first] == ["Get Deployment ops/acme running again."]


def test_a_finalizer_of_nobodys_makes_it_unsure_unless_it_is_a_clouds(sketch):
    sketch.put("services shop/front", "service.kubernetes.io/load-balancer-cleanup")
    assert sketch.delete("namespaces shop").sure
    sketch.put(WIDGET, HOLD)
    assert not sketch.delete("namespaces shop").sure


def test_a_service_account_takes_every_right(sketch, operator):
    assert broken(sketch.delete("serviceaccounts ops/acme")) == STUCK | {"controller_forbidden acme"}


def test_a_right_that_another_role_gives_too_is_not_lost(sketch, operator):
    grant(sketch.world, "ops", "acme", WIDGETS, only_in="shop")
    assert sketch.delete("rolebindings.rbac.authorization.k8s.io shop/ops-acme-shop").effects == []


def test_an_aggregated_role_loses_what_its_part_gave(sketch, operator):
    roles, selector = sketch.scene.directory.roles, {"clusterRoleSelectors": [{"matchLabels": {"to": "acme"}}]}
    roles.roles["", "part"] = roles.roles["", "ops-acme-None"]
    roles.roles["", "unused"] = Role.of(decoded({"rules": [rule("none.io", "nothings")]}, RoleObject))
    part = decoded({"metadata": {"labels": {"to": "acme"}}}, ClusterRoleObject)
    whole = decoded({"aggregationRule": selector}, ClusterRoleObject)
    sketch.scene.cluster_roles = {"ops-acme-None": whole, "part": part, "unused": part}
    assert sketch.delete("clusterroles.rbac.authorization.k8s.io unused").effects == []
    assert "controller_forbidden acme" in broken(sketch.delete("clusterroles.rbac.authorization.k8s.io part"))


def test_a_crd_is_emptied_by_the_operator_that_then_misses_it(sketch, operator):
    assert broken(sketch.delete(CRD)) == {"informer_not_syncing widgets"}
    assert broken(sketch.delete(CRD, OPERATOR)) == STUCK | {"finalizer_stuck widgets.acme.io"}


def test_a_wildcard_role_does_not_miss_a_crd(sketch):
    sketch.put(WIDGET)
    sketch.operator(rules=[rule("*", "*")])
    forecast = sketch.delete(CRD)
    assert forecast.effects == [] and (ResourceType("acme.io", "widgets"), 1) in forecast.deletes


@pytest.mark.parametrize(
    ("operation", "more"), [("CREATE", set()), ("UPDATE", STUCK), ("DELETE", set())], ids=lambda value: str(value)[:6]
)
def test_a_dead_webhook_on_updates_keeps_finalizers_on(sketch, operator, operation, more):
    sketch.webhook(
        "hooks/guard", sketch.pods("hooks/guard", "a"), manifests.rule("widgets", operation, group="acme.io")
    )
    assert broken(sketch.delete("namespaces hooks")) == {"webhook_blocking guard"} | more


def test_a_dead_webhook_on_deletions_holds_a_namespace(sketch):
    sketch.put("configmaps shop/settings")
    sketch.webhook("hooks/guard", [], manifests.rule("configmaps", "DELETE"))
    assert broken(sketch.delete("namespaces shop")) == {"namespace_stuck shop"}
    assert sketch.delete("namespaces empty").effects == []


def test_a_webhook_whose_type_goes_too_blocks_nothing(sketch):
    sketch.webhook("hooks/guard", sketch.pods("hooks/guard", "a"), manifests.rule("widgets", group="acme.io"))
    assert broken(sketch.delete("services hooks/guard", CRD)) == {"webhook_unavailable guard"}


def test_a_service_that_another_workload_serves_too_stays_up(sketch):
    sketch.webhook("hooks/guard", sketch.pods("hooks/old", "a") + sketch.pods("hooks/new", "a"))
    assert sketch.delete("deployments.apps hooks/old").effects == []


def test_deleting_the_last_pod_of_a_webhook_that_covers_it_is_a_deadlock(sketch):
    first, second = sketch.pods("hooks/guard", "a", "b")
    sketch.webhook("hooks/guard", [first, second])
    assert sketch.delete(f"pods hooks/{first.name}").effects == []
    assert "webhook_blocking guard" in broken(sketch.delete("replicasets.apps hooks/guard-1"))


def test_an_unread_type_matters_only_where_the_step_could_reach_it(sketch):
    sketch.operator()
    sketch.scene.unread[ResourceType("acme.io", "widgets")] = Failure(Reason.FORBIDDEN, "")
    steps = OPERATOR, "namespaces shop", CRD, "configmaps ops/settings"
    assert [sketch.delete(step).sure for step in steps] == [False, False, False, True]


def test_no_command_deletes_more_than_is_held(sketch):
    sketch.operator()
    for number in range(11):
        sketch.put(f"widgets.acme.io shop/w{number}", HOLD)
    assert sketch.delete(OPERATOR).first[0].commands == (("delete", "widgets.acme.io", "--all", "-n", "shop"),)
    sketch.put("widgets.acme.io shop/free")
    assert sketch.delete(OPERATOR).first[0].commands == ()


def test_a_controller_that_may_view_everything_does_not_miss_a_crd(sketch):
    roles = sketch.scene.directory.roles
    sketch.operator(rules=[rule("other.io", "things")])
    roles.roles["", "view"] = Role.of(decoded({"rules": [rule("acme.io", "widgets", ("list", "watch"))]}, RoleObject))
    for name, expected in (("view", set()), ("own", {"informer_not_syncing widgets"})):
        roles.roles["", name] = roles.roles["", "view"]
        roles.bindings["", name] = Binding(("", name), (("ops", "acme"),))
        roles.reindex()
        sketch.world.controllers.rejoin()
        assert broken(sketch.delete(CRD)) == expected


def test_an_operator_that_finalizes_only_other_types_may_not_be_the_remover(sketch):
    sketch.put(WIDGET, HOLD)
    sketch.operator(rules=[WIDGETS, rule("acme.io", "gadgets/finalizers")])
    sketch.operator("else/gitops", rules=[rule("*", "*")])
    assert sketch.delete("deployments.apps else/gitops").sure
    forecast = sketch.delete(OPERATOR)
    assert (forecast.effects, forecast.sure) == ([], False)
