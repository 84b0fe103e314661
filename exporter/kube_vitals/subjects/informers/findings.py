"""Findings on informers."""

from collections.abc import Iterator
from functools import partial

from kube_vitals.engine.detection import Detection, Note, Survey, incident_name
from kube_vitals.engine.findings import AlertSubject
from kube_vitals.model import text
from kube_vitals.model.sync import InformerRow, Reason
from kube_vitals.subjects.controllers.roles import account_of
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.informers import kinds, wording
from kube_vitals.subjects.informers.wording import OWN_SOURCES
from kube_vitals.subjects.loads.accounts import Accounts
from kube_vitals.subjects.loads.attempts import Outcome
from kube_vitals.subjects.loads.findings import struggles
from kube_vitals.subjects.loads.state import Struggle
from kube_vitals.subjects.types.state import TypeSignal

# An informer that has not synced for this long has not just hit a blip, or is not just starting.
_FAILING_FOR = 5.0
_TRYING_FOR = 60.0
_LOADING_FOR = 300.0
_ATTEMPTS = 3
# These get 404s whenever a CRD is removed, until they next run discovery and their row ages out.
_WATCH_EVERY_TYPE = ("system:kube-controller-manager", "system:serviceaccount:kube-system:generic-garbage-collector")
_REMOVED_TYPE_LINGERS = 240.0


def troubled_informers(survey: Survey) -> Iterator[Detection[InformerRow]]:
    if "informers" not in survey.settings.collectors:
        return
    slow = kinds.INFORMER_SYNC_SLOW.limit(survey.settings, "longerThan")
    for row in survey.vitals.informer_rows():
        state = row.state
        if _is_stuck(survey, row):
            kind, words, since = kinds.INFORMER_NOT_SYNCING, wording.not_syncing, state.unsynced_since
        elif row.source != "self" and state.duration and state.duration > slow and not state.waited_for_access:
            kind, words, since = kinds.INFORMER_SYNC_SLOW, wording.slow, None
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


def slow_streams(survey: Survey) -> Iterator[Note]:
    if "informers" not in survey.settings.collectors:
        return
    for type_, seconds in sorted(survey.of(TypeSignal).watch_list_seconds().items()):
        if seconds > kinds.INFORMER_SYNC_SLOW.limit(survey.settings, "longerThan"):
            yield Note(f"Streaming lists of {type_} take {text.duration(seconds)} on average.")


DETECTORS = (troubled_informers, slow_streams)


def _client_name(survey: Survey, user: str) -> str:
    """One missing role fails many informers of a client at once, and they are one incident."""
    if len(controllers := Accounts(survey.get(ControllerSignal), None).controllers(user)) == 1:
        return incident_name(controllers[0].workload.ref)
    return f"serviceaccounts/{'/'.join(account)}" if (account := account_of(user)) else f"users/{user}"


def _is_stuck(survey: Survey, row: InformerRow) -> bool:
    state, vitals = row.state, survey.vitals
    lasted = survey.now - (state.unsynced_since or 0)
    if state.synced:
        return False
    struggle = survey.once(struggles).get((row.controller, row.type))
    if row.source == "inflight" or (struggle and not state.failure and state.seen_in_flight):
        return bool(struggle and _never_finishes(struggle, lasted))
    if row.source == "audit":
        if state.failure and state.failure.reason is Reason.NOT_FOUND and row.controller in _WATCH_EVERY_TYPE:
            return lasted > _REMOVED_TYPE_LINGERS
        return lasted > (_FAILING_FOR if state.failure else _TRYING_FOR)
    # While the exporter is cut off, its own failures say nothing of the type.
    if not state.failure or vitals.outage or survey.of(TypeSignal).discovery_failure:
        return False
    if row.type in survey.of(TypeSignal).expected and state.failure.reason in (Reason.FORBIDDEN, Reason.NOT_FOUND):
        return True
    gone = row.source == "self" and state.failure.reason is Reason.NOT_FOUND
    return state.failure.reason is not Reason.FORBIDDEN and not gone and lasted > _FAILING_FOR


def _never_finishes(struggle: Struggle, lasted: float) -> bool:
    """One attempt that fails may be a restart or a rollout, and one that runs is an ordinary sync."""
    outcomes = [attempt.outcome for attempt in struggle.unfinished]
    tries = sum(one.given_up or 1 for one in struggle.unfinished) + sum(one.given_up for one in struggle.loading)
    repeated = tries >= _ATTEMPTS or (outcomes.count(Outcome.DIED) > 1 and lasted > _TRYING_FOR)
    still_loading = any(attempt.requests == 1 and attempt.seen_for > _LOADING_FOR for attempt in struggle.loading)
    return repeated or still_loading or Outcome.TIMED_OUT in outcomes
