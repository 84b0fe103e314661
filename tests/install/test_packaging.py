"""Installed copies, run from outside the checkout.

To stay quick and offline, dependencies are linked in from this environment, but only those that the package declares.
"""

import importlib.metadata
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from lab import manifests, programs
from lab.api import fetch
from lab.exporter import Scrape
from lab.helm import ROOT
from lab.process import Process, free_port


def call(*command, cwd=None):
    subprocess.run(command, cwd=cwd, check=True)


def dependencies(distribution):
    """Everything that installing `distribution` without extras would bring, by name."""
    found, waiting = {}, [distribution]
    while waiting:
        for requirement in map(Requirement, waiting.pop().requires or ()):
            name = canonicalize_name(requirement.name)
            if name not in found and (not requirement.marker or requirement.marker.evaluate({"extra": ""})):
                found[name] = importlib.metadata.distribution(name)
                assert requirement.specifier.contains(found[name].version)
                waiting.append(found[name])
    return found


@pytest.fixture
def source(tmp_path):
    """A copy of just what the image is built from."""
    copy = tmp_path / "source"
    copy.mkdir()
    for line in (ROOT / ".dockerignore").read_text().splitlines():
        if line.startswith("!") and (path := ROOT / line[1:]).is_dir():
            shutil.copytree(path, copy / path.name, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"))
        elif line.startswith("!"):
            shutil.copy(path, copy)
    return copy


def wheel(source):
    call(sys.executable, "-m", "build", "--no-isolation", source)  # by way of the source distribution
    return next(source.glob("dist/*.whl"))


def git_url(source):
    shutil.copy(ROOT / ".gitignore", source)
    for command in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message=Snapshot"]):
        call("git", "-c", "user.name=lab", "-c", "user.email=lab@localhost", *command, cwd=source)
    return f"git+{source.as_uri()}"


def installed_from(requirement, prefix):
    """The command `kube-vitals`, in a new environment."""
    pip = (sys.executable, "-m", "pip", "--disable-pip-version-check")
    offline = ("--no-index", "--no-deps", "--no-cache-dir")
    call(*pip, "wheel", *offline, "--no-build-isolation", f"--wheel-dir={prefix}-wheels", requirement)
    venv.create(prefix, symlinks=True)
    call(*pip, f"--python={prefix}/bin/python", "install", *offline, *Path(f"{prefix}-wheels").glob("*.whl"))
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": prefix}))
    (ours,) = importlib.metadata.distributions(path=[str(packages)])
    for dependency in dependencies(ours).values():
        for name in {file.parts[0] for file in dependency.files} - {"..", "__pycache__"}:
            (packages / name).symlink_to(dependency.locate_file(name))
    return prefix / "bin/kube-vitals"


@pytest.fixture(scope="module")
def stuck(cluster):
    held = manifests.config_map("held-for-packaging", finalizers=["lab.example/hold"])
    cluster.api.create(held)
    cluster.api.delete(held)
    return held["metadata"]["name"]


@pytest.mark.parametrize("form", [wheel, git_url])
def test_an_installed_copy_serves_and_checks(cluster, stuck, source, tmp_path, monkeypatch, form):
    command = installed_from(form(source), tmp_path / "environment")
    shutil.rmtree(source)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("KUBECONFIG", str(cluster.admin_kubeconfig))
    address = f"127.0.0.1:{free_port()}"

    with Process([command, "serve", f"--web.listen-address={address}"], tmp_path / "log") as server:
        server.wait_until(lambda: Scrape(fetch(f"http://{address}/metrics").decode()).value("finalizer_objects") == 1)
        assert b"kube-vitals" in fetch(f"http://{address}/")
        assert b'id="kubevitalsleaseexpired"' in fetch(f"http://{address}/runbooks")
        assert server.terminate() == 0

    as_plugin = [programs.find("kubectl"), "vitals", "check", "--duration=3s", "--stuck-after=1s"]
    monkeypatch.setenv("PATH", str(command.parent))
    check = subprocess.run(as_plugin, capture_output=True, text=True)
    assert (check.returncode, stuck in check.stdout) == (1, True), check.stderr


def test_every_dependency_of_the_image_is_pinned():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pinned = {canonicalize_name(line.partition("==")[0]) for line in lines if "==" in line}
    assert {"setuptools", *dependencies(importlib.metadata.distribution("kube-vitals"))} <= pinned
