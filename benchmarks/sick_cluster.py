"""A cluster in which much is wrong at once.

At full size: 2,000 namespaces (500 terminating), 20,000 terminating objects, 1,000 leases (200 expired), 100 webhooks
(30 broken, 40 with wildcard rules), 2,000 FailedCreate Events and 100 controllers that are killed for memory.
"""

import time

from benchmarks.etcd import Etcd, renamed
from lab import manifests
from lab.api import Json
from lab.cluster import Cluster
from lab.incidents.fleet import Fleet
from lab.leader import Leader

NAMESPACES = 2000
_WEBHOOKS = _CONTROLLERS = 100
# Twenty namespaces are made through the API, and then copied.
_PATTERN = 20


def stage(cluster: Cluster, share: float) -> None:
    for number in range(round(_WEBHOOKS * share)):
        _add_webhook(cluster, number)
    Fleet(cluster).add(round(_CONTROLLERS * share), failing=True)
    for number in range(_PATTERN):
        _add_namespace(cluster, number)
    etcd = Etcd(cluster)
    pattern = etcd.holding("sick-000")
    for copy in range(1, round(NAMESPACES * share / _PATTERN)):
        etcd.put(renamed(pattern, b"sick-000", b"sick-%03d" % copy))


def _add_webhook(cluster: Cluster, number: int) -> None:
    """Of each ten, the first three are broken, and the third to sixth catch everything."""
    name, place = f"hook-{number}", number % 10
    if place >= 3:
        cluster.api.create(manifests.service(name, "default"))
        cluster.api.create(manifests.endpoint_slice(name, "default"))
    target = manifests.service_client_config("default", name, ca=cluster.ca.pem)
    rule = manifests.rule("nothing")
    narrowing: Json = {}
    if 2 <= place < 6:
        rule = manifests.rule("*", "*", group="*") | {"scope": "Namespaced"}
        # Neither takes the requests that stage the pattern.
        chosen = [f"sick-{copy:03}-{number % _PATTERN:02}" for copy in range(1, 100)]
        selector = {"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "In", "values": chosen}]}
        conditions = [{"name": "one-user", "expression": "request.userInfo.username == 'nobody'"}]
        narrowing = {"matchConditions": conditions} if number // 10 % 2 else {"namespaceSelector": selector}
    cluster.api.create(manifests.webhook_configuration(name, f"{name}.example.com", target, rule, **narrowing))


def _add_namespace(cluster: Cluster, number: int) -> None:
    api, name = cluster.api, f"sick-000-{number:02}"
    namespace = api.create(manifests.namespace(name))
    held = [
        *(manifests.config_map(f"map-{n}", name) for n in range(5)),
        *(manifests.pod(f"pod-{n}", name) for n in range(4)),
        manifests.secret("secret", name, b"x"),
    ]
    for manifest in held:
        manifest["metadata"]["finalizers"] = [f"team-{number % 5}.example.com/{manifest['kind'].lower()}"]
        api.terminate(manifest)
    if number % 2:
        leader = Leader(api, name, "leader", duration=15 if number < 4 else 86400)
        leader.acquire()
        leader.abandon(600)
    api.create(manifests.deployment("web", name) | {"kind": "ReplicaSet"})
    api.create(
        manifests.manifest("v1", "Event", "web.1", name)
        | {
            "involvedObject": {"apiVersion": "apps/v1", "kind": "ReplicaSet", "namespace": name, "name": "web"},
            "type": "Warning",
            "reason": "FailedCreate",
            "lastTimestamp": manifests.timestamp(time.time(), whole=True),
            "message": f'Error creating: failed calling webhook "hook-{number % 3}.example.com": service not found',
        }
    )
    if number % 4 == 0:
        api.delete(namespace)
