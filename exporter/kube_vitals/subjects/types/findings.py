"""Findings on API groups, and notes on large types."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from kube_vitals.engine.detection import Detection, Note, Survey, Words
from kube_vitals.engine.findings import AlertSubject
from kube_vitals.model import text
from kube_vitals.model.resources import API_SERVICES, SECRETS, ResourceType
from kube_vitals.subjects.types import kinds
from kube_vitals.subjects.types.state import TypeSignal


class ApiGroup(NamedTuple):
    group: str
    version: str


def unavailable_groups(survey: Survey) -> Iterator[Detection[ApiGroup]]:
    signal = survey.of(TypeSignal)
    for (group, version), since in () if signal.discovery_failure else signal.unavailable_groups().items():
        ref = API_SERVICES.ref("", f"{version}.{group}")
        evidence = ["its discovery is stale or fails; until it answers, no namespace can finish deleting"]
        words = partial(Words, f"API group {group}/{version} is unavailable", survey.kubectl.describe(ref), evidence)
        alerted = [AlertSubject(group=group, version=version)]
        yield Detection(kinds.API_GROUP_UNAVAILABLE, ref, ApiGroup(group, version), words, since, alerted=alerted)


def large_type(type_: ResourceType) -> AlertSubject:
    return AlertSubject.of_type(type_, alert="ResourceLarge")


def heavy_types(survey: Survey) -> Iterator[Note]:
    if "informers" not in survey.settings.collectors:
        return
    objects, sizes = survey.once(bulk_by_type)
    limit = partial(kinds.RESOURCE_LARGE.limit, survey.settings)
    large = {type_: text.count(int(number), "object") for type_, number in objects.items() if number > limit("objects")}
    large |= {type_: text.size(size) for type_, size in sizes.items() if size > limit("bytes")}
    for type_, bulk in sorted(large.items()):
        if type_.resource != "events":  # many by nature, and controllers do not cache them
            summary = f"{type_} is large enough to exhaust a controller's memory"
            advice = f"Before one is killed for it, {loading_less(type_)}."
            next_step = survey.kubectl("top", "pods", "--all-namespaces", "--sort-by=memory")
            yield Note(f"{summary}: {bulk}.", large_type(type_), summary, advice, next_step)


def bulk_by_type(survey: Survey) -> tuple[dict[ResourceType, float], dict[ResourceType, float]]:
    return survey.of(TypeSignal).objects(), survey.of(TypeSignal).sizes()


def loading_less(type_: ResourceType) -> str:
    """Completes a sentence of advice."""
    example = ", such as old Helm releases" if type_ == SECRETS else ""
    return (
        f"have the controller filter its {type_} informer by label, field or namespace, "
        f"or delete the {type_} that are no longer needed{example}"
    )


DETECTORS = (unavailable_groups, heavy_types)
