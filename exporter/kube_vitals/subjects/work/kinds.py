"""The kinds of finding on a controller's work."""

from kube_vitals.engine.kind import Kind, Threshold

# fmt: off
CONTROLLER_FAILING = Kind(
    "controller_failing", "warning", "ControllerFailing",
    "Over {failingShare} of its objects of one type, and at least {minObjects}, fail for one reason; "
    "or any fails because it lacks a right or a type",
    {"failingShare": Threshold(0.5, "share"), "minObjects": Threshold(3, "count")},
    effect="controller")
