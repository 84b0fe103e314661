"""The command line, manifests, Helm's annotations, and how an answer is printed."""

import json

import pytest

from kube_vitals import flags
from kube_vitals.engine.commands import Kubectl
from kube_vitals.impact import manifests, names
from kube_vitals.impact.effects import Answer
from kube_vitals.impact.flags import question_of
from kube_vitals.impact.inventory import Inventory
from kube_vitals.impact.release import Release
from kube_vitals.impact.watch.metadata import InventoryCodec
from kube_vitals.model.errors import UsageError
from kube_vitals.model.resources import Discovery, ResourceType, ServedType
from kube_vitals.outputs import impact
from kube_vitals.settings import Settings
from lab.exporter import run
from lab.process import free_port
from tests.impact.scenes import ref

OWNED = {"meta.helm.sh/release-name": "keda", "meta.helm.sh/release-namespace": "keda"}


@pytest.mark.parametrize(
    ("words", "error"),
    [
        (["worker-1"], "is not TYPE/NAME"),
        (["node/"], "is not TYPE/NAME"),
        (["deployment/ops/acme"], "is not TYPE/NAME"),
        (["--release", ""], "--release is empty"),
        (["nodes", "-l", ""], "--selector is empty"),
        (["node/a", "-l", "x=y"], "one type and no name"),
        (["node/a", "--release", "x"], "one step"),
        (["--lost"], "needs nodes"),
        (["-n", "shop"], "namespace/shop"),
        (["pod/a", "-n", "../x"], "not a namespace's name"),
    ],
)
def test_bad_arguments(words, error):
    with pytest.raises(UsageError, match=error):
        question_of(vars(flags.parser().parse_args(["impact", *words])))


@pytest.mark.parametrize(
    ("name", "group"),
    [("nodes", ""), ("Node", ""), ("no", ""), ("nodes.disk.io", "disk.io"), ("node.v1.disk.io", "disk.io")],
)
def test_a_type_by_any_of_its_names(name, group):
    served = [ServedType(ResourceType(own, "nodes"), "v1", False, "Node", ("no",)) for own in ("disk.io", "")]
    assert names.served_as(Discovery({one.type: one for one in served}, {}), name).type.group == group


def test_manifests_come_as_documents_lists_or_json():
    one = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "a"}}
    listed = json.dumps({"kind": "List", "items": [one, one]}, indent="\t")
    assert manifests.parse(listed.encode()) == [("apps", "Deployment", "", "a")] * 2
    written = b"---\n# nothing\n---\napiVersion: v1\nkind: Pod\nmetadata: {name: 1, namespace: no}\nenum:\n- =\n"
    assert manifests.parse(written) == [("", "Pod", "no", "1")]


@pytest.mark.parametrize(
    "content", [b"data:\n  key: [hunter2", b"hunter2", b"kind: Secret\ndata: hunter2", b"\0hunter2"]
)
def test_an_error_never_quotes_a_manifest(content):
    with pytest.raises(ValueError, match=r"not valid YAML|lacks") as error:
        manifests.parse(content)
    assert "hunter2" not in str(error.value)


def test_a_release_is_what_helm_annotated_and_does_not_keep():
    release = Release("keda", "keda")
    for text, annotations, owned in (
        ("deployments.apps keda/operator", OWNED, False),
        ("replicasets.apps keda/copy", OWNED, True),
        ("services keda/kept", OWNED | {"helm.sh/resource-policy": "keep"}, False),
        ("services other/namesake", OWNED | {"meta.helm.sh/release-namespace": "other"}, False),
        ("jobs.batch keda/cleanup", {"helm.sh/hook": "pre-delete"}, False),
    ):
        release.observe(ref(text), annotations, {}, owned)
    step = release.step(all_read=True)
    assert step.objects == {ref("deployments.apps keda/operator")}
    assert "jobs.batch keda/cleanup is part of a delete hook" in step.caveats[0].detail


def test_an_api_that_answers_only_in_json_is_read_too():
    inventory, release, widget = Inventory(), Release("keda", "keda"), ref("widgets.acme.io shop/a")
    annotations = OWNED | {"kube-vitals/ignore": "true"}
    item = {"metadata": {"name": "a", "namespace": "shop", "annotations": annotations, "finalizers": ["acme.io/x"]}}
    body = json.dumps({"metadata": {}, "items": [item]}).encode()
    InventoryCodec(widget.type, inventory, release.observe).page("application/json", body)
    assert (list(inventory.rows), [hold.names for hold in inventory.holds]) == ([widget], [["a"]])


def test_names_from_the_cluster_stay_text(sketch):
    sketch.operator()
    sketch.put("widgets.acme.io shop/$(x)\x1b[2J", "acme.io/cleanup")
    printed = impact.as_text(Answer([sketch.delete("deployments.apps ops/acme")], [], True), Kubectl(Settings()))
    assert "\x1b" not in printed and "kubectl delete widgets.acme.io '$(x)" in printed


def test_an_unreachable_cluster_is_never_harmless(tmp_path):
    config = {
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a"}}],
        "clusters": [{"name": "a", "cluster": {"server": f"http://127.0.0.1:{free_port()}"}}],
    }
    (tmp_path / "config").write_text(json.dumps(config))
    done = run("impact", "node/a", "-o", "json", f"--kubeconfig={tmp_path}/config")
    assert (done.returncode, json.loads(done.stdout)["not_covered"][0]["what"]) == (2, "the whole cluster")


def test_a_lock_that_stays_behind_is_named_in_a_harmless_steps_one_line(sketch):
    operator = sketch.operator()
    sketch.world.lock("ops/leader", holder=f"{operator.pod_name}_1")
    sketch.world.controllers.rejoin()
    answer = Answer([sketch.delete("deployments.apps ops/acme")], [], True)
    [line] = impact.as_text(answer, Kubectl(Settings())).splitlines()
    assert answer.status == 0 and line.endswith("show as expired until you delete them: ops/leader.")
    assert sketch.delete("namespaces ops").notes == []
