"""Which types the cluster serves, by aggregated discovery where there is one, else a request per group version."""

import asyncio
from collections.abc import Iterable
from typing import NamedTuple, TypeVar
from urllib.parse import quote

import msgspec

from kube_vitals.kube.client import ApiClient
from kube_vitals.kube.errors import ApiError, UnreadableError
from kube_vitals.model.objects import Object, Schema
from kube_vitals.model.resources import Discovery, ResourceType, ServedType

T = TypeVar("T")

_AGGREGATED = "application/json;g=apidiscovery.k8s.io;v={};as=APIGroupDiscoveryList"
_ACCEPT = f"{_AGGREGATED.format('v2')},{_AGGREGATED.format('v2beta1')},application/json"
_TIMEOUT = 10.0


class _Kind(Schema, frozen=True):
    kind: str = ""


class _Resource(Schema, frozen=True):
    # Aggregated discovery has the first three fields, the older form the next three.
    resource: str = ""
    scope: str = ""
    response_kind: _Kind | None = None
    name: str = ""
    kind: str = ""
    namespaced: bool = False
    verbs: tuple[str, ...] | None = None
    short_names: tuple[str, ...] | None = None


class _Version(Schema, frozen=True):
    version: str = ""
    freshness: str = ""
    resources: tuple[_Resource, ...] | None = None


class _Group(Object, frozen=True):
    name: str = ""
    # Most preferred first.
    versions: tuple[_Version, ...] = ()


class _Root(Schema, frozen=True):
    kind: str
    items: tuple[_Group, ...] | None = None
    groups: tuple[_Group, ...] | None = None


class _GroupVersion(NamedTuple):
    group: str
    version: str
    # None if it did not answer.
    types: list[ServedType] | None


class Discoverer:
    def __init__(self, client: ApiClient) -> None:
        # Requests that the last run took, by which a caller can pace itself.
        self.cost = 2
        self._client = client
        self._known: dict[str, tuple[str, list[_GroupVersion]]] = {}
        self._places = asyncio.Semaphore(16)

    async def discover(self) -> Discovery:
        self.cost = 2
        found = [*await self._root("/api"), *await self._root("/apis")]
        types: dict[ResourceType, ServedType] = {}
        for entry in found:
            for served in entry.types or ():
                types.setdefault(served.type, served)
        return Discovery(types, {(entry.group, entry.version): entry.types is not None for entry in found})

    async def served_kind(self, api_version: str, kind: str) -> ServedType | None:
        """The type that has this kind in this very version, if one is served."""
        group, _, version = api_version.rpartition("/")
        path = f"/{'apis' if group else 'api'}/{quote(api_version)}"
        try:
            answer = await self._client.get("get", path, timeout=_TIMEOUT / 2)
        except ApiError as error:
            if error.status == 404:
                return None
            raise
        resources = _decode(answer.body, _Version, path).resources or ()
        return next(iter(_watchable(group, version, (entry for entry in resources if entry.kind == kind))), None)

    async def _root(self, path: str) -> list[_GroupVersion]:
        etag, known = self._known.get(path, ("", []))
        headers = {"Accept": _ACCEPT, **({"If-None-Match": etag} if etag else {})}
        answer = await self._client.get("get", path, headers=headers, timeout=_TIMEOUT)
        if answer.status == 304:
            return known
        root = _decode(answer.body, _Root, path)
        if root.kind == "APIGroupDiscoveryList":
            found = [
                _GroupVersion(
                    name,
                    entry.version,
                    None if entry.freshness == "Stale" else _watchable(name, entry.version, entry.resources or ()),
                )
                for name, entry in (
                    (group.metadata.name, entry) for group in root.items or () for entry in group.versions
                )
            ]
            self._known[path] = answer.etag, found
            return found
        named = [(group.name, entry.version) for group in root.groups or () for entry in group.versions]
        asked = await asyncio.gather(
            *(self._ask(*pair) for pair in ([("", "v1")] if path == "/api" else named)), return_exceptions=True
        )
        for entry in asked:
            if isinstance(entry, BaseException):
                raise entry
        found = [entry for entry in asked if isinstance(entry, _GroupVersion)]
        if any(entry.types is None for entry in found):
            await self._ask("", "v1")  # raises if it is the API server itself that has gone
        return found

    async def _ask(self, group: str, version: str) -> _GroupVersion | None:
        path = f"/apis/{group}/{version}" if group else f"/api/{version}"
        self.cost += 1
        try:
            async with self._places:
                answer = await self._client.get("get", path, timeout=_TIMEOUT / 2)
            resources = _decode(answer.body, _Version, path).resources
        except ApiError as error:
            if error.status == 404:  # removed since the list of groups was made
                return None
            if not group or error.status in (401, 429) or self._client.outage:
                raise  # says nothing about this group
            return _GroupVersion(group, version, None)
        return _GroupVersion(group, version, _watchable(group, version, resources or ()))


def _watchable(group: str, version: str, resources: Iterable[_Resource]) -> list[ServedType]:
    return [
        ServedType(
            ResourceType(group, entry.resource or entry.name),
            version,
            entry.namespaced or entry.scope == "Namespaced",
            entry.response_kind.kind if entry.response_kind else entry.kind,
            entry.short_names or (),
        )
        for entry in resources
        if {"list", "watch"} <= set(entry.verbs or ()) and "/" not in entry.name
    ]


def _decode(body: bytes, schema: type[T], path: str) -> T:
    try:
        return msgspec.json.decode(body, type=schema)
    except ValueError as error:
        raise UnreadableError(f"{path} did not answer as a Kubernetes API server does: {error}") from None
