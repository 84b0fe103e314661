"""Find the objects that the user names, on the command line or in files."""

import sys
from collections.abc import Iterator
from pathlib import Path

from kube_vitals.engine.gaps import Gap, listing
from kube_vitals.impact import manifests, names
from kube_vitals.impact.forecast import SECRETS_UNREAD
from kube_vitals.impact.manifests import Manifest
from kube_vitals.impact.objects import Named
from kube_vitals.impact.pods import NODES
from kube_vitals.impact.question import Question
from kube_vitals.impact.scene import Action, Scene, Step
from kube_vitals.impact.watch.source import Source
from kube_vitals.kube.codecs import Codec
from kube_vitals.kube.errors import ApiError
from kube_vitals.kube.listing import PAGE_SIZE, field_is
from kube_vitals.model import text
from kube_vitals.model.errors import UsageError
from kube_vitals.model.resources import SECRETS, ObjectRef, ServedType


class _Names(Codec[Named]):
    list_accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"


_NAMES = _Names(Named, lambda found: found)


def read_files(paths: tuple[str, ...]) -> list[Manifest]:
    found: list[Manifest] = []
    for given in paths:
        try:
            for content in _contents(given):
                found += manifests.parse(content)
        except OSError as error:
            raise UsageError(f"cannot read {given}: {error.strerror}") from None
        except ValueError as error:
            raise UsageError(f"{'standard input' if given == '-' else given}: {error}") from None
    if paths and not found:
        raise UsageError(f"there is no object in {', '.join(paths).replace('-', 'standard input', paths == ('-',))}")
    return found


def _contents(given: str) -> Iterator[bytes]:
    if given == "-":
        yield sys.stdin.buffer.read() if sys.stdin else b""
    elif (path := Path(given)).is_dir():
        yield from (one.read_bytes() for one in sorted(path.iterdir()) if one.suffix in (".yaml", ".yml", ".json"))
    else:
        yield path.read_bytes()


def of_files(scene: Scene, question: Question, listed: list[Manifest]) -> Step:
    """Like kubectl, this passes over what does not exist."""
    kinds = {(type_.group, served.kind): served for type_, served in scene.discovery.types.items()}
    refs = {
        served.type.ref((one.namespace or question.namespace) if served.namespaced else "", one.name)
        for one in listed
        if (served := kinds.get((one.group, one.kind)))
    }
    if nodes := sorted(ref.name for ref in refs if ref.type == NODES):
        raise UsageError(f"the file holds a Node; ask about it as node/{nodes[0]}")
    unserved = sorted({one.kind for one in listed if (one.group, one.kind) not in kinds})
    notes = (f"The cluster serves no {listing(unserved)}, so those are passed over.",) if unserved else ()
    files = listing(["standard input" if path == "-" else path for path in question.files], 2)
    return Step(Action.DELETE, f"Deleting what is in {files}", frozenset(refs), notes=notes)


async def those_that_exist(source: Source, scene: Scene, step: Step) -> Step:
    """Of a file's objects. The inventory must have been read."""
    unknown = {ref for ref in step.objects if ref.type == SECRETS or ref.type in scene.unread}
    missing = sorted(step.objects - scene.inventory.rows.keys() - unknown)
    if len(missing) == len(step.objects):
        hint = await _hint(source, scene.discovery.types[missing[0].type], missing[0]) if missing else ""
        raise UsageError(f"none of the objects exists{f', such as {scene.title(missing[0])}' if missing else ''}{hint}")
    notes = [f"Not found, and passed over: {listing(list(map(scene.title, missing)), 3)}."] if missing else []
    return step._replace(objects=step.objects - set(missing), notes=(*step.notes, *notes))


async def of_arguments(source: Source, scene: Scene, question: Question) -> Step:
    refs: list[ObjectRef] = []
    for target in question.targets:
        served = names.served_as(scene.discovery, target.type)
        refs += await _find(
            source,
            scene,
            served,
            served.type.ref(question.namespace * served.namespaced, target.name),
            question.selector,
        )
    refs = list(dict.fromkeys(refs))
    nodes = [ref for ref in refs if ref.type == NODES]
    if nodes and len(nodes) < len(refs):
        raise UsageError("nodes are drained and other objects are deleted, so ask about them separately")
    if question.lost and not nodes:
        raise UsageError("--lost is only for nodes")
    if nodes:
        action, verb = (Action.LOSE, "Losing") if question.lost else (Action.DRAIN, "Draining")
        what = listing([ref.name for ref in nodes]) if len(nodes) <= 3 else text.count(len(nodes), "node")
        return Step(action, f"{verb} {what}", frozenset(nodes))
    return Step(Action.DELETE, f"Deleting {listing(list(map(scene.title, refs)), 3)}", frozenset(refs))


async def _find(source: Source, scene: Scene, served: ServedType, ref: ObjectRef, selector: str) -> list[ObjectRef]:
    if served.type == SECRETS:
        scene.gaps.append(Gap("secrets", "not_read", SECRETS_UNREAD))
        return [ref]
    chosen = {"labelSelector": selector} if selector else {"fieldSelector": field_is("metadata.name", ref.name)}
    try:
        listed = source.pages(served.path(ref.namespace), _NAMES, PAGE_SIZE, **chosen)
        found = [served.type.ref(*key) async for page in listed for key in page.kept]
    except ApiError as error:
        if error.status == 400:
            raise UsageError(f"cannot choose {served.type} by {selector or ref.name!r}: {error}") from None
        scene.gaps.append(Gap.of(str(served.type), error.failure))
        return [ref]
    if found:
        return found
    if selector:
        raise UsageError(f"no {served.kind}{f' in {ref.namespace}' * served.namespaced} has the labels {selector}")
    raise UsageError(f"{scene.title(ref)} does not exist{await _hint(source, served, ref)}")


async def _hint(source: Source, served: ServedType, ref: ObjectRef) -> str:
    """The same name in another namespace, or else the nearest name in this one."""
    best: list[str] = []
    try:
        same_name = field_is("metadata.name", ref.name)
        spaces = [
            key[0]
            async for page in source.pages(served.path(), _NAMES, PAGE_SIZE, fieldSelector=same_name)
            for key in page.kept
        ]
        if spaces:
            return f"; did you mean -n {(names.nearest(ref.namespace, spaces) or spaces)[0]}?"
        async for page in source.pages(served.path(ref.namespace), _NAMES, PAGE_SIZE):
            best = names.nearest(ref.name, [*best, *(name for _, name in page.kept)])
    except ApiError:
        return ""
    return names.suggestion(ref.name, best)
