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

# A suspect whose stored bytes are less of the limit than this is named, but is not advised on.
_PLAUSIBLE_SHARE = 0.05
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
    "panic": (
        "keeps crashing: it panics or exits fatally",
        "Read the log of its last run from above the stack dump, where it says why.",
    ),
    "exits": ("keeps crashing", "Read the log of its last run, and undo what changed before the first crash."),
}


def oom_killed(survey: Survey, verdict: Verdict) -> Words:
    controller, health, signal = verdict.controller, verdict.health, survey.of(ControllerSignal)
    limit = health.container.memory_limit if health.container else None
    evidence = [*runs(survey, verdict)]
    evidence.append(
        f"its memory limit is {text.size(limit)}" if limit else "it has no memory limit, so its node ran out"
    )
    summary, advice = "is killed for memory", "Raise its memory limit." if limit else "Give it a memory request."
    if not health.type:
        return Words(summary, describe(survey, verdict), evidence, advice)
    filtered = f"{advice[:-1]}, or have it filter its informer on {health.type}"
    if load := signal.interrupted_load(controller):
        summary, advice = f"{summary} while it loads {load.type}", f"{filtered}."
        evidence += _load(survey, load)
        return Words(summary, describe(survey, verdict), evidence, advice)
    informers = survey.of(TypeSignal)
    stored = informers.sizes().get(health.type)
    suspect = f"the suspect is {health.type}, the largest type that it may list, but it was not seen loading them"
    if not stored:
        bulk = f"there are {int(informers.objects().get(health.type, 0)):,} of them"
    elif limit and stored < limit * _PLAUSIBLE_SHARE:
        small = f"they hold only {text.size(stored)}, which cannot be all of the cause"
        return Words(summary, describe(survey, verdict), [*evidence, suspect, small], advice)
    else:
        bulk = f"they hold {text.size(stored)}, and loading all would need about {memory_needed(stored)}"
    return Words(summary, describe(survey, verdict), [*evidence, suspect, bulk], f"{filtered}, if it has one.")


def _load(survey: Survey, load: InterruptedLoad) -> Iterator[str]:
    yield f"it had been loading them for {text.duration(load.seconds)} when its run ended"
    if stored := None if load.namespace else survey.of(TypeSignal).sizes().get(load.type):
        yield f"{text.size(stored)} of {load.type} need about {memory_needed(stored, load.streaming)}"


def crashing(survey: Survey, verdict: Verdict) -> Words:
    controller, health, signal = verdict.controller, verdict.health, survey.of(ControllerSignal)
    assert health.pod and health.container
    summary, advice = _CRASHES[health.reason]
    summary, evidence = summary.format(type=health.type), [*runs(survey, verdict)]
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
    if health.type:
        next_step = kubectl("api-resources", f"--api-group={health.type.group}")
    return Words(summary, describe(survey, verdict) if health.reason == "probe" else next_step, evidence, advice)


def describe(survey: Survey, verdict: Verdict) -> str:
    workload, pod = verdict.controller.workload, verdict.health.pod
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
        if container.running_since
        else ""
    )
    yield f"that run ended {ago(run.ended, survey.now)} with {run.ending}{again}"
    if run.exit_code == 137 and verdict.health.reason == "exits":
        yield "137 is any kill, and the runtime did not report it as out of memory"
