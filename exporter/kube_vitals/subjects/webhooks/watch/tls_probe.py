"""Opt-in: shake hands with each webhook's Service, verifying as the API server would. No request is sent."""

import asyncio
import ssl

from kube_vitals.subjects.webhooks.problems import Problem, certificates
from kube_vitals.subjects.webhooks.state import ProbeTarget, WebhookSignal

_INTERVAL = 30.0
# A problem is looked at again sooner, so that its end shows soon.
_INTERVAL_WHILE_FAILING = 10.0
_TIMEOUT = 5.0
# By OpenSSL's verify code. Any other means that the chain is not trusted.
_REASONS = {9: "cert_expired", 10: "cert_expired", 62: "cert_name_mismatch"}


async def handshake(target: ProbeTarget) -> Problem | None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # Go ignores the common name, and takes any certificate of the bundle as an anchor.
    context.hostname_checks_common_name = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        if anchors := certificates(target.ca_bundle):
            context.load_verify_locations(cadata=b"\n".join(anchor.pem for anchor in anchors).decode())
        else:
            context.load_default_certs()
        async with asyncio.timeout(_TIMEOUT):
            _, writer = await asyncio.open_connection(
                target.address, target.port, ssl=context, server_hostname=target.server_name
            )
        writer.transport.abort()
    except ssl.SSLCertVerificationError as error:
        reason = _REASONS.get(error.verify_code, "cert_untrusted")
        return Problem(reason, f"the certificate that {target.server_name} serves is refused: {error.verify_message}")
    except OSError as error:
        why = error.strerror or ("no answer" if isinstance(error, TimeoutError) else "the connection was closed")
        return Problem("unreachable", f"no TLS handshake with {target.server_name}:{target.port} from here: {why}")
    return None


async def run(signal: WebhookSignal) -> None:
    loop = asyncio.get_running_loop()
    due: dict[ProbeTarget, float] = {}
    while True:
        targets = {target for webhook in signal.webhooks() if (target := signal.probe_target(webhook))}
        due = {target: due.get(target, 0) for target in targets}
        signal.probed = {target: problem for target, problem in signal.probed.items() if target in targets}
        turn = [target for target in targets if due[target] <= loop.time()]
        for target, problem in zip(turn, await asyncio.gather(*map(handshake, turn)), strict=True):
            signal.probed[target] = problem
            due[target] = loop.time() + (_INTERVAL_WHILE_FAILING if problem else _INTERVAL)
        await asyncio.sleep(1)
