"""Starts and stops the listener and the log follower."""

import ipaddress
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from kube_vitals.kube.tasks import Tasks
from kube_vitals.model.errors import UsageError
from kube_vitals.serving.config import WebConfig
from kube_vitals.serving.listener import listen
from kube_vitals.settings import Address, AuditSettings
from kube_vitals.subjects.audit.state import AuditSignal
from kube_vitals.subjects.audit.watch.feed import Feed
from kube_vitals.subjects.audit.watch.follower import Follower
from kube_vitals.subjects.audit.watch.listener import Listener
from kube_vitals.subjects.audit.watch.token import BearerToken
from kube_vitals.subjects.context import Context

log = logging.getLogger(__name__)


@asynccontextmanager
async def running(context: Context) -> AsyncIterator[None]:
    vitals = context.vitals
    async with receiving(vitals.settings.audit, vitals.of(AuditSignal), context.tasks()):
        yield


@asynccontextmanager
async def receiving(settings: AuditSettings, audit: AuditSignal, tasks: Tasks[str]) -> AsyncIterator[None]:
    feed = Feed(audit)
    async with AsyncExitStack() as stack:
        follower = stack.enter_context(Follower(settings.log_path, feed)) if settings.log_path else None
        await stack.enter_async_context(tasks)
        if address := settings.listen_address:
            config = WebConfig.load(settings.web_config_file)
            token = BearerToken(settings.token_file) if settings.token_file else None
            _check_protection(address, config, token)
            listener = Listener(feed, token)
            tasks.start("audit listener", listener.work)
            await stack.enter_async_context(listen(listener.app, address, config))
        elif settings.token_file or settings.web_config_file:
            flag = "--audit.token-file" if settings.token_file else "--audit.web.config.file"
            raise UsageError(f"{flag} needs --audit.listen-address")
        if follower:
            tasks.start("audit log follower", follower.work)
        yield


def _check_protection(address: Address, config: WebConfig, token: BearerToken | None) -> None:
    if token and config.file.basic_auth_users:
        raise UsageError("--audit.token-file and basic_auth_users both need the Authorization header; choose one")
    if _is_loopback(address.host):
        return
    if not (token or config.requires_client_certificate):
        raise UsageError(
            f"--audit.listen-address {address} is not on loopback, so it needs --audit.token-file, "
            "or an --audit.web.config.file that requires client certificates"
        )
    if not config.tls:
        log.warning("The audit listener has no TLS, and an API server sends its token only over HTTPS")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
