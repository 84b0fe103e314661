"""The kinds of finding on informers."""

from kube_vitals.engine.kind import Kind, Threshold

# fmt: off
INFORMER_NOT_SYNCING = Kind(
    "informer_not_syncing", "warning", "InformerNotSyncing",
    "A controller's informer, an expected type, or a served and permitted type keeps failing",
    timed_by_sight=True, effect="informer")
INFORMER_SYNC_SLOW = Kind(
    "informer_sync_slow", "warning", "InformerSyncSlow",
    "A controller's sync, or a probe, took over {longerThan}",
    {"longerThan": Threshold(20, "seconds")},
    effect="informer")
