"""What a terminating namespace's conditions say is left in it. That covers the types that may not be listed."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kube_vitals.model.records import Terminating
from kube_vitals.model.resources import ResourceType

_TYPE = re.compile(r"([a-z0-9-]+)\.([a-z0-9.-]*) has (\d{1,12}) resource instances")
_FINALIZER = re.compile(r"([\w./-]+) in \d+ resource instances")


class UncoveredContent(NamedTuple):
    type: ResourceType
    objects: int
    # One of them, with no name.
    stand_in: Terminating

    @property
    def namespace(self) -> str:
        return self.stand_in.namespace


def remaining(namespace: Terminating, blocked_by: Mapping[str, str]) -> Iterator[UncoveredContent]:
    """The conditions list types and finalizers apart. Of several types, each gets the finalizers of its own domain."""
    types = _TYPE.findall(blocked_by.get("content_remaining", ""))
    finalizers = _FINALIZER.findall(blocked_by.get("finalizers_remaining", ""))
    for resource, group, number in types:
        domain = group.split(".")[-2:]
        own = tuple(
            name
            for name in finalizers
            if len(types) == 1 or len(finalizers) == 1 or name.partition("/")[0].split(".")[-2:] == domain
        )
        stand_in = Terminating(namespace.name, "", "", namespace.due, own)
        yield UncoveredContent(ResourceType(group, resource), int(number), stand_in)
