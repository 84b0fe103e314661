"""Fill a lab cluster. One namespace is made through the API; the others, for speed, are copies of it inside etcd."""

import os
import time
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from benchmarks.etcd import Etcd
from lab import manifests
from lab.api import Json
from lab.cluster import Cluster
from lab.leader import Leader

OBJECTS_PER_NAMESPACE = 1000
TERMINATING_PER_NAMESPACE = 10
TERMINATING_PODS_PER_NAMESPACE = 5
CRDS = 50
CONTROLLERS = 100
_FINALIZER = "bench.example.com/hold"
_REVISION_MARK = b"revision-00000000"


def _namespace(number: int) -> str:
    """All of one length, since the stored protobuf holds lengths."""
    return f"load-{number:04}"


def _crd(number: int) -> Json:
    return manifests.crd(f"Kind{number:03}", f"group{number // 10:02}.bench.example.com")


def _container(name: str) -> Json:
    probe = {"httpGet": {"path": "/healthz", "port": 8080}, "periodSeconds": 10}
    return {
        "name": name,
        "image": f"example.com/shop/{name}:1.2.3",
        "args": ["--log-level=info", "--port=8080"],
        "env": [{"name": f"SETTING_{number}", "value": f"value-{number}"} for number in range(8)],
        "ports": [{"name": name[:10], "containerPort": 8080}],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
        "livenessProbe": probe,
        "readinessProbe": probe,
        "volumeMounts": [{"name": "config", "mountPath": "/etc/app"}],
    }


def _template() -> Iterator[Json]:
    """500 pods, 200 ConfigMaps, 200 Secrets of 4 kB and 100 custom resources. One in a hundred has a finalizer."""
    where = _namespace(0)
    volumes = [{"name": "config", "configMap": {"name": "config"}}]
    pod_spec = {"containers": [_container("app"), _container("sidecar")], "volumes": volumes}
    made = [manifests.pod(f"pod-{number}", where, pod_spec) for number in range(500)]
    made += [manifests.config_map(f"map-{n}", where) | {"data": {"app.yaml": "key: value\n" * 50}} for n in range(200)]
    made += [manifests.secret(f"secret-{number}", where, os.urandom(4000)) for number in range(200)]
    for number in range(100):
        spec = _crd(number % CRDS)["spec"]
        resource = manifests.manifest(f"{spec['group']}/v1", spec["names"]["kind"], f"custom-{number}", where)
        made.append(resource | {"spec": {f"field{n}": n for n in range(20)}})
    for number, manifest in enumerate(made):
        manifest["metadata"] |= {
            "labels": {f"app.kubernetes.io/{key}": f"shop-{key}" for key in ("name", "instance", "version", "part-of")},
            "annotations": {"example.com/revision": _REVISION_MARK.decode(), "example.com/note": "x" * 200},
            "finalizers": [] if number % 100 else [_FINALIZER],
        }
        yield manifest


class Workload:
    def __init__(self, cluster: Cluster) -> None:
        self.namespaces = 1
        self._cluster = cluster
        self._crds = 0
        self._revision = 0
        self._etcd = Etcd(cluster)
        self.install_crds(CRDS)
        cluster.api.create(manifests.namespace(_namespace(0)))
        with ThreadPoolExecutor(4) as pool:
            self._uids = list(pool.map(self._create, _template()))
        self._stored = self._etcd.holding(f"/{_namespace(0)}/")

    def install_crds(self, total: int) -> None:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self._cluster.install_crd, map(_crd, range(self._crds, total))))
        self._crds = total

    def grow_to(self, objects: int) -> None:
        uids = {key: next(uid for uid in self._uids if uid in value) for key, value in self._stored}
        original = _namespace(0).encode()
        for number in range(self.namespaces, objects // OBJECTS_PER_NAMESPACE):
            name = self._cluster.api.create(manifests.namespace(_namespace(number)))["metadata"]["name"].encode()
            copies = [
                (
                    key.replace(original, name),
                    value.replace(original, name).replace(uids[key], str(uuid.uuid4()).encode()),
                )
                for key, value in self._stored
            ]
            self._etcd.put(copies)
            self.namespaces += 1

    def start_teardown(self, objects: int) -> list[bytes]:
        """Add copies of a terminating pod, a hundred to a namespace, and return their keys."""
        key, value = next(pair for pair in self._stored if pair[0].endswith(b"/pod-0"))
        uid, original = next(uid for uid in self._uids if uid in value), _namespace(0).encode()
        keys = []
        for number in range(objects):
            namespace, name = b"down-%04d" % (number // 100), b"p-%03d" % (number % 100)
            keys.append(key.replace(original, namespace).replace(b"pod-0", name))
            copy = value.replace(original, namespace).replace(b"pod-0", name).replace(uid, str(uuid.uuid4()).encode())
            # One by one: a watch that resumes within a transaction would miss the rest of it.
            self._etcd.put([(keys[-1], copy)])
        return keys

    def finish_teardown(self, keys: Sequence[bytes]) -> None:
        for key in keys:
            self._etcd.delete(key)

    def update_pods(self, events: int, per_second: float) -> None:
        """Written straight to etcd, so that the API server's CPU shows the watches and not the writes."""
        pods = [(key, value) for key, value in self._stored if key.startswith(b"/registry/pods/")]
        started = time.monotonic()
        for number in range(events):
            self._revision += 1
            key, value = pods[number % len(pods)]
            self._etcd.put([(key, value.replace(_REVISION_MARK, b"revision-%08d" % self._revision))])
            time.sleep(max(0, started + number / per_second - time.monotonic()))

    @contextmanager
    def leases_and_webhooks(self, leases: int, webhooks: int) -> Iterator[None]:
        api, made = self._cluster.api, []
        for number in range(leases):
            leader = Leader(api, "default", f"controller-{number}", duration=86400)
            leader.acquire()
            made.append(leader.lock)
        for name in (f"hook-{number}" for number in range(webhooks)):
            target = manifests.service_client_config("default", name, ca=self._cluster.ca.pem)
            webhook = manifests.webhook_configuration(name, f"{name}.example.com", target, manifests.rule("nothing"))
            made += map(
                api.create, (manifests.service(name, "default"), manifests.endpoint_slice(name, "default"), webhook)
            )
        yield
        for manifest in made:
            api.delete(manifest)

    def _create(self, manifest: Json) -> bytes:
        created = self._cluster.api.create(manifest)
        if manifest["metadata"]["finalizers"]:
            self._cluster.api.delete(manifest)
        return str(created["metadata"]["uid"]).encode()
