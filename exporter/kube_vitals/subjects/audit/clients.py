"""Who sent a request: a controller, a node, a person or the exporter itself."""

import re

from kube_vitals.subjects.audit.objects import Event

API_SERVER = "system:apiserver"
_NODE = "system:node:"
# Tools that people run by hand. Several run real informers, for as long as a window is open.
_INTERACTIVE = re.compile(
    r"(kubectl[^/ ]*|oc|k9s|helm|stern|headlamp[^/ ]*|(open|free)?lens|mozilla)(\.exe)?([/ ]|$)", re.IGNORECASE
)
_COMPONENTS = ("system:", "eks:", "aksService")


def is_exporter(event: Event) -> bool:
    return (event.user_agent or "").startswith("kube-vitals/")


def is_controller(event: Event) -> bool:
    user = event.user.username
    if user in ("", API_SERVER, "system:anonymous") or user.startswith(_NODE):
        return False
    if "@" in user and not user.endswith(".gserviceaccount.com"):
        return False
    return not _INTERACTIVE.match(event.user_agent or "")


def has_unlogged_watches(event: Event) -> bool:
    """Kubernetes' example policy, which managed clusters build on, logs these lists but not their watches."""
    resource = event.target and event.target.resource
    return event.user.username == "system:kube-proxy" and resource in ("services", "endpoints")


def process_of(event: Event) -> int:
    """Tells replicas apart. A container keeps this identity when it restarts; a new pod does not."""
    user = event.user
    # Tokens name their pod from Kubernetes 1.30 on, which separates replicas behind one NAT address.
    pod = user.extra and user.extra.pod_uid
    return hash((user.username, event.addresses and event.addresses[0], event.user_agent, pod))


def bounded_name(user: str) -> str:
    """Service accounts and control plane components by name; nodes and everyone else as one each."""
    if user.startswith((_NODE, "system:bootstrap:")):
        return "_nodes"
    return user if user.startswith(_COMPONENTS) else "_users"
