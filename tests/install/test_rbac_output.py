import yaml

from kube_vitals.model.resources import Discovery, ResourceType, ServedType
from kube_vitals.outputs import rbac
from tests.install.charts import ROUTED, grants, of_kind, render

SERVED = ("pods", "secrets", "novelties", "events.events.k8s.io", "jobs.batch", "batches.batch", "widgets.shop.example")
DISCOVERY = Discovery(
    {type: ServedType(type, "v1", True) for type in map(ResourceType.parse, SERVED)},
    {("shop.example", "v1"): True, ("failing.example", "v1"): False, ("authorization.k8s.io", "v1"): True},
)


def test_values_name_custom_groups_and_new_built_in_types():
    assert yaml.safe_load(rbac.render(DISCOVERY, "values")) == {
        "rbac": {
            "coverCustomResources": False,
            "apiGroups": ["failing.example", "shop.example"],
            "resources": ["batches.batch", "novelties"],
        }
    }


def test_the_role_grants_what_the_chart_makes_of_the_values():
    role = yaml.safe_load(rbac.render(DISCOVERY, "role"))
    manifests = render(yaml.safe_load(rbac.render(DISCOVERY, "values")))
    (chart_role,) = (found for found in of_kind(manifests, "ClusterRole") if found["metadata"]["name"] == "kube-vitals")
    assert grants([role]) == grants([chart_role])
    assert role["metadata"]["name"] == "kube-vitals"


def test_the_values_replace_the_look_up_under_helm_template_as_argo_cd_runs_it(tmp_path):
    earlier = tmp_path / "vitals.yaml"
    earlier.write_text("rbac: {coverCustomResources: true, excludeGroups: [failing.example]}")
    flags = (f"--values={earlier}", "--kube-version=1.31", "--api-versions=monitoring.coreos.com/v1/Alertmanager")
    granted = grants(render(ROUTED | yaml.safe_load(rbac.render(DISCOVERY, "values")), *flags, "--include-crds"))
    assert {group for group, _, _ in granted if group.endswith(".example")} == {"shop.example"}


def test_with_no_custom_group_the_role_has_no_wildcard_and_no_empty_rule():
    role = yaml.safe_load(rbac.render(Discovery({}, {}), "role"))
    assert all(all(rule.values()) for rule in role["rules"])
    assert not [grant for grant in grants([role]) if "*" in grant or "secrets" in grant]
