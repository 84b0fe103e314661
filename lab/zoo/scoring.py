"""Compare a report with who is known to own each lock, webhook and finalizer."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from lab.api import Json
from lab.zoo.behaviour import lock_name
from lab.zoo.expected import Expected
from lab.zoo.stage import Stage


class Effect(NamedTuple):
    """Something that fails once all its `owners` are down."""

    title: str
    owners: frozenset[str]
    # How its finding is known: by its object's name, and for a webhook by a word of its summary too.
    name: str
    word: str = ""
    # One that is not expected to show may still be given no wrong cause.
    shows: bool = True


@dataclass
class Score:
    right: int = 0
    missed: list[str] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)
    # What was reported with every workload running.
    false_findings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def share(self) -> float:
        return self.right / (self.right + len(self.missed)) if self.missed else 1

    def add(self, report: Json, effects: list[Effect], killed: Set[str], blockers: Mapping[str, Set[str]]) -> None:
        """`blockers` has, for each stuck object, the workloads whose dead webhook is a true cause as well."""
        roots = {incident["name"]: incident["root"] for incident in report["incidents"]}
        for effect in effects:
            found = [roots[finding["incident"]] for finding in report["findings"] if _is_about(finding, effect)]
            guilty = effect.owners | blockers.get(effect.name, set())
            blamed = {"{namespace}/{name}".format_map(root["object"]) for root in found if _is_on_controller(root)}
            # A failing webhook is never the true root here, but it can be its own or its neighbour's.
            strangers = [root["summary"] for root in found if _is_another_kind(root, effect)]
            self.wrong += [f"{effect.title}: blamed on {cause}" for cause in (*sorted(blamed - guilty), *strangers)]
            if effect.shows and effect.owners and effect.owners <= killed:
                if blamed and blamed <= guilty:
                    self.right += 1
                else:
                    self.missed.append(f"{effect.title}: {'not traced to its owner' if found else 'not reported'}")


def effects(stage: Stage, expected: Expected) -> Iterator[Effect]:
    for workload in stage.workloads:
        yield Effect(f"workload {workload}", frozenset([workload]), workload.partition("/")[2], workload, shows=False)
    families = set()
    for lock in expected.locks:
        # A controller's buckets share one finding, which bears the name of the first.
        name = lock_name(lock).partition("/")[2]
        family = lock.workload, name.partition(".")[0] if "-of-" in name else name
        if lock.style != "blank" and family not in families:
            siblings = [other.lock for other in expected.locks if other.lock.startswith(f"{family[1]}.")]
            first = min(siblings) if "-of-" in name else name
            renewed = lock.style in ("live", "configmap")
            yield Effect(f"lock {lock_name(lock)}", frozenset([lock.workload]), first, "Leader lock", renewed)
        families.add(family)
    for (configuration, webhook), service in stage.webhooks.items():
        yield Effect(f"webhook {webhook}", frozenset(stage.backers(service)), configuration, f" {webhook} ")
    for number, one in enumerate(expected.finalizers):
        title = f"finalizer {one.finalizer} on {one.type}, added by {one.added_by_field_manager}"
        yield Effect(title, frozenset(filter(None, [one.removed_by])), stuck_name(number), "finalizer")


def stuck_name(number: int) -> str:
    return f"stuck-{number}"


def _is_about(finding: Json, effect: Effect) -> bool:
    return bool(finding["object"]["name"] == effect.name and effect.word in finding["summary"])


def _is_on_controller(finding: Json) -> bool:
    return bool(finding["kind"].startswith("controller_"))


def _is_another_kind(root: Json, effect: Effect) -> bool:
    own = root["object"]["name"] == effect.name or root["kind"].startswith(effect.title.split()[0])
    return not (own or _is_on_controller(root))
