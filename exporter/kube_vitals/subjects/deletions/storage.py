"""What a volume that is being deleted may wait for, where that is not being deleted itself."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from kube_vitals.engine.detection import Detection, Survey, Words
from kube_vitals.model import text
from kube_vitals.model.resources import ATTACHMENTS, CLAIMS, VOLUMES, ObjectRef
from kube_vitals.model.sync import Failure
from kube_vitals.subjects.deletions import kinds
from kube_vitals.subjects.deletions.objects import Attachment, ClaimReference
from kube_vitals.subjects.deletions.state import DeletionSignal


class BoundClaim(NamedTuple):
    volume: str
    claim: ClaimReference


def known_attachments(survey: Survey) -> dict[str, Attachment]:
    listed = survey.of(DeletionSignal).attachments
    return {} if isinstance(listed, Failure) else {attachment.name: attachment for attachment in listed}


def attachments(survey: Survey) -> Iterator[Detection[Attachment]]:
    for attachment in survey.once(known_attachments).values():
        ref = ATTACHMENTS.ref("", attachment.name)
        yield Detection(kinds.VOLUME_ATTACHED, ref, attachment, partial(_attachment_words, survey, ref, attachment))


def bound_claims(survey: Survey) -> Iterator[Detection[BoundClaim]]:
    signal = survey.of(DeletionSignal)
    for volume in signal.of_type(VOLUMES):
        if (explanation := signal.explanations.get(volume.uid)) and (claim := explanation.claim):
            ref = CLAIMS.ref(claim.namespace, claim.name)
            words = partial(_claim_words, survey, ref)
            yield Detection(kinds.CLAIM_USES_VOLUME, ref, BoundClaim(volume.name, claim), words, qualifier=volume.name)


def attachment_evidence(attachment: Attachment) -> list[str]:
    volume = f"the volume {attachment.volume}" if attachment.volume else "an inline volume"
    lines = [f"it attaches {volume} to the node {attachment.node}, through {attachment.attacher}"]
    return lines + ([f"its detachError: {text.quoted(attachment.detach_error)}"] if attachment.detach_error else [])


def _attachment_words(survey: Survey, ref: ObjectRef, attachment: Attachment) -> Words:
    summary = f"{ref} still attaches a volume that is being deleted"
    advice = "A volume is detached once no pod on the node uses it."
    return Words(summary, survey.kubectl.describe(ref), attachment_evidence(attachment), advice)


def _claim_words(survey: Survey, ref: ObjectRef) -> Words:
    summary = f"{ref} is still bound to a volume that is being deleted"
    return Words(summary, survey.kubectl.describe(ref), [], "The volume is protected for as long as this claim exists.")
