"""Nodes, read whole only while a controller's pod on one of them looks stranded."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

from kube_vitals.kube.codecs import Codec
from kube_vitals.kube.errors import ApiError
from kube_vitals.kube.listing import field_is
from kube_vitals.model.cache import Key
from kube_vitals.model.objects import Object
from kube_vitals.model.resources import NODES, PODS
from kube_vitals.subjects.controllers.nodes import LostNode
from kube_vitals.subjects.controllers.objects import NodeObject
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.watch.backlog import Backlog
from kube_vitals.subjects.controllers.watch.source import Source
from kube_vitals.subjects.leases.state import State as LockState

_NODE = Codec(NodeObject, lambda node: (LostNode.of(node),))
_NAME = Codec(Object, lambda _: True)
_READS_PER_ROUND = 50


class Nodes:
    def __init__(self, source: Source, signal: ControllerSignal, wake: asyncio.Event) -> None:
        self._source = source
        self._signal = signal
        self._backlog = Backlog[str](source.clock, wake)
        self._suspects: set[str] = set()

    def listed(self) -> None:
        for name in self._suspects:
            self._backlog.add(name, urgent=True)

    def changed(self, key: Key) -> None:
        if key[1] in self._suspects:
            self._backlog.add(key[1], urgent=True)

    async def refresh(self) -> None:
        signal, suspects = self._signal, set(self._of_troubled_pods())
        cache = signal.cache(NODES)
        signal.nodes_unread = bool(suspects) and cache is not None and cache.forbidden
        for name in suspects - self._suspects:
            self._backlog.add(name, urgent=True)
        self._suspects = suspects
        signal.lost_nodes = {name: node for name, node in signal.lost_nodes.items() if name in suspects}
        await self._source.work_off(self._backlog, self._backlog.take(_READS_PER_ROUND), lambda _: NODES, self._read)

    def _of_troubled_pods(self) -> Iterator[str]:
        verdicts = self._signal.leases.verdicts() if self._signal.leases else ()
        expired, now = {one.ref for one in verdicts if one.state is LockState.EXPIRED}, self._source.clock.now()
        for controller in self._signal.controllers():
            down = controller.unready_since or not expired.isdisjoint(controller.locks)
            for pod in controller.pods or ():
                left_behind = (pod.containers_ready and not pod.ready) or (pod.due or now) < now
                if pod.node and not pod.finished and (down or left_behind or pod.node in self._signal.lost_nodes):
                    yield pod.node

    async def _read(self, name: str) -> None:
        if name not in self._suspects or not self._source.can_read(NODES):
            return  # its first list will ask again
        found, lost = await self._source.one(NODES, ("", name), _NODE), self._signal.lost_nodes
        # A lost Node that is deleted stays lost until its pods are collected.
        for node in found or ():
            if node is None:
                lost.pop(name, None)
            else:
                lost[name] = node._replace(pods=lost[name].pods if name in lost else await self._pods_on(name))

    async def _pods_on(self, node: str) -> frozenset[Key]:
        pods: set[Key] = set()
        for namespace in self._signal.settings.scope.watched_namespaces:
            with suppress(ApiError):  # their deletions are then an incident of their own
                pods.update(
                    await self._source.all(PODS, namespace, _NAME, fieldSelector=field_is("spec.nodeName", node))
                )
        return frozenset(pods)
