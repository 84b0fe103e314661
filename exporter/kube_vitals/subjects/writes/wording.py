"""What findings on writes say."""

from collections.abc import Sequence

from kube_vitals.engine.detection import Survey, Words
from kube_vitals.engine.gaps import listing
from kube_vitals.model import text
from kube_vitals.model.resources import SECRETS
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.writes import fields
from kube_vitals.subjects.writes.verdicts import Fight, Loop, RefusedLoop, Runaway, Side

_CODES = {400: "Bad Request", 409: "Conflict", 422: "Invalid"}
_REFUSAL_ADVICE = {
    400: "Find the admission webhook or policy that denies them, and mend the object or the rule.",
    409: "The writer works from a stale copy, or creates what exists. Look in its log for the object, and restart it.",
    422: "Look in the writer's log for the field. A change to an immutable one works only if the object is made anew.",
}


def of_fight(survey: Survey, fight: Fight, others: int) -> Words:
    left, right = fight.sides
    field = "its data" if fight.object.type == SECRETS else fields.spelt(fight.field)
    who = f"Two writers that are both called {left.manager}" if left == right else f"{_side(left)} and {_side(right)}"
    evidence = [f"{field} was changed back and forth {fight.rounds.count:,} times"]
    evidence += [
        f"the field manager {side.manager} is likely {side.controller.workload}"
        for side in fight.sides
        if side.controller
    ]
    evidence += [f"they fight over {text.count(others, 'more object')}"] if others else []
    # A Secret's YAML would show its data.
    shown = "jsonpath={.metadata.managedFields}" if fight.object.type == SECRETS else "yaml"
    next_step = survey.kubectl.get(fight.object, "--show-managed-fields", "-o", shown)
    return Words(
        f"{who} keep undoing each other on {field} of {fight.object}", next_step, evidence, _truce(fight, field)
    )


def of_loops(survey: Survey, loops: Sequence[Loop]) -> Words:
    first = loops[0]
    more = f" and {text.roughly(len(loops) - 1)} more" if len(loops) > 1 else ""
    evidence = [f"{loop.object} is written about {loop.rate:,.0f} times a second" for loop in loops[:5]]
    evidence += [f"the field manager is {first.manager}"] if first.manager else []
    options = (
        ("-o", "jsonpath={.metadata.managedFields}") if first.object.type == SECRETS else ("--watch", "-o", "yaml")
    )
    return Words(
        f"{_writer(first.controller, first.manager)} rewrites {first.object}{more} without end",
        survey.kubectl.get(first.object, *options),
        evidence,
        "See which field differs between two writes. It is often a time or an unsorted list in the status, so that "
        "each write sets off the next. Pause the object until the controller is mended.",
    )


def of_runaways(survey: Survey, runaways: Sequence[Runaway]) -> Words:
    first = runaways[0]
    owners = listing([_owner(each) for each in runaways], 2) if len(runaways) < 3 else f"{_owner(first)} and others"
    evidence = [
        f"{_owner(each)} got {each.growth.created:,} new {each.family.type}, {each.growth.rate:.2g} a second, "
        f"and {each.growth.deleted:,} were deleted"
        for each in runaways[:5]
    ]
    return Words(
        f"{_writer(first.controller, first.growth.creator)} keeps creating {first.family.type} for {owners}",
        survey.kubectl.get(first.family.type.ref(first.family.namespace), "--sort-by=.metadata.creationTimestamp"),
        evidence,
        "It likely does not recognise what it has made, as when a webhook changes their labels. Stop it before etcd "
        "fills: pause the owner, scale the controller to zero, or set a quota on the count.",
    )


def of_refusals(survey: Survey, refused: RefusedLoop) -> Words:
    (type_, verb, code), run, controller = refused.what, refused.run, refused.controller
    evidence = [f"the API server refuses about {run.rate:,.0f} of them a second"]
    if run.user:
        evidence.append(f"{run.user} is the client that is mostly seen writing {type_}")
    else:
        evidence.append("its counters name no client; one is named here once it is caught in flight")
    next_step = survey.kubectl("get", "events", "--all-namespaces", "--field-selector=type=Warning")
    if controller:
        workload = controller.workload
        next_step = survey.kubectl(
            "logs", f"{workload.ref.type}/{workload.name}", "-n", workload.namespace, "--tail=50"
        )
    summary = f"{_writer(controller, '')} keeps trying to {verb} {type_}, and is refused with {code} {_CODES[code]}"
    return Words(summary, next_step, evidence, _REFUSAL_ADVICE[code])


def _truce(fight: Fight, field: str) -> str:
    left, right = fight.sides
    if left.manager == right.manager:
        return "Both take the object for theirs. Give each its own class, selector or namespaces, or remove one."
    if left.scales != right.scales:
        yielding = right if left.scales else left
        return f"Let the autoscaler own {field}: remove it from what {_side(yielding)} applies, or have that ignore it."
    if "caBundle" in fight.field:
        return "Let the CA's injector own the caBundle: remove that field from the manifest that the other applies."
    return f"Let only one of them set {field}: remove it from the other's manifest, or have the other ignore it."


def _side(side: Side) -> str:
    return _writer(side.controller, side.manager)


def _writer(controller: Controller | None, manager: str) -> str:
    return str(controller.workload) if controller else manager or "A client"


def _owner(runaway: Runaway) -> str:
    _, namespace, owner = runaway.family
    return f"{owner.kind} {'/'.join(filter(None, (namespace, owner.name)))}"
