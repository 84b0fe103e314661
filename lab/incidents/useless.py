"""Controllers that run and do no good: their work fails, they fight, or they loop."""

import itertools
import time
from collections.abc import Callable, Sequence

from lab import manifests
from lab.api import Api, Json, object_path
from lab.background import Repeater
from lab.cluster import Cluster
from lab.incidents.controllers import Operator, rule
from lab.node import Node

EXPIRED = "CredentialsExpired"
FAILING_CONTROLLER = "dns-operator"
FOUGHT_OVER = "checkout"


def acting_as(cluster: Cluster, operator: Operator, manager: str = "") -> Api:
    """A client with its account. The field manager is the user agent's name."""
    return cluster.client(cluster.token(operator.namespace, operator.name), user_agent=manager or operator.name)


def set_condition(api: Api, manifest: Json, type_: str, status: str, reason: str, message: str = "") -> None:
    changed = manifests.timestamp(time.time(), whole=True)
    condition = {"type": type_, "status": status, "reason": reason, "message": message, "lastTransitionTime": changed}
    observed = {"observedGeneration": api.get(manifest)["metadata"]["generation"]}
    api.request(f"{object_path(manifest)}/status", "PATCH", {"status": {"conditions": [condition | observed]}})


def warner(api: Api, subjects: Sequence[Json], source: str, reason: str, message: str) -> Callable[[], None]:
    """Each call records the Warning on every subject once more, as a recorder does."""
    counts, first = itertools.count(1), manifests.timestamp(time.time(), whole=True)

    def warn() -> None:
        latest = {"count": next(counts), "lastTimestamp": manifests.timestamp(time.time(), whole=True)}
        for subject in subjects:
            place = {key: subject["metadata"][key] for key in ("namespace", "name")}
            event = manifests.manifest("v1", "Event", f"{place['name']}.{reason.lower()}", place["namespace"])
            if latest["count"] != 1:
                api.patch(event, latest)
                continue
            involved = {"apiVersion": subject["apiVersion"], "kind": subject["kind"], **place}
            words = {"type": "Warning", "reason": reason, "message": message, "source": {"component": source}}
            api.create(event | words | latest | {"involvedObject": involved, "firstTimestamp": first})

    return warn


def child_of(owner: Json, name: str) -> Json:
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {k: owner["metadata"][k] for k in ("name", "uid")}
    return manifests.config_map(name, owner["metadata"]["namespace"], ownerReferences=[reference])


def ready_widgets(cluster: Cluster, operator: Operator, namespaces: Sequence[str], each: int) -> list[Json]:
    api, widgets = acting_as(cluster, operator), []
    for namespace, number in itertools.product(namespaces, range(each)):
        widget = manifests.manifest(f"{operator.group}/v1", "Widget", f"widget-{number}", namespace)
        widgets.append(cluster.api.create(widget | {"spec": {"size": 1}}))
        set_condition(api, widget, "Ready", "True", "Succeeded")
    return widgets


def expired_credentials(cluster: Cluster, node: Node) -> Operator:
    """All six of its objects, in three namespaces, turn from Ready to one error."""
    operator = Operator(cluster, node, FAILING_CONTROLLER)
    operator.install_type()
    operator.run()
    teams = [f"team-{name}" for name in "abc"]
    for team in teams:
        cluster.api.create(manifests.namespace(team))
    widgets, api = ready_widgets(cluster, operator, teams, 2), acting_as(cluster, operator)
    message = "the provider answered 401: the token has expired"
    for widget in widgets:
        set_condition(api, widget, "Ready", "False", EXPIRED, message)
    warner(cluster.api, widgets, operator.name, EXPIRED, message)()
    return operator


def fight_over_replicas(cluster: Cluster, node: Node, pause: float = 2) -> Json:
    """A GitOps tool keeps restoring one replica, and an autoscaler two."""
    gitops = Operator(cluster, node, "gitops", rule("apps", "deployments"))
    autoscaler = Operator(cluster, node, "autoscaler", rule("apps", "deployments/scale"))
    gitops.run()
    autoscaler.run()
    deployment = cluster.api.create(manifests.deployment(FOUGHT_OVER, "default"))
    applying, scaling = acting_as(cluster, gitops, "gitops-controller"), acting_as(cluster, autoscaler)
    blows = itertools.cycle(((scaling, "/scale", 2), (applying, "", 1)))

    def strike() -> None:
        api, part, replicas = next(blows)
        api.request(object_path(deployment) + part, "PATCH", {"spec": {"replicas": replicas}})

    cluster.stack.enter_context(Repeater(strike, pause))
    return deployment
