"""An admission and conversion webhook that listens on its Service's loopback ClusterIP."""

import asyncio
import itertools
import json
from collections.abc import Callable
from typing import Literal

from aiohttp import web

from lab import manifests
from lab.api import Json
from lab.background import HttpServer
from lab.cluster import Cluster
from lab.pki import KeyPair

Answer = Literal["allow", "deny", "hang", "error"]
# The API server assigns addresses from above the range's first 256, so these never collide with its own.
_addresses = itertools.cycle(range(10, 250))


class Webhook(HttpServer):
    """Creates its Service and a ready endpoint. `answer` decides each review's fate and may be replaced at any time."""

    def __init__(self, cluster: Cluster, namespace: str, name: str, certificate: KeyPair | None = None) -> None:
        self.answer: Callable[[Json], Answer] = lambda _: "allow"
        # Seconds that each review takes.
        self.delay = 0.0
        self.answers: list[Answer] = []
        certificate = certificate or cluster.ca.issue(name, [f"{name}.{namespace}.svc"])
        self._tls = certificate.server_context()
        super().__init__(self._review, self._tls, f"127.77.0.{next(_addresses)}")
        self.service = cluster.api.create(manifests.service(name, namespace, self.port, clusterIP=self.host))
        self.endpoints = cluster.api.create(manifests.endpoint_slice(name, namespace))
        self.client_config = manifests.service_client_config(namespace, name, self.port, cluster.ca.pem)

    def present(self, certificate: KeyPair) -> None:
        """Serve this certificate on new connections."""
        certificate.load_into(self._tls)

    async def _review(self, request: web.BaseRequest) -> web.StreamResponse:
        review = json.loads(await request.content.read())
        asked = review.pop("request")
        answer = self.answer(asked)
        self.answers.append(answer)
        await asyncio.sleep(60 if answer == "hang" else self.delay)
        if answer == "error":
            return web.Response(status=500, text="boom")
        if review["kind"] == "ConversionReview":
            converted = [item | {"apiVersion": asked["desiredAPIVersion"]} for item in asked["objects"]]
            response: Json = {"result": {"status": "Success"}, "convertedObjects": converted}
        else:
            response = {"allowed": answer != "deny", "status": {"message": "against policy"}}
        return web.json_response(review | {"response": {"uid": asked["uid"], **response}})
