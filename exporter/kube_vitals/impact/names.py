"""Find a type by any name that kubectl takes, and suggest the nearest name for one that is mistyped."""

from collections.abc import Iterable
from difflib import get_close_matches

from kube_vitals.model.builtin_types import is_custom
from kube_vitals.model.errors import UsageError
from kube_vitals.model.resources import Discovery, ServedType


def served_as(discovery: Discovery, name: str) -> ServedType:
    word, _, qualifier = name.lower().partition(".")
    called = [served for served in discovery.types.values() if word in _spellings(served)]
    found = [one for one in called if qualifier in ("", one.type.group, f"{one.version}.{one.type.group}")]
    # Longhorn has nodes too, and Knative has services.
    found = [one for one in found if not is_custom(one.type)][:1] or found
    if len(found) > 1:
        raise UsageError(f"{name} can mean {' or '.join(sorted(str(one.type) for one in found))}; name one of them")
    if not found:
        known = {spelling for one in discovery.types.values() for spelling in (*_spellings(one), str(one.type))}
        raise UsageError(f"the cluster serves no type {name}{suggestion(name.lower(), known)}")
    return found[0]


def nearest(name: str, known: Iterable[str]) -> list[str]:
    return get_close_matches(name, sorted(known), n=1)


def suggestion(name: str, known: Iterable[str]) -> str:
    return "".join(f"; did you mean {found}?" for found in nearest(name, known))


def _spellings(served: ServedType) -> tuple[str, ...]:
    return served.type.resource, served.kind.lower(), *served.short_names
