"""The arguments of `kube-vitals impact`."""

import argparse
from typing import Any

from kube_vitals.impact.question import Question, Target
from kube_vitals.model.errors import UsageError
from kube_vitals.model.resources import DNS_LABEL

SUMMARY = "Say what a drain, a deletion or an uninstall would break. With no step, list the cluster's weak points."
EPILOG = "Exits 1 if something would break for good; else 2 if it cannot tell; else 0. It changes nothing."


def add_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("the step").add_argument
    add("objects", nargs="*", metavar="TYPE/NAME", help="drain these nodes together, or delete these other objects")
    add("-l", "--selector", metavar="SELECTOR", help="choose the objects of TYPE by their labels")
    add("--lost", action="store_true", help="the nodes fail, rather than being drained")
    add("--release", metavar="NAME", help="uninstall this Helm release")
    add(
        "-f",
        "--filename",
        action="append",
        default=[],
        metavar="FILE",
        help="delete what this file or folder holds; - is standard input; may be repeated",
    )
    add("-n", "--namespace", metavar="NAME", help="the namespace of the objects or the release (the context's)")


def question_of(flags: dict[str, Any]) -> Question:
    words, selector, release, namespace = (flags[name] for name in ("objects", "selector", "release", "namespace"))
    # An unset variable in a pipeline must not turn into another question.
    for flag, value in (("--selector", selector), ("--release", release), ("--namespace", namespace)):
        if value is not None and not value.strip():
            raise UsageError(f"{flag} is empty")
    if sum(map(bool, (words, release, flags["filename"]))) > 1:
        raise UsageError("ask about one step: TYPE/NAME, --release or --filename")
    if namespace and not DNS_LABEL.fullmatch(namespace):
        raise UsageError(f"--namespace: {namespace!r} is not a namespace's name")
    if selector and (len(words) != 1 or "/" in words[0]):
        raise UsageError("--selector takes one type and no name, as in: nodes -l pool=old")
    if flags["lost"] and not words:
        raise UsageError("--lost needs nodes, as in: node/NAME --lost")
    targets = (Target(words[0]),) if selector else _targets(words)
    question = Question(
        targets, selector or "", tuple(flags["filename"]), release or "", namespace or "", flags["lost"]
    )
    if namespace and not question.names_a_step:
        raise UsageError(f"--namespace needs a step; to ask about deleting it, write namespace/{namespace}")
    return question


def _targets(words: list[str]) -> tuple[Target, ...]:
    """As kubectl takes them: TYPE/NAME..., or TYPE NAME..."""
    if len(words) > 1 and not any("/" in word for word in words):
        words = [f"{words[0]}/{name}" for name in words[1:]]
    for word in words:
        if word.count("/") != 1 or not all(word.split("/")):
            raise UsageError(f"{word!r} is not TYPE/NAME, such as node/worker-1 or namespace/shop")
    return tuple(Target(*word.split("/")) for word in words)
