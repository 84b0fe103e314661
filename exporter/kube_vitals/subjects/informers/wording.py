"""How findings on informers are worded."""

from collections.abc import Iterator

from kube_vitals.engine.detection import Survey, Words
from kube_vitals.model import text
from kube_vitals.model.resources import CRDS, SECRETS, ResourceType
from kube_vitals.model.sync import InformerRow, Reason
from kube_vitals.subjects.controllers.load_memory import memory_needed
from kube_vitals.subjects.controllers.roles import account_of
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.loads.accounts import Accounts
from kube_vitals.subjects.loads.attempts import Outcome
from kube_vitals.subjects.loads.findings import struggles
from kube_vitals.subjects.loads.state import LoadSignal, Struggle
from kube_vitals.subjects.types.findings import bulk_by_type, loading_less
from kube_vitals.subjects.types.state import TypeSignal

OWN_SOURCES = {"probe": "A full list of", "self": "Listing and watching"}


def not_syncing(survey: Survey, row: InformerRow) -> Words:
    failure, struggle = row.state.failure, survey.once(struggles).get((row.controller, row.type))
    advice = ""
    if failure:
        trouble, evidence = f"fails: {failure.reason}", [text.quoted(failure.message)]
        if failure.reason is Reason.TIMEOUT and row.source not in OWN_SOURCES:
            advice = f"Update the controller to client-go 0.35, which streams its lists; or {loading_less(row.type)}."
    else:
        trouble, evidence = _unfinished(struggle, survey.now)
        advice = f"Give the controller more memory or start-up time, or {loading_less(row.type)}."
    if row.source == "self" and row.type in survey.of(TypeSignal).expected:
        evidence.append("--informer.expect names this type")
    return Words(
        f"{_whose(survey, row)} {row.type} {trouble}", _next_step(survey, row), evidence + _bulk(survey, row), advice
    )


def slow(survey: Survey, row: InformerRow) -> Words:
    took = text.duration(row.state.duration or 0)
    summary = f"{_whose(survey, row)} {row.type} took {took} to sync"
    evidence = ["a start-up or liveness probe may end a controller that waits this long", *_bulk(survey, row)]
    if row.source == "inflight" and survey.once(_streaming).get((row.controller, row.type)) is False:
        summary = f"{_whose(survey, row)} {row.type} likely took {took} to sync, or else gave up then"
        evidence.append("a classic list that its client gives up looks complete from outside, until it is begun again")
    advice = f"Allow for that time in a startup probe, or {loading_less(row.type)}."
    return Words(summary, _next_step(survey, row), evidence, advice)


def _unfinished(struggle: Struggle | None, now: float) -> tuple[str, list[str]]:
    if not struggle:
        return "lists again and again, but never watches", [
            "a controller that dies while its caches fill looks like this"
        ]
    attempts = [*struggle.unfinished, *struggle.loading]
    cut = [one for one in struggle.unfinished if one.outcome is Outcome.CUT and one.lives and not one.streaming]
    if given_up := [one for one in attempts if one.given_up] or cut:
        seconds = round(given_up[-1].alike_seconds or given_up[-1].seconds)
        return "never finishes loading", [
            f"the same process lists them again and again, and each list ends after about {seconds}s",
            "it likely gives up at a time-out of its own; a client that lists on a timer looks the same",
        ]
    if not struggle.unfinished:
        lasted = text.duration(now - min(attempt.began for attempt in struggle.loading))
        return "is still loading", [f"after {lasted}, the API server is still sending its first list"]
    last = struggle.unfinished[-1]
    seen = f"{text.count(len(struggle.unfinished), 'attempt')} seen; the last ended after {round(last.seconds)}s"
    if last.outcome is Outcome.DIED:
        return "never finishes loading", [f"{seen}, when its process died"]
    doubt = "its process may be dying, its connection may be cut, or it may be too slow to keep up with a watch"
    return "never finishes loading", [f"{seen}, incomplete", doubt]


def _whose(survey: Survey, row: InformerRow) -> str:
    return (
        OWN_SOURCES.get(row.source)
        or f"{Accounts(survey.get(ControllerSignal), None).name(row.controller)}'s informer on"
    )


def _bulk(survey: Survey, row: InformerRow) -> list[str]:
    def known() -> Iterator[str]:
        if objects:
            yield text.count(int(objects), "object")
        if size:
            yield text.size(size)

    objects, size = (values.get(row.type) for values in survey.once(bulk_by_type))
    streaming = survey.once(_streaming).get((row.controller, row.type))
    memory = f", in about {memory_needed(size, streaming)} of memory" if size and row.source != "self" else ""
    return [f"a full informer must load {', '.join(known())}{memory}"] if objects or size else []


def _streaming(survey: Survey) -> dict[tuple[str, ResourceType], bool]:
    signal = survey.get(LoadSignal)
    attempts = [sync.attempt for sync in signal.syncs()] if signal else []
    attempts += [attempt for struggle in survey.once(struggles).values() for part in struggle for attempt in part]
    return {(each.request.collection.user, each.request.collection.type): each.streaming for each in attempts}


def _next_step(survey: Survey, row: InformerRow) -> str:
    kubectl, reason = survey.kubectl, row.state.failure.reason if row.state.failure else None
    if reason is Reason.FORBIDDEN:
        user = [] if row.source in OWN_SOURCES else [f"--as={row.controller}"]
        return kubectl("auth", "can-i", "list", str(row.type).lstrip("-"), "--all-namespaces", *user)
    if reason is Reason.NOT_FOUND:
        return kubectl("api-resources", f"--api-group={row.type.group}")
    if reason is Reason.CONVERSION:
        return kubectl.get(CRDS.ref("", str(row.type)), "-o", "jsonpath={.spec.conversion}")
    # Listing a type that is too large to load would repeat the harm, and show nothing of the controller.
    if row.source == "self" and row.type != SECRETS and reason is not Reason.TIMEOUT:
        return kubectl.get(row.type.ref(), "--all-namespaces")
    if row.source in OWN_SOURCES:
        return kubectl("get", "--raw=/readyz?verbose")
    return _client_command(survey, row.controller)


def _client_command(survey: Survey, user: str) -> str:
    """Shows its limits and probes, or at least its pods and their restarts."""
    controllers = Accounts(survey.get(ControllerSignal), None).controllers(user)
    if len(controllers) == 1:
        return survey.kubectl.describe(controllers[0].workload.ref)
    if not (found := account_of(user)):
        return survey.kubectl.pods("kube-system")
    namespace, account = found
    return survey.kubectl(
        "get", "pods", f"--namespace={namespace}", f"--field-selector=spec.serviceAccountName={account}"
    )
