"""Sums up a saved audit log. Unlike the live signal, it keeps what has since recovered or gone."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from kube_vitals.model.resources import ObjectRef, ResourceType
from kube_vitals.model.sync import Failure, Reason
from kube_vitals.subjects.audit.facts import Fact, FailedCall, LockWrite, Read
from kube_vitals.subjects.audit.informers import InformerTable, RowKey
from kube_vitals.subjects.audit.objects import Event, unix_time
from kube_vitals.subjects.audit.progress import Progress, Spell, Standing
from kube_vitals.subjects.audit.renewals import LockTable, Renewals, may_be_a_lock
from kube_vitals.subjects.audit.state import SWEEP_INTERVAL
from kube_vitals.subjects.audit.webhook_errors import WebhookErrors, WebhookErrorTable


@dataclass
class Coverage:
    """What the logs held."""

    events: int = 0
    lists: int = 0
    watches: int = 0
    start: float = math.inf
    end: float = -math.inf
    # What was skipped or is missing, one sentence each.
    notes: list[str] = field(default_factory=list)

    def add(self, event: Event) -> None:
        self.events += 1
        self.lists += event.verb == "list"
        self.watches += event.verb == "watch"
        staged = unix_time(event.staged)
        self.start, self.end = min(self.start, staged), max(self.end, staged)


@dataclass
class InformerHistory:
    controller: str
    type: ResourceType
    syncs: int = 0
    streaming_syncs: int = 0
    streams_opened: int = 0
    streams_cut: int = 0
    # Whether one of its clients was last seen on a streaming list that nothing proves complete.
    unconfirmed: bool = False
    # (seconds, start)
    slowest: tuple[float, float] | None = None
    failures: Counter[Reason] = field(default_factory=Counter)
    last_failure: Failure | None = None
    # A run of attempts that no watch followed, and whether it was still going on when the log ended.
    unsynced: Spell | None = None
    still_trying: bool = False

    def add(self, progress: Progress, log_end: float) -> None:
        self.syncs += progress.syncs
        self.streaming_syncs += progress.streaming_syncs
        self.streams_opened += progress.streams_opened
        self.streams_cut += progress.streams_cut
        self.unconfirmed |= progress.stream_is_unproven
        self.slowest = max(filter(None, (self.slowest, progress.slowest)), default=None)
        self.failures.update(progress.failures)
        self.last_failure = progress.last_failure or self.last_failure
        spell = progress.struggle
        # One list with nothing after it is where the log was cut, or where a pod was stopped.
        if spell and (spell.failure or spell.attempts > 1):
            if not self.unsynced or spell.last_active > self.unsynced.last_active:
                self.unsynced = spell
            self.still_trying |= progress.standing(log_end) is Standing.UNSYNCED


@dataclass(frozen=True)
class Postmortem:
    coverage: Coverage
    informers: list[InformerHistory]
    locks: dict[ObjectRef, Renewals]
    webhook_errors: list[WebhookErrors]


def examine(facts_in_time_order: Iterable[Fact], coverage: Coverage) -> Postmortem:
    histories: dict[RowKey, InformerHistory] = {}

    def remember(key: RowKey, progress: Progress) -> None:
        histories.setdefault(key, InformerHistory(*key)).add(progress, coverage.end)

    refusals: Counter[str] = Counter()
    informers, locks, errors = InformerTable(refusals, remember), LockTable(refusals), WebhookErrorTable(refusals)
    swept_at = 0.0
    for fact in facts_in_time_order:
        match fact:
            case Read():
                informers.add(fact)
            case LockWrite() if may_be_a_lock(fact):
                locks.add(fact)
            case FailedCall():
                errors.add(fact)
        if fact.at - swept_at >= SWEEP_INTERVAL:
            swept_at = fact.at
            informers.forget_old(swept_at)
    informers.forget_old(math.inf)

    if not (coverage.lists and coverage.watches):
        missing = "watch" if coverage.lists else "list" if coverage.watches else "list or watch"
        coverage.notes.append(f"The log has no {missing} requests. If its policy omits them, informers are unseen.")
    coverage.notes += [f"The limit {limit} was passed {times:,} times." for limit, times in sorted(refusals.items())]
    shown = [each for each in histories.values() if each.syncs or each.streams_opened or each.failures or each.unsynced]
    return Postmortem(coverage, shown, locks.leader_locks(coverage.end, None), errors.all())
