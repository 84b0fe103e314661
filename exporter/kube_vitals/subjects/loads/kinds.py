"""The kinds of finding on what controllers load."""

from kube_vitals.engine.kind import Kind, Threshold

# fmt: off
CONTROLLER_MEMORY_TIGHT = Kind(
    "controller_memory_tight", "warning", "ControllerMemoryTight",
    "It still runs, but the middle of the estimate for what it was seen to load is over {limitShare} of its limit",
    {"limitShare": Threshold(0.75, "share")},
    effect="controller")
