import io
import json
from contextlib import redirect_stdout
from unittest import TestCase

from kube_vitals import cli, flags
from lab import manifests
from lab.api import ApiError, collection_path
from lab.waiting import wait_for

QUICK = ("--apiserver-metrics.interval=4s", "--stuck-after=0")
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


def in_process(*words):
    """A command's exit status and output. This saves its imports, which are half of a short run."""
    given = vars(flags.parser().parse_args(list(map(str, words))))
    with redirect_stdout(io.StringIO()) as output, TestCase().assertNoLogs("kube_vitals", "ERROR"):
        status = cli._COMMANDS[given["command"]](given)
    return status, output.getvalue()


def check(kubeconfig, *more):
    """The exit status and JSON report of a short `kube-vitals check`."""
    status, output = in_process(
        "check", f"--kubeconfig={kubeconfig}", "--duration=1s", "--stuck-after=0", "-ojson", *more
    )
    return status, json.loads(output)
