"""Read and merge kubeconfig files by client-go's rules.

The `kubernetes` package's own merger lets the last file choose the context where kubectl lets the first, which would
point the exporter at another cluster than the user's.
"""

import os
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct, field

from kube_vitals.kube.credentials.profile import CredentialsError
from kube_vitals.model.documents import parse_document

T = TypeVar("T")


class Extension(Struct):
    name: str = ""
    extension: Any = None


class Cluster(Struct, rename="kebab"):
    server: str = ""
    tls_server_name: str = ""
    insecure_skip_tls_verify: bool = False
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    proxy_url: str = ""
    extensions: list[Extension] = []


class Variable(Struct):
    name: str
    value: str = ""


class Plugin(Struct, rename="camel"):
    command: str
    api_version: str
    args: list[str] = []
    env: list[Variable] = []
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: str = ""


class AuthProvider(Struct):
    name: str
    config: dict[str, str] = {}


class Source(NamedTuple):
    """Where a user is defined."""

    path: Path
    user: str


class User(Struct, rename="kebab"):
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    token: str = ""
    token_file: str = field(default="", name="tokenFile")
    username: str = ""
    password: str = ""
    as_user: str = field(default="", name="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}
    auth_provider: AuthProvider | None = None
    exec: Plugin | None = None


class Context(Struct):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _Entry(Struct):
    name: str = ""
    cluster: Cluster = field(default_factory=Cluster)
    user: User = field(default_factory=User)
    context: Context = field(default_factory=Context)


class _File(Struct, rename="kebab"):
    kind: str = "Config"
    current_context: str = ""
    clusters: list[_Entry] = []
    users: list[_Entry] = []
    contexts: list[_Entry] = []


class Selection(NamedTuple):
    context: str
    cluster: Cluster
    user: User
    namespace: str
    source: Source | None = None


def select(contents: dict[str, bytes], context_name: str | None) -> Selection:
    """The first file to define a name, or to choose a context, wins."""
    files = [_parse(Path(path), content) for path, content in contents.items()]
    contexts = {entry.name: entry.context for file in reversed(files) for entry in file.contexts}
    clusters = {entry.name: entry.cluster for file in reversed(files) for entry in file.clusters}
    users = {entry.name: entry.user for file in reversed(files) for entry in file.users}
    name = context_name or next((file.current_context for file in files if file.current_context), "")
    try:
        if not contexts:
            raise ValueError("it defines no context")
        if not name:
            raise ValueError(f"no current-context is set; pass --context with one of {_names(contexts)}")
        context = _named("context", name, contexts)
        cluster = _named("cluster", context.cluster, clusters)
        if not context.user:
            return Selection(name, cluster, User(), context.namespace)
        user = _named("user", context.user, users)
        path = next(path for path, file in zip(contents, files, strict=True) if any(e.user is user for e in file.users))
        return Selection(name, cluster, user, context.namespace, Source(Path(path).absolute(), context.user))
    except ValueError as error:
        raise CredentialsError(f"kubeconfig {os.pathsep.join(contents)}: {error}") from None


def _named(kind: str, name: str, known: dict[str, T]) -> T:
    if name not in known:
        raise ValueError(f"it has no {kind} {name!r}" + (f", only {_names(known)}" if known else ""))
    return known[name]


def _names(known: dict[str, T]) -> str:
    return ", ".join(map(repr, sorted(known)))


def _parse(path: Path, content: bytes) -> _File:
    try:
        file = parse_document(content, _File)
    except ValueError as error:
        raise CredentialsError(f"kubeconfig {path}: {error}") from None
    if file.kind != "Config":
        raise CredentialsError(f"kubeconfig {path}: its kind is {file.kind!r}, not 'Config'")
    for kind, entries in (("cluster", file.clusters), ("user", file.users), ("context", file.contexts)):
        names = [entry.name for entry in entries]
        if twice := [name for name in names if names.count(name) > 1]:
            raise CredentialsError(f"kubeconfig {path}: it defines the {kind} {twice[0]!r} twice")
    _anchor_paths(file, path.absolute().parent)
    return file


def _anchor_paths(file: _File, folder: Path) -> None:
    """A relative path starts at the file that names it."""

    def anchored(path: str) -> str:
        return path and str(folder / path)

    for entry in file.clusters:
        entry.cluster.certificate_authority = anchored(entry.cluster.certificate_authority)
    for user in (entry.user for entry in file.users):
        user.client_certificate = anchored(user.client_certificate)
        user.client_key = anchored(user.client_key)
        user.token_file = anchored(user.token_file)
        if user.exec and os.sep in user.exec.command:  # a bare name is looked up in PATH
            user.exec.command = anchored(user.exec.command)
