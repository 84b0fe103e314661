"""Turn a kubeconfig context or a service account into a Profile."""

import base64
import os
from pathlib import Path
from urllib.parse import quote

from msgspec.structs import replace

from kube_vitals.kube.credentials import kubeconfig
from kube_vitals.kube.credentials.kubeconfig import Cluster, Source, User
from kube_vitals.kube.credentials.oidc import OidcProvider
from kube_vitals.kube.credentials.plugin import ExecPlugin
from kube_vitals.kube.credentials.profile import CredentialsError, Issuer, Material, Profile
from kube_vitals.model.documents import decode_text

_PLUGIN_EXTENSION = "client.authentication.k8s.io/exec"


def service_account(folder: Path) -> Profile:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT")
    if not port:
        raise CredentialsError("KUBERNETES_SERVICE_HOST is set, but KUBERNETES_SERVICE_PORT is not")
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    token, authority = Material(path=f"{folder}/token"), Material(path=f"{folder}/ca.crt")
    return Profile("the pod's service account", server, authority=authority, token=token)


def context(files: dict[str, bytes], context_name: str | None) -> Profile:
    name, cluster, user, namespace, source = kubeconfig.select(files, context_name)
    origin = f"kubeconfig {os.pathsep.join(files)}, context {name!r}"
    try:
        return replace(_profile(origin, cluster, user, source), context=name, namespace=namespace)
    except (ValueError, CredentialsError) as error:
        raise CredentialsError(f"{origin}: {error}") from None


def _profile(origin: str, cluster: Cluster, user: User, source: Source | None) -> Profile:
    if {"DATA+OMITTED", "REDACTED"} & {cluster.certificate_authority_data, user.client_key_data, user.token}:
        raise ValueError("its credentials are blanked out; `kubectl config view` needs --raw")
    authority = _material("certificate-authority", cluster.certificate_authority_data, cluster.certificate_authority)
    cluster.server = _with_scheme(cluster, user)
    if not cluster.server.startswith("https:"):
        user = User()  # like kubectl, send no secret in the clear
    certificate = _material("client-certificate", user.client_certificate_data, user.client_certificate)
    key = _material("client-key", user.client_key_data, user.client_key)
    if bool(certificate) != bool(key):
        raise ValueError("client-certificate and client-key must be given together")
    if authority and cluster.insecure_skip_tls_verify:
        raise ValueError("certificate-authority and insecure-skip-tls-verify contradict each other; remove one")
    token = Material(user.token, user.token_file)
    if token and user.username:
        raise ValueError("the user has both a token and a username; remove one")
    login = base64.b64encode(f"{user.username}:{user.password}".encode()).decode()
    basic = [("Authorization", f"Basic {login}")] if user.username else []
    # As in client-go, credentials that are written down keep a plugin from running.
    return Profile(
        origin,
        cluster.server,
        authority=authority,
        verify=not cluster.insecure_skip_tls_verify,
        server_name=cluster.tls_server_name or None,
        proxy=cluster.proxy_url or None,
        certificate=certificate,
        key=key,
        token=token,
        headers=(*basic, *_impersonation(user)),
        issuer=None if token or basic or (certificate and user.exec) else _issuer(cluster, user, authority, source),
    )


def _with_scheme(cluster: Cluster, user: User) -> str:
    server = cluster.server.strip()
    if not server:
        raise ValueError("the cluster has no server")
    scheme, separator, rest = server.partition("://")
    if separator:
        return f"{scheme.lower()}://{rest}"
    authority = cluster.certificate_authority or cluster.certificate_authority_data
    secure = authority or cluster.insecure_skip_tls_verify or user != User()
    return f"{'https' if secure else 'http'}://{server}"


def _material(key: str, encoded: str, path: str) -> Material:
    if not encoded:
        return Material(path=path)
    try:
        return Material(decode_text(base64.b64decode("".join(encoded.split()), validate=True)))
    except ValueError:
        raise ValueError(f"{key}-data is not base64") from None


def _impersonation(user: User) -> list[tuple[str, str]]:
    headers = [("Impersonate-User", user.as_user), ("Impersonate-Uid", user.as_uid)]
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    return [(name, value) for name, value in headers if value]


def _issuer(cluster: Cluster, user: User, authority: Material, source: Source | None) -> Issuer | None:
    if source and (provider := user.auth_provider):
        if provider.name != "oidc":
            raise ValueError(f"kubectl has dropped the auth-provider {provider.name!r}; use your cloud's exec plugin")
        return OidcProvider(provider.config, source)
    if not user.exec:
        return None
    told = {
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": base64.b64encode(authority.read("CA file").encode()).decode(),
        "proxy-url": cluster.proxy_url,
        "config": next((entry.extension for entry in cluster.extensions if entry.name == _PLUGIN_EXTENSION), None),
    }
    return ExecPlugin(user.exec, {key: value for key, value in told.items() if value})
