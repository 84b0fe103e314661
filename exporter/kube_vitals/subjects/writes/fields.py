"""The fields of an object: who owns them, by its managedFields, and a hash of what each holds."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import permutations

import msgspec

from kube_vitals.model import text

# The keys on the way to a field. "[]" stands for an element of a list.
Path = tuple[str, ...]
ELEMENT = "[]"
_DEEPEST = 12
# They change with every write.
_BOOKKEEPING = {
    *(("metadata", name) for name in ("resourceVersion", "managedFields", "generation")),
    ("status", "observedGeneration"),
}


@lru_cache(256)
def shared(fields: bytes) -> bytes:
    """Alike objects have the same field sets: keep one copy."""
    return fields


def moved(before: Mapping[str, list[bytes]], after: Mapping[str, list[bytes]]) -> Iterator[tuple[Path, str, str]]:
    """(field, its last owner, its new owner). Whoever changes a field's value takes it from its owner."""
    changed = [manager for manager in before.keys() | after.keys() if before.get(manager) != after.get(manager)]
    if len(changed) < 2:
        return
    had, has = ({manager: _owned(sets.get(manager, ())) for manager in changed} for sets in (before, after))
    for loser, winner in permutations(sorted(changed), 2):
        for keys in sorted((had[loser] - has[loser]) & (has[winner] - had[winner])):
            # The key of a list's element quotes its content.
            yield tuple(key[2:] if key.startswith("f:") else ELEMENT for key in keys if key != "."), loser, winner


def hashes(value: object, path: Path = ()) -> Iterator[tuple[Path, int]]:
    """A list counts as one field."""
    if path in _BOOKKEEPING:
        return
    if isinstance(value, dict) and len(path) < _DEEPEST:
        for key, item in value.items():
            yield from hashes(item, (*path, key))
    else:
        yield path, hash(msgspec.json.encode(value, order="sorted"))


def spelt(path: Path) -> str:
    return text.shortened(".".join(path).replace(f".{ELEMENT}", ELEMENT), 120)


def _owned(field_sets: Iterable[bytes]) -> set[Path]:
    try:
        return {leaf for fields in field_sets for leaf in _leaves(msgspec.json.decode(fields), ())}
    except (ValueError, RecursionError):  # an aggregated API may send anything
        return set()


def _leaves(tree: object, keys: Path) -> Iterator[Path]:
    if isinstance(tree, dict) and tree and len(keys) < _DEEPEST:
        for key, branch in tree.items():
            yield from _leaves(branch, (*keys, key))
    else:
        yield keys
