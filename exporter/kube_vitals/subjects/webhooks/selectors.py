"""Label selectors, against one object or against every namespace at once."""

from collections import defaultdict
from collections.abc import Mapping, Set
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from kube_vitals.model.cache import Cache
from kube_vitals.model.objects import Requirement, Selector
from kube_vitals.model.records import NamespaceRecord

_NAME_LABEL = "kubernetes.io/metadata.name"


class Match(IntEnum):
    """Ordered, so that `min` is "and" and `max` is "or"."""

    NO = 0
    MAYBE = 1
    YES = 2


class KnownLabels(NamedTuple):
    values: Mapping[str, str]
    # False if the object may have further labels.
    complete: bool = True


class NamespaceIndex:
    """The namespaces by label, so that the cost of a selector does not grow with their number. For one moment only."""

    def __init__(self, namespaces: Cache[NamespaceRecord]) -> None:
        self._records = namespaces.items

    def selects(self, selector: Selector, namespace: str) -> Match:
        record = self._records.get(("", namespace))
        return selects(selector, KnownLabels(record.labels) if record else KnownLabels({_NAME_LABEL: namespace}, False))

    def selects_any(self, selector: Selector) -> Match:
        if not self._records:
            return self.selects(selector, "kube-system")
        return Match.YES if self.selected(selector) else Match.NO

    def selected(self, selector: Selector) -> Set[str]:
        """Of those that are known."""
        selected = self.names
        for requirement in _requirements(selector):
            by_value = self._by_label.get(requirement.key, {})
            values = requirement.values if requirement.operator in ("In", "NotIn") else by_value
            having = set[str]().union(*(by_value.get(value, ()) for value in values))
            selected = selected & having if requirement.operator in ("In", "Exists") else selected - having
        return selected

    @cached_property
    def names(self) -> set[str]:
        return {name for _, name in self._records}

    @cached_property
    def _by_label(self) -> dict[str, dict[str, list[str]]]:
        index: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for (_, name), record in self._records.items():
            for key, value in record.labels.items():
                index[key][value].append(name)
        return index


def selects(selector: Selector, labels: KnownLabels) -> Match:
    return min((_meets(requirement, labels) for requirement in _requirements(selector)), default=Match.YES)


def _requirements(selector: Selector) -> tuple[Requirement, ...]:
    equalities = (Requirement(key, "In", (value,)) for key, value in selector.match_labels.items())
    return (*equalities, *selector.match_expressions)


def _meets(requirement: Requirement, labels: KnownLabels) -> Match:
    value = labels.values.get(requirement.key)
    if value is None and not labels.complete:
        return Match.MAYBE
    present = value in requirement.values if requirement.operator in ("In", "NotIn") else value is not None
    return Match.YES if present == (requirement.operator in ("In", "Exists")) else Match.NO
