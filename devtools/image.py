"""Build the container image, and run it against the lab as the chart's pod would run.

Variables: IMAGE (the tag), BASE_IMAGE, and ENGINE (docker or buildah; by default whichever works here).
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import psutil

from kube_vitals import __version__
from lab import manifests
from lab.api import fetch
from lab.cluster import Cluster
from lab.exporter import Scrape
from lab.helm import CHART, ROOT, helm
from lab.process import Process, free_port
from lab.waiting import wait_for

IMAGE = os.environ.get("IMAGE") or f"kube-vitals:{__version__}"
# In the image /var/run is a link to /run. Given the link, buildah's chroot isolation would follow it out to the host.
_SERVICE_ACCOUNT = "/run/secrets/kubernetes.io/serviceaccount"


class ImageError(Exception):
    pass


def engine() -> str:
    if chosen := os.environ.get("ENGINE"):
        if chosen not in ("docker", "buildah") or not shutil.which(chosen):
            raise ImageError(f"ENGINE is {chosen!r}; it must be docker or buildah, and installed")
        return chosen
    if shutil.which("docker") and not subprocess.run(["docker", "info"], capture_output=True, check=False).returncode:
        return "docker"
    if shutil.which("buildah"):
        return "buildah"
    raise ImageError("found neither a running Docker engine nor buildah; start one, or `apt-get install buildah`")


def build(flags: list[str]) -> None:
    """`flags` go to the engine: --platform=linux/amd64, say."""
    base = [f"--build-arg=BASE_IMAGE={os.environ['BASE_IMAGE']}"] if os.environ.get("BASE_IMAGE") else []
    subprocess.run([engine(), "build", *base, *flags, f"--tag={IMAGE}", ROOT], check=True)
    print(f"Built {IMAGE}")


@contextmanager
def _container(account: Path, env: Mapping[str, str]) -> Iterator[list[str]]:
    """The command that runs the image's entry point on this machine's network."""
    options = ["--network=host", "--cap-drop=ALL", f"--volume={account}:{_SERVICE_ACCOUNT}:ro"]
    options += [f"--env={name}={value}" for name, value in env.items()]
    if engine() == "docker":
        name = f"kube-vitals-check-{os.getpid()}"
        try:
            yield ["docker", "run", "--rm", "--pull=never", f"--name={name}", "--read-only", *options, IMAGE]
        finally:
            subprocess.run(["docker", "rm", "--force", name], capture_output=True, check=False)
        return
    name = subprocess.check_output(["buildah", "from", "--pull-never", IMAGE], text=True).strip()
    try:
        config = json.loads(subprocess.check_output(["buildah", "inspect", name]))["OCIv1"]["config"]
        # buildah has no --read-only. This closes the folders that a user other than root could write to.
        closed = [f"--volume={account.parent / 'empty'}:{folder}:ro" for folder in ("/tmp", "/var/tmp")]
        yield ["buildah", "run", *options, *closed, name, "--", *config["Entrypoint"]]
    finally:
        subprocess.run(["buildah", "rm", name], stdout=subprocess.DEVNULL, check=False)


def _install(cluster: Cluster) -> tuple[Path, list[str]]:
    """Install the chart, and return the folder that a kubelet would mount and the pod's arguments."""
    helm("install", "kube-vitals", CHART, "--namespace=default", f"--kubeconfig={cluster.admin_kubeconfig}")
    account = cluster.folder / "serviceaccount"
    for folder in (account, cluster.folder / "empty"):
        folder.mkdir()
        folder.chmod(0o755)
    for name, content in (("token", cluster.token("default", "kube-vitals").encode()), ("ca.crt", cluster.ca.pem)):
        (account / name).write_bytes(content)
        (account / name).chmod(0o644)
    deployment = cluster.api.get(manifests.manifest("apps/v1", "Deployment", "kube-vitals", "default"))
    return account, deployment["spec"]["template"]["spec"]["containers"][0]["args"]


def _listener(port: int) -> psutil.Process | None:
    """The process behind `port`, unless it belongs to a user whose processes we may not inspect."""
    listening = (found for found in psutil.net_connections("tcp4") if found.status == psutil.CONN_LISTEN)
    owners = (found.pid for found in listening if found.laddr == ("127.0.0.1", port))
    return next((psutil.Process(pid) for pid in owners if pid), None)


def check() -> None:
    with Cluster() as cluster:
        account, arguments = _install(cluster)
        stuck = manifests.config_map("stuck", finalizers=["lab.example/hold"])
        cluster.api.create(stuck)
        cluster.api.delete(stuck)
        env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(cluster.apiserver.port)}
        port = free_port()
        arguments = [argument.replace("=:8080", f"=127.0.0.1:{port}") for argument in arguments]

        def scrape() -> Scrape:
            return Scrape(fetch(f"http://127.0.0.1:{port}/metrics").decode())

        with _container(account, env) as command, Process([*command, *arguments], cluster.path("pod.log")) as pod:
            pod.wait_until(lambda: fetch(f"http://127.0.0.1:{port}/readyz"))
            server = _listener(port)
            try:
                wait_for(lambda: scrape().value("finalizer_objects", resource="configmaps"), "the stuck ConfigMap")
                wait_for(lambda: all(up for _, up in scrape().series("input_up")), "every input to be up")
                if server and server.uids().effective == 0:
                    raise ImageError("the image runs as root")
            finally:
                # Like a kubelet, signal the exporter itself: buildah would not pass the signal on.
                (server or pod.popen).terminate()
            if status := pod.popen.wait(20):
                raise ImageError(f"the exporter ended with {status} on SIGTERM:\n{pod.output()[-3000:]}")
    print(f"{IMAGE} ran with the chart's arguments and service account, found a stuck finalizer, and stopped cleanly")


def main(arguments: list[str]) -> None:
    match arguments:
        case ["build", *flags]:
            build(flags)
        case ["check"]:
            check()
        case _:
            raise ImageError("usage: python -m devtools.image build [ENGINE FLAG...] | check")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (ImageError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
