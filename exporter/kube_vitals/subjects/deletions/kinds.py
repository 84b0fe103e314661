"""The kinds of finding on deletions."""

from kube_vitals.engine.kind import Kind

# fmt: off
FINALIZER_STUCK = Kind(
    "finalizer_stuck", "warning", "FinalizerStuck",
    "A finalizer has held its deletion for `--stuck-after`",
    effect="deletion")
NAMESPACE_STUCK = Kind(
    "namespace_stuck", "warning", "NamespaceStuck",
    "It has been terminating for `--stuck-after`",
    effect="namespace")
DELETION_OVERDUE = Kind(
    "deletion_overdue", "warning", "FinalizerStuck",
    "Its deletion is overdue by `--stuck-after`, with no finalizer",
    effect="deletion")
DELETION_IN_GRACE = Kind(
    "deletion_in_grace", "info", None,
    "It is being deleted, and its grace period has not ended",
    only_as_cause=True, effect="deletion")
POD_USES_CLAIM = Kind(
    "pod_uses_claim", "info", None,
    "A pod names a claim that is being deleted",
    only_as_cause=True)
CLAIM_USES_VOLUME = Kind(
    "claim_uses_volume", "info", None,
    "A claim is bound to a volume that is being deleted",
    only_as_cause=True)
VOLUME_ATTACHED = Kind(
    "volume_attached", "info", None,
    "A volume that is being deleted is still attached to a node",
    only_as_cause=True)
CONTENT_REMAINING = Kind(
    "content_remaining", "warning", None,
    "Objects of a type that is not covered remain in a terminating namespace",
    only_as_cause=True)
