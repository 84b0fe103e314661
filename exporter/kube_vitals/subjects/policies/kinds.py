"""The kinds of finding on admission policies."""

from kube_vitals.engine.kind import Kind

# fmt: off
POLICY_BROKEN = Kind(
    "policy_broken", "warning", "PolicyBroken",
    "A policy binding cannot be evaluated: its policy, parameter or parameter type is missing, or a rule keeps erring",
    timed_by_sight=True)
