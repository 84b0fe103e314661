"""Webhooks and aggregated APIs that a step leaves with no server, and the workloads that those then block."""

from collections.abc import Iterator

from kube_vitals.engine.gaps import Gap, listing
from kube_vitals.impact import blocking, fates
from kube_vitals.impact.effects import Effect, Precaution, Sign, Stage
from kube_vitals.impact.outage import Fate, Outage, Why
from kube_vitals.impact.scene import Action
from kube_vitals.model import text
from kube_vitals.model.grouping import grouped
from kube_vitals.model.resources import API_SERVICES, ResourceType
from kube_vitals.subjects.types.kinds import API_GROUP_UNAVAILABLE
from kube_vitals.subjects.webhooks import kinds
from kube_vitals.subjects.webhooks.catalog import Webhook
from kube_vitals.subjects.webhooks.selectors import Match


def foretell(outage: Outage) -> Iterator[Sign]:
    alike = grouped(((one.ref, one.service, one.fails_closed), one) for one in outage.webhooks)
    for (_, service, fails_closed), webhooks in alike.items():
        # A webhook that fails open, and is back in a moment, harms nobody.
        if service and (fate := outage.unserved.get(service)) and (fails_closed or fate.lasting):
            yield (_conversion if webhooks[0].id.phase == "conversion" else _admission)(outage, webhooks, fate)
    for name, service in outage.api_services.items():
        if fate := outage.unserved.get(service):
            yield _aggregated_api(outage, name, fate)
    yield from _blocked_workloads(outage)
    yield from _doubts(outage)


def _admission(outage: Outage, webhooks: list[Webhook], fate: Fate) -> Effect:
    first, scene, removal = webhooks[0], outage.scene, outage.removal
    what = blocking.blocked_requests(webhooks, scene.namespaces, removal.types, removal.namespaces)
    blocks = bool(what) and first.fails_closed
    if blocks:
        harm = f"That blocks {what}{_network(outage, webhooks, fate)}"
    elif what:
        harm = f"It fails open, so nothing is blocked, but {what} goes unchecked"
    else:
        harm = "It covers nothing that is left, but would block whatever comes to match it" * first.fails_closed
    names = listing([one.id.name for one in webhooks], 2)
    subject = f"{first.id.phase.capitalize()} webhook{'s' * (len(webhooks) > 1)} {names}"
    summary = f"{subject} would have no server{fates.explained(outage, fate)}.{f' {harm}.' if harm else ''}"
    words = f"Delete {scene.title(first.ref)}. Its checks end with it."
    deletion = Precaution(Stage.CALLERS, words, (("delete", f"{first.ref.type}/{first.ref.name}"),))
    if any(one.ref == first.ref and one.service not in outage.dead for one in outage.webhooks):
        deletion = Precaution(Stage.CALLERS, f"Take {names} out of {scene.title(first.ref)}.")
    kind = kinds.WEBHOOK_BLOCKING if blocks else kinds.WEBHOOK_UNAVAILABLE
    return _effect(outage, fate, Effect(kind.name, first.ref, summary, fate.lasting, objects=len(webhooks)), deletion)


def _network(outage: Outage, webhooks: list[Webhook], fate: Fate) -> str:
    for plugin in outage.scene.network_plugins if fate.lasting and not fate.plugin else ():
        pod = plugin.ref.namespace, plugin.labels, outage.scene.namespaces
        if any(blocking.blocks_pod(webhook, *pod) is Match.YES for webhook in webhooks):
            return ". That includes the network plug-in's pods, so no new node would become Ready"
    return ""


def _conversion(outage: Outage, webhooks: list[Webhook], fate: Fate) -> Effect:
    ref = webhooks[0].ref
    summary = (
        f"The conversion webhook of {ref.name} would have no server{fates.explained(outage, fate)}. "
        "Objects could be read only in the version that they are stored in"
        + (", which can stall namespace deletion, quota and garbage collection." if fate.lasting else ".")
    )
    type_, inventory = ResourceType.parse(ref.name), outage.scene.inventory
    objects = sum(number for (other, _), number in inventory.counts().items() if other == type_)
    amount = f"its {text.count(objects, 'object')}" if objects else "any objects of its type"
    words = (
        f"Delete the CRD {ref.name}, which destroys {amount}. "
        "To keep them, store them all in one version and set the CRD's conversion strategy to None instead."
    )
    deletion = Precaution(Stage.CALLERS, words, (("delete", f"crd/{ref.name}"),))
    return _effect(outage, fate, Effect(kinds.WEBHOOK_UNAVAILABLE.name, ref, summary, fate.lasting), deletion)


def _aggregated_api(outage: Outage, name: str, fate: Fate) -> Effect:
    summary = (
        f"API group {name.partition('.')[2]} would stay registered with no server{fates.explained(outage, fate)}. "
        f"{'No' if fate.lasting else 'Meanwhile no'} namespace could finish deleting."
    )
    words = f"Delete the APIService {name}. Its API ends with it."
    deletion = Precaution(Stage.CALLERS, words, (("delete", f"apiservice/{name}"),))
    effect = Effect(API_GROUP_UNAVAILABLE.name, API_SERVICES.ref("", name), summary, fate.lasting)
    return _effect(outage, fate, effect, deletion)


def _effect(outage: Outage, fate: Fate, effect: Effect, deletion: Precaution) -> Effect:
    first = (deletion,) if fate.why is Why.DELETED else fates.precautions(outage, fate)
    return effect._replace(first=first, likely=fates.is_a_guess(fate))


def _blocked_workloads(outage: Outage) -> Iterator[Effect]:
    servers = {pod for service in outage.unserved for pod in outage.scene.backends[service].pods}
    blocked = grouped((pod.mould.owner, fate) for pod, fate in outage.fates.items() if fate.why is Why.BLOCKED)
    for owner, (fate, *others) in blocked.items():
        assert owner and fate.pod and fate.blocker
        keeper, pods = outage.scene.title(fate.pod.mould.keeper or owner), text.count(len(others) + 1, "pod")
        summary = f"{keeper} could not replace {pods}: the {blocking.title(fate.blocker)} blocks that."
        first = () if fate.blocker.service in outage.unserved else fates.precautions(outage, fate)
        yield Effect(
            kinds.WORKLOAD_BLOCKED.name, owner, summary, True, False, len(others) + 1, first, fate.pod in servers
        )


def _doubts(outage: Outage) -> Iterator[Gap]:
    for name, pod in outage.undecided.items():
        keeper = outage.scene.title(pod.mould.keeper or pod.ref)
        detail = "its match conditions or the namespace's labels decide, and they cannot be evaluated here"
        yield Gap(f"whether the webhook {name} blocks the new pods of {keeper}", "undecided", detail)
    if outage.step.action is Action.STOP:
        return
    touched = {pod.namespace for pod in outage.fates} | {
        ref.namespace for ref in outage.removal.named if ref.group == "apps"
    }
    called = {one.service for one in outage.webhooks if one.fails_closed} | set(outage.api_services.values())
    for key, backend in outage.scene.backends.items():
        if key in called and key[0] in touched and backend.slices and not backend.traced and key not in outage.unserved:
            detail = "it selects no running pod, and its endpoints name none"
            yield Gap(f"which pods serve the Service {'/'.join(key)}", "unknown", detail)
