"""etcd, kube-apiserver and, on request, the controller manager and scheduler: real programs on loopback."""

import base64
import itertools
import json
import secrets
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import ClassVar, Self

from lab import programs
from lab.api import Api, Json, fetch
from lab.pki import Authority
from lab.process import Process, free_port
from lab.waiting import wait_for

# The API server dials a webhook's ClusterIP, so this range keeps every such call on the machine.
SERVICE_RANGE = "127.77.0.0/16"
# The controller manager's others need nodes or clouds, and the node controller would evict the lab's pods.
CONTROLLERS = (
    "namespace,garbagecollector,deployment,replicaset,statefulset,job,serviceaccount,"
    "pvc-protection,clusterrole-aggregation"
)
_USERS = ("admin", "system:kube-controller-manager", "system:kube-scheduler")
# Two thirds of /metrics, which is most of a quiet API server's work. The exporter reads none of them.
WITHOUT_BULKY_METRICS = (
    "--disabled-metrics="
    "etcd_request_duration_seconds,apiserver_request_duration_seconds,apiserver_request_sli_duration_seconds,"
    "apiserver_watch_cache_read_wait_seconds,apiserver_request_body_size_bytes,apiserver_response_sizes,"
    "apiserver_watch_events_sizes,workqueue_queue_duration_seconds,workqueue_work_duration_seconds,"
    "apiserver_flowcontrol_priority_level_request_utilization,apiserver_flowcontrol_priority_level_seat_utilization"
)
# For whoever waits for a type's size. The default is a minute.
FRESH_SIZES = ("--etcd-count-metric-poll-period=15s",)


class ApiServer(Process):
    def __init__(self, command: Sequence[str | Path], log: Path, admin_token: str, ca: Authority) -> None:
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.api = Api(self.url, admin_token, ca.client_context())
        super().__init__([*command, f"--secure-port={self.port}"], log)

    def wait_ready(self) -> None:
        self.wait_until(lambda: self.api.raw("/readyz") and self.api.raw("/api/v1/namespaces/default"))


class Cluster:
    """Use as a context manager. Whatever is entered on `stack` stops with the cluster."""

    # For every API server. Tests run several at once and set this; benchmarks keep the defaults.
    common_flags: ClassVar[Sequence[str]] = ()

    def __init__(self, apiserver_flags: Sequence[str] = ()) -> None:
        self._apiserver_flags = [*self.common_flags, *apiserver_flags]
        self._serial = itertools.count(1)
        self.stack = ExitStack()
        self.ca = Authority()
        self.serving = self.ca.issue("kube-apiserver", ["127.0.0.1", "::1", "localhost", "kubernetes.default.svc"])
        self.tokens = {user: secrets.token_hex(16) for user in _USERS}

    def __enter__(self) -> Self:
        try:
            self.folder = Path(tempfile.mkdtemp(prefix="kube-vitals-lab-"))
            self.stack.callback(shutil.rmtree, self.folder, ignore_errors=True)
            self._write_credentials()
            self._start_etcd()
            self.apiserver = self.start_apiserver()
        except BaseException:
            self.stack.close()
            raise
        self.url = self.apiserver.url
        self.api = self.apiserver.api
        self.admin_kubeconfig = self.kubeconfig()
        return self

    def __exit__(self, *_: object) -> None:
        self.stack.close()

    def path(self, name: str) -> Path:
        """A file name in the cluster's folder that is not yet taken."""
        return self.folder / f"{next(self._serial)}-{name}"

    def kubeconfig(self, token: str | None = None, url: str | None = None) -> Path:
        server = {"server": url or self.url, "certificate-authority-data": base64.b64encode(self.ca.pem).decode()}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": server}],
            "users": [{"name": "lab", "user": {"token": token or self.tokens["admin"]}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
        }
        path = self.path("kubeconfig")
        path.touch(0o600)
        path.write_text(json.dumps(config))
        return path

    def client(self, token: str | None = None, url: str | None = None, user_agent: str = "lab") -> Api:
        api = Api(url or self.url, token or self.tokens["admin"], self.ca.client_context(), user_agent)
        return api.reconnecting() if url else api

    def token(self, namespace: str, service_account: str) -> str:
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{service_account}/token"
        return str(self.api.request(path, "POST", {"spec": {"expirationSeconds": 86400}})["status"]["token"])

    def service_account(self, name: str, rules: Sequence[Json]) -> str:
        """Create default/`name`, bound to a ClusterRole `name` with these rules, and return its token."""
        rbac = "rbac.authorization.k8s.io"
        account = {"name": name, "namespace": "default"}
        named = {"apiVersion": f"{rbac}/v1", "metadata": {"name": name}}
        self.api.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account})
        self.api.create({**named, "kind": "ClusterRole", "rules": list(rules)})
        role = {"apiGroup": rbac, "kind": "ClusterRole", "name": name}
        subjects = [{"kind": "ServiceAccount", **account}]
        self.api.create({**named, "kind": "ClusterRoleBinding", "roleRef": role, "subjects": subjects})
        return self.token("default", name)

    def install_crd(self, crd: Json) -> Json:
        """Create a CRD and wait until its stored version is served."""
        self.api.create(crd)
        spec = crd["spec"]
        version = next(version["name"] for version in spec["versions"] if version["storage"])
        path = f"/apis/{spec['group']}/{version}/{spec['names']['plural']}"
        wait_for(lambda: self.api.request(path), f"{path} to be served", interval=0.05)
        return crd

    def start_apiserver(self) -> ApiServer:
        """Start one more API server on the same etcd."""
        command = [
            programs.find("kube-apiserver"),
            f"--etcd-servers={self.etcd_url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--service-cluster-ip-range={SERVICE_RANGE}",
            "--authorization-mode=RBAC",
            # Lets pods be created before, or without, a controller manager.
            "--disable-admission-plugins=ServiceAccount",
            "--service-account-issuer=https://127.0.0.1",
            f"--service-account-key-file={self.folder}/accounts.key",
            f"--service-account-signing-key-file={self.folder}/accounts.key",
            f"--token-auth-file={self.folder}/tokens.csv",
            f"--client-ca-file={self.ca_file}",
            f"--tls-cert-file={self.folder}/serving.crt",
            f"--tls-private-key-file={self.folder}/serving.key",
            *self._apiserver_flags,
        ]
        server = ApiServer(command, self.path("apiserver.log"), self.tokens["admin"], self.ca)
        self.stack.enter_context(server)
        server.wait_ready()
        return server

    def start_controller_manager(
        self, *flags: str, controllers: str = CONTROLLERS, url: str | None = None, token: str | None = None
    ) -> Process:
        """Start it, optionally through a proxy at `url` or as another user. This does not wait for leadership."""
        return self._start_component("kube-controller-manager", [f"--controllers={controllers}", *flags], url, token)

    def start_scheduler(self, *flags: str, url: str | None = None) -> Process:
        return self._start_component("kube-scheduler", flags, url, None)

    def _start_component(self, name: str, flags: Sequence[str], url: str | None, token: str | None) -> Process:
        kubeconfig = self.kubeconfig(token or self.tokens[f"system:{name}"], url)
        command = [programs.find(name), f"--kubeconfig={kubeconfig}", "--secure-port=0", *flags]
        return self.stack.enter_context(Process(command, self.path(f"{name}.log")))

    def _write_credentials(self) -> None:
        self.ca_file = self.folder / "ca.crt"
        self.ca_file.write_bytes(self.ca.pem)
        self.serving.write(self.folder / "serving")
        self.ca.issue("accounts").write(self.folder / "accounts")
        rows = (f'{token},{user},{user},"system:masters"\n' for user, token in self.tokens.items())
        (self.folder / "tokens.csv").write_text("".join(rows))

    def _start_etcd(self) -> None:
        self.etcd_url, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        command = [
            programs.find("etcd"),
            f"--data-dir={self.folder}/etcd",
            f"--listen-client-urls={self.etcd_url}",
            f"--advertise-client-urls={self.etcd_url}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",
            "--quota-backend-bytes=8000000000",
        ]
        self.etcd = self.stack.enter_context(Process(command, self.path("etcd.log")))
        self.etcd.wait_until(lambda: fetch(f"{self.etcd_url}/health"))
