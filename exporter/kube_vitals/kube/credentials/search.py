"""Where to look: --kubeconfig, then $KUBECONFIG, then the pod's service account, then ~/.kube/config."""

import os
from pathlib import Path

from kube_vitals.kube.credentials import describe
from kube_vitals.kube.credentials.profile import CredentialsError, Profile

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


def locate(kubeconfig: str | None, context: str | None) -> Profile:
    if kubeconfig:
        paths = [kubeconfig] if _exists(kubeconfig) else _split(kubeconfig)
        return _read([_expand(path) for path in paths], context)
    if listed := _split(os.environ.get("KUBECONFIG", "")):
        # Like kubectl, pass over missing files. Unlike it, never fall back to some other cluster.
        if present := [_expand(path) for path in listed if _exists(path)]:
            return _read(present, context)
        raise CredentialsError(f"no file named in KUBECONFIG exists: {', '.join(listed)}")
    in_pod = bool(os.environ.get("KUBERNETES_SERVICE_HOST")) and not context
    if in_pod and _exists(f"{SERVICE_ACCOUNT}/token"):
        return describe.service_account(SERVICE_ACCOUNT)
    default = _expand("~/.kube/config")
    if _exists(default):
        return _read([default], context)
    if in_pod:
        raise CredentialsError(
            f"no service account token at {SERVICE_ACCOUNT}/token: set automountServiceAccountToken to true, "
            "or pass --kubeconfig"
        )
    raise CredentialsError(f"no kubeconfig: {default} does not exist; pass --kubeconfig or set KUBECONFIG")


def _read(paths: list[str], context: str | None) -> Profile:
    try:
        files = {path: Path(path).read_bytes() for path in paths}
    except OSError as error:
        raise CredentialsError(f"cannot read kubeconfig {error.filename}: {error.strerror}") from None
    return describe.context(files, context)


def _split(paths: str) -> list[str]:
    return [path for path in paths.split(os.pathsep) if path]


def _expand(path: str) -> str:
    """Shells leave the ~ in --kubeconfig=~/file alone."""
    return os.path.expanduser(path)  # noqa: PTH111 (Path's raises where the user has no home)


def _exists(path: str) -> bool:
    return os.path.exists(_expand(path))  # noqa: PTH110 (Path's raises on a closed folder)
