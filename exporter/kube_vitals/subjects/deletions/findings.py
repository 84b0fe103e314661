"""Findings on deletions that do not finish, and on what they may wait for."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from kube_vitals.engine.detection import Detection, Note, Survey, Words
from kube_vitals.engine.findings import AlertSubject
from kube_vitals.engine.gaps import listing
from kube_vitals.engine.kind import Kind
from kube_vitals.model import text
from kube_vitals.model.records import Terminating
from kube_vitals.model.resources import ATTACHMENTS, CLAIMS, NAMESPACES, PODS, ObjectRef, ResourceType
from kube_vitals.model.sync import Failure
from kube_vitals.subjects.deletions import kinds, storage
from kube_vitals.subjects.deletions.objects import Pod
from kube_vitals.subjects.deletions.remaining import UncoveredContent
from kube_vitals.subjects.deletions.state import CLAIM_PROTECTION as CLAIM_PROTECTION
from kube_vitals.subjects.deletions.state import FOREGROUND as FOREGROUND
from kube_vitals.subjects.deletions.state import Deletion as Deletion
from kube_vitals.subjects.deletions.state import DeletionSignal


class ClaimUser(NamedTuple):
    pod: Pod
    claims: list[str]


def namespace_conditions(survey: Survey) -> dict[str, dict[str, str]]:
    """What blocks each terminating namespace: reason -> message."""
    return {namespace.name: reasons for namespace, reasons in survey.of(DeletionSignal).terminating_namespaces()}


def deletions(survey: Survey) -> Iterator[Detection[Deletion] | Note]:
    young = []
    for deletion, stuck in survey.of(DeletionSignal).batches(survey.settings.stuck_after):
        detection, oldest = _detection(survey, deletion, stuck), deletion.objects[0]
        if not stuck and oldest.due <= survey.now:
            young.append((detection.object, oldest.finalizers))
        yield detection
    if young:
        names = [f"{ref} ({', '.join(finalizers) or 'no finalizer'})" for ref, finalizers in sorted(young)]
        yield Note(
            f"Overdue for deletion, but for less than {text.duration(survey.settings.stuck_after)}: {listing(names)}."
        )


def claim_users(survey: Survey) -> Iterator[Detection[ClaimUser]]:
    users: dict[ObjectRef, ClaimUser] = {}
    for (namespace, claim), pods in survey.of(DeletionSignal).claim_users.items():
        for pod in () if isinstance(pods, Failure) else pods:
            users.setdefault(PODS.ref(namespace, pod.metadata.name), ClaimUser(pod, [])).claims.append(claim)
    for ref, user in users.items():
        yield Detection(kinds.POD_USES_CLAIM, ref, user, partial(_claim_user_words, survey, ref, user.pod))


def uncovered_content(survey: Survey) -> Iterator[Detection[UncoveredContent]]:
    for content in survey.of(DeletionSignal).uncovered():
        ref = content.type.ref(content.namespace)
        words = partial(_content_words, survey, ref, content.objects, survey.once(namespace_conditions)[ref.namespace])
        due = content.stand_in.due
        yield Detection(kinds.CONTENT_REMAINING, ref, content, words, latest=due, objects=content.objects)


DETECTORS = (deletions, claim_users, uncovered_content, storage.attachments, storage.bound_claims)


def _detection(survey: Survey, deletion: Deletion, stuck: bool) -> Detection[Deletion]:
    type_, objects = deletion
    oldest = objects[0]
    if oldest.due > survey.now:
        kind = kinds.DELETION_IN_GRACE
    elif type_ == NAMESPACES:
        kind = kinds.NAMESPACE_STUCK
    else:
        kind = kinds.FINALIZER_STUCK if oldest.finalizers else kinds.DELETION_OVERDUE
    ref, words = type_.ref(oldest.namespace, oldest.name), partial(_words, survey, kind, deletion)
    since = None if kind is kinds.DELETION_IN_GRACE else oldest.due
    detection = Detection(kind, ref, deletion, words, since, latent=not stuck, objects=len(objects))
    if len(objects) > 1:
        # Members come and go, so none of them may lend the batch its identity.
        detection.subject = type_.ref(oldest.namespace)
        detection.qualifier = ",".join(oldest.finalizers) + ("" if stuck else " (not yet stuck)")
    if not deletion.waits_for_objects:
        detection.group = f"finalizers/{min(oldest.finalizers)}" if oldest.finalizers else f"deletions/{type_}"
    if stuck:
        detection.alerted = list(_alert_subjects(type_, oldest))
    return detection


def _alert_subjects(type_: ResourceType, found: Terminating) -> Iterator[AlertSubject]:
    namespace = found.name if type_ == NAMESPACES else found.namespace
    for finalizer in found.finalizers or ("",):
        if (type_, finalizer) == (NAMESPACES, "kubernetes"):
            yield AlertSubject(namespace=namespace)
        else:
            yield AlertSubject.of_type(type_, alert="FinalizerStuck", namespace=namespace, finalizer=finalizer)


def _words(survey: Survey, kind: Kind, deletion: Deletion) -> Words:
    found, others = deletion.objects[0], len(deletion.objects) - 1
    ref = deletion.type.ref(found.namespace, found.name)
    subject = f"{ref} and {text.roughly(others)} more are" if others else f"{ref} is"
    next_step, advice, evidence = survey.kubectl.describe(ref), "", []
    if found.due <= survey.now:
        evidence.append(
            f"{'the oldest' if others else 'it'} should have been gone {text.duration(survey.now - found.due)} ago"
        )
    if seen := survey.of(DeletionSignal).last_seen(deletion.type, found):
        evidence.append(f"last seen {text.duration(survey.now - seen)} ago: {deletion.type} cannot be listed now")
    evidence += [f"{finalizer} was added by {manager}" for finalizer, manager in found.managers]
    if kind is kinds.DELETION_IN_GRACE:
        summary = f"{subject} in a grace period"
        evidence.append(f"it ends in {text.duration(found.due - survey.now)}")
    elif kind is kinds.NAMESPACE_STUCK:
        summary = f"{subject} stuck in Terminating"
        conditions = survey.once(namespace_conditions)[found.name]
        evidence += [f"{reason}: {text.quoted(text.shortened(message))}" for reason, message in conditions.items()]
    elif kind is kinds.FINALIZER_STUCK:
        summary = f"{subject} held by the finalizer {', '.join(found.finalizers)}"
    else:
        summary = f"{subject} overdue for deletion, with no finalizer"
        if deletion.type == PODS:
            advice = "A pod like this waits for its node's kubelet to confirm that it has stopped. Check the node."
            next_step = survey.kubectl.get(ref, "-o", "wide")
    if deletion.type == ATTACHMENTS and (attachment := survey.once(storage.known_attachments).get(found.name)):
        evidence += storage.attachment_evidence(attachment)
        if attachment.detach_error:
            summary = f"{subject} held by a failing detach"
            advice = (
                "Mend what its detachError names. Removing the finalizer would leave the disk attached to the node."
            )
    evidence += _own_words(survey, found, "the oldest's" if others else "its")
    if others:
        evidence.append(f"the others: {listing([other.name for other in deletion.objects[1:]])}")
    if deletion.type == CLAIMS:
        users = survey.of(DeletionSignal).claim_users.get((found.namespace, found.name))
        if isinstance(users, Failure):
            evidence.append(f"the pods that may name it cannot be listed: {users.reason}")
    return Words(summary, next_step, evidence, advice)


def _own_words(survey: Survey, found: Terminating, whose: str) -> Iterator[str]:
    if not (explanation := survey.of(DeletionSignal).explanations.get(found.uid)):
        return
    if event := explanation.event:
        ago = text.duration(max(0, survey.now - event.time))
        yield f"{whose} newest Warning Event, {ago} ago: {event.heading}: {text.quoted(event.message)}"
    if condition := explanation.condition:
        yield f"{whose} condition {condition.heading}: {text.quoted(condition.message)}"
    if explanation.failure:
        yield f"{whose} Events and conditions could not all be read: {explanation.failure.reason}"


def _claim_user_words(survey: Survey, ref: ObjectRef, pod: Pod) -> Words:
    finished = pod.status.phase in ("Succeeded", "Failed")
    advice = (
        "A finished pod holds its claims until it is deleted."
        if finished
        else "The claim is protected for as long as this pod exists."
    )
    summary = f"{ref} still names a claim that is being deleted"
    return Words(summary, survey.kubectl.describe(ref), [f"its phase is {pod.status.phase}"], advice)


def _content_words(survey: Survey, ref: ObjectRef, number: int, blocked_by: dict[str, str]) -> Words:
    summary = f"{text.roughly(number)} of {ref.type}, a type that is not covered, remain in {ref.namespace}"
    evidence = [text.quoted(text.shortened(blocked_by.get("finalizers_remaining") or blocked_by["content_remaining"]))]
    return Words(summary, survey.kubectl.get(ref), evidence)
