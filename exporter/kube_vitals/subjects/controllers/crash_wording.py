"""The words of findings on controllers that are in a crash loop."""

from collections.abc import Iterator
from statistics import median

from kube_vitals.engine.detection import Survey, Words
from kube_vitals.model import text
from kube_vitals.model.resources import PODS
from kube_vitals.subjects.controllers.changes import ago, changes
from kube_vitals.subjects.controllers.load_memory import InterruptedLoad, memory_needed
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.verdicts import Verdict
from kube_vitals.subjects.types.state import TypeSignal

_CRASHES = {
    "probe": (
        "is killed by its probe",
        "See what it does in that time. If it is only slow to start, give it a start-up probe with more room.",
    ),
    "missing_type": (
        "crashes, because the cluster does not serve {type}",
        "Install that CRD again, or run a version of the controller that does not need it.",
    ),
    "lost_leadership": (
        "exits, because it keeps losing its leader lock",
        "Find what delays its calls to the API server, or raise its lease duration and renew deadline together.",
    ),
    "cache_timeout": (
        "exits, because its caches do not fill in time",
        "Look in its log for an earlier error on a list. The kind in the time-out's own line is seldom the cause.",
    ),
    "webhook": ("crashes, because a webhook fails one of its requests", "Mend that webhook, or let it fail open."),
    "start_error": (
        "cannot be started by the container runtime (StartError)",
        "Correct what the runtime's message names, such as its command or a mount. It has written no log.",
    ),
    "panic": (
        "keeps crashing: it panics or exits fatally",
        "Read the log of its last run from above the stack dump, where it says why.",
    ),
    "exits": ("keeps crashing", "Read the log of its last run, and undo what changed before the first crash."),
}


def oom_killed(survey: Survey, verdict: Verdict) -> Words:
    controller, health, signal = verdict.controller, verdict.health, survey.of(ControllerSignal)
    container = health.container
    assert container
    limit, evidence = container.memory_limit, [*runs(survey, verdict)]
    whose = "its pod's" if container.shares_limit else "its"
    summary, advice = "is killed for memory", "Give it a memory request."
    if limit:
        evidence.append(f"{whose} memory limit is {text.size(limit)}")
        advice = f"Raise {whose} memory limit of {text.size(limit)}."
    else:
        evidence.append("it has no memory limit, so its node ran out")
    if container.pending_limit:
        evidence.append("its spec asks for another limit, but that resize is still pending")
        advice = (
            "Its resize is still pending: make room on its node, or replace the pod with one that has the new limit."
        )
    if not health.type:
        return Words(summary, describe(survey, verdict), evidence, advice)
    filtered = f"{advice[:-1]}, or have it filter its informer on {health.type}"
    if load := signal.interrupted_load(controller):
        summary, advice = f"{summary} while it loads {load.type}", f"{filtered}."
        evidence += _load(survey, load)
        if stored := None if load.namespace else survey.of(TypeSignal).sizes().get(load.type):
            advice += f" Loading them all needs about {memory_needed(stored, load.streaming)}."
        return Words(summary, describe(survey, verdict), evidence, advice)
    informers = survey.of(TypeSignal)
    stored = informers.sizes().get(health.type)
    suspect = f"the suspect is {health.type}, the largest type that it may list, but it was not seen loading them"
    if not stored:
        bulk = f"there are {int(informers.objects().get(health.type, 0)):,} of them"
    else:
        bulk = f"they hold {text.size(stored)}, and loading all would need about {memory_needed(stored)}"
    return Words(summary, describe(survey, verdict), [*evidence, suspect, bulk], f"{filtered}, if it has one.")


def _load(survey: Survey, load: InterruptedLoad) -> Iterator[str]:
    yield f"it had been loading them for {text.duration(load.seconds)} when its run ended"
    if stored := None if load.namespace else survey.of(TypeSignal).sizes().get(load.type):
        yield f"{text.size(stored)} of {load.type} need about {memory_needed(stored, load.streaming)}"


def crashing(survey: Survey, verdict: Verdict) -> Words:
    controller, health, signal = verdict.controller, verdict.health, survey.of(ControllerSignal)
    if health.evictions:
        return _evicted(survey, verdict)
    summary, advice = _CRASHES[health.reason]
    if not (health.pod and health.container and health.run):
        earlier = controller.earlier_backoff
        assert earlier
        before = (
            f"its last pod, {earlier.name}, was restarted again and again, and the new one has not yet run for long"
        )
        return Words(summary, survey.kubectl.pods(controller.workload.namespace), [before], advice)
    if health.container.init and health.reason == "exits":
        which = "a sidecar" if health.container.sidecar else "an init container"
        ends = "crashing" if health.run.exit_code else "exiting with code 0"
        summary = f"has {which}, {health.container.name}, that keeps {ends}"
    summary, evidence = summary.format(type=health.type), [*runs(survey, verdict)]
    if verdict.doubt and health.container.restarts < 2 and not controller.earlier_backoff:
        summary = "has just exited" + (
            ", because it lost its leader lock" if health.reason == "lost_leadership" else ""
        )
    if health.reason == "start_error":
        return Words(summary, describe(survey, verdict), [*evidence, text.quoted(health.detail)], advice)
    if health.reason != "lost_leadership":
        if load := signal.interrupted_load(controller):
            summary += f" while it loads {load.type}"
            evidence += _load(survey, load)
            evidence += [f"its memory limit is {text.size(limit)}"] if (limit := controller.memory_limit) else []
        evidence += changes(signal, controller, health, survey.now)
    if not (health.failure or survey.settings.read_logs):
        advice += " With --controller.read-logs, kube-vitals looks in its log for known failures."
    namespace, kubectl = controller.workload.namespace, survey.kubectl
    next_step = kubectl("logs", f"pod/{health.pod.name}", "-n", namespace, "-c", health.container.name, "--previous")
    if health.pod.uid not in {pod.uid for pod in controller.live_pods()}:
        next_step = kubectl.pods(namespace)
    if health.type:
        next_step = kubectl("api-resources", f"--api-group={health.type.group}")
    return Words(summary, describe(survey, verdict) if health.reason == "probe" else next_step, evidence, advice)


def _evicted(survey: Survey, verdict: Verdict) -> Words:
    controller, row = verdict.controller, verdict.health.evictions
    cause, advice = row[-1].cause_and_advice
    evidence = [
        f"{len(row):,} of its pods were evicted one after the other, the last {ago(row[-1].at, survey.now)}",
        f"pod {row[-1].pod}: {text.quoted(row[-1].message)}",
    ]
    events = survey.kubectl("get", "events", "-n", controller.workload.namespace, "--field-selector=reason=Evicted")
    return Words(f"keeps being evicted{f', because {cause}' if cause else ''}", events, evidence, advice)


def describe(survey: Survey, verdict: Verdict) -> str:
    workload, pod = verdict.controller.workload, verdict.health.pod
    if pod and all(pod.uid != present.uid for present in verdict.controller.pods or ()):
        pod = None
    return survey.kubectl.describe(PODS.ref(workload.namespace, pod.name) if pod else workload.ref)


def runs(survey: Survey, verdict: Verdict) -> Iterator[str]:
    pod, container, run = verdict.health.pod, verdict.health.container, verdict.health.run
    assert pod and container and run
    lengths = [known.seconds for known in verdict.controller.runs_of(pod.name, container.name)[-3:]] or [run.seconds]
    if median(lengths) < 1 and max(lengths) <= 1:
        lasting = "it ends within a second of its start"
    elif len(lengths) > 1 and max(lengths) - min(lengths) <= max(2, 0.25 * max(lengths)):
        lasting = f"each run lasts about {text.duration(median(lengths))}"
    else:
        lasting = f"its last run lasted {text.duration(run.seconds)}"
    which = f"container {container.name} of pod {pod.name}" if len(pod.containers) > 1 else f"pod {pod.name}"
    yield f"{which} has had {text.count(container.restarts, 'restart')}, and {lasting}"
    again = (
        f"; it has run again for {text.duration(max(0, round(survey.now - container.running_since)))}"
        if container.running_since and pod in verdict.controller.live_pods()
        else ""
    )
    yield f"that run ended {ago(run.ended, survey.now)} with {run.ending}{again}"
    if all(pod.uid != live.uid for live in verdict.controller.live_pods()):
        yield "that pod has been replaced, and no new one has yet run for longer"
    if run.exit_code == 137 and verdict.health.reason == "exits":
        yield "137 is any kill, and the runtime did not report it as out of memory"
