"""Why a deletion does not finish."""

from collections import defaultdict
from collections.abc import Iterator

from kube_vitals.causes.admission import WebhookSuspects
from kube_vitals.causes.leaderless import leaderless_writers
from kube_vitals.causes.storage import volume_holders
from kube_vitals.engine.detection import Detection, Link, Remark, Survey
from kube_vitals.model.resources import ATTACHMENTS, CLAIMS, CRDS, NAMESPACES, PODS, ResourceType
from kube_vitals.model.sync import InformerRow
from kube_vitals.subjects.deletions.findings import (
    CLAIM_PROTECTION,
    FOREGROUND,
    ClaimUser,
    Deletion,
    namespace_conditions,
)
from kube_vitals.subjects.deletions.remaining import UncoveredContent
from kube_vitals.subjects.deletions.storage import known_attachments
from kube_vitals.subjects.types.findings import ApiGroup
from kube_vitals.subjects.types.state import TypeSignal
from kube_vitals.subjects.webhooks.interception import Request
from kube_vitals.subjects.webhooks.selectors import KnownLabels


def awaited(survey: Survey) -> list[Link]:
    """What must go, or answer, before an object's own finalizer can be removed."""
    return [
        *_namespace_contents(survey),
        *_crd_objects(survey),
        *_dependents(survey),
        *_claim_users(survey),
        *volume_holders(survey),
    ]


def unexplained(survey: Survey) -> list[Detection[Deletion]]:
    """Overdue deletions whose finalizers wait for nothing visible, so that someone has failed to remove them."""
    waiting = {link.effect for link in survey.once(awaited)}
    failing_detaches = {name for name, found in survey.once(known_attachments).items() if found.detach_error}
    return [
        deletion
        for deletion in survey.detected(Deletion)
        if deletion not in waiting and deletion.since and deletion.about.objects[0].finalizers
        if not (deletion.about.type == ATTACHMENTS and deletion.object.name in failing_detaches)
    ]


def waiting_deletions(survey: Survey) -> list[Link]:
    return survey.once(awaited)


def refused_updates(survey: Survey) -> Iterator[Link | Remark]:
    webhooks, discovery = survey.once(WebhookSuspects), survey.of(TypeSignal).discovery
    for effect in survey.once(unexplained):
        type_, objects = effect.about
        found, served = objects[0], discovery.types.get(type_) if discovery else None
        # A Namespace's own finalizer is removed through a subresource, which ordinary rules do not cover.
        if found.finalizers != ("kubernetes",):
            labels = KnownLabels(dict(found.labels))
            update = Request("UPDATE", type_, found.namespace, labels, served.version if served else "v1")
            yield from webhooks.refusing(effect, update, "the update that would remove the finalizer")


def guarded_dependents(survey: Survey) -> Iterator[Link | Remark]:
    """A dependent whose deletion is refused never starts terminating, so it is not among the objects kept."""
    owners = [effect for effect in survey.once(unexplained) if FOREGROUND in effect.about.objects[0].finalizers]
    discovery = survey.of(TypeSignal).discovery
    if not (owners and discovery):
        return
    webhooks, counts = survey.once(WebhookSuspects), survey.of(TypeSignal).objects()
    guarded = [
        served for served in discovery.types.values() if counts.get(served.type) and webhooks.any_names(served.type)
    ]
    for effect in owners:
        namespace = effect.object.namespace
        for served in guarded:
            if served.namespaced == bool(namespace):
                deletion = Request("DELETE", served.type, namespace, KnownLabels({}, False), served.version)
                yield from webhooks.refusing(
                    effect, deletion, f"the deletion of any dependent {served.type}", guessed=True
                )


def dead_owners(survey: Survey) -> Iterator[Link]:
    return leaderless_writers(survey, survey.once(unexplained))


LINKERS = (waiting_deletions, refused_updates, guarded_dependents, dead_owners)


def _by_type(survey: Survey) -> dict[ResourceType, list[Detection[Deletion]]]:
    index: dict[ResourceType, list[Detection[Deletion]]] = defaultdict(list)
    for deletion in survey.detected(Deletion):
        index[deletion.about.type].append(deletion)
    return index


def _namespace_contents(survey: Survey) -> Iterator[Link]:
    namespaces = {effect.object.name: effect for effect in survey.once(_by_type)[NAMESPACES]}
    for name, effect in namespaces.items():
        blocked_by = survey.once(namespace_conditions)[name]
        for group in survey.detected(ApiGroup) if "discovery" in blocked_by else ():
            yield Link(group, effect, "a namespace goes only once every API group has answered")
        yield from survey.once(WebhookSuspects).named_in(effect, blocked_by.get("content_failure", ""))
    for content in survey.detected(UncoveredContent):
        yield Link(content, namespaces[content.about.namespace], "the Namespace's conditions name them")
    for inside in survey.detected(Deletion):
        if namespace := namespaces.get(inside.object.namespace):
            yield Link(inside, namespace, "a namespace goes only after its objects", cascade=True)


def _crd_objects(survey: Survey) -> Iterator[Link]:
    by_type = survey.once(_by_type)
    unlisted = {row.about.type: row for row in survey.detected(InformerRow) if row.about.source == "self"}
    for effect in by_type[CRDS]:
        type_ = ResourceType.parse(effect.object.name)
        for instance in by_type.get(type_, ()):
            yield Link(instance, effect, "a CRD goes only after its objects", cascade=True)
        if type_ in unlisted:
            yield Link(unlisted[type_], effect, "its objects cannot be listed")


def _dependents(survey: Survey) -> Iterator[Link]:
    deletions = survey.detected(Deletion)
    owners = {each.about.objects[0].uid: each for each in deletions if FOREGROUND in each.about.objects[0].finalizers}
    for dependent in deletions if owners else ():
        for uid in {uid for found in dependent.about.objects for uid in found.owner_uids}:
            if uid in owners and owners[uid] is not dependent:
                yield Link(dependent, owners[uid], "a foreground deletion waits for its dependents", cascade=True)


def _claim_users(survey: Survey) -> Iterator[Link]:
    by_type, users = survey.once(_by_type), survey.detected(ClaimUser)
    if not users:
        return
    claims = {each.object: each for each in by_type[CLAIMS] if CLAIM_PROTECTION in each.about.objects[0].finalizers}
    pods = {(found.namespace, found.name): each for each in by_type[PODS] for found in each.about.objects}
    for user in users:
        pod, namespace = user.about.pod, user.object.namespace
        why = f"the pod ({pod.status.phase}) names the claim as a volume"
        for name in user.about.claims:
            if not (claim := claims.get(CLAIMS.ref(namespace, name))):
                continue
            if deleted := pods.get((namespace, user.object.name)):
                # It has held the claim for as long as it has existed, whenever its own deletion began.
                yield Link(deleted, claim, why, cascade=True)
            else:
                # Only a pod that was given a node holds a claim for certain.
                yield Link(user, claim, why, likely=not pod.spec.node_name)
