"""The kinds of finding on types and API groups."""

from kube_vitals.engine.kind import Kind, Threshold

# fmt: off
API_GROUP_UNAVAILABLE = Kind(
    "api_group_unavailable", "warning", "APIGroupUnavailable",
    "Its discovery is stale or fails",
    timed_by_sight=True, effect="api_group")
RESOURCE_LARGE = Kind(
    "resource_large", "info", "ResourceLarge",
    "A type holds over {bytes} bytes or {objects} objects. This is only ever a note",
    {"bytes": Threshold(256 * 2**20, "count"), "objects": Threshold(100_000, "count")})
