"""Find the real programs that the lab runs, fetching them on first use.

Order of search: the variable LAB_<NAME>, the cache, a fetch, then PATH.
"""

import asyncio
import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lab import apt

KUBERNETES_VERSION = os.environ.get("LAB_KUBERNETES_VERSION", "1.34.3")
KUBERNETES_MINOR = int(KUBERNETES_VERSION.split(".")[1])
CACHE = Path(
    os.environ.get("LAB_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kube-vitals-lab"
)

# Streaming lists need etcd 3.5.13 or later, which older releases lack. Go programs run across releases.
_RECENT_SUITE = {"debian": "trixie", "ubuntu": "resolute"}


class MissingProgramError(Exception):
    pass


@dataclass(frozen=True)
class _Bundle:
    name: str
    fetch: Callable[[Path], None]
    programs: dict[str, str]
    hint: str


def _from_conda(*specs: str) -> Callable[[Path], None]:
    async def install(into: Path) -> None:
        import rattler

        records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, into, cache_dir=CACHE / "conda-packages", show_progress=sys.stderr.isatty())

    def fetch(into: Path) -> None:
        try:
            asyncio.run(install(into))
        except Exception as error:  # rattler's errors share no base class
            raise apt.FetchError(str(error)) from error

    return fetch


def _fetch_servers(into: Path) -> None:
    family, codename = apt.distribution()
    packages = ["etcd-server", "prometheus", "prometheus-alertmanager"]
    try:
        apt.unpack([*packages, "promtool"], _RECENT_SUITE[family], into)
    except apt.FetchError as error:
        print(f"Using {codename}'s older builds, as {_RECENT_SUITE[family]}'s cannot be had: {error}", file=sys.stderr)
        apt.unpack(packages, codename, into)
        if not (into / "usr/bin/promtool").exists():  # only later releases split it off
            apt.unpack(["promtool"], codename, into)


def _fetch_jsonnet(into: Path) -> None:
    apt.unpack(["jsonnet"], apt.distribution()[1], into)


def _library_path(root: Path) -> str:
    return ":".join(sorted({str(path.parent) for path in root.rglob("*.so*")}))


def browser_library_path() -> str:
    """The LD_LIBRARY_PATH that Playwright needs on a minimal machine."""
    find("chromium")
    return _library_path(CACHE / "browser")


def _fetch_browser(into: Path) -> None:
    family, codename = apt.distribution()
    launcher = into / "chromium"
    # Playwright's own Node.js needs libatomic.
    common = ["libatomic1", "fonts-dejavu-core"]
    if family == "debian":
        packages = ["chromium-headless-shell", "chromium-common", *common]
        apt.unpack(packages, codename, into, with_libraries=True)
        binary = into / "usr/lib/chromium/chromium-headless-shell"
    else:
        # Ubuntu packages Chromium only as a snap, so take Playwright's build and Ubuntu's libraries for it.
        libraries = ["libnss3", "libgbm1", "libxcomposite1", "libxdamage1", "libxrandr2", "libxkbcommon0"]
        apt.unpack([*libraries, "at-spi2-core", "alsa-utils", *common], codename, into, with_libraries=True)
        command = [sys.executable, "-m", "playwright", "install", "--only-shell", "chromium"]
        environment = {**os.environ, "PLAYWRIGHT_BROWSERS_PATH": str(into), "LD_LIBRARY_PATH": _library_path(into)}
        if subprocess.run(command, env=environment, check=False).returncode:
            raise apt.FetchError("playwright could not download Chromium")
        binary = next(path for path in into.rglob("*headless?shell") if path.is_file())
    folders = _library_path(into)
    (into / "fonts.conf").write_text(f"<fontconfig><dir>{into}/usr/share/fonts</dir></fontconfig>\n")
    launcher.write_text(
        f'#!/bin/sh\nLD_LIBRARY_PATH="{folders}" FONTCONFIG_FILE="{into}/fonts.conf" exec "{binary}" "$@"\n'
    )
    launcher.chmod(0o755)


_BUNDLES = (
    _Bundle(
        f"kubernetes-{KUBERNETES_VERSION}",
        _from_conda(f"kubernetes-server =={KUBERNETES_VERSION}", f"kubernetes-client =={KUBERNETES_VERSION}"),
        {name: f"bin/{name}" for name in ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")},
        f"conda install -c conda-forge kubernetes-server={KUBERNETES_VERSION} kubernetes-client={KUBERNETES_VERSION}",
    ),
    _Bundle(
        "servers",
        _fetch_servers,
        {
            **{name: f"usr/bin/{name}" for name in ("etcd", "prometheus", "promtool", "amtool")},
            "alertmanager": "usr/bin/prometheus-alertmanager",
        },
        "apt-get install etcd-server prometheus promtool prometheus-alertmanager",
    ),
    _Bundle(
        "jsonnet",
        _fetch_jsonnet,
        {name: f"usr/bin/{name}" for name in ("jsonnet", "jsonnetfmt")},
        "apt-get install jsonnet",
    ),
    _Bundle(
        "helm-4.2",
        _from_conda("kubernetes-helm 4.2.*"),
        {"helm": "bin/helm"},
        "conda install -c conda-forge kubernetes-helm",
    ),
    _Bundle(
        "actionlint-1.7",
        _from_conda("actionlint 1.7.*"),
        {"actionlint": "bin/actionlint"},
        "conda install -c conda-forge actionlint",
    ),
    _Bundle("browser", _fetch_browser, {"chromium": "chromium"}, "apt-get install chromium"),
)


@cache
def find(program: str) -> str:
    """The path of `program`. A missing one is an error that says how to install it."""
    variable = "LAB_" + program.upper().replace("-", "_")
    if override := os.environ.get(variable):
        return override
    bundle = next(bundle for bundle in _BUNDLES if program in bundle.programs)
    try:
        return str(_fetched(bundle) / bundle.programs[program])
    except apt.FetchError as error:
        if on_path := shutil.which(program):
            return on_path
        raise MissingProgramError(
            f"{program} could not be fetched ({error}). Install it with `{bundle.hint}`, or set {variable} to its path."
        ) from error


def _fetched(bundle: _Bundle) -> Path:
    folder = CACHE / bundle.name
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{bundle.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # parallel test workers share the cache
        if not (folder / ".complete").exists():
            print(f"Fetching {', '.join(bundle.programs)} into {folder}", file=sys.stderr, flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            bundle.fetch(folder)
            (folder / ".complete").touch()
    return folder


def main(names: list[str]) -> None:
    """Print the path of each named program; with no names, fetch them all."""
    try:
        for name in names:
            print(find(name))
        if not names:
            for bundle in _BUNDLES:
                find(next(iter(bundle.programs)))
    except MissingProgramError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(sys.argv[1:])
