"""The report that every output renders. Nothing in it changes once it is made. Its text is raw: outputs escape it."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from kube_vitals.engine.gaps import Gap as Gap
from kube_vitals.engine.kind import Severity
from kube_vitals.model.resources import ObjectRef, ResourceType

URGENCY = {"critical": 0, "warning": 1, "info": 2}
# Owner references are anyone's to write, so a chain can be of any length. Past this, effects are drawn side by side.
_DEEPEST_BRANCH = 8


def identity(kind: str, subject: ObjectRef, qualifier: str) -> str:
    return hashlib.sha256(repr((kind, *subject, qualifier)).encode()).hexdigest()[:16]


class Cause(NamedTuple):
    finding: "Finding"
    # Why the two are linked.
    evidence: str
    likely: bool = False


class ControllerRef(NamedTuple):
    """The workload that a finding is about, or that is meant to deal with its object."""

    namespace: str
    kind: str
    name: str
    likely: bool = False


class AlertSubject(NamedTuple):
    """The labels that tell one alert from another. Only those that it carries are set."""

    # Without its prefix. A detector leaves it empty for the alert of the finding's kind.
    alert: str = ""
    namespace: str = ""
    workload_kind: str = ""
    workload: str = ""
    lease: str = ""
    lock: str = ""
    webhook: str = ""
    phase: str = ""
    configuration: str = ""
    binding: str = ""
    source: str = ""
    controller: str = ""
    group: str = ""
    version: str = ""
    resource: str = ""
    api_resource: str = ""
    finalizer: str = ""
    name: str = ""

    @classmethod
    def of_type(cls, type_: ResourceType, **labels: str) -> Self:
        return cls(group=type_.group, resource=type_.resource, api_resource=str(type_), **labels)

    @classmethod
    def of_workload(cls, namespace: str, kind: str, name: str) -> Self:
        return cls(namespace=namespace, workload_kind=kind, workload=name)


class AlertText(NamedTuple):
    # The root's summary.
    title: str
    # What this alert's own subject suffers, unless it is the root.
    cause: str
    holds_up: str
    fix: str
    next: str


class Alert(NamedTuple):
    subject: AlertSubject
    incident: str
    # The root's comes first, at 0.
    position: int
    since: float | None
    text: AlertText


class HeldUp(NamedTuple):
    """Alike effects of an incident."""

    # One of controller, webhook, lock, informer, api_group, workload, deletion and namespace.
    effect: str
    objects: int
    # Set for deletions and informers.
    type: ResourceType | None = None
    # Set where there is just one.
    name: str = ""


@dataclass(frozen=True, eq=False)
class Finding:
    kind: str
    severity: Severity
    object: ObjectRef
    summary: str
    # A read-only command.
    next_step: str
    # Unix time.
    since: float | None
    evidence: Sequence[str]
    # The same, less the messages that it quotes from the cluster.
    public_evidence: Sequence[str]
    # The first is the one whose incident it belongs to.
    causes: Sequence[Cause] = field(repr=False)
    advice: str
    id: str
    incident: str
    alert: str | None
    controller: ControllerRef | None
    # Where `object` stands for many, the part of its name that lasts.
    subject: ObjectRef | None
    # Where alike roots share an incident, the name that this one's would have if it had no cause.
    group: str


class Branch(NamedTuple):
    """A finding under its cause. One with several causes is spelt out once, and is a `repeat` elsewhere."""

    finding: Finding
    link: Cause | None
    effects: list["Branch"]
    repeat: bool = False


@dataclass(frozen=True, eq=False)
class Incident:
    """A root cause with all its effects."""

    name: str
    # That of its gravest finding.
    severity: Severity
    since: float | None
    # The root comes first, and each cause before its effects.
    findings: Sequence[Finding] = field(repr=False)
    # Findings that a cap left out count here too.
    held_up: Sequence[HeldUp]
    # Findings that a cap left out.
    left_out: int = 0

    @property
    def root(self) -> Finding:
        return self.findings[0]

    def tree(self) -> list[Branch]:
        return _tree(self.findings)


@dataclass(frozen=True)
class Episode:
    """One incident from its beginning to its end. Times are Unix times."""

    # As it was at its gravest and widest.
    incident: Incident
    began: float
    last_seen: float
    # (when, how)
    changes: tuple[tuple[float, str], ...]
    # The inputs that could be read while it was listed.
    inputs: frozenset[str]
    # None until its end is seen.
    ended: float | None = None
    # The incident that its root has become part of.
    joined: str = ""


class Ignored(NamedTuple):
    object: ObjectRef
    # Unix time. None is for ever.
    until: float | None
    reason: str


class Cluster(NamedTuple):
    # The kubeconfig's context; empty in a pod.
    context: str = ""
    server: str = ""


@dataclass(frozen=True)
class Report:
    # Root causes first.
    findings: Sequence[Finding]
    # Worth knowing, but nothing is failing.
    notes: Sequence[str]
    not_covered: Sequence[Gap]
    inputs: Mapping[str, bool]
    checked: str
    now: float
    # The gravest first, and of those the newest.
    incidents: Sequence[Incident]
    alerts: Sequence[Alert]
    # What caps left out.
    left_out: int
    alerts_left_out: int
    cluster: Cluster
    ignored: Sequence[Ignored]
    # Only an exporter has one. The open episodes come first, and then those that ended last.
    history: Sequence[Episode] = ()
    # Likewise. Unix times, by a finding's id, an alert's subject, or that subject with its words.
    first_seen: Mapping[object, float] = field(default_factory=dict)

    @property
    def blind(self) -> bool:
        return not all(self.inputs.values())


def _tree(findings: Sequence[Finding]) -> list[Branch]:
    """Causes that are not among `findings` are passed over."""
    effects: dict[Finding, list[tuple[Finding, Cause]]] = {finding: [] for finding in findings}
    roots: list[Branch] = []
    waiting: list[tuple[Finding, Cause | None, list[Branch], int]] = []
    for finding in findings:
        causes = [cause for cause in finding.causes if cause.finding in effects]
        for cause in causes:
            effects[cause.finding].append((finding, cause))
        if not causes:
            waiting.append((finding, None, roots, 0))
    waiting.reverse()
    shown: set[Finding] = set()
    while waiting:
        finding, link, siblings, depth = waiting.pop()
        branch = Branch(finding, link, [], repeat=finding in shown)
        siblings.append(branch)
        if not branch.repeat:
            shown.add(finding)
            below = branch.effects if depth < _DEEPEST_BRANCH else siblings
            waiting += [(effect, cause, below, depth + 1) for effect, cause in reversed(effects[finding])]
    return roots
