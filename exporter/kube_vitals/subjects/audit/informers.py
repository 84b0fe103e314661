"""Tracks each client's informers apart, and merges them by controller and type."""

from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from kube_vitals.model.resources import ResourceType
from kube_vitals.model.sync import InformerRow, Reason, SyncState, merged
from kube_vitals.subjects.audit.facts import Action, Read, Step
from kube_vitals.subjects.audit.objects import Result
from kube_vitals.subjects.audit.progress import FORGOTTEN_AFTER, Progress, Standing
from kube_vitals.subjects.audit.timeline import Timeline

MAX_INFORMERS = 50_000
MAX_ROWS = 5_000
# Clients that have only listed so far. They have a table of their own, so that pollers cannot crowd out informers.
MAX_CANDIDATES = 10_000

RowKey = tuple[str, ResourceType]
# Given a controller, a type and when its streaming list was opened: a time by which it was complete unless it was cut.
StreamOracle = Callable[[str, ResourceType, float], float | None]


class _Informer(Timeline):
    __slots__ = ("counted_failures", "counted_syncs", "process")

    def __init__(self, process: int) -> None:
        super().__init__()
        self.process = process
        self.counted_syncs = 0
        self.counted_failures: dict[Reason, int] | None = None


@dataclass(slots=True)
class _Row:
    """Its counters outlive the replicas that raised them."""

    informers: dict[int, _Informer] = field(default_factory=dict)
    syncs: int = 0
    failures: Counter[Reason] = field(default_factory=Counter)

    def count(self, informer: _Informer) -> None:
        # A late event can take a sync back, but a counter never falls: only what passes the highest so far is added.
        progress = informer.progress
        if progress.syncs > informer.counted_syncs:
            self.syncs += progress.syncs - informer.counted_syncs
            informer.counted_syncs = progress.syncs
        if progress.failures and progress.failures != informer.counted_failures:
            counted, seen = Counter(informer.counted_failures), Counter(progress.failures)
            self.failures += seen - counted
            informer.counted_failures = dict(seen | counted)


@dataclass(slots=True)
class _UnprovenStream:
    row_key: RowKey
    opened: float
    loaded_by: float | None = None


class InformerTable:
    """`on_forgotten` is given the last state of each informer that leaves the table."""

    def __init__(self, refusals: Counter[str], on_forgotten: Callable[[RowKey, Progress], None] | None = None) -> None:
        self._refusals = refusals
        self._on_forgotten = on_forgotten
        self._rows: dict[RowKey, _Row] = {}
        self._candidates: OrderedDict[int, _Informer] = OrderedDict()
        self._size = 0
        self._unproven: dict[_Informer, _UnprovenStream] = {}

    def add(self, read: Read) -> Result:
        row_key = (read.controller, read.type)
        key = hash((read.process, read.type, read.scope))
        row = self._rows.get(row_key)
        if row and key in row.informers:
            result = row.informers[key].add(read.step)
            self._note(row_key, row.informers[key])
            return result

        informer = self._candidates.pop(key, None) or _Informer(read.process)
        result = informer.add(read.step)
        if not informer.progress.is_informer:
            self._candidates[key] = informer
            if len(self._candidates) > MAX_CANDIDATES:
                self._candidates.popitem(last=False)
                self._refusals["audit_unpaired_lists"] += 1
        elif self._size >= MAX_INFORMERS or (not row and len(self._rows) >= MAX_ROWS):
            self._refusals["audit_informers"] += 1
            return Result.DROPPED
        else:
            self._rows.setdefault(row_key, _Row()).informers[key] = informer
            self._size += 1
            self._note(row_key, informer)
        return result

    def prove_streams(self, now: float, oracle: StreamOracle) -> None:
        for informer, stream in list(self._unproven.items()):
            stream.loaded_by = stream.loaded_by or oracle(*stream.row_key, stream.opened)
            # Until the audit stream has come that far, the event that says that it was cut may be on its way.
            if stream.loaded_by and stream.loaded_by <= now:
                informer.add(Step(stream.loaded_by, Action.STREAM_LOADED, 0, typical=False, began=stream.opened))
                self._rows[stream.row_key].count(informer)
                del self._unproven[informer]

    def rows(self, now: float) -> Iterator[InformerRow]:
        pollers = self._pollers()
        for (controller, type_), row in self._rows.items():
            by_standing: dict[Standing, list[Progress]] = {}
            for informer in row.informers.values():
                if informer not in pollers:
                    by_standing.setdefault(informer.progress.standing(now), []).append(informer.progress)
            states = [_unsynced(progress) for progress in by_standing.get(Standing.UNSYNCED, ())]
            synced = by_standing.get(Standing.SYNCED) or by_standing.get(Standing.STOPPED)
            # Renewals alone keep a row alive, but they do not make one.
            if synced and (states or row.syncs or row.failures):
                states += [
                    SyncState(synced=True, duration=each.duration, waited_for_access=each.waited_for_access)
                    for each in synced
                ]
            if states:
                state = merged(states)
                state.syncs, state.failures = row.syncs, row.failures.copy()
                yield InformerRow("audit", controller, type_, state)

    def forget_old(self, now: float) -> None:
        cutoff = now - FORGOTTEN_AFTER
        while self._candidates and next(iter(self._candidates.values())).progress.last_active < cutoff:
            self._candidates.popitem(last=False)
        pollers = self._pollers()
        for row_key, row in list(self._rows.items()):
            for informer in row.informers.values():
                if informer not in pollers:
                    row.count(informer)
            for key in [key for key, informer in row.informers.items() if informer.progress.last_active < cutoff]:
                informer = row.informers.pop(key)
                self._size -= 1
                self._unproven.pop(informer, None)
                if self._on_forgotten and informer not in pollers:
                    self._on_forgotten(row_key, informer.progress)
            if not row.informers:
                del self._rows[row_key]

    def _note(self, row_key: RowKey, informer: _Informer) -> None:
        progress = informer.progress
        # One that may be a poller is counted at the next sweep, which can tell.
        if not _may_be_a_poller(progress):
            self._rows[row_key].count(informer)
        if not progress.stream_is_unproven:
            self._unproven.pop(informer, None)
        elif informer not in self._unproven or self._unproven[informer].opened != progress.watch_started:
            self._unproven[informer] = _UnprovenStream(row_key, progress.watch_started)

    def _pollers(self) -> set[_Informer]:
        """Those that list as an informer does, but on a timer, in a process whose watches show that it stayed up."""
        suspects: dict[int, list[tuple[_Informer, float, float]]] = {}
        for informer in self._all():
            spell = informer.progress.spell
            if spell and _may_be_a_poller(informer.progress):
                between_attempts = spell.last_attempt - spell.shortest_interval / 2
                suspects.setdefault(informer.process, []).append((informer, between_attempts, spell.last_attempt))
        if not suspects:
            return set()
        return {
            suspect
            for sibling in self._all()
            if sibling.progress.watch_started
            for suspect, since, until in suspects.get(sibling.process, ())
            if sibling.progress.watching_since < since and until < sibling.progress.watch_until
        }

    def _all(self) -> Iterator[_Informer]:
        for row in self._rows.values():
            yield from row.informers.values()


def _may_be_a_poller(progress: Progress) -> bool:
    return bool(progress.spell and not progress.watch_started and progress.spell.paced_by_a_timer)


def _unsynced(progress: Progress) -> SyncState:
    spell = progress.spell
    assert spell
    return SyncState(
        duration=progress.duration,
        waited_for_access=progress.waited_for_access,
        failure=spell.failure,
        unsynced_since=spell.started,
    )
