"""Findings on informers and API groups."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from kube_vitals.model import text
from kube_vitals.model.resources import API_SERVICES, CRDS, ResourceType
from kube_vitals.model.sync import InformerRow, Reason, SyncState
from kube_vitals.signals import kinds
from kube_vitals.signals.diagnosis.detection import Detection, Note, Survey, Words
from kube_vitals.signals.diagnosis.findings import AlertSubject

# An informer that has not synced for this long has not just hit a blip, or is not just starting.
_FAILING_FOR = 5.0
_TRYING_FOR = 60.0
# These get 404s whenever a CRD is removed, until they next run discovery and their row ages out.
_WATCH_EVERY_TYPE = ("system:kube-controller-manager", "system:serviceaccount:kube-system:generic-garbage-collector")
_REMOVED_TYPE_LINGERS = 240.0
_WHOSE = {"probe": "A full list of", "self": "Listing and watching"}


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
            kind, words, since = kinds.INFORMER_NOT_SYNCING, _not_syncing, state.unsynced_since
        elif row.source != "self" and state.duration and state.duration > slow and not _was_refused(state):
            kind, words, since = kinds.INFORMER_SYNC_SLOW, _slow, None
        else:
            continue
        yield Detection(
            kind,
            row.type.ref(),
            row,
            partial(words, survey, row),
            since,
            qualifier=row.source if row.source in _WHOSE else row.controller,
            group="" if row.source in _WHOSE else _client_name(row.controller),
            alerted=[AlertSubject(source=row.source, controller=row.controller, **row.type._asdict())],
        )


def heavy_types(survey: Survey) -> Iterator[Note]:
    if "informers" not in survey.settings.collectors:
        return
    objects, sizes = survey.once(_bulk_by_type)
    limit = partial(kinds.RESOURCE_LARGE.limit, survey.settings)
    large = {type_: text.count(int(number), "object") for type_, number in objects.items() if number > limit("objects")}
    large |= {type_: text.size(size) for type_, size in sizes.items() if size > limit("bytes")}
    for type_, bulk in sorted(large.items()):
        if type_.resource != "events":  # many by nature, and controllers do not cache them
            yield Note(f"{type_} is large enough to exhaust a controller's memory: {bulk}.")
    for type_, seconds in sorted(survey.vitals.informers.watch_list_seconds().items()):
        if seconds > kinds.INFORMER_SYNC_SLOW.limit(survey.settings, "longerThan"):
            yield Note(f"Streaming lists of {type_} take {text.duration(seconds)} on average.")


DETECTORS = (unavailable_groups, troubled_informers, heavy_types)


def _client_name(user: str) -> str:
    """One missing role fails many informers of a client at once, and they are one incident."""
    account = user.removeprefix("system:serviceaccount:")
    return f"users/{user}" if account == user else f"serviceaccounts/{account.replace(':', '/')}"


def _is_stuck(survey: Survey, row: InformerRow) -> bool:
    state, vitals = row.state, survey.vitals
    lasted = survey.now - (state.unsynced_since or 0)
    if state.synced:
        return False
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


def _was_refused(state: SyncState) -> bool:
    """A sync's duration includes the wait for a right or a CRD, which is no slowness."""
    return bool(state.failures.keys() & {Reason.FORBIDDEN, Reason.NOT_FOUND})


def _not_syncing(survey: Survey, row: InformerRow) -> Words:
    failure = row.state.failure
    trouble = f"fails: {failure.reason}" if failure else "lists again and again, but never watches"
    evidence = [failure.message if failure else "a controller that dies while its caches fill looks like this"]
    if row.source == "self" and row.type in survey.vitals.informers.expected:
        evidence.append("--informer.expect names this type")
    return Words(f"{_whose(row)} {row.type} {trouble}", _next_step(survey, row), [*evidence, *_bulk(survey, row.type)])


def _slow(survey: Survey, row: InformerRow) -> Words:
    summary = f"{_whose(row)} {row.type} took {text.duration(row.state.duration or 0)} to sync"
    evidence = ["a start-up or liveness probe may end a controller that waits this long", *_bulk(survey, row.type)]
    return Words(summary, _next_step(survey, row), evidence)


def _whose(row: InformerRow) -> str:
    return _WHOSE.get(row.source) or f"{row.controller}'s informer on"


def _bulk_by_type(survey: Survey) -> tuple[dict[ResourceType, float], dict[ResourceType, float]]:
    return survey.vitals.informers.objects(), survey.vitals.informers.sizes()


def _bulk(survey: Survey, type_: ResourceType) -> Iterator[str]:
    objects, size = (values.get(type_) for values in survey.once(_bulk_by_type))
    if known := [*([text.count(int(objects), "object")] if objects else []), *([text.size(size)] if size else [])]:
        yield f"a full informer must load {', '.join(known)}"


def _next_step(survey: Survey, row: InformerRow) -> str:
    kubectl, reason = survey.kubectl, row.state.failure.reason if row.state.failure else None
    if reason is Reason.FORBIDDEN:
        user = [] if row.source in _WHOSE else [f"--as={row.controller}"]
        return kubectl("auth", "can-i", "list", str(row.type).lstrip("-"), "--all-namespaces", *user)
    if reason is Reason.NOT_FOUND:
        return kubectl("api-resources", f"--api-group={row.type.group}")
    if reason is Reason.CONVERSION:
        return kubectl.get(CRDS.ref("", str(row.type)), "-o", "jsonpath={.spec.conversion}")
    return kubectl.get(row.type.ref(), "--all-namespaces")
