"""Roles, bindings and APIServices: listed once, and then read again by name when they change."""

import asyncio
from typing import Any

from kube_vitals.event_loop import catch_up
from kube_vitals.kube.codecs import Codec
from kube_vitals.model.cache import Key
from kube_vitals.model.grouping import grouped
from kube_vitals.model.resources import API_SERVICES, SERVICES, ResourceType
from kube_vitals.subjects.controllers.objects import ApiServiceObject, BindingObject, RoleObject
from kube_vitals.subjects.controllers.roles import (
    CLUSTER_ROLE_BINDINGS,
    CLUSTER_ROLES,
    ROLE_BINDINGS,
    ROLES,
    Binding,
    Role,
)
from kube_vitals.subjects.controllers.state import CLUSTER_SCOPED, ControllerSignal
from kube_vitals.subjects.controllers.watch.backlog import Backlog
from kube_vitals.subjects.controllers.watch.source import Source
from kube_vitals.subjects.webhooks.objects import Service
from kube_vitals.subjects.webhooks.problems import is_service_name


def _service_of(api_service: ApiServiceObject) -> Key | None:
    service = api_service.spec.service
    key = (service.namespace, service.name) if service else None
    return key if key and is_service_name(key) else None


_ROLE, _BINDING = Codec(RoleObject, Role.of), Codec(BindingObject, Binding.of)
_SELECTOR = Codec(Service, lambda service: tuple(sorted(service.spec.selector.items())))
CODECS: dict[ResourceType, Codec[Any]] = {
    ROLES: _ROLE,
    CLUSTER_ROLES: _ROLE,
    ROLE_BINDINGS: _BINDING,
    CLUSTER_ROLE_BINDINGS: _BINDING,
    API_SERVICES: Codec(ApiServiceObject, _service_of),
}
# Past this many changes, and a fiftieth of the type, one list is cheaper.
_MOST_BY_NAME = 20


class Mirrors:
    def __init__(self, source: Source, signal: ControllerSignal, wake: asyncio.Event) -> None:
        self._source = source
        self._signal = signal
        self._types = Backlog[ResourceType](source.clock, wake)
        self._services = Backlog[Key](source.clock, wake)
        self._items: dict[ResourceType, dict[Key, Any]] = {type_: {} for type_ in CODECS}
        # None where everything has to be listed.
        self._changed: dict[ResourceType, set[Key] | None] = dict.fromkeys(CODECS)

    def listed(self, type_: ResourceType) -> None:
        if type_ == SERVICES:
            for key in self._signal.directory.api_services.values():
                self._services.add(key)
        else:
            self._changed[type_] = None
            self._types.add(type_, urgent=True)

    def changed(self, type_: ResourceType, key: Key) -> None:
        if type_ == SERVICES:
            if key in self._signal.directory.api_services.values():
                self._services.add(key)
            return
        if (keys := self._changed[type_]) is not None:
            keys.add(key)
        self._types.add(type_)

    async def refresh(self) -> bool:
        directory = self._signal.directory
        if types := self._types.take():
            await self._source.work_off(self._types, types, lambda type_: type_, self._read)
            await catch_up()
            items, known = self._items, set(directory.api_services.values())
            directory.api_services = {name: service for (_, name), service in items[API_SERVICES].items()}
            for key in set(directory.api_services.values()) - known:
                self._services.add(key)
            if types != [API_SERVICES]:
                directory.roles.roles = items[ROLES] | items[CLUSTER_ROLES]
                directory.roles.bindings = items[ROLE_BINDINGS] | items[CLUSTER_ROLE_BINDINGS]
                directory.roles.reindex()
        services = self._services.take()
        await self._source.work_off(self._services, services, lambda _: SERVICES, self._read_service)
        return bool(types or services)

    async def _read(self, type_: ResourceType) -> None:
        keys, self._changed[type_] = self._changed[type_], set()
        source, codec, items = self._source, CODECS[type_], self._items[type_]
        scope = self._signal.settings.scope
        try:
            if keys is None or len(keys) > max(_MOST_BY_NAME, len(items) / 50):
                fresh: dict[Key, Any] = {}
                for namespace in ("",) if type_ in CLUSTER_SCOPED else scope.watched_namespaces:
                    cache = self._signal.cache(type_, namespace)
                    if cache and cache.objects:
                        fresh |= await source.all(type_, namespace, codec)
                self._items[type_] = fresh
                return
            for namespace, changed in grouped((key[0], key) for key in keys).items():
                # A namespace's roles and bindings mostly come and go together.
                together = await source.all(type_, namespace, codec) if namespace and len(changed) > 2 else None
                for key in changed:
                    item = await source.one(type_, key, codec) if together is None else together.get(key)
                    if item is None:
                        items.pop(key, None)
                    else:
                        items[key] = item
        except BaseException:
            self._changed[type_] = None
            raise

    async def _read_service(self, key: Key) -> None:
        selectors = self._signal.directory.selectors
        if not self._source.can_read(SERVICES, key[0]):
            return
        labels = await self._source.one(SERVICES, key, _SELECTOR)
        selectors.pop(key, None)
        if labels is not None:
            selectors[key] = labels
