from typing import NamedTuple

from kube_vitals.kube.codecs import MetadataCodec
from kube_vitals.kube.informer import Observer


class Tap(NamedTuple):
    """How a second input shares a type's metadata watch. Its codec keeps what the plain one does."""

    codec: MetadataCodec
    observer: Observer | None
