"""The kinds of finding on controllers."""

from kube_vitals.engine.kind import Kind

# fmt: off
CONTROLLER_OOM_KILLED = Kind(
    "controller_oom_killed", "warning", "ControllerDown",
    "It is killed for memory, again and again",
    effect="controller")
CONTROLLER_CRASHING = Kind(
    "controller_crashing", "warning", "ControllerDown",
    "It exits, is killed by a probe or is evicted, again and again",
    effect="controller")
CONTROLLER_NOT_RUNNING = Kind(
    "controller_not_running", "warning", "ControllerDown",
    "It wants pods, and none is Ready; or a tenth of a DaemonSet's cannot start",
    effect="controller")
CONTROLLER_FORBIDDEN = Kind(
    "controller_forbidden", "warning", "ControllerForbidden",
    "It lacks a right that it needs",
    effect="controller")
CONTROLLER_STALLED = Kind(
    "controller_stalled", "warning", "ControllerStalled",
    "It is Ready, but work has waited for `--stuck-after` with nothing written",
    effect="controller")
TYPES_NOT_COVERED = Kind(
    "types_not_covered", "info", "TypesNotCovered",
    "kube-vitals may list no type of an API group that the controller reconciles. This is only ever a note")
CONTROLLER_SCALED_TO_ZERO = Kind(
    "controller_scaled_to_zero", "warning", None,
    "It is scaled to zero",
    only_as_cause=True, effect="controller")
CONTROLLER_REMOVED = Kind(
    "controller_removed", "warning", None,
    "Its workload no longer exists",
    only_as_cause=True, effect="controller")
NODE_LOST = Kind(
    "node_lost", "warning", None,
    "The node of a controller's pod has stopped reporting, or is no longer Ready",
    only_as_cause=True)
LOCK_HELD_BY_DEAD_POD = Kind(
    "lock_held_by_dead_pod", "warning", "LockHeldByDeadPod",
    "A lock that is held for life belongs to a pod that has ended or is on a lost node, so its successor waits",
    effect="lock")
