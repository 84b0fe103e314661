"""What users have annotated to be ignored. It is listed, so that it is not forgotten."""

import math
from collections.abc import Iterator

from kube_vitals.engine.detection import Note
from kube_vitals.engine.findings import Ignored
from kube_vitals.engine.gaps import listing
from kube_vitals.engine.vitals import Vitals
from kube_vitals.model.ignoring import IGNORE_ANNOTATION, Ignore
from kube_vitals.model.resources import ObjectRef

MAX_LISTED = 500


def ignored_objects(vitals: Vitals) -> list[Ignored]:
    """Those that return first come first."""
    found = sorted((ignore.until, ref, ignore.reason) for ref, ignore in _annotated(vitals).items() if ignore.until)
    return [Ignored(ref, None if until == math.inf else until, reason) for until, ref, reason in found[:MAX_LISTED]]


def misspelt_annotations(vitals: Vitals) -> Iterator[Note]:
    if names := sorted(str(ref) for ref, ignore in _annotated(vitals).items() if ignore.until is None):
        yield Note(
            f'{IGNORE_ANNOTATION} has no effect on {listing(names)}. It must begin with "true" or with a date, '
            'as in "2030-01-31 until the vendor answers".'
        )


def _annotated(vitals: Vitals) -> dict[ObjectRef, Ignore]:
    return {
        type_.ref(*key): ignore
        for type_, cache in vitals.caches()
        # A Deployment's annotations are copied to these.
        if type_.resource != "replicasets"
        for key, ignore in cache.ignores.items()
    }
