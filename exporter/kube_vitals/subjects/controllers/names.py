"""What the names of field managers, finalizers and types say about whose they are."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.controllers.controller import Controller

# Field managers that many unrelated programs share, or that name a tool or a library.
_ANYONES = re.compile(
    r"(manager|controller|controller-manager|operator|webhook|main|app|server|kopf|kube-apiserver|helm)$"
    r"|kubectl|curl|python|go-http|openapi|swagger|fabric8|okhttp|node-fetch|unknown|before-first",
    re.IGNORECASE,
)
_WORD = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")
_FILLERS = frozenset(
    ("finalizer", "finalizers", "cleanup", "delete", "deletion", "protection", "resource", "resources", "kubernetes")
)
# Many unrelated projects share these.
_SHARED_DOMAINS = ("k8s.io", "x-k8s.io", "kubernetes.io")


def is_particular(manager: str) -> bool:
    return bool(manager) and not _ANYONES.match(manager)


def words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(4096)
def dashed(name: str) -> str:
    """One spelling for AcmeOperator, acme_operator and acme-operator."""
    return "-".join(words(name))


def running(manager: str, controllers: Iterable[Controller], *, loosely: bool = False) -> list[Controller]:
    """Those that best fit the field manager. `loosely` allows it a prefix or a suffix, as in acme-operator-orders.

    Workloads often share an image, so one that is named after the program, or wrote a lock as it, fits better.
    """
    name, fits = dashed(manager), {}
    for one in controllers if is_particular(manager) else ():
        programs = map(dashed, filter(is_particular, (*one.record.programs, *one.lock_writers)))
        if longest := max((len(own) for own in programs if own == name or (loosely and _has(name, own))), default=0):
            own_name = dashed(one.workload.name)
            fits[one] = longest, own_name == name, manager in one.lock_writers, own_name.endswith(f"-{name}")
    best = max(fits.values(), default=None)
    return [one for one, fit in fits.items() if fit == best]


def named_after(wanted: Collection[str], controllers: Iterable[Controller]) -> list[Controller]:
    return [one for one in controllers if any(word in wanted for word in words(one.workload.name))]


def type_words(type_: ResourceType) -> set[str]:
    """Its singular, and the part of its project that it belongs to: `source` in source.toolkit.example.io."""
    resource, labels = type_.resource, type_.group.split(".")
    return {resource, resource[:-1], resource.removesuffix("es"), re.sub("ies$", "y", resource), *labels[:-2][:1]}


def finalizer_words(finalizer: str, type_: ResourceType) -> set[str]:
    """Those that do not merely repeat the type, and so may name a component."""
    own = set(filter(is_particular, words(finalizer))) - _FILLERS
    return own - type_words(type_) - set(words(type_.group))


def is_lock_of_reconciler(lock: str, type_: ResourceType) -> bool:
    """Knative names each lock after its reconciler."""
    parts = lock.split(".")
    kinds = {parts[index - 1] for index, word in enumerate(parts) if word == "reconciler" and index}
    return any(type_.resource in (f"{kind}s", f"{kind}es", f"{kind[:-1]}ies") for kind in kinds)


def registered(domain: str) -> str:
    return ".".join(domain.split(".")[-2:])


def project(domain: str) -> str:
    """The part of a domain that one project owns; "" for a name that is no domain."""
    labels = 3 if registered(domain) in _SHARED_DOMAINS else 2
    return ".".join(domain.split(".")[-labels:]) if "." in domain else ""


def within(domain: str, group: str) -> bool:
    own = "." in domain and domain not in _SHARED_DOMAINS
    return own and "." in group and (f".{domain}".endswith(f".{group}") or group.endswith(f".{domain}"))


def _has(name: str, part: str) -> bool:
    return f"-{part}-" in f"-{name}-"
