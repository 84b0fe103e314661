"""The kinds of finding on writes."""

from kube_vitals.engine.kind import Kind, Threshold

# fmt: off
OBJECT_CONTESTED = Kind(
    "object_contested", "warning", "ControllersFighting",
    "Two writers keep undoing each other's change to one field",
    timed_by_sight=True)
WRITE_LOOP = Kind(
    "write_loop", "warning", "ControllerLooping",
    "One object is rewritten, or one type's writes are refused, over {writesPerSecond} times a second for 25 s",
    {"writesPerSecond": Threshold(3, "count")},
    timed_by_sight=True, effect="controller")
RUNAWAY_CREATION = Kind(
    "runaway_creation", "warning", "ControllerLooping",
    "One owner gets new objects without a pause, and hardly any is deleted",
    timed_by_sight=True, effect="controller")
