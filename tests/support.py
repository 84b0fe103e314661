import json

from lab import manifests
from lab.api import ApiError, collection_path
from lab.exporter import run
from lab.waiting import wait_for

QUICK = ("--apiserver-metrics.interval=3s", "--stuck-after=0")
HOLD = "test.example.com/hold"


def reading(*resources, group="*"):
    return {"apiGroups": [group], "resources": list(resources), "verbs": ["list", "watch"]}


def stuck_config_map(cluster, name, namespace="default", finalizer=HOLD, **metadata):
    return cluster.api.terminate(manifests.config_map(name, namespace, finalizers=[finalizer], **metadata))


def refusal(cluster, manifest, timeout=30):
    """Try to create it, as a dry run. Returns the error's text, or "" if it would be let in."""
    try:
        cluster.api.request(f"{collection_path(manifest)}?dryRun=All", "POST", manifest, timeout)
    except ApiError as error:
        return str(error)
    return ""


def wait_for_finding(exporter, kind, name, that=lambda finding: True, timeout=60):
    """The finding of this kind on the object (or type) of this name, once `that` holds for it."""
    report = {}

    def found():
        report.update(exporter.report())
        return next((entry for entry in findings(report, kind, name) if that(entry)), None)

    try:
        return wait_for(found, f"a {kind} finding on {name}", timeout, interval=0.5)
    except TimeoutError as error:
        raise TimeoutError(f"{error}\n{json.dumps(report, indent=1)}") from None


def findings(report, kind, name):
    return [entry for entry in report["findings"] if entry["kind"] == kind and subject(entry) == name]


def subject(finding):
    return finding["object"]["name"] or finding["object"]["resource"]


def causes(finding):
    return [subject(cause) for cause in finding["causes"]]


def has_causes(finding):
    return finding["causes"]


def check(kubeconfig, *flags):
    """The exit status and JSON report of a short `kube-vitals check`."""
    done = run("check", f"--kubeconfig={kubeconfig}", "--duration=1s", "--stuck-after=0", "-o", "json", *flags)
    assert "Traceback" not in done.stderr, done.stderr
    return done.returncode, json.loads(done.stdout)
