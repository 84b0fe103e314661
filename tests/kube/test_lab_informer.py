"""One informer, in this process, against the real API server: whatever the path or the faults, it ends up right."""

import asyncio
import itertools
import json
import random
from collections import Counter
from contextlib import contextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kube_vitals.kube import capacity, pacing, protobuf
from kube_vitals.kube.client import ApiClient
from kube_vitals.kube.clock import ClusterClock
from kube_vitals.kube.codecs import MetadataCodec
from kube_vitals.kube.credentials.access import Credentials
from kube_vitals.kube.informer import Informer
from kube_vitals.model.cache import Cache
from lab import background, manifests, programs
from lab.gateway import Gateway, expired_watch, status
from lab.waiting import wait_for
from tests.support import HOLD, stuck_config_map

_namespaces = (f"model-{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def gateway(cluster):
    with Gateway(cluster) as running:
        yield running


@pytest.fixture(scope="module")
def client(cluster, gateway):
    client = ApiClient(background.run(Credentials.load(str(cluster.kubeconfig(url=gateway.url)), None)), ClusterClock())
    yield client
    background.run(client.__aexit__())


@contextmanager
def informer_on(client, namespace, codec=None, **options):
    informer = Informer(
        client,
        f"/api/v1/namespaces/{namespace}/configmaps",
        codec or MetadataCodec(locks=True),
        Cache(),
        pacing.Gate(),
        page_size=3,
        **options,
    )

    async def start():
        return asyncio.create_task(informer.run())

    async def stop():
        task.cancel()
        await asyncio.wait([task])

    task = background.run(start())
    try:
        yield informer.cache
    finally:
        background.run(stop())


def new_namespace(cluster):
    return cluster.api.create(manifests.namespace(next(_namespaces)))["metadata"]["name"]


async def no_streaming(request):
    return status(422, "sendInitialEvents is forbidden for watch") if "sendInitialEvents" in request.query else None


class JsonOnly(MetadataCodec):
    list_accept = MetadataCodec.list_accept.partition(",")[2]
    watch_accept = MetadataCodec.watch_accept.partition(",")[2]


class WholeObjects(MetadataCodec):
    list_accept = watch_accept = "application/json"


class Recording(MetadataCodec):
    def stream(self, content_type):
        self.content_type = content_type
        return super().stream(content_type)


words = st.from_regex(r"[a-z][a-z0-9]{0,8}", fullmatch=True)
lock_annotations = st.builds(
    lambda holder, seconds: json.dumps({"holderIdentity": holder, "leaseDurationSeconds": seconds}),
    words,
    st.integers(1, 99),
)
metadata = st.fixed_dictionaries(
    {},
    optional={
        "finalizers": st.lists(words.map("example.com/{}".format), max_size=3),
        "labels": st.dictionaries(words, words, max_size=3),
        "annotations": st.fixed_dictionaries(
            {"note": st.text(max_size=40)},
            optional={
                "kube-vitals/ignore": st.sampled_from(["true", "false"]),
                manifests.LEADER_ANNOTATION: lock_annotations | st.text(max_size=10),
            },
        ),
        "ownerReferences": st.lists(
            st.uuids().map(lambda uid: {"apiVersion": "v1", "kind": "Pod", "name": "o", "uid": str(uid)}), max_size=2
        ),
    },
)


@settings(max_examples=15)
@given(st.lists(st.tuples(metadata, st.booleans()), min_size=1, max_size=8))
def test_protobuf_and_json_streamed_and_paged_agree(cluster, gateway, client, objects):
    namespace, held = new_namespace(cluster), set()
    for number, (fields, deleted) in enumerate(objects):
        manifest = cluster.api.create(manifests.config_map(f"o{number}", namespace, **fields))
        if deleted and fields.get("finalizers"):
            cluster.api.delete(manifest)
            if fields.get("annotations", {}).get("kube-vitals/ignore") != "true":
                held.add(f"o{number}")
    results = []
    for gateway.fault, codec in itertools.product((None, no_streaming), (MetadataCodec, JsonOnly, WholeObjects)):
        with informer_on(client, namespace, codec(locks=True)) as cache:
            wait_for(lambda: cache.synced, "a sync", interval=0.01)
            results.append((cache.objects, cache.items))
    count, items = results[0]
    assert results == [results[0]] * 6
    assert count == len(objects)
    assert {name for (_, name), item in items.items() if item.terminating} == held


def test_it_prefers_protobuf_and_a_streaming_list(cluster, gateway, client):
    gateway.fault, codec = None, Recording()
    gateway.requests.clear()
    with informer_on(client, new_namespace(cluster), codec) as cache:
        wait_for(lambda: cache.synced, "a sync")
    assert codec.content_type == protobuf.CONTENT_TYPE
    assert "sendInitialEvents=true" in gateway.requests[0]
    # Older servers refuse it; then a list and a watch follow.
    assert len(gateway.requests) == (1 if programs.KUBERNETES_MINOR >= 34 else 3)


@pytest.mark.parametrize("seed", range(4))
def test_random_changes_and_faults(cluster, gateway, client, monkeypatch, seed):
    monkeypatch.setattr(pacing, "_FIRST_DELAY", 0.01)
    monkeypatch.setattr(pacing, "_LONGEST_DELAY", 0.05)
    steps, answers = random.Random(seed), random.Random(-seed)
    namespace, model, faults_met = new_namespace(cluster), {}, Counter()

    async def fault(request):
        choice = answers.choice(["none", "none", "cut", "410", "429", "500", "404", "page expired"])
        faults_met[choice] += 1
        if seed % 2 and (refused := await no_streaming(request)):
            return refused
        if choice == "cut":
            return await gateway.forward(request, cut_after=answers.randrange(1, 3000))
        if choice == "410":
            return await expired_watch(request)
        if choice == "page expired" and "continue" in request.query:
            return status(410, "the continue parameter is too old")
        return status(int(choice), "no") if choice.isdigit() else None

    def agrees():
        held = {name for name, state in model.items() if state == "terminating"}
        return cache.synced and cache.objects == len(model) and {name for _, name in dict(cache.items)} == held

    gateway.fault = fault
    with informer_on(client, namespace) as cache:
        for step in range(1, 151):
            name = f"o{steps.randrange(12)}"
            manifest, state = manifests.config_map(name, namespace, finalizers=[HOLD]), model.get(name)
            if steps.random() < 0.2:
                gateway.drop_connections()
            elif state is None:
                cluster.api.create(manifest)
                model[name] = "live"
            elif steps.random() < 0.3:
                cluster.api.patch(manifest, {"data": {"step": str(step)}})
            elif state == "live":
                cluster.api.delete(manifest)
                model[name] = "terminating"
            else:
                cluster.api.let_go(manifest)
                del model[name]
            if step % 10 == 0:
                wait_for(agrees, f"the cache to agree at step {step}", interval=0.02)
    assert len(faults_met) >= 5


def test_objects_past_the_cap_are_refused_and_found_once_there_is_room(cluster, gateway, client, caplog):
    gateway.fault, namespace = None, new_namespace(cluster)
    held = [stuck_config_map(cluster, f"o{number}", namespace) for number in range(6)]
    with informer_on(client, namespace, max_kept=4) as cache:
        wait_for(lambda: cache.synced, "a sync")
        assert (len(cache.items), cache.objects, cache.overflowed) == (4, 6, True)
        assert client.refusals["tracked_objects"] == 2
        assert "too many objects" in caplog.text
        for manifest in [manifest for manifest in held if (namespace, manifest["metadata"]["name"]) in cache.items][:3]:
            cluster.api.let_go(manifest)
        wait_for(lambda: not cache.overflowed, "a relist")
        assert len(cache.items) == 3


def test_asyncio_still_honours_the_undocumented_size_of_one_connections_tls_buffer(cluster):
    async def buffer_size(*received):
        _, writer = await asyncio.open_connection("127.0.0.1", cluster.apiserver.port, ssl=cluster.ca.client_context())
        for so_far in received:
            capacity.fit_tls_buffer(writer.transport, so_far)
        size = len(writer.transport._ssl_protocol.get_buffer(-1))
        writer.transport.abort()
        return size

    quiet, busy, untouched = (background.run(buffer_size(*received)) for received in ([0], [0, 2**20], []))
    assert quiet == capacity.TLS_BUFFER_BYTES < busy < untouched


def test_a_connection_has_its_small_tls_buffer_before_any_of_the_answer_is_read(cluster):
    async def buffer_size():
        credentials = await Credentials.load(str(cluster.admin_kubeconfig), None)
        async with (
            ApiClient(credentials, ClusterClock()) as client,
            client.open("watch", "/api/v1/namespaces", {"watch": "true"}) as exchange,
        ):
            return len(exchange.response.connection.transport._ssl_protocol.get_buffer(-1))

    assert background.run(buffer_size()) == capacity.TLS_BUFFER_BYTES
