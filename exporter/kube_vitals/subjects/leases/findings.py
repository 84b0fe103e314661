"""Findings on leader locks."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from statistics import fmean
from typing import NamedTuple

from kube_vitals.engine.detection import Detection, Note, Survey, Words
from kube_vitals.engine.findings import AlertSubject
from kube_vitals.engine.gaps import listing
from kube_vitals.engine.kind import Kind
from kube_vitals.model import text
from kube_vitals.model.resources import LOCK_KINDS, SERVICES, ObjectRef
from kube_vitals.subjects.leases import kinds
from kube_vitals.subjects.leases.lock import Lock
from kube_vitals.subjects.leases.state import LeaseSignal, LeaseVerdict, State

# Knative's form: controller.reconciler.00-of-10
_BUCKET = re.compile(r"([^.]+)\..*\d+-of-\d+")
_SAMPLES_TO_JUDGE = 2
_LATEST_SAMPLES = 5
_UNHELD = {
    State.EXPIRED: (kinds.LEASE_EXPIRED, "has expired, so its controller has no leader"),
    State.RELEASED: (kinds.LEASE_RELEASED, "was released, and nobody has taken it"),
    State.MISSING: (kinds.LEASE_MISSING, "does not exist"),
    State.ABANDONED: (kinds.LEASE_ABANDONED, "was abandoned"),
}


class Locks(NamedTuple):
    """One lock, or those of one controller's buckets that are in the same trouble."""

    verdicts: Sequence[LeaseVerdict]
    # The slowest recent renewal of the first, if it was slow.
    slowest: float | None


class SlowApiServer(NamedTuple):
    why: str
    leaders: int


class Timing(NamedTuple):
    duration: int
    deadline: int
    retry: int


def advised_timing(duration: float, cadence: float | None, worst_latency: float) -> Timing:
    """Timings that ride out `worst_latency` and keep duration > deadline > 1.2 x retry, as client-go demands."""
    retry = max(1, round(cadence or duration * 2 / 15))
    # A request gets half the deadline; give it twice what it took.
    deadline = math.ceil(max(4 * worst_latency, duration * 4 / 3, 2 * retry) / 10) * 10
    return Timing(deadline * 3 // 2, deadline, retry)


def _families(survey: Survey) -> dict[ObjectRef, list[LeaseVerdict]]:
    """Every lock, with bucket leases together under a name such as controller.*."""
    families: dict[ObjectRef, list[LeaseVerdict]] = defaultdict(list)
    for verdict in sorted(survey.of(LeaseSignal).verdicts(), key=lambda verdict: verdict.ref):
        bucket = _BUCKET.fullmatch(verdict.ref.name)
        families[verdict.ref._replace(name=f"{bucket[1]}.*") if bucket else verdict.ref].append(verdict)
    return families


def unheld_locks(survey: Survey) -> Iterator[Detection[Locks] | Note]:
    signal, abandoned = survey.of(LeaseSignal), []
    for family, verdicts in survey.once(_families).items():
        alike: dict[tuple[State, bool], list[LeaseVerdict]] = defaultdict(list)
        for verdict in verdicts:
            if verdict.state in _UNHELD:
                alike[verdict.state, verdict.required].append(verdict)
        for (state, required), group in alike.items():
            kind, trouble = _UNHELD[state]
            detection = _detection(survey, kind, family, group, trouble)
            detection.required = required and state is not State.ABANDONED
            detection.latent = state is State.RELEASED and not required
            detection.qualifier = "required" if required else ""
            if locks := [verdict.lock for verdict in group if verdict.lock]:
                detection.since = min(lock.deleted_at or survey.now - lock.age for lock in locks)
                # What stopped the renewals can have begun at any time until the lock ran out.
                detection.latest = detection.since + (locks[0].record.duration if locks[0].record.holder else 0)
            if state is State.ABANDONED:
                # One that its controller took for a moment, as it does at every start, is no news.
                abandoned += [str(one.ref) for one in group if one.lock and not signal.claimants.used_briefly(one.lock)]
            yield detection
    if abandoned:
        yield Note(f"Abandoned leader locks, which raise no alert: {listing(abandoned)}.")


def slow_renewals(survey: Survey) -> Iterator[Detection[Locks]]:
    for family, verdicts in survey.once(_families).items():
        slow = [
            (verdict, latency)
            for verdict in verdicts
            if verdict.lock and verdict.state not in _UNHELD
            if (latency := _latency(verdict.lock) or 0) > _slow_from(survey, verdict.lock)
        ]
        if slow:
            first, latency = slow[0]
            assert first.lock
            trouble = "is slow to renew", f"a renewal takes {text.duration(latency)} longer than usual"
            detection = _detection(survey, kinds.LEASE_SLOW, family, [verdict for verdict, _ in slow], *trouble)
            # Slow renewals are seen one late, and an earlier hiccup may be among them.
            detection.since, detection.latest = _slow_since(survey, first.lock), survey.now
            yield detection


def flapping_leaders(survey: Survey) -> Iterator[Detection[Locks]]:
    least, window, quiet = (kinds.LEADER_FLAPPING.limit(survey.settings, n) for n in ("restarts", "window", "quietFor"))
    for family, verdicts in survey.once(_families).items():
        flapping = []
        for verdict in verdicts:
            restarts = [time for time in verdict.lock.restarts if survey.now - time < window] if verdict.lock else []
            if restarts and len(restarts) >= least and survey.now - restarts[-1] < quiet:
                flapping.append((verdict, restarts))
        if flapping:
            restarts = flapping[0][1]
            trouble = "keeps being lost, and taken again by a restarted holder", f"that happened {len(restarts)} times"
            detection = _detection(
                survey, kinds.LEADER_FLAPPING, family, [verdict for verdict, _ in flapping], *trouble
            )
            detection.since = restarts[0]
            yield detection


def slow_api_server(survey: Survey) -> Iterator[Detection[SlowApiServer]]:
    """Separate holders that slow down together share nothing but the API server."""
    measured = {
        verdict.lock.record.holder: (verdict.lock, latency)
        for verdicts in survey.once(_families).values()
        for verdict in verdicts
        if verdict.lock and verdict.state is State.HELD and (latency := _latency(verdict.lock)) is not None
    }
    threshold = min((_slow_from(survey, lock) for lock, _ in measured.values()), default=0)
    slow = [lock for lock, latency in measured.values() if latency > threshold / 2]
    if len(slow) >= 2 and len(slow) >= 0.8 * len(measured):
        together = f"{len(slow)} of {text.count(len(measured), 'leader')} renew slowly at the same time"
        words = partial(
            Words,
            "The API server, or etcd behind it, is slow to write",
            survey.kubectl("get", "--raw", "/readyz?verbose"),
            [f"{together}: {listing([lock.ref.name for lock in slow])}"],
        )
        since = min(filter(None, (_slow_since(survey, lock) for lock in slow)), default=None)
        ref = SERVICES.ref("default", "kubernetes")
        yield Detection(kinds.APISERVER_SLOW, ref, SlowApiServer(together, len(slow)), words, since)


DETECTORS = (unheld_locks, slow_renewals, flapping_leaders, slow_api_server)


def _detection(
    survey: Survey, kind: Kind, family: ObjectRef, group: list[LeaseVerdict], trouble: str, *measured: str
) -> Detection[Locks]:
    lock, slowest = group[0].lock, None
    if lock and not lock.deleted_at:
        worst = max((latency for _, latency in lock.recent_latencies()), default=0)
        slowest = worst if worst > _slow_from(survey, lock) else None
    about = Locks(group, slowest)
    alerted = [AlertSubject(namespace=v.ref.namespace, lease=v.ref.name, lock=LOCK_KINDS[v.ref.type]) for v in group]
    words = partial(_words, survey, kind, about, trouble, measured)
    return Detection(kind, group[0].ref, about, words, subject=family, objects=len(group), alerted=alerted)


def _words(survey: Survey, kind: Kind, about: Locks, trouble: str, measured: Sequence[str]) -> Words:
    first, *others = about.verdicts
    ref, lock, evidence, advice = first.ref, first.lock, [*measured], ""
    if first.required:
        evidence.append("it is a required lease")
    if others:
        evidence.append(
            f"the same goes for its controller's other locks: {listing([other.ref.name for other in others], 3)}"
        )
    if lock and not lock.deleted_at:
        evidence += _history(lock, about.slowest)
        if kind is kinds.LEASE_EXPIRED and lock.age > survey.settings.abandoned_after:
            advice = "Find out why its controller does not take it. If that no longer elects a leader, delete the lock."
        elif lock.record.holder and (about.slowest or kind is kinds.LEADER_FLAPPING):
            timing = advised_timing(lock.record.duration, lock.cadence, about.slowest or 0)
            advice = (
                f"If slow calls cannot be helped, raise the timings together: lease duration {timing.duration}s, "
                f"renew deadline {timing.deadline}s, retry period {timing.retry}s. "
                "A controller starts only with duration > deadline > 1.2 x retry."
            )
    return Words(
        f"Leader lock {ref.namespace}/{ref.name} {trouble}", survey.kubectl.pods(ref.namespace), evidence, advice
    )


def _history(lock: Lock, slowest: float | None) -> Iterator[str]:
    record = lock.record
    holder = f"its holder is {record.holder}" if record.holder else "it has no holder"
    yield f"{holder}; it lasts {text.duration(record.duration)} and last changed {text.duration(lock.age)} ago"
    if slowest:
        yield f"recent renewals took up to {text.duration(slowest)} beyond the usual {text.duration(lock.cadence or 0)}"


def _latency(lock: Lock) -> float | None:
    latest = [latency for _, latency in lock.recent_latencies()[-_LATEST_SAMPLES:]]
    # One hiccup is no slowdown, so leave the worst out.
    return fmean(sorted(latest)[:-1]) if len(latest) >= _SAMPLES_TO_JUDGE else None


def _slow_from(survey: Survey, lock: Lock) -> float:
    return lock.record.duration * kinds.LEASE_SLOW.limit(survey.settings, "durationShare")


def _slow_since(survey: Survey, lock: Lock) -> float | None:
    limit = _slow_from(survey, lock)
    return next((time for time, latency in lock.recent_latencies() if latency > limit), None)
