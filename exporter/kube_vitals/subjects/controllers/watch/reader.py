"""Turn the changes that the metadata watches see into rounds of reads."""

import asyncio
from functools import partial

from kube_vitals.event_loop import catch_up
from kube_vitals.kube.codecs import MetadataCodec
from kube_vitals.kube.informer import Relay
from kube_vitals.kube.pacing import wait
from kube_vitals.kube.peeking import MarkerCodec, WritesCodec
from kube_vitals.model.builtin_types import is_custom
from kube_vitals.model.cache import Key
from kube_vitals.model.dated import CONTROLLER_ANNOTATION, Writes
from kube_vitals.model.resources import CONFIG_MAPS, NODES, PODS, SERVICES, ResourceType
from kube_vitals.subjects.context import Context, Share
from kube_vitals.subjects.controllers.progress import StatusWrites, status_of
from kube_vitals.subjects.controllers.search import Clue
from kube_vitals.subjects.controllers.state import FOLLOWED, ControllerSignal
from kube_vitals.subjects.controllers.watch import mirrors
from kube_vitals.subjects.controllers.watch.deadlocks import Deadlocks
from kube_vitals.subjects.controllers.watch.evidence import Evidence
from kube_vitals.subjects.controllers.watch.nodes import Nodes
from kube_vitals.subjects.controllers.watch.past import Past
from kube_vitals.subjects.controllers.watch.pods import Pods
from kube_vitals.subjects.controllers.watch.source import Source
from kube_vitals.subjects.controllers.watch.workloads import Workloads
from kube_vitals.subjects.controllers.workloads import REPLICATED
from kube_vitals.subjects.types.watch.metadata import until_watches_settle

# Locks and webhooks belong to other signals, and are looked at this often.
_TICK = 2.0
# Changes come in bursts, and one read serves a whole burst.
_PAUSE = 0.2
# Each round joins all workloads anew, so where there are many, rounds come further apart.
_PAUSE_PER_WORKLOAD = 0.001
# Each step of a search can give a clue for the next.
_MOST_STEPS = 3
_KINDS = {type_: kind for kind, type_ in REPLICATED.items()}


class Reader:
    def __init__(self, context: Context, signal: ControllerSignal) -> None:
        self._signal, self._vitals = signal, context.vitals
        self._wake = asyncio.Event()
        source = Source(context.client, signal)
        self._mirrors = mirrors.Mirrors(source, signal, self._wake)
        self._pods = Pods(source, signal, self._wake)
        self._workloads = Workloads(source, signal, self._wake, partial(self._pods.of_workloads.add, urgent=True))
        self._evidence = Evidence(source, signal)
        self._nodes = Nodes(source, signal, self._wake)
        self._past, self._deadlocks = Past(source, signal), Deadlocks(source, signal)
        self._searched: dict[str, frozenset[Clue]] = {}

    def share(self, type_: ResourceType) -> Share | None:
        terminating, marker = self._signal.deletions is not None, CONTROLLER_ANNOTATION.encode()
        if type_ == PODS:
            pods = self._pods
            return Share(
                MarkerCodec(marker, pods.annotated, terminating=terminating), [Relay(self._pods_listed, pods.changed)]
            )
        if kind := _KINDS.get(type_):
            workloads = self._workloads
            codec = MarkerCodec(marker, partial(workloads.annotated, kind), terminating=terminating)
            return Share(codec, [Relay(partial(workloads.listed, kind), partial(workloads.changed, kind))])
        if type_ in mirrors.CODECS or type_ == SERVICES:
            relay = Relay(partial(self._mirrors.listed, type_), partial(self._mirrors.changed, type_))
            return Share(MetadataCodec(terminating=terminating), [relay])
        if type_ == NODES:
            return Share(MetadataCodec(terminating=terminating), [Relay(self._nodes.listed, self._nodes.changed)])
        if type_ == CONFIG_MAPS:  # only where the leases signal, whose watch keeps the same, is off
            return Share(MetadataCodec(terminating=terminating, locks=True))
        if is_custom(type_):
            note = partial(self._note_writes, type_)
            return Share(
                WritesCodec(note, terminating=terminating), [Relay(partial(self._doubt, type_), lambda _: None)]
            )
        return None

    async def run(self) -> None:
        signal = self._signal
        # With every watch in place, the first round needs to read each thing only once.
        await until_watches_settle(self._vitals)
        signal.progress_at = signal.clock.monotonic()
        self._read_everything_anew()
        while True:
            self._wake.clear()
            await self._round()
            signal.first_pass_done = True
            await wait(self._wake, _TICK)
            await asyncio.sleep(_PAUSE + _PAUSE_PER_WORKLOAD * len(signal.directory.known))

    def _read_everything_anew(self) -> None:
        """If this task has crashed, the reads that it had taken on are lost."""
        for type_ in FOLLOWED:
            for observer in share.observers if (share := self.share(type_)) else ():
                observer.listed()

    async def _round(self) -> None:
        pods = self._pods
        joined = await self._rejoin(changed=await self._mirrors.refresh() or not self._signal.first_pass_done)
        pods.recheck_troubled()
        for _ in range(_MOST_STEPS):
            self._search_for_new_clues()
            read = await self._workloads.refresh()
            if await pods.refresh() or read:
                joined = await self._rejoin()
            if self._search_for_new_clues():
                continue
            if joined:
                pods.follow_known()
                pods.follow_clues()
            if await pods.search():
                await self._rejoin()
                pods.follow_known()
            if not await pods.look_up_holders():
                break
            joined = await self._rejoin()
        await self._nodes.refresh()
        await asyncio.gather(self._evidence.gather(), self._past.refresh())
        await self._deadlocks.refresh()

    async def _rejoin(self, *, changed: bool = True) -> bool:
        await catch_up()
        return self._signal.rejoin(changed=changed)

    def _search_for_new_clues(self) -> bool:
        before, clues = self._searched, self._signal.directory.clues
        self._searched = clues
        grown = [] if clues is before else [space for space in clues if not clues[space] <= before.get(space, set())]
        for namespace in grown:
            self._workloads.search(namespace)
        return bool(grown)

    def _pods_listed(self) -> None:
        self._pods.listed()
        # The pods' watch lists again when the date passes until which their template is ignored.
        for (namespace, kind, name), controller in self._signal.directory.known.items():
            if controller.record.ignored and kind in REPLICATED:
                self._workloads.changed(kind, (namespace, name))

    def _doubt(self, type_: ResourceType) -> None:
        """An object that went during a gap in the watch got no event."""
        if writes := self._signal.status_writes.get(type_):
            writes.waiting = {key: waiting._replace(confirmed=False) for key, waiting in writes.waiting.items()}

    def _note_writes(self, type_: ResourceType, key: Key, writes: Writes) -> None:
        if type_ not in self._signal.status_writes:
            self._signal.status_writes[type_] = StatusWrites()
        self._signal.status_writes[type_].observe(key, *status_of(writes))
