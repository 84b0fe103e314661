"""The kinds of finding on flow control."""

from kube_vitals.engine.kind import Kind

# fmt: off
CONTROLLER_THROTTLED = Kind(
    "controller_throttled", "warning", "ControllerThrottled",
    "Its requests keep waiting for a seat at their priority level",
    timed_by_sight=True, effect="controller")
