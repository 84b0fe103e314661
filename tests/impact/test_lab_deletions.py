"""Ask `impact`, take the step on a real control plane, and require that `check` finds just what was foretold."""

import shlex
import subprocess

import pytest
import yaml

from kube_vitals.model.errors import UsageError
from lab import manifests, programs
from lab.api import ApiError, fetch
from lab.exporter import COMMAND, run
from lab.helm import CHART
from lab.waiting import wait_for
from tests.impact.stage import Operator, Stage, lasting, outline

STUCK = "finalizer_stuck", "widgets"
BLOCKING = "webhook_blocking", "validatingwebhookconfigurations"
UNAVAILABLE = "webhook_unavailable", "validatingwebhookconfigurations"
# Each case's step, and what it breaks for good.
CASES = {
    "careless": (["--release", "careless", "-n", "careless"], {STUCK, BLOCKING}),
    "tidy": (["--release", "tidy", "-n", "tidy"], set()),
    "keeper": (["--release", "keeper", "-n", "keeper"], set()),
    "ordered": (["--release", "ordered", "-n", "ordered"], {STUCK, BLOCKING}),
    "together": (["ns", "together", "together-users"], {STUCK, ("namespace_stuck", "namespaces")}),
    "tenant": (["namespace/tenant-users"], set()),
    "filed": (["-f"], {STUCK, ("finalizer_stuck", "customresourcedefinitions")}),
    "barred": (["clusterrolebinding/barred-write"], {STUCK, ("controller_forbidden", "deployments")}),
    "lenient": (["deploy/lenient", "-n", "lenient"], {UNAVAILABLE}),
    "owned": (["configmap/parent", "-n", "owned"], {STUCK}),
    "params": (["cm", "limits", "-n", "params"], {("policy_broken", "validatingadmissionpolicybindings")}),
    "claim": (["pvc/claim", "-n", "claim"], {("finalizer_stuck", "persistentvolumeclaims")}),
    "converter": (["svc/converter", "-n", "converter"], {("webhook_unavailable", "customresourcedefinitions")}),
}
if programs.KUBERNETES_MINOR < 30:  # it has no admission policies
    del CASES["params"]


def stage_policy(api):
    api.create(manifests.config_map("limits", "params"))
    policy = {
        "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
        "matchConstraints": {"resourceRules": [manifests.rule("podtemplates")]},
        "validations": [{"expression": "true"}],
    }
    parameter = {"name": "limits", "namespace": "params", "parameterNotFoundAction": "Deny"}
    binding = {"policyName": "params", "paramRef": parameter, "validationActions": ["Deny"]}
    for kind, spec in (("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)):
        api.create(manifests.manifest("admissionregistration.k8s.io/v1", kind, "params") | {"spec": spec})


@pytest.fixture(scope="module")
def stage(cluster):
    return Stage(cluster)


@pytest.fixture(scope="module")
def operators(stage):
    api, plain = stage.api, {"tidy", "lenient", "converter", "params", "claim"}
    made = {name: Operator(stage, name, finalizer=name not in plain) for name in CASES}
    made["careless"].with_webhook().install_by_helm()
    made["ordered"].with_webhook().install_by_helm()
    made["tidy"].with_webhook().install_by_helm(*made["tidy"].configurations)
    for part in made["keeper"].parts:
        part["metadata"]["annotations"] = {"helm.sh/resource-policy": "keep"}
    made["keeper"].install_by_helm(manifests.config_map("settings", "keeper"))
    parent = api.create(manifests.config_map("parent", "owned"))
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "parent", "uid": parent["metadata"]["uid"]}
    made["owned"].workload["metadata"]["ownerReferences"] = [owner]
    if "params" in CASES:
        stage_policy(api)
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    api.create(manifests.manifest("v1", "PersistentVolumeClaim", "claim", "claim") | {"spec": size})
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "claim"}}
    made["claim"].workload["spec"]["template"]["spec"]["volumes"] = [volume]
    made["lenient"].with_webhook(failurePolicy="Ignore")
    config = made["converter"].with_webhook().configurations.pop()["webhooks"][0]["clientConfig"]
    conversion = {"strategy": "Webhook", "webhook": {"clientConfig": config, "conversionReviewVersions": ["v1"]}}
    api.patch(made["converter"].crd, {"spec": {"conversion": conversion}})
    for name, (arguments, _) in CASES.items():
        if "--release" not in arguments:
            made[name].install()
    for operator in made.values():
        operator.start()
    path = stage.cluster.path("filed.yaml")
    path.write_text(yaml.safe_dump_all([*reversed(made["filed"].parts), made["filed"].crd]))
    CASES["filed"][0][1:] = [path]
    return made


@pytest.fixture(scope="module")
def answers(stage, operators):
    return {name: stage.ask(*arguments) for name, (arguments, _) in CASES.items()}


@pytest.fixture(scope="module")
def default_role(stage):
    rules = yaml.safe_load((CHART / "files/cluster-role-rules.yaml").read_text())
    return stage.cluster.kubeconfig(stage.cluster.service_account("reader", rules))


@pytest.mark.parametrize("case", CASES)
def test_it_foretells(answers, case):
    answer, expected = answers[case], CASES[case][1]
    assert (outline(answer["effects"]), lasting(answer), answer["status"]) == (expected, expected, int(bool(expected)))
    assert bool(answer["first"]) == bool(expected)
    assert "finalizer" not in " ".join(answer["first"])


def test_it_counts_the_objects_and_owns_up_to_hooks(answers):
    answer = answers["careless"]
    [stuck] = (effect for effect in answer["effects"] if effect["kind"] == "finalizer_stuck")
    assert stuck["objects"] == 2
    assert "only Deployment careless/careless removes careless.test/cleanup" in stuck["summary"]
    assert stuck["likely"] and "hooks" in answer["not_covered"][0]["what"]
    assert "destroys data" in answer["first"][0] and "ValidatingWebhookConfiguration" in answer["first"][1]


def test_a_harmless_step_gets_one_line(stage, operators):
    done = run("impact", "--release=tidy", "-n", "tidy", f"--kubeconfig={stage.cluster.admin_kubeconfig}")
    assert (done.returncode, done.stdout.count("\n")) == (0, 1), done.stdout + done.stderr


def test_standard_input_is_read_and_its_secrets_are_not(stage, operators):
    documents = [manifests.secret("key", "owned", b"x"), operators["owned"].workload, manifests.pod("absent")]
    command = [*COMMAND, "impact", "-f", "-", f"--kubeconfig={stage.cluster.admin_kubeconfig}"]
    before = secret_reads(stage)
    done = subprocess.run(command, input=yaml.safe_dump_all(documents), capture_output=True, text=True, check=False)
    assert done.returncode == 1, done.stderr
    assert "2 widgets.owned.test in owned-users could never be deleted" in done.stdout
    assert "passed over: Pod default/absent" in done.stdout
    assert secret_reads(stage) == before


def secret_reads(stage):
    lines = stage.api.raw("/metrics").decode().splitlines()
    reads = ('resource="secrets"', "apiserver_request_total{")
    return [line for line in lines if all(part in line for part in reads) and 'verb="WATCH"' not in line]


def test_a_controller_is_shown_with_what_would_break_without_it(stage, operators, start_exporter):
    exporter = start_exporter()
    shown = run(
        "controllers", "careless/careless", "--duration=0", f"--kubeconfig={stage.cluster.admin_kubeconfig}"
    ).stdout
    losses = "2 widgets.careless.test could not be deleted", "creating widgets.careless.test would be blocked"
    assert all(loss in shown for loss in losses), shown
    page = f"{exporter.url}/controllers/careless/Deployment/careless"
    wait_for(lambda: all(loss in fetch(page).decode() for loss in losses), "the count on its page")


def test_a_crd_takes_its_objects_from_a_running_controller(stage, operators):
    [effect] = stage.ask("crd/widgets.keeper.test")["effects"]
    assert (effect["kind"], effect["objects"], effect["lasting"]) == ("informer_not_syncing", 2, True)


def test_under_the_default_role_it_says_what_it_could_not_read(stage, operators, default_role):
    blind = stage.ask("deployment/owned", "-n", "owned", kubeconfig=default_role)
    assert (blind["status"], blind["effects"]) == (2, [])
    assert [(gap["what"], gap["reason"]) for gap in blind["not_covered"]] == [("widgets.owned.test", "forbidden")]
    assert lasting(stage.ask("svc/careless", "-n", "careless", kubeconfig=default_role)) == {BLOCKING}
    assert stage.ask("configmap/settings", "-n", "keeper", kubeconfig=default_role)["status"] == 0


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ("deploy/onwed -n owned", "did you mean owned?"),
        ("deploy/owned", "did you mean -n owned?"),
        ("deploymnet/owned", "did you mean deployment?"),
        ("--release tiddy -n tidy", "did you mean tidy?"),
        ("widgets/one", "name one of them"),
        ("nodes -l pool=none", "no Node has the labels pool=none"),
    ],
)
def test_a_mistyped_name_is_an_error(stage, operators, arguments, hint):
    with pytest.raises(UsageError) as error:
        stage.ask(*arguments.split())
    assert hint in str(error.value)


def test_check_finds_what_was_foretold_and_nothing_else(stage, operators, answers):
    assert stage.check() == []
    stage.deleting = True
    for commands in answers["ordered"]["first_commands"]:
        for command in commands:
            stage.kubectl(*shlex.split(command)[1:])
    assert stage.ask(*CASES["ordered"][0])["status"] == 0
    # The order within one step is a race, which the stand-in operator must lose as a real one mostly does.
    for name in ("together", "filed"):
        stage.operators.remove(operators[name])
    for name, (arguments, _) in CASES.items():
        if "--release" in arguments:
            stage.helm("uninstall", name, "-n", name)
        else:
            stage.kubectl("delete", *arguments, "--wait=false")
    for name in ("careless", "tidy", "ordered", "together", "filed", "lenient", "owned"):
        wait_for(lambda name=name: not stage.pods(name), f"the pods of {name} to go")
    for operator in operators.values():
        operator.use()
    wait_for(lambda: not stage.api.exists(manifests.namespace("tenant-users")), "the tenant's namespace to go")
    wait_for(lambda: not stage.api.exists(manifests.namespace("together")), "the operator's namespace to go")

    findings = stage.check()
    # One check is too short to see a call fail, so that is tried here.
    with pytest.raises(ApiError, match="failed calling webhook"):
        stage.api.create(operators["careless"].widget("four"))
    foretold = {name: {UNAVAILABLE if one == BLOCKING else one for one in lasting(answers[name])} for name in CASES}
    found = {name: {UNAVAILABLE if one == BLOCKING else one for one in outline(findings, name)} for name in CASES}
    assert found == foretold | {"ordered": set()}
    assert all(any(outline([finding], name) for name in CASES) for finding in findings)


def test_an_aggregated_api_that_outlives_its_server_holds_its_own_namespace(stage):
    """Last, as the lab's APIServices never have a server, and so hold every namespace."""
    operator = Operator(stage, "metrics", finalizer=False).install().start()
    stage.api.create(manifests.service("metrics", "metrics", selector={"app": "metrics"}))
    api_service = manifests.dead_api_service("served.metrics.test")
    api_service["spec"]["service"] = {"namespace": "metrics", "name": "metrics"}
    stage.api.create(api_service)
    answer = stage.ask("namespace/metrics")
    assert lasting(answer) == {("api_group_unavailable", "apiservices"), ("namespace_stuck", "namespaces")}
    assert stage.ask("namespace/metrics", "apiservice/v1.served.metrics.test")["status"] == 0

    stage.api.delete(manifests.namespace(operator.name))
    wait_for(lambda: stage.api.get(manifests.namespace("metrics"))["status"].get("conditions"), "its first try")
    assert outline(one for one in stage.check() if "metrics" in one["object"]["name"]) == lasting(answer)
