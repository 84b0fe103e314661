"""Where a controller may be, so that only those namespaces' workloads need to be read."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from kube_vitals.model.records import Labels
from kube_vitals.subjects.controllers.holders import could_name_pod
from kube_vitals.subjects.controllers.roles import ANY
from kube_vitals.subjects.controllers.workloads import WorkloadRecord


class Clue(NamedTuple):
    """What a controller in some namespace would have: an account, a host name, a name, or a Service's labels."""

    kind: Literal["account", "host", "name", "labels"]
    text: str = ""
    labels: Labels = ()

    def fits(self, record: WorkloadRecord) -> bool:
        if self.kind == "account":
            return self.text == record.account or (self.text == ANY and record.account not in ("", "default"))
        if self.kind == "host":
            on_node = record.host_network and record.id.namespace != "kube-system"
            return on_node or could_name_pod(record, self.text)
        if self.kind == "name":
            return self.text in (record.id.name, record.component)
        return selects(self.labels, record.pod_labels)


def selects(selector: Labels, labels: Labels) -> bool:
    return bool(selector) and all(pair in labels for pair in selector)


def unexplained(clues: Iterable[Clue], records: list[WorkloadRecord]) -> list[Clue]:
    """The clues that no Deployment, StatefulSet or DaemonSet answers. They may lead to a static or bare pod."""
    replicated = [record for record in records if record.id.kind != "Pod"]
    answered = {Clue("account", record.account) for record in replicated}
    rest = (clue for clue in clues if clue not in answered)
    return [clue for clue in rest if clue.kind == "host" or not any(map(clue.fits, replicated))]
