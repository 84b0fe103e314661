"""A volume waits for its claim, and for its attachments."""

from collections.abc import Iterator

from kube_vitals.engine.detection import Link, Survey
from kube_vitals.model.resources import ATTACHMENTS, CLAIMS, VOLUMES
from kube_vitals.subjects.deletions.objects import Attachment
from kube_vitals.subjects.deletions.state import Deletion
from kube_vitals.subjects.deletions.storage import BoundClaim

_VOLUME_PROTECTION = "kubernetes.io/pv-protection"
# The CSI attacher keeps its finalizer, and the provisioner refuses to delete, while the volume is attached.
_WAIT_FOR_DETACH = ("external-attacher/", "external-provisioner.volume.kubernetes.io/")


def volume_holders(survey: Survey) -> Iterator[Link]:
    deletions = {
        each.about.type.ref(found.namespace, found.name): (each, found)
        for each in survey.detected(Deletion)
        if each.about.type in (VOLUMES, CLAIMS, ATTACHMENTS)
        for found in each.about.objects
    }
    for bound in survey.detected(BoundClaim):
        volume, found = deletions[VOLUMES.ref("", bound.about.volume)]
        if _VOLUME_PROTECTION in found.finalizers:
            why, deleted = "a volume is protected for as long as its claim exists", deletions.get(bound.object)
            if not deleted:
                yield Link(bound, volume, why)
            elif bound.about.claim.uid in ("", deleted[1].uid):
                yield Link(deleted[0], volume, why, cascade=True)
    for attached in survey.detected(Attachment):
        held = deletions.get(VOLUMES.ref("", attached.about.volume))
        if held and any(finalizer.startswith(_WAIT_FOR_DETACH) for finalizer in held[1].finalizers):
            why, deleted = (
                f"the volume is still attached to the node {attached.about.node}",
                deletions.get(attached.object),
            )
            yield Link(deleted[0], held[0], why, cascade=True) if deleted else Link(attached, held[0], why)
