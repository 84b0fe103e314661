"""Web configuration files, on a real socket."""

import asyncio
import json
import logging
import socket
import ssl
import time
from contextlib import AsyncExitStack

import aiohttp
import bcrypt
import pytest
import yaml
from aiohttp import web
from cryptography.hazmat.primitives import serialization

from kube_vitals.model.errors import UsageError
from kube_vitals.serving import listener
from kube_vitals.serving.config import WebConfig
from kube_vitals.serving.guard import is_trusted
from kube_vitals.serving.listener import listen
from kube_vitals.settings import Address
from lab.pki import Authority
from tests.kube.kubeconfigs import encoded, eventually, write

CA, OTHER_CA = Authority(), Authority("other")
TLS = {"cert_file": "pki/server.crt", "key_file": "pki/server.key"}
MUTUAL = {**TLS, "client_ca_file": "pki/ca.crt", "client_auth_type": "RequireAndVerifyClientCert"}
REFUSED = "no connection"


def hashed(password):
    """With the prefix that htpasswd writes."""
    return bcrypt.hashpw(password.encode(), bcrypt.gensalt(4)).decode().replace("$2b$", "$2y$")


def basic(user, password):
    return "Basic " + encoded(f"{user}:{password}".encode())


USERS = {"basic_auth_users": {"prometheus": hashed("pä:ss")}}
LOGIN = basic("prometheus", "pä:ss")


class Site:
    def __init__(self, folder, stack):
        self.folder, self.file, self._stack = folder, folder / "web.yaml", stack
        (folder / "pki").mkdir()
        (folder / "pki/ca.crt").write_bytes(CA.pem)
        self.issue(CA)

    def issue(self, authority):
        authority.issue("server", ["127.0.0.1", "::1"]).write(self.folder / "pki/server")

    def client(self, pair=None, trusting=CA):
        context = trusting.client_context()
        if pair:
            context.load_cert_chain(*pair.write(self.folder / "client"))
        return context

    async def start(self, content=None, host="127.0.0.1"):
        async def answer(request):
            await asyncio.sleep(float(request.query.get("wait", 0)))
            self.trusted = is_trusted(request)
            return web.Response(text="ok")

        app = web.Application()
        app.router.add_get("/{path:.*}", answer)
        self.config = WebConfig.load(self.file if content is None else write(self.file, content))
        serving = listen(app, Address(host, 0), self.config, open_paths=["/healthz"])
        self.port = (await self._stack.enter_async_context(serving)).port

    async def stop(self):
        await self._stack.aclose()

    async def get(self, path="/metrics", tls=None, login=None, host="127.0.0.1"):
        url = f"{'https' if tls else 'http'}://{host}:{self.port}{path}"
        headers = {"Authorization": login} if login else {}
        try:
            async with aiohttp.ClientSession() as session, session.get(url, ssl=tls or True, headers=headers) as answer:
                self.headers = answer.headers
                return answer.status
        except aiohttp.ClientError:
            return REFUSED


@pytest.fixture
def site(run, tmp_path, monkeypatch):
    monkeypatch.setattr(listener, "RELOAD_INTERVAL", 0.02)
    site = Site(tmp_path, AsyncExitStack())
    yield site
    run(site.stop())


def test_an_empty_file_serves_plain_http_with_a_warning(run, site, caplog):
    site.file.write_text("# nothing yet\ntls_server_config:\n")
    run(site.start())
    assert run(site.get()) == 200
    assert "neither TLS nor a password" in caplog.text


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda content: yaml.safe_dump(content).replace("\n", "\r\n").encode("utf-8-sig"), id="notepad"),
        pytest.param(lambda content: yaml.safe_dump(content).encode("utf-16"), id="powershell"),
        pytest.param(lambda content: json.dumps(content, indent="\t").encode(), id="json"),
    ],
)
def test_tls_and_a_password_work_as_people_save_them(run, site, save):
    site.file.write_bytes(save({"tls_server_config": TLS, **USERS}))
    run(site.start())
    assert run(site.get(tls=site.client(), login=LOGIN)) == 200
    assert run(site.get(tls=site.client())) == 401
    assert run(site.get(login=LOGIN)) == REFUSED


@pytest.mark.parametrize(
    ("policy", "required", "without"),
    [("RequireAndVerifyClientCert", True, REFUSED), ("VerifyClientCertIfGiven", False, 200)],
)
def test_client_certificates(run, site, policy, required, without):
    pair = CA.issue("server", ["127.0.0.1"])
    inline = {"cert": pair.certificate.decode(), "key": pair.key.decode(), "client_ca": CA.pem.decode()}
    run(site.start({"tls_server_config": {**inline, "client_auth_type": policy}}))
    assert site.config.requires_client_certificate is required
    assert run(site.get(tls=site.client(CA.issue("scraper")))) == 200
    assert run(site.get(tls=site.client(OTHER_CA.issue("scraper")))) == REFUSED
    assert run(site.get(tls=site.client(CA.issue("scraper", days=-1)))) == REFUSED
    assert run(site.get("/healthz", tls=site.client())) == without


def test_allowed_names(run, site):
    run(site.start({"tls_server_config": {**MUTUAL, "client_allowed_sans": ["scraper", "::1"]}}))
    names = (["x", "scraper"], ["::1"], ["other"], [])
    assert [run(site.get(tls=site.client(CA.issue("scraper", hosts)))) for hosts in names] == [200, 200, 403, 403]


def test_versions_and_cipher_suites(run, site):
    async def cipher(highest):
        context = site.client()
        context.maximum_version = highest
        try:
            _, writer = await asyncio.open_connection("127.0.0.1", site.port, ssl=context)
        except OSError:
            return REFUSED
        name = writer.get_extra_info("cipher")[0]
        writer.close()
        return name

    suites = ["TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256"]
    run(site.start({"tls_server_config": {**TLS, "max_version": "TLS12", "cipher_suites": suites}}))
    assert run(cipher(ssl.TLSVersion.TLSv1_3)) == "ECDHE-ECDSA-CHACHA20-POLY1305"
    write(site.file, {"tls_server_config": {**TLS, "min_version": "TLS13"}})
    run(eventually(lambda: cipher(ssl.TLSVersion.TLSv1_2), REFUSED))
    assert run(site.get(tls=site.client())) == 200


def test_basic_auth_and_headers(run, site):
    run(site.start({**USERS, "http_server_config": {"http2": False, "headers": {"X-Frame-Options": "deny"}}}))
    assert run(site.get("/healthz")) == run(site.get(login=LOGIN)) == 200
    wrong = [basic("prometheus", ""), basic("nobody", "pä:ss"), basic("prometheus", "x" * 100), "Basic é!", "Bearer x"]
    assert [run(site.get(login=login)) for login in [None, *wrong]] == [401] * 6
    assert site.headers["WWW-Authenticate"].startswith("Basic")
    assert site.headers["X-Frame-Options"] == "deny"


def test_wrong_guesses_hold_up_neither_probes_nor_a_known_scraper(run, site, monkeypatch):
    run(site.start(USERS))
    run(site.get(login=LOGIN))

    async def during_guesses():
        loop, entered, release = asyncio.get_running_loop(), asyncio.Queue(), asyncio.Event()

        def slow_check(*_):
            loop.call_soon_threadsafe(entered.put_nowait, None)
            asyncio.run_coroutine_threadsafe(release.wait(), loop).result(30)
            return False

        monkeypatch.setattr(bcrypt, "checkpw", slow_check)
        guesses = asyncio.gather(*(site.get(login=basic("prometheus", guess)) for guess in range(5)))
        await entered.get()
        assert (await site.get("/healthz"), await site.get(login=LOGIN)) == (200, 200)
        assert entered.empty()
        release.set()
        return await guesses

    assert run(during_guesses()) == [401] * 5


def test_certificates_authorities_and_users_are_reloaded(run, site):
    run(site.start({"tls_server_config": MUTUAL, **USERS}))
    old, new = site.client(CA.issue("scraper"), OTHER_CA), site.client(OTHER_CA.issue("scraper"), OTHER_CA)

    site.issue(OTHER_CA)
    run(eventually(lambda: site.get(tls=old, login=LOGIN), 200))

    (site.folder / "pki/ca.crt").write_bytes(OTHER_CA.pem)
    write(site.file, {"tls_server_config": MUTUAL, "basic_auth_users": {"prometheus": hashed("new")}})
    run(eventually(lambda: site.get(tls=new, login=basic("prometheus", "new")), 200))
    assert run(site.get(tls=new, login=LOGIN)) == 401
    assert run(site.get(tls=old, login=basic("prometheus", "new"))) == REFUSED

    run(site.stop())
    socket.create_server(("127.0.0.1", site.port)).close()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({}, "TLS on or off"),
        ({"tls_server_config": MUTUAL}, "basic auth off"),
        ({"tls_server_config": TLS, **USERS}, "client certificates off"),
        ({"tls_server_config": {**MUTUAL, "key_file": "client.key"}, **USERS}, "does not belong"),
    ],
)
def test_a_broken_or_weaker_file_changes_nothing(run, site, caplog, content, cause):
    async def complaints():
        return [cause in record.fields["error"] for record in caplog.records if record.levelname == "WARNING"]

    run(site.start({"tls_server_config": MUTUAL, **USERS}))
    client = site.client(CA.issue("scraper"))
    write(site.file, content)

    run(eventually(complaints, [True]))
    assert run(site.get(tls=client, login=LOGIN)) == 200
    assert run(site.get(tls=client)) == 401
    assert run(site.get(tls=site.client(), login=LOGIN)) == REFUSED
    assert run(complaints()) == [True]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"tls_config": TLS}, "unknown field `tls_config`"),
        ({"tls_server_config": {"min_version": "TLS12"}}, "needs cert_file"),
        ({"rate_limit": {"burst": 1}}, "rate_limit is not implemented"),
        ({"http_server_config": {"http2": True}}, "http2 is not implemented"),
        ({"http_server_config": {"headers": {"Server": "x"}}}, "Server cannot be set"),
        ({"http_server_config": {"headers": {"X-Frame-Options": "allow"}}}, "deny or sameorigin"),
        ({"basic_auth_users": {"me": "hunter2"}}, "'me' is not a bcrypt hash"),
        ({"basic_auth_users": {"me": None}}, "'me' is not a bcrypt hash"),
        ({"basic_auth_users": "me:hunter2"}, "basic_auth_users"),
        *(
            ({"tls_server_config": {**TLS, **change}}, cause)
            for change, cause in [
                ({"client_ca_fiel": None}, "unknown field `client_ca_fiel`"),
                ({"curve_preferences": ["X25519"]}, "curve_preferences is not implemented"),
                ({"key_file": None}, "needs key_file"),
                ({"key": "hunter2"}, "not both"),
                ({"cert_file": "gone.crt"}, "gone.crt: No such file"),
                ({"key_file": "pki/ca.crt"}, "private key is not in PEM form"),
                ({"key_file": "locked.key"}, "encrypted"),
                ({"min_version": "TLS10"}, "TLS10 is not implemented"),
                ({"min_version": "TLS13", "max_version": "TLS12"}, "above max_version"),
                ({"cipher_suites": ["TLS_RSA_WITH_RC4_128_SHA"]}, "RC4_128_SHA is unknown"),
                ({"client_auth_type": "RequireAnyClientCert"}, "unverified and is not implemented"),
                ({"client_auth_type": "RequireAndVerifyClientCert"}, "needs client_ca_file"),
                ({"client_ca_file": "pki/ca.crt"}, "no effect without client_auth_type"),
                ({"client_allowed_sans": ["me"]}, "no effect without client_auth_type"),
            ]
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_honoured_stops_start_up(site, content, cause):
    key = serialization.load_pem_private_key((site.folder / "pki/server.key").read_bytes(), None)
    locking = serialization.BestAvailableEncryption(b"hunter2")
    locked = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, locking)
    (site.folder / "locked.key").write_bytes(locked)
    with pytest.raises(UsageError, match=cause) as caught:
        WebConfig.load(write(site.file, content))
    assert str(site.file) in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_a_missing_file_and_a_port_in_use_are_named(run, site):
    with pytest.raises(UsageError, match=r"web\.yaml: No such file"):
        WebConfig.load(site.file)
    run(site.start({}))
    with pytest.raises(UsageError, match=f"127.0.0.1:{site.port}: address already in use"):
        run(listen(web.Application(), Address("127.0.0.1", site.port), WebConfig.load(None)).__aenter__())


def test_an_empty_host_takes_both_address_families(run, site):
    run(site.start({}, host=""))
    assert run(site.get()) == run(site.get(host="[::1]")) == 200


@pytest.mark.parametrize("content", [{}, {"tls_server_config": MUTUAL}])
def test_port_probes_and_malformed_requests_are_not_logged(run, site, caplog, content):
    async def send(data):
        reader, writer = await asyncio.open_connection("127.0.0.1", site.port)
        writer.write(data)
        if data:
            await reader.read()
        writer.close()

    run(site.start(content))
    caplog.set_level(logging.DEBUG)
    caplog.clear()
    run(send(b""))
    run(send(b"GET / HTTP/1.1\r\nAuthorization: Bearer hunter2\x00\r\n\r\n"))
    assert caplog.text == ""


def test_shutdown_does_not_wait_for_a_slow_request(run, site):
    async def stop_meanwhile():
        slow = asyncio.create_task(site.get("/?wait=100"))
        await site.get()
        await site.stop()
        return await slow

    run(site.start({}))
    started = time.monotonic()
    assert run(stop_meanwhile()) == REFUSED
    assert time.monotonic() - started < 20


@pytest.mark.parametrize(
    ("content", "trusted"),
    [
        ({"tls_server_config": TLS}, False),
        ({"tls_server_config": TLS} | USERS, True),
        ({"tls_server_config": MUTUAL}, True),
    ],
)
def test_a_password_or_a_client_certificate_is_a_login(run, site, monkeypatch, content, trusted):
    real = web.BaseRequest.get_extra_info

    def on_a_pods_address(request, name, default=None):
        return ("10.244.0.7", 8080) if name == "sockname" else real(request, name, default)

    monkeypatch.setattr(web.BaseRequest, "get_extra_info", on_a_pods_address)
    run(site.start(content))
    assert run(site.get(tls=site.client(CA.issue("prometheus")), login=LOGIN)) == 200
    assert site.trusted == trusted
