"""Replays one client's requests for one collection, in time order, as client-go's reflector would have sent them.

A reflector lists, watches, and renews the watch every 5 to 10 minutes. After an error it lists again, at most a
minute later. The same process may also list the collection directly, and that must not look like a sync.

A streaming list leaves no mark when it is complete. It counts as a sync only once something proves that: the client
resumes from the version that it got, or the API server's list of requests in flight says so.

A client that has never watched is known by client-go's way of listing, so another library's informer that fails from
its start is missed, and a script that repeats exactly that request from one pod is taken for a crash loop. Attempts
count per pod: one list from each of many pods is a CronJob.
"""

import math
from copy import copy
from enum import Enum, auto
from typing import Self

from msgspec import Struct

from kube_vitals.model.sync import Failure, Reason
from kube_vitals.subjects.audit.facts import Action, Step

# A client that has never watched is taken for an informer after this many typical attempts.
ATTEMPTS_AS_PROOF = 3
# The reflector's longest back-off is 60 s. Longer pauses mean that the process itself is being restarted.
_LONGEST_RETRY = 75
# How long a live informer can be silent: its back-off, a request's 60 s timeout, and the audit batch's 30 s wait.
_RETRY_SILENCE = 150
# The same under the kubelet's 5 minute crash back-off. Shorter than the 10 minutes after which an alert fires.
_RESTART_SILENCE = 480
FORGOTTEN_AFTER = 900
# Slack between two API servers' clocks, and between a client's next request and the end of its last being stamped.
_SLACK = 1.0
# A client sends its renewal, or falls back from a streaming list, without a pause.
_AT_ONCE = 5.0


class Standing(Enum):
    SYNCED = auto()
    UNSYNCED = auto()
    # It had synced, and its watch ended a short while ago. It may be between two restarts.
    STOPPED = auto()
    # Gone, never shown to be an informer, or on a streaming list that may or may not be complete.
    ABSENT = auto()


class Spell(Struct, gc=False):
    """The requests since the last accepted watch."""

    started: float
    last_active: float
    # Of typical requests only.
    attempts: int = 0
    last_attempt: float = 0
    answered_until: float = 0
    shortest_interval: float = math.inf
    longest_interval: float = 0
    listed: bool = False
    failure: Failure | None = None
    watch_failed: bool = False
    waited_for_access: bool = False

    def attempt(self, step: Step) -> None:
        if self.attempts:
            self.shortest_interval = min(self.shortest_interval, step.at - self.last_attempt)
            self.longest_interval = max(self.longest_interval, step.at - self.last_attempt)
        self.attempts += 1
        self.last_attempt = step.at
        self.answered_until = max(self.answered_until, step.until)

    @property
    def allowed_silence(self) -> float:
        return _RESTART_SILENCE if self.longest_interval > _LONGEST_RETRY else _RETRY_SILENCE

    @property
    def paced_by_a_timer(self) -> bool:
        """A reflector's back-off is short, and it grows or is jittered by up to 100%."""
        regular = self.longest_interval < 1.1 * self.shortest_interval
        return self.shortest_interval > _RETRY_SILENCE or (regular and not self.failure)


class Progress(Struct, gc=False):
    syncs: int = 0
    streaming_syncs: int = 0
    streams_opened: int = 0
    # Those that ended early with nothing to prove them complete.
    streams_cut: int = 0
    duration: float | None = None
    waited_for_access: bool = False
    # (seconds, start) of the longest sync.
    slowest: tuple[float, float] | None = None
    # Replaced, never changed in place, so that copies can share it.
    failures: dict[Reason, int] | None = None
    last_failure: Failure | None = None
    spell: Spell | None = None

    # The newest accepted watch. `watch_until` is its deadline until its end is seen.
    watch_started: float = 0
    watch_until: float = 0
    watch_runs_out: bool = True
    # The start of the unbroken chain of renewals that it belongs to.
    watching_since: float = 0
    # Set while it is a streaming list that is not proven complete: the spell and duration to go back to, should it
    # turn out to have been refused.
    before_stream: tuple[Spell, float | None] | None = None

    def copy(self) -> Self:
        twin = copy(self)
        twin.spell = copy(self.spell)
        return twin

    @property
    def is_informer(self) -> bool:
        return bool(self.watch_started or (self.spell and self.spell.attempts >= ATTEMPTS_AS_PROOF))

    @property
    def stream_is_unproven(self) -> bool:
        return self.before_stream is not None

    @property
    def last_active(self) -> float:
        return max(self.watch_until, self.spell.last_active if self.spell else 0)

    @property
    def struggle(self) -> Spell | None:
        """The present spell, if it shows an informer that is not synced."""
        spell = self.spell
        if spell and self.is_informer:
            # A list beside an open watch is a second reader in the same process, unless it fails.
            unwatched = spell.attempts and spell.last_attempt > self.watch_until - _SLACK
            return spell if spell.failure or unwatched else None
        return None

    def standing(self, now: float) -> Standing:
        if spell := self.struggle:
            return Standing.UNSYNCED if now - spell.last_active <= spell.allowed_silence else Standing.ABSENT
        silence = now - self.watch_until
        if silence > _RESTART_SILENCE or self.stream_is_unproven:
            return Standing.ABSENT
        return Standing.SYNCED if silence <= _RETRY_SILENCE else Standing.STOPPED

    def apply(self, step: Step) -> None:
        if self.spell and step.at - self.spell.last_active > FORGOTTEN_AFTER:
            self.spell = None
        if self._proves_stream(step):
            self.syncs += 1
            self.streaming_syncs += 1
            self.streams_cut -= not self.watch_runs_out
            self.before_stream = None
        if step.action is Action.STREAM_LOADED:
            return
        if step.action is Action.WATCH_ENDED:
            self._watch_ended(step)
        elif not step.accepted or step.action <= Action.NEXT_PAGE:
            self._tried(step)
        elif step.action is Action.WATCH:
            self._watched(step)
        else:
            self._streamed(step)

    def _proves_stream(self, step: Step) -> bool:
        if not self.stream_is_unproven:
            return False
        if step.action is Action.STREAM_LOADED:
            return step.began == self.watch_started and step.at <= self.watch_until
        # Only a client that was sent the end of the list has a version to resume from, with no list of its own.
        relisted = self.spell and self.spell.attempts and self.spell.listed
        return step.action is Action.WATCH and step.typical and not relisted

    def _tried(self, step: Step) -> None:
        if step.typical and step.action is Action.LIST:
            self._undo_refused_stream(step)
        spell = self.spell
        casual = not step.typical and not (spell and spell.attempts)
        if casual and not step.accepted and step.at < self.watch_until - _SLACK:
            return
        if not spell or self._starts_afresh(step, spell):
            spell = self.spell = Spell(step.at, step.until)
        if step.typical:
            spell.attempt(step)
        if casual or step.typical or step.failure or step.action is Action.NEXT_PAGE:
            spell.last_active = max(spell.last_active, step.until)
        if step.failure:
            spell.failure = self.last_failure = step.failure
            spell.watch_failed = step.action >= Action.WATCH
            spell.waited_for_access |= step.failure.reason in (Reason.FORBIDDEN, Reason.NOT_FOUND)
            failures = self.failures or {}
            self.failures = failures | {step.failure.reason: failures.get(step.failure.reason, 0) + 1}
        elif step.accepted:
            spell.listed = True
            # An informer that may list but not watch succeeds at every other request, and is failing throughout.
            if not spell.watch_failed:
                spell.failure = None

    def _starts_afresh(self, step: Step, spell: Spell) -> bool:
        """Whether the spell so far was direct reads, which must not lengthen the sync that `step` may begin."""
        if step.action is Action.NEXT_PAGE:
            return False
        if not spell.attempts and step.at - spell.last_active > _RETRY_SILENCE:
            return True
        if spell.failure:
            return False
        were_beside_a_watch = max(spell.started, spell.last_attempt) < self.watch_until - _SLACK <= step.at
        return were_beside_a_watch or (not spell.attempts and spell.listed and step.action is Action.LIST)

    def _watched(self, step: Step) -> None:
        spell = self.spell
        if spell and spell.listed and not self._renews(step, spell):
            self.syncs += 1
            self.duration, self.waited_for_access = step.at - spell.started, spell.waited_for_access
            self.slowest = max(self.slowest or (0, 0), (self.duration, spell.started))
            self.watching_since = step.at
        elif step.at - self.watch_until > _RETRY_SILENCE:
            self.watching_since = step.at
        # Two informers of one process can share a collection. A list that is still being answered is the other's.
        if spell and spell.answered_until > step.at + _SLACK:
            spell.failure = None
        else:
            self.spell = None
        self._open_watch(step)
        self.before_stream = None

    def _renews(self, watch: Step, spell: Spell) -> bool:
        """Whether `watch` carries on from the last one, so that the lists in between were someone else's."""
        if spell.attempts:
            on_time = self.watch_runs_out and abs(watch.at - self.watch_until) <= _AT_ONCE
            return on_time and spell.last_attempt < self.watch_until
        beside_a_watch = spell.started < self.watch_until - (0 if self.watch_runs_out else _SLACK)
        return beside_a_watch or not watch.typical or watch.at - spell.last_active > _RETRY_SILENCE

    def _streamed(self, step: Step) -> None:
        earlier = self.spell if self.spell and self.spell.attempts else Spell(step.at, step.at)
        self.before_stream = (earlier, self.duration)
        self.streams_opened += 1
        self.duration = self.spell = None
        self.watching_since = step.at
        self._open_watch(step)

    def _undo_refused_stream(self, step: Step) -> None:
        """A streaming list can be refused inside a 200. The only trace is the plain list that follows at once."""
        if not self.before_stream:
            return
        broke_off = not self.watch_runs_out and step.at - self.watch_until <= _AT_ONCE
        if broke_off or step.at - self.watch_started <= _AT_ONCE:
            earlier, self.duration = self.before_stream
            self.spell = copy(earlier)
            self.streams_opened -= 1
            self.streams_cut -= not self.watch_runs_out
            self.watch_until, self.watch_runs_out = min(self.watch_until, step.at), False
            self.before_stream = None

    def _open_watch(self, step: Step) -> None:
        self.watch_started, self.watch_until, self.watch_runs_out = step.at, step.until, True

    def _watch_ended(self, step: Step) -> None:
        if step.began >= self.watch_started:
            self.watching_since = self.watching_since or step.began
            self.watch_started, self.watch_until = step.began, step.at
            ran_out = step.at >= step.until - _AT_ONCE
            self.streams_cut += self.stream_is_unproven and self.watch_runs_out and not ran_out
            self.watch_runs_out = ran_out
