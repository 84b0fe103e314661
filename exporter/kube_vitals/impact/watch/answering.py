"""Read what a question needs, and answer it.

The subjects' own watches find the controllers, their rights and the webhooks. Everything else is listed once.
"""

import asyncio
from collections.abc import Callable, Iterator

from kube_vitals.engine import coverage
from kube_vitals.engine.gaps import Gap
from kube_vitals.engine.vitals import Vitals
from kube_vitals.impact import policies, weak_points
from kube_vitals.impact.access import account_ref, granting_objects
from kube_vitals.impact.effects import Answer
from kube_vitals.impact.forecast import foresee
from kube_vitals.impact.inventory import Inventory
from kube_vitals.impact.manifests import Manifest
from kube_vitals.impact.objects import ClusterRoleObject
from kube_vitals.impact.question import Question
from kube_vitals.impact.release import Release
from kube_vitals.impact.scene import Action, Scene, Step
from kube_vitals.impact.watch import targets
from kube_vitals.impact.watch.metadata import HelmObserver, InventoryCodec
from kube_vitals.impact.watch.servers import Servers
from kube_vitals.impact.watch.source import Source
from kube_vitals.kube.codecs import Codec
from kube_vitals.kube.discovery import Discoverer
from kube_vitals.kube.errors import ApiError
from kube_vitals.kube.listing import PAGE_SIZE
from kube_vitals.model.grouping import grouped
from kube_vitals.model.resources import API_SERVICES, CLAIMS, EVENTS, PODS, SECRETS, SERVICES, ObjectRef, ServedType
from kube_vitals.settings import Settings
from kube_vitals.subjects.context import Context
from kube_vitals.subjects.controllers.roles import CLUSTER_ROLES
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.policies.state import PolicySignal
from kube_vitals.subjects.webhooks.selectors import NamespaceIndex
from kube_vitals.subjects.webhooks.state import WebhookSignal

_SYNC_WITHIN = 300.0
_GIVE_UP_AFTER = 3.0
_TICK = 0.05
_PROGRESS_AFTER = 3.0


def settings_for(kubeconfig: str | None, context: str | None) -> Settings:
    collectors = frozenset(("leases", "webhooks", "controllers"))
    return Settings(kubeconfig, context, collectors=collectors, apiserver_metrics_interval=None, inflight_interval=None)


async def answer(
    context: Context, question: Question, listed: list[Manifest], show_progress: Callable[[str], None]
) -> Answer:
    """`listed` is what the question's files hold. The watches must be running."""
    slow = asyncio.get_running_loop().call_later(_PROGRESS_AFTER, show_progress, f"Reading {context.client.server}")
    try:
        scene = await _scene(context)
    except ApiError as error:
        return Answer([], [Gap.of("the whole cluster", error.failure)], of_a_step=question.names_a_step)
    else:
        source = Source(context.client, scene.gaps)
        if question.names_a_step:
            forecast = foresee(scene, await _read_step(source, scene, question, listed))
            return Answer([forecast], forecast.not_covered, of_a_step=True)
        servers = Servers(source, scene)
        await asyncio.gather(servers.read(), servers.read_nodes(), _read_inventory(source, scene, held_only=True))
        found = weak_points.weak_points(scene)
        return Answer(found, weak_points.gaps(scene, found), of_a_step=False)
    finally:
        slow.cancel()


async def _scene(context: Context) -> Scene:
    vitals = context.vitals
    discovery = await Discoverer(context.client).discover()
    signal, webhooks, started = vitals.of(ControllerSignal), vitals.of(WebhookSignal), vitals.clock.monotonic()
    while not (vitals.ready() and signal.first_pass_done and _are_settled(vitals)):
        elapsed = vitals.clock.monotonic() - started
        if elapsed > (_GIVE_UP_AFTER if vitals.outage else _SYNC_WITHIN):
            break
        await asyncio.sleep(_TICK)
    signal.rejoin()
    configured = [*webhooks.webhooks(), *webhooks.webhooks(ignored=True)]
    scene = Scene(discovery, signal.directory, configured, NamespaceIndex(vitals.namespaces))
    scene.policy_bindings = list(policies.reliants(vitals.of(PolicySignal)))
    # Events are only evidence, and nothing in a cluster can be seen to serve a URL.
    scene.gaps += [
        gap for gap in coverage.gaps(vitals) if gap.reason not in ("switched_off", "by_url") and gap.what != str(EVENTS)
    ]
    return scene


def _are_settled(vitals: Vitals) -> bool:
    """The watches of a webhook's Service start only once the webhook is known."""
    return all(cache.settled(vitals.clock.monotonic()) for _, cache in vitals.caches())


async def _read_step(source: Source, scene: Scene, question: Question, listed: list[Manifest]) -> Step:
    servers = Servers(source, scene)
    if question.release:
        release = Release(question.namespace, question.release)
        await servers.read()
        await _read_inventory(source, scene, helm=release.observe)
        step = release.step(all_read=not scene.unread)
    else:
        step = (
            targets.of_files(scene, question, listed) if listed else await targets.of_arguments(source, scene, question)
        )
        await servers.read()
        if step.nodes:
            await asyncio.gather(servers.read_nodes(), servers.read_pods_on(step.nodes))
            if step.action is Action.DRAIN:
                await servers.read_budgets()
            return step
        await asyncio.gather(*(servers.read_pod((ref.namespace, ref.name)) for ref in step.objects if ref.type == PODS))
        await _read_inventory(source, scene, step.objects)
        if listed:
            step = await targets.those_that_exist(source, scene, step)
    for namespace, claims in grouped((ref.namespace, ref.name) for ref in step.objects if ref.type == CLAIMS).items():
        await servers.read_claim_users(namespace, set(claims))
    roles = await source.all(CLUSTER_ROLES, "", Codec(ClusterRoleObject, lambda role: role))
    scene.cluster_roles = {role.metadata.name: role for role in roles}
    return step


async def _read_inventory(
    source: Source,
    scene: Scene,
    named: frozenset[ObjectRef] = frozenset(),
    helm: HelmObserver | None = None,
    *,
    held_only: bool = False,
) -> None:
    scene.inventory = Inventory(() if held_only else [*named, *_needed(scene)])

    async def read(served: ServedType) -> None:
        codec = InventoryCodec(served.type, scene.inventory, helm, held_only=held_only)
        try:
            async for _ in source.pages(served.path(), codec, PAGE_SIZE):
                pass
        except ApiError as error:
            if error.status != 404:  # its CRD has just gone
                scene.unread[served.type] = error.failure

    types = scene.discovery.types.values()
    await asyncio.gather(*(read(one) for one in types if one.type != SECRETS and one.type.resource != "events"))


def _needed(scene: Scene) -> Iterator[ObjectRef]:
    """The objects whose loss could break something."""
    yield from granting_objects(scene.directory.roles)
    yield from (webhook.ref for webhook in scene.webhooks)
    yield from (API_SERVICES.ref("", name) for name in scene.directory.api_services)
    for reliant in scene.policy_bindings:
        yield from (reliant.binding, reliant.policy, *reliant.parameters)
    for controller in scene.controllers:
        yield from (controller.workload.ref, account_ref(controller), *controller.locks)
    for key, backend in scene.backends.items():
        yield from (SERVICES.ref(*key), *backend.slices)
    for pod in scene.pods.values():
        yield from filter(None, (pod.ref, pod.mould.owner, pod.mould.keeper))
