"""Find the pods that hold up a claim's deletion. Pod specs are read only where a claim is being deleted."""

import asyncio

from kube_vitals.kube.client import ApiClient
from kube_vitals.kube.codecs import Codec
from kube_vitals.kube.errors import ApiError
from kube_vitals.kube.listing import pages
from kube_vitals.model.resources import CLAIMS, PODS, ServedType
from kube_vitals.model.sync import Failure
from kube_vitals.subjects.deletions.objects import Pod
from kube_vitals.subjects.deletions.state import DeletionSignal

_REREAD_AFTER = 60.0
# Most claims are gone within moments, and those need no pod list.
_ORDINARY_DELETION = 30.0
_PAUSE = 1.0


async def run(client: ApiClient, signal: DeletionSignal, stuck_after: float) -> None:
    clock = client.clock
    read_at: dict[str, float] = {}
    while True:
        horizon = clock.now() - min(stuck_after, _ORDINARY_DELETION)
        claims = {(claim.namespace, claim.name) for claim in signal.of_type(CLAIMS) if claim.due <= horizon}
        signal.claim_users = {key: users for key, users in signal.claim_users.items() if key in claims}
        unread = {namespace for namespace, _ in claims - signal.claim_users.keys()}
        read_at = {namespace: 0 if namespace in unread else read_at.get(namespace, 0) for namespace, _ in claims}
        namespace = min(read_at, key=read_at.__getitem__, default=None)
        if namespace is not None and (namespace in unread or clock.monotonic() - read_at[namespace] > _REREAD_AFTER):
            names = {name for where, name in claims if where == namespace}
            pods = await _pods_naming(client, namespace, names)
            for name in names:
                users = pods if isinstance(pods, Failure) else [pod for pod in pods if name in pod.claims()]
                signal.claim_users[namespace, name] = users
            read_at[namespace] = clock.monotonic()
        await asyncio.sleep(_PAUSE)


async def _pods_naming(client: ApiClient, namespace: str, claims: set[str]) -> list[Pod] | Failure:
    codec = Codec(Pod, lambda pod: pod if pod.claims() & claims else None)
    path = ServedType(PODS, "v1", True).path(namespace)
    try:
        return [pod async for page in pages(client, path, codec, size=100) for pod in page.kept.values()]
    except ApiError as error:
        return error.failure
