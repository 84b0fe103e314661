"""Findings on informers and API groups."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from kube_vitals.model import text
from kube_vitals.model.resources import API_SERVICES, ResourceType
from kube_vitals.model.roles import account_of
from kube_vitals.model.sync import InformerRow, Reason
from kube_vitals.signals import kinds
from kube_vitals.signals.diagnosis.detection import Detection, Note, Survey, Words, incident_name
from kube_vitals.signals.diagnosis.detectors import informer_words
from kube_vitals.signals.diagnosis.detectors.informer_words import OWN_SOURCES
from kube_vitals.signals.diagnosis.findings import AlertSubject
from kube_vitals.signals.inflight.accounts import Accounts
from kube_vitals.signals.inflight.attempts import Outcome
from kube_vitals.signals.inflight.signal import Struggle

# An informer that has not synced for this long has not just hit a blip, or is not just starting.
_FAILING_FOR = 5.0
_TRYING_FOR = 60.0
_LOADING_FOR = 300.0
_ATTEMPTS = 3
# These get 404s whenever a CRD is removed, until they next run discovery and their row ages out.
_WATCH_EVERY_TYPE = ("system:kube-controller-manager", "system:serviceaccount:kube-system:generic-garbage-collector")
_REMOVED_TYPE_LINGERS = 240.0


class ApiGroup(NamedTuple):
    group: str
    version: str


def unavailable_groups(survey: Survey) -> Iterator[Detection[ApiGroup]]:
    signal = survey.vitals.informers
    for (group, version), since in () if signal.discovery_failure else signal.unavailable_groups().items():
        ref = API_SERVICES.ref("", f"{version}.{group}")
        evidence = ["its discovery is stale or fails; until it answers, no namespace can finish deleting"]
        words = partial(Words, f"API group {group}/{version} is unavailable", survey.kubectl.describe(ref), evidence)
        alerted = [AlertSubject(group=group, version=version)]
        yield Detection(kinds.API_GROUP_UNAVAILABLE, ref, ApiGroup(group, version), words, since, alerted=alerted)


def troubled_informers(survey: Survey) -> Iterator[Detection[InformerRow]]:
    if "informers" not in survey.settings.collectors:
        return
    slow = kinds.INFORMER_SYNC_SLOW.limit(survey.settings, "longerThan")
    for row in survey.vitals.informer_rows():
        state = row.state
        if _is_stuck(survey, row):
            kind, words, since = kinds.INFORMER_NOT_SYNCING, informer_words.not_syncing, state.unsynced_since
        elif row.source != "self" and state.duration and state.duration > slow and not state.waited_for_access:
            kind, words, since = kinds.INFORMER_SYNC_SLOW, informer_words.slow, None
        else:
            continue
        account = account_of(row.controller) or ("", "")
        yield Detection(
            kind,
            row.type.ref(),
            row,
            partial(words, survey, row),
            since,
            qualifier=row.source if row.source in OWN_SOURCES else row.controller,
            group="" if row.source in OWN_SOURCES else _client_name(survey, row.controller),
            alerted=[
                AlertSubject.of_type(row.type, source=row.source, controller=row.controller, namespace=account[0])
            ],
        )


def large_type(type_: ResourceType) -> AlertSubject:
    return AlertSubject.of_type(type_, alert="ResourceLarge")


def heavy_types(survey: Survey) -> Iterator[Note]:
    if "informers" not in survey.settings.collectors:
        return
    objects, sizes = survey.once(informer_words.bulk_by_type)
    limit = partial(kinds.RESOURCE_LARGE.limit, survey.settings)
    large = {type_: text.count(int(number), "object") for type_, number in objects.items() if number > limit("objects")}
    large |= {type_: text.size(size) for type_, size in sizes.items() if size > limit("bytes")}
    for type_, bulk in sorted(large.items()):
        if type_.resource != "events":  # many by nature, and controllers do not cache them
            summary = f"{type_} is large enough to exhaust a controller's memory"
            advice = f"Before one is killed for it, {informer_words.loading_less(type_)}."
            next_step = survey.kubectl("top", "pods", "--all-namespaces", "--sort-by=memory")
            yield Note(f"{summary}: {bulk}.", large_type(type_), summary, advice, next_step)
    for type_, seconds in sorted(survey.vitals.informers.watch_list_seconds().items()):
        if seconds > kinds.INFORMER_SYNC_SLOW.limit(survey.settings, "longerThan"):
            yield Note(f"Streaming lists of {type_} take {text.duration(seconds)} on average.")


DETECTORS = (unavailable_groups, troubled_informers, heavy_types)


def _client_name(survey: Survey, user: str) -> str:
    """One missing role fails many informers of a client at once, and they are one incident."""
    if len(controllers := Accounts(survey.vitals).controllers(user)) == 1:
        return incident_name(controllers[0].workload.ref)
    return f"serviceaccounts/{'/'.join(account)}" if (account := account_of(user)) else f"users/{user}"


def _is_stuck(survey: Survey, row: InformerRow) -> bool:
    state, vitals = row.state, survey.vitals
    lasted = survey.now - (state.unsynced_since or 0)
    if state.synced:
        return False
    struggle = survey.once(informer_words.struggles).get((row.controller, row.type))
    if row.source == "inflight" or (struggle and not state.failure and state.seen_in_flight):
        return bool(struggle and _never_finishes(struggle, lasted))
    if row.source == "audit":
        if state.failure and state.failure.reason is Reason.NOT_FOUND and row.controller in _WATCH_EVERY_TYPE:
            return lasted > _REMOVED_TYPE_LINGERS
        return lasted > (_FAILING_FOR if state.failure else _TRYING_FOR)
    # While the exporter is cut off, its own failures say nothing of the type.
    if not state.failure or vitals.outage or vitals.informers.discovery_failure:
        return False
    if row.type in vitals.informers.expected and state.failure.reason in (Reason.FORBIDDEN, Reason.NOT_FOUND):
        return True
    gone = row.source == "self" and state.failure.reason is Reason.NOT_FOUND
    return state.failure.reason is not Reason.FORBIDDEN and not gone and lasted > _FAILING_FOR


def _never_finishes(struggle: Struggle, lasted: float) -> bool:
    """One attempt that fails may be a restart or a rollout, and one that runs is an ordinary sync."""
    outcomes = [attempt.outcome for attempt in struggle.unfinished]
    repeated = len(outcomes) >= _ATTEMPTS or (outcomes.count(Outcome.DIED) > 1 and lasted > _TRYING_FOR)
    still_loading = any(attempt.requests == 1 and attempt.seen_for > _LOADING_FOR for attempt in struggle.loading)
    return repeated or still_loading or Outcome.TIMED_OUT in outcomes
