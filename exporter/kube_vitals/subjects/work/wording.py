"""What findings on a controller's work say."""

from collections.abc import Sequence

from kube_vitals.engine.detection import Survey, Words
from kube_vitals.engine.gaps import listing
from kube_vitals.model import text
from kube_vitals.model.grouping import grouped
from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.controllers.changes import ago, changes
from kube_vitals.subjects.controllers.controller import Controller, LostRight
from kube_vitals.subjects.controllers.health import Health, State
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.work.verdicts import Failing


def of_failing(survey: Survey, failing: Failing) -> Words:
    controller, type_, fault, first = failing.controller, failing.type, failing.fault, failing.failed[0]
    complaint, workload, kubectl = first.complaint, controller.workload, survey.kubectl
    namespaces = {each.key[0] for each in failing.failed} - {""}
    spread = f", in {text.count(len(namespaces), 'namespace')}" if namespaces else ""
    heading = f"{complaint.heading} ({complaint.reason})" if complaint.reason else complaint.heading
    names = ["/".join(filter(None, each.key)) for each in failing.failed]
    evidence = [
        f"{len(names):,} of its {max(failing.objects, len(names)):,} {type_} fail so{spread}: {listing(names, 3)}",
        f"{type_.ref(*first.key)} has {heading}: {text.quoted(complaint.message)}",
        *changes(
            survey.of(ControllerSignal), controller, Health(State.FAILING, since=failing.since, type=type_), survey.now
        ),
    ]
    if fault is None:
        reason = f": {complaint.reason}" if complaint.reason else ""
        advice = "Mend what they share, such as its credentials, a service that it calls, or its last upgrade."
        return Words(
            f"{workload} runs, but fails on most of its {type_}{reason}",
            kubectl.describe(type_.ref(*first.key)),
            evidence,
            advice,
        )
    if not fault.verb:
        return Words(
            f"{workload} runs, but fails on {type_}, because the cluster does not serve {fault.type}",
            kubectl("api-resources", f"--api-group={fault.type.group}"),
            evidence,
            "Install that CRD again, or run a version of the controller that does not need it.",
        )
    resource, _, part = fault.type.resource.partition("/")
    lacking = ResourceType(fault.type.group, resource)
    what = f"{fault.verb} {f'the {part} of ' if part else ''}{lacking}"
    scope = ["-n", fault.namespace] if fault.namespace else ["--all-namespaces"]
    can_i = ["auth", "can-i", fault.verb, str(lacking), *scope, *([f"--subresource={part}"] if part else [])]
    where = f"in {fault.namespace}" if fault.namespace else "cluster-wide"
    return Words(
        f"{workload} runs, but fails on {type_}, because it may not {what}",
        kubectl(*can_i, f"--as={controller.user}"),
        evidence,
        f"Let the service account {'/'.join(controller.account)} {what} {where}.",
    )


def of_lost_type(survey: Survey, controller: Controller, type_: ResourceType, at: float) -> Words:
    return Words(
        f"The CRD {type_} was deleted under {controller.workload}, whose informer on it cannot sync",
        survey.kubectl("api-resources", f"--api-group={type_.group}"),
        [
            f"it was deleted {ago(at, survey.now)}",
            "the controller's role lets it watch that type, and it has not restarted since",
        ],
        "Install that CRD again. If the controller no longer needs it, restart the controller.",
    )


def of_deleted_type(survey: Survey, controller: Controller, type_: ResourceType, at: float) -> str:
    return (
        f"The CRD {type_} was deleted {ago(at, survey.now)} under {controller.workload}, whose role lets it watch "
        "that type. It still runs, but its informer may be failing, and it may not start again."
    )


def of_lost_rights(survey: Survey, controller: Controller, lost: Sequence[LostRight]) -> str:
    verbs = grouped((right.type, right.verb) for right in lost)
    names = [f"{'/'.join(dict.fromkeys(taken))} {type_}" for type_, taken in verbs.items()]
    return (
        f"{controller.workload} lost the right to {listing(names, 3)} {ago(lost[0].at, survey.now)}. It still runs, "
        "but may fail when it next needs that, or may not start again."
    )
