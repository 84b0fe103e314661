"""Read-only commands to suggest. Whatever came from the cluster is one quoted word, and never an option."""

import shlex

from kube_vitals.model.resources import ObjectRef, ResourceType
from kube_vitals.model.text import printable
from kube_vitals.settings import Settings


class Kubectl:
    def __init__(self, settings: Settings) -> None:
        # A command must reach the cluster that was looked at.
        self._target = [
            f"--{flag}={value}"
            for flag, value in (("kubeconfig", settings.kubeconfig), ("context", settings.context))
            if value
        ]

    def __call__(self, *words: str) -> str:
        return shlex.join(map(printable, ["kubectl", *words, *self._target]))

    def get(self, ref: ObjectRef, *options: str) -> str:
        return self("get", *_names(ref), *options)

    def describe(self, ref: ObjectRef) -> str:
        # Describing a service account's Secret prints its token.
        if ref.type == ResourceType("", "secrets"):
            return self.get(ref, "-o", "jsonpath={.metadata.finalizers}")
        return self("describe", *_names(ref))

    def pods(self, namespace: str) -> str:
        return self("get", "pods", "-n", namespace, "-o", "wide")


def _names(ref: ObjectRef) -> list[str]:
    subject = f"{ref.type}/{ref.name}" if ref.name else str(ref.type)
    return [subject.lstrip("-"), *(["-n", ref.namespace] if ref.namespace else [])]
