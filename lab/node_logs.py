"""The kubelet's log endpoint, which the API server calls for `pods/log`."""

from collections.abc import Callable

from aiohttp import web

from lab import background
from lab.cluster import Cluster


class LogServer(background.HttpServer):
    """`current` and `previous` give the log of a pod, by namespace and name. `requests` lists what was asked."""

    def __init__(self, cluster: Cluster) -> None:
        self.current: dict[tuple[str, str], Callable[[], str]] = {}
        self.previous: dict[tuple[str, str], Callable[[], str]] = {}
        self.requests: list[str] = []
        super().__init__(self._handle, cluster.serving.server_context())

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        self.requests.append(request.path_qs)
        match request.path.split("/"):
            case ["", "containerLogs", namespace, pod, container]:
                pass
            case _:
                return web.Response(status=404, text="404 page not found")
        where = f'container "{container}" in pod "{pod}"'
        if request.query.get("previous") == "true":
            read, refusal = self.previous.get((namespace, pod)), f"previous terminated {where} not found"
        else:
            read, refusal = self.current.get((namespace, pod)), f"{where} is waiting to start: ContainerCreating"
        if read is None:
            return web.Response(status=400, text=refusal)
        lines = read().encode().splitlines(keepends=True)
        # As in the kubelet, the tail is taken first, so the byte limit cuts off its newest lines.
        tail = lines[max(0, len(lines) - int(request.query.get("tailLines", len(lines)))) :]
        limit = int(request.query["limitBytes"]) if "limitBytes" in request.query else None
        return web.Response(body=b"".join(tail)[:limit], content_type="text/plain")
