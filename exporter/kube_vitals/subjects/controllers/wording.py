"""The words of findings on controllers: what happened, the evidence, what waits, the fix and one command."""

from collections.abc import Callable, Iterator, Sequence

from kube_vitals.engine.detection import Survey, Words
from kube_vitals.engine.gaps import listing
from kube_vitals.model import text
from kube_vitals.model.resources import NODES, PODS
from kube_vitals.subjects.controllers.changes import ago, changes
from kube_vitals.subjects.controllers.controller import MAX_PODS
from kube_vitals.subjects.controllers.crash_wording import crashing, describe, oom_killed, runs
from kube_vitals.subjects.controllers.health import Deadlock, State
from kube_vitals.subjects.controllers.nodes import LostNode
from kube_vitals.subjects.controllers.pod_events import missing_source
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.verdicts import DeadHolder, Verdict
from kube_vitals.subjects.leases.state import State as LockState

_OBSTACLES = {
    "unschedulable": ("no node can take its pod", "Make room on a node, or relax the pod's requests or constraints."),
    "image": ("its image cannot be pulled", "Correct the image's name, or the credentials for its registry."),
    "configuration": ("its container cannot be created", "Supply the Secret, ConfigMap or setting that it names."),
    "volume": ("a volume of its pod cannot be mounted", "Supply what the volume is made from."),
    "attachment": (
        "a volume cannot be attached to its node",
        "Free the volume from its last node, or mend its driver.",
    ),
    "sandbox": ("its pod's sandbox cannot be set up", "Check the network plug-in and the runtime on its node."),
    "node_lost": ("its pod is on a lost node", "Bring the node back, or delete the Node if it is gone for good."),
    "starting": ("its new pod has not taken over yet", "If it does not, its Events and its log say what it waits for."),
    "quota": ("a quota refuses its pods", "Raise the namespace's quota, or give the pod the limits that it demands."),
    "webhook": ("a webhook refuses its pods", "Mend that webhook, or exempt this namespace from it."),
    "refused": ("the API server refuses its pods", "Remove the cause that the API server's message names."),
    "not_ready": ("its pod does not become Ready", "Its Events and its log say what the pod waits for."),
    "no_pods": ("it has no pod", "See why none is created: a paused workload, or a controller manager that is down."),
}


def of_controller(survey: Survey, verdict: Verdict) -> Words:
    words = _BY_STATE[verdict.health.state](survey, verdict)
    if verdict.health.deadlock:
        words = _deadlocked(survey, verdict, verdict.health.deadlock, words.evidence)
    waiting = [f"it holds up {'; '.join(held)}"] if (held := list(_held_up(survey, verdict))) else []
    controller, evidence = verdict.controller, [*words.evidence, *waiting]
    if verdict.health.down and controller.workload.kind == "DaemonSet" and (wanted := controller.record.wanted) > 1:
        ready = controller.record.ready if wanted > MAX_PODS else sum(pod.ready for pod in controller.live_pods())
        evidence.insert(
            0, f"{wanted - ready:,} of its {wanted:,} pods are not Ready, and each serves a node of its own"
        )
    if verdict.health.stale:
        evidence.append(f"its pods cannot be read now; this was last seen {ago(controller.pods_read_at, survey.now)}")
    return words._replace(summary=f"{controller.workload} {words.summary}", evidence=evidence)


def of_node(survey: Survey, node: LostNode) -> Words:
    evidence = [f"its Ready condition is {'Unknown' if node.silent else 'False'}: {text.quoted(node.message)}"]
    if node.silent:
        evidence.append("its pods still show as Running, and their deletion cannot finish while it is silent")
    return Words(
        f"Node {node.name} {'has stopped reporting' if node.silent else 'is not Ready'}",
        survey.kubectl.describe(NODES.ref("", node.name)),
        evidence,
        "Bring the node or its kubelet back. If the machine is off for good, delete the Node, which frees its pods.",
    )


def of_dead_holder(survey: Survey, verdict: Verdict, dead: DeadHolder) -> Words:
    lock, pod, controller = dead.lock, dead.pod, verdict.controller
    state = f"on the lost node {pod.node}" if dead.node else f"{pod.reason or pod.phase} but still exists"
    waiting = [other.name for other in controller.live_pods() if other != pod]
    evidence = [
        f"the lock lasts as long as its owner, the pod {pod.name}, which is {state}",
        f"{listing(waiting, 3)} of {controller.workload} waits for it",
    ]
    delete = "Once you know that its node is off, force the deletion of" if dead.node else "Delete"
    return Words(
        f"Leader lock {lock.namespace}/{lock.name} is held by a dead pod, so {controller.workload} has no leader",
        survey.kubectl.describe(PODS.ref(lock.namespace, pod.name)),
        evidence,
        f"{delete} the pod {pod.name}. Its lock is then deleted with it, and the waiting pod takes over.",
    )


def _not_running(survey: Survey, verdict: Verdict) -> Words:
    controller, health = verdict.controller, verdict.health
    trouble, advice = _OBSTACLES[health.reason]
    evidence = []
    if not any(pod.ready for pod in controller.live_pods()):
        evidence.append(f"it wants {text.count(controller.record.wanted, 'pod')}, and none is Ready")
    if health.node and health.pod:
        trouble = f"its pod is on the lost node {health.node.name}"
        evidence += [f"its replacement waits: {text.quoted(health.detail)}"] if health.detail else []
        if controller.workload.kind == "StatefulSet":
            evidence.append(f"a StatefulSet makes no new pod for as long as {health.pod.name} exists")
    elif health.detail:
        detail = text.quoted(health.detail)
        evidence.append(f"pod {health.pod.name}: {detail}" if health.pod else detail)
    if health.reason == "volume" and (source := missing_source(health.detail)):
        trouble, advice = (
            f"its pod mounts the {source}, which does not exist",
            f"Create the {source}, or mend what should.",
        )
    if health.reason == "webhook" and health.pod:
        trouble = "a webhook blocks the scheduling of its pods"
    if health.reason in ("not_ready", "image"):
        evidence += changes(survey.of(ControllerSignal), controller, health, survey.now)
    return Words(f"is not running: {trouble}", describe(survey, verdict), evidence, advice)


def _deadlocked(survey: Survey, verdict: Verdict, deadlock: Deadlock, evidence: Sequence[str]) -> Words:
    webhook = deadlock.webhook
    whose = "its own webhook" if webhook in verdict.webhooks else "the webhook"
    return Words(
        f"is {'likely ' if deadlock.likely else ''}in a deadlock that will not heal by itself: "
        f"{whose} {webhook.id.name} blocks {deadlock.blocked}",
        survey.kubectl.get(webhook.ref, "-o", "yaml"),
        [*evidence, "that webhook fails closed, and no pod serves it"],
        f"To break the deadlock, set that webhook's failurePolicy to Ignore in {webhook.ref}, or delete that object, "
        "until its pod is Ready. Then exempt the namespaces that it depends on.",
    )


def blocks_itself(verdict: Verdict) -> bool:
    return any(f'webhook "{webhook.id.name}"' in verdict.health.detail for webhook in verdict.webhooks)


def _forbidden(survey: Survey, verdict: Verdict) -> Words:
    controller, health, verb = verdict.controller, verdict.health, verdict.health.reason
    assert health.type
    type_, account = health.type, "/".join(controller.account)
    namespace = health.failure.namespace if health.failure else ""
    by_roles = "this is judged by its RBAC roles alone; another authorizer may allow it"
    if barred := verdict.barred:
        namespace = barred.objects[0].namespace
        summary = f"likely may not update {type_}, so it cannot remove its finalizer {barred.finalizer}"
        evidence = [f"no role lets {account} update or patch {type_.ref(namespace, barred.objects[0].name)}", by_roles]
    elif verdict.stall:
        namespace = min(verdict.stall.waiting)[0]
        waiting = "which" if type_ == verdict.stall.type else f"and its {verdict.stall.type}"
        summary = f"likely may not {verb} {type_}, {waiting} get no status"
        evidence = [*_waiting(survey, verdict), by_roles]
    else:
        summary = f"crashes, because it may not {verb} {type_}"
        evidence = [*runs(survey, verdict), "its last words hold the API server's refusal"]
        if controller.rights.allows((verb,), type_, namespace):
            evidence.append("its roles allow that now, so its next start may succeed")
    evidence += changes(survey.of(ControllerSignal), controller, health, survey.now)
    scope = ["-n", namespace] if namespace else ["--all-namespaces"]
    can_i = survey.kubectl("auth", "can-i", verb, str(type_), *scope, f"--as={controller.user}")
    wanted = "list and watch" if verb in ("list", "watch") else verb
    advice = f"Let the service account {account} {wanted} {type_} {f'in {namespace}' if namespace else 'cluster-wide'}."
    return Words(summary, can_i if controller.user else describe(survey, verdict), evidence, advice)


def _stalled(survey: Survey, verdict: Verdict) -> Words:
    controller = verdict.controller
    assert verdict.stall
    ready = [pod for pod in controller.live_pods() if pod.ready]
    return Words(
        f"is Ready, but has stopped answering {verdict.stall.type}",
        survey.kubectl(
            "logs", f"pod/{ready[0].name}", "-n", controller.workload.namespace, "--all-containers", "--tail=50"
        ),
        [
            *_waiting(survey, verdict),
            f"they are likely its work: {verdict.stall.why}",
            *changes(survey.of(ControllerSignal), controller, verdict.health, survey.now),
        ],
        "Look in its log for a call that hangs or keeps failing. A restart often frees it.",
    )


def _scaled_to_zero(survey: Survey, verdict: Verdict) -> Words:
    workload = verdict.controller.workload
    summary, advice = {
        "DaemonSet": ("runs on no node", "Give it a node that it selects, at least until what waits for it is done."),
        "Pod": ("has been stopped", "Start it again, at least until what waits for it is done."),
    }.get(workload.kind, ("is scaled to zero", "Scale it up, at least until what waits for it is done."))
    if workload.is_known_by_its_pods:
        advice = "Scale it up or install it again, or see why it makes no pod."
        return Words("has no pods", survey.kubectl.describe(workload.ref), ["only its pods are read"], advice)
    return Words(summary, survey.kubectl.get(workload.ref), ["it wants no pods"], advice)


def _removed(survey: Survey, verdict: Verdict) -> Words:
    controller = verdict.controller
    namespace = controller.workload.namespace
    if controller.removed_at:
        evidence = f"it was deleted {ago(controller.removed_at, survey.now)}"
    elif not controller.user:
        evidence = "its leader locks still name it, but there is no such workload"
    else:
        evidence = f"the account {'/'.join(controller.account)} still has a controller's rights, but no pod runs as it"
    return Words(
        "is all that is left of a controller" if controller.workload.kind == "ServiceAccount" else "was removed",
        survey.kubectl("get", "deployments,statefulsets,daemonsets,pods", "-n", namespace),
        [evidence],
        "Install it again and let it clean up. If it is gone for good, remove what it left behind by hand.",
    )


_BY_STATE: dict[State, Callable[[Survey, Verdict], Words]] = {
    State.OOM_KILLED: oom_killed,
    State.CRASHING: crashing,
    State.NOT_RUNNING: _not_running,
    State.FORBIDDEN: _forbidden,
    State.STALLED: _stalled,
    State.SCALED_TO_ZERO: _scaled_to_zero,
    State.REMOVED: _removed,
}


def _waiting(survey: Survey, verdict: Verdict) -> Iterator[str]:
    stall = verdict.stall
    assert stall
    for key, waiting in sorted(stall.waiting.items(), key=lambda item: item[1].since):
        trouble = (
            "was changed {}, and its status is from before" if waiting.changed else "was created {}, and has no status"
        )
        yield f"{stall.type.ref(*key)} {trouble.format(ago(waiting.since, survey.now))}"
    yield f"older ones got their status; the last was written {ago(stall.last_written, survey.now)}"


def _held_up(survey: Survey, verdict: Verdict) -> Iterator[str]:
    health = verdict.health
    if health.down or health.parked:
        if locks := [lock for lock in verdict.locks if lock.state in (LockState.EXPIRED, LockState.RELEASED)]:
            yield text.count(len(locks), "leader lock")
        if verdict.webhooks:
            yield text.count(len(verdict.webhooks), "webhook")
        if verdict.api_services:
            yield f"the API {listing(verdict.api_services, 2)}"
    for hold in [verdict.barred] if verdict.barred else verdict.holds[:3]:
        if overdue := sum(found.due <= survey.now for found in hold.objects):
            yield f"{text.count(overdue, 'object')} of {hold.type} in deletion"
