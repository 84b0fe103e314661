"""List the metadata of a type into the inventory, a page at a time."""

from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from kube_vitals.impact.inventory import Inventory, operators_finalizers
from kube_vitals.kube import protobuf
from kube_vitals.kube.codecs import MetadataCodec, Page
from kube_vitals.model.lifelong_locks import OwnedMeta, OwnedObject
from kube_vitals.model.objects import Annotations, Schema
from kube_vitals.model.records import Marked, Terminating
from kube_vitals.model.resources import ObjectRef, ResourceType

# Told of an object that Helm annotated: its annotations, its labels, and whether it is owned. True keeps its name.
HelmObserver = Callable[[ObjectRef, Mapping[str, str], Mapping[str, str], bool], bool]

_HELM = b"helm.sh/"


class _AnnotatedMeta(Schema, frozen=True):
    annotations: dict[str, str] = msgspec.field(default_factory=dict)


class _Annotated(Schema, frozen=True):
    metadata: _AnnotatedMeta


class _Position(Schema, frozen=True):
    resource_version: str = ""
    next: str = msgspec.field(name="continue", default="")


class _List(Schema, frozen=True):
    metadata: _Position
    items: list[msgspec.Raw] | None = None


class InventoryCodec(MetadataCodec):
    """With `held_only`, objects with no finalizer are passed over."""

    def __init__(
        self, type_: ResourceType, inventory: Inventory, helm: HelmObserver | None = None, *, held_only: bool = False
    ) -> None:
        super().__init__()
        self._type, self._inventory, self._helm, self._held_only = type_, inventory, helm, held_only

    def page(self, content_type: str, body: bytes) -> Page[Marked]:
        helm = self._helm if _HELM in body else None
        if content_type == protobuf.CONTENT_TYPE:
            page = protobuf.parse_list(body[4:]).body
            self._add_messages((item.metadata for item in page.items), helm)
            return Page({}, len(page.items), page.metadata.version, page.metadata.next)
        listed = msgspec.json.decode(body, type=_List)
        for raw in listed.items or ():
            self._add_json(raw, helm)
        return Page({}, len(listed.items or ()), listed.metadata.resource_version, listed.metadata.next)

    def _add_messages(self, metas: Iterable[Any], helm: HelmObserver | None) -> None:
        type_, inventory = self._type, self._inventory
        for meta in metas:
            finalizers = tuple(meta.finalizers)
            if self._held_only and not finalizers:
                continue
            key, owners = (meta.namespace, meta.name), [owner.uid for owner in meta.owners]
            named = False
            if helm and (
                ours := {
                    one.key: one.value.decode(errors="replace") for one in meta.annotations if "helm.sh/" in one.key
                }
            ):
                labels = {pair.key: pair.value.decode(errors="replace") for pair in meta.labels}
                named = helm(type_.ref(*key), ours, labels, bool(owners))
            inventory.add(type_, key, meta.uid, owners, named=named)
            if finalizers and operators_finalizers(finalizers):
                likeness = finalizers, tuple(entry.manager for entry in meta.managed)
                inventory.hold_last(key[1], likeness, partial(_described_message, meta))

    def _add_json(self, raw: msgspec.Raw, helm: HelmObserver | None) -> None:
        meta = msgspec.json.decode(raw, type=OwnedObject).metadata
        key, owners = (meta.namespace, meta.name), [owner.uid for owner in meta.owner_references]
        annotations = msgspec.json.decode(raw, type=_Annotated).metadata.annotations if helm else {}
        named = helm is not None and helm(self._type.ref(*key), annotations, meta.labels, bool(owners))
        self._inventory.add(self._type, key, meta.uid, owners, named=named)
        if operators_finalizers(meta.finalizers):
            likeness = meta.finalizers, tuple(entry.manager for entry in meta.managed_fields)
            self._inventory.hold_last(meta.name, likeness, partial(_described, meta))


def _described_message(meta: Any) -> Terminating | None:
    return _described(protobuf.full_meta(meta))


def _described(meta: OwnedMeta) -> Terminating | None:
    """An annotation that silences an object's alerts does not make it deletable."""
    return Terminating.of(replace(meta, deletion_timestamp=datetime.now(UTC), annotations=Annotations()))
