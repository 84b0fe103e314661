"""Each kind of credential and route, judged by the real API server."""

import asyncio
import shlex
import subprocess
import sys
from contextlib import asynccontextmanager
from subprocess import DEVNULL, PIPE

import aiohttp
import pytest
from aiohttp import web

from kube_vitals.kube.credentials import access, search
from kube_vitals.kube.credentials.access import Credentials
from lab.exporter import Exporter
from lab.gateway import Gateway
from lab.pki import Authority
from tests.kube.kubeconfigs import address_of, document, encoded, eventually, load, whoami, write
from tests.kube.plugins import Plugin
from tests.kube.terminals import Terminal

ALICE, BOB = "system:serviceaccount:default:alice", "system:serviceaccount:default:bob"


@pytest.fixture(scope="module")
def tokens(cluster):
    return {name: cluster.service_account(name, []) for name in ("alice", "bob")}


def inline(pair):
    return {"client-certificate-data": encoded(pair.certificate), "client-key-data": encoded(pair.key)}


@asynccontextmanager
async def relay(host, target_port, heads=None):
    """Passes connections on to one loopback port. Given `heads`, it is a CONNECT proxy and notes each request there."""

    async def pump(source, sink):
        try:
            while data := await source.read(65536):
                sink.write(data)
        finally:
            sink.close()

    async def connected(reader, writer):
        if heads is not None:
            heads.append((await reader.readuntil(b"\r\n\r\n")).decode())
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        answers, requests = await asyncio.open_connection("127.0.0.1", target_port)
        await asyncio.gather(pump(reader, requests), pump(answers, writer), return_exceptions=True)

    server = await asyncio.start_server(connected, host, 0)
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        server.close()


def test_in_cluster_follows_token_rotation_without_a_child(run, cluster, tokens, tmp_path, monkeypatch):
    def project(version, token):
        """The kubelet swaps a link to a new folder."""
        (folder / version).mkdir()
        (folder / version / "token").write_text(token)
        (folder / version / "ca.crt").write_bytes(cluster.ca.pem)
        (folder / "..new").symlink_to(version)
        (folder / "..new").replace(folder / "..data")

    folder = search.SERVICE_ACCOUNT
    folder.mkdir()
    project("..1", tokens["alice"])
    for name in ("token", "ca.crt"):
        (folder / name).symlink_to(f"..data/{name}")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(cluster.apiserver.port))
    monkeypatch.setattr(access, "REREAD_INTERVAL", 0.1)
    monkeypatch.delattr(asyncio.BaseEventLoop, "subprocess_exec")
    credentials = run(Credentials.load(None, None))
    context = run(credentials.access()).ssl
    assert run(whoami(credentials)) == ALICE

    project("..2", tokens["bob"])

    run(eventually(lambda: whoami(credentials), BOB))
    assert run(credentials.access()).ssl is context


def test_a_token_file_is_read_again_at_once_on_a_401(run, cluster, tokens, tmp_path):
    (tmp_path / "token").write_text("revoked\n")
    credentials = run(load(tmp_path, address_of(cluster), {"tokenFile": "token"}))
    (tmp_path / "token").write_text(tokens["alice"] + "\n")
    assert [run(whoami(credentials)) for _ in range(2)] == [None, ALICE]


def test_a_token_file_that_turns_empty_keeps_its_last_token(run, cluster, tokens, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(access, "REREAD_INTERVAL", 0)
    monkeypatch.setattr(access, "FIRST_PAUSE", 0)
    (tmp_path / "token").write_text(tokens["alice"])
    credentials = run(load(tmp_path, address_of(cluster), {"tokenFile": "token"}))
    (tmp_path / "token").write_text("")
    assert [run(whoami(credentials)) for _ in range(3)] == [ALICE] * 3
    assert [record.fields["error"] for record in caplog.records] == [f"the token file {tmp_path}/token is empty"]


def test_an_inline_client_certificate_leaves_nothing_on_disk(run, cluster, tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    untouched = scratch.stat().st_mtime_ns
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setattr("tempfile.tempdir", None)
    assert run(whoami(run(load(tmp_path, address_of(cluster), inline(cluster.ca.issue("carol")))))) == "carol"
    assert scratch.stat().st_mtime_ns == untouched


def test_client_certificate_files_are_followed(run, cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(access, "REREAD_INTERVAL", 0)
    cluster.ca.issue("carol").write(tmp_path / "me")
    credentials = run(load(tmp_path, address_of(cluster), {"client-certificate": "me.crt", "client-key": "me.key"}))
    renewed = cluster.ca.issue("dave")

    (tmp_path / "me.crt").write_bytes(renewed.certificate)
    assert run(whoami(credentials)) == "carol"
    (tmp_path / "me.key").write_bytes(renewed.key)
    run(eventually(lambda: whoami(credentials), "dave"))


def test_a_plugin_is_run_again_on_a_401_and_may_give_a_certificate(run, cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(access, "PATIENCE", 60)
    plugin, pair = Plugin(tmp_path), cluster.ca.issue("erin")
    plugin.gives(token="revoked", lifetime=3600)
    credentials = run(load(tmp_path, address_of(cluster), plugin.user()))
    assert run(whoami(credentials)) is None

    plugin.gives(clientCertificateData=pair.certificate.decode(), clientKeyData=pair.key.decode())

    assert run(whoami(credentials)) == "erin"


def test_impersonation(run, cluster, tmp_path):
    user = {"token": cluster.tokens["admin"], "as": "frank", "as-groups": ["a", "b"]}
    credentials = run(load(tmp_path, address_of(cluster), user))
    assert run(whoami(credentials)) == "frank"
    assert run(credentials.access()).headers.getall("Impersonate-Group") == ["a", "b"]


@pytest.mark.parametrize(
    ("changes", "accepted"),
    [
        ({}, False),
        ({"tls-server-name": "other.example"}, False),
        ({"tls-server-name": "kubernetes.default.svc"}, True),
        ({"tls-server-name": "localhost", "certificate-authority-data": encoded(Authority("other").pem)}, False),
        ({"tls-server-name": "localhost", "certificate-authority-data": None}, False),
        ({"insecure-skip-tls-verify": True, "certificate-authority-data": None}, True),
    ],
)
def test_the_servers_certificate_is_verified(run, cluster, tokens, tmp_path, changes, accepted):
    async def through_an_address_that_the_certificate_lacks():
        async with relay("127.0.0.2", cluster.apiserver.port) as port:
            address = address_of(cluster, server=f"https://127.0.0.2:{port}", **changes)
            try:
                return await whoami(await load(tmp_path, address, {"token": tokens["alice"]}))
            except aiohttp.ClientConnectorCertificateError:
                return "refused"

    assert run(through_an_address_that_the_certificate_lacks()) == (ALICE if accepted else "refused")


def test_ipv6(run, cluster, tokens, tmp_path):
    async def over_ipv6():
        async with relay("::1", cluster.apiserver.port) as port:
            address = address_of(cluster, server=f"https://[::1]:{port}")
            return await whoami(await load(tmp_path, address, {"token": tokens["alice"]}))

    assert run(over_ipv6()) == ALICE


@pytest.mark.parametrize("named_in", ["proxy-url", "HTTPS_PROXY"])
def test_a_proxy_carries_the_request_and_never_sees_the_token(run, cluster, tokens, tmp_path, monkeypatch, named_in):
    heads = []

    async def through_the_proxy():
        async with relay("127.0.0.1", cluster.apiserver.port, heads) as port:
            proxy = f"http://me:pw@127.0.0.1:{port}"
            # Only the proxy sees this name. A kubeconfig's proxy-url holds whatever NO_PROXY says.
            address = address_of(cluster, server="https://kubernetes.default.svc")
            monkeypatch.setenv("NO_PROXY", "*" if named_in == "proxy-url" else "example.com")
            address.update({named_in: proxy}) if named_in == "proxy-url" else monkeypatch.setenv(named_in, proxy)
            credentials = await load(tmp_path, address, {"token": tokens["alice"]})
            assert (await credentials.access()).proxy
            return await whoami(credentials)

    assert run(through_the_proxy()) == ALICE
    (head,) = heads
    assert head.startswith("CONNECT kubernetes.default.svc:443 ")
    assert encoded(b"me:pw") in head
    assert tokens["alice"] not in head


def test_the_exporter_waits_out_a_failing_plugin_behind_a_url_with_a_path(cluster, tmp_path):
    prefix, token = "/k8s/clusters/c-1", cluster.tokens["admin"]

    async def strip_prefix(request):
        if not request.path.startswith(f"{prefix}/"):
            return web.Response(status=404)
        return await gateway.forward(request.clone(rel_url=request.raw_path.removeprefix(prefix)))

    plugin = Plugin(tmp_path)
    plugin.does(f"echo 'login expired for {token}' >&2; exit 1")
    with Gateway(cluster) as gateway:
        gateway.fault = strip_prefix
        config = document(address_of(cluster, server=f"{gateway.url}{prefix}/"), plugin.user())
        flags = ("--log.level=debug", "--resources.include=configmaps")
        with Exporter(write(tmp_path / "kubeconfig", config), *flags) as exporter:
            exporter.wait_until(lambda: "login expired" in exporter.output())
            exporter.expect("input_up", 0, input="discovery")

            plugin.gives(token=token)

            exporter.expect("informer_synced", 1, resource="configmaps")
            assert token not in exporter.output() + exporter.scrape().text + str(exporter.report())


QUICK_CHECK = ("check", "--duration=1s", "--resources.include=configmaps")


def command(cluster, folder, user, *arguments):
    kubeconfig = write(folder / "kubeconfig", document(address_of(cluster), user))
    return [sys.executable, "-m", "kube_vitals", *arguments, f"--kubeconfig={kubeconfig}"]


def test_check_and_rbac_wait_for_a_slow_login_and_say_what_it_asks(cluster, tmp_path):
    plugin = Plugin(tmp_path)
    plugin.gives(token=cluster.tokens["admin"], first="echo 'Enter the code WDJB-MJHT' >&2; sleep 9")
    commands = [command(cluster, tmp_path, plugin.user(), *arguments) for arguments in (QUICK_CHECK, ["rbac"])]
    runs = [subprocess.Popen(each, stdin=DEVNULL, stdout=PIPE, stderr=PIPE, text=True) for each in commands]
    for process, expected in zip(runs, ("Checked ", "apiGroups"), strict=True):
        out, err = process.communicate()
        assert (process.returncode, expected in out) == (0, True), out + err
        assert "Enter the code WDJB-MJHT" in err
    assert plugin.runs == 2


def test_a_plugin_prompts_on_a_terminal_that_the_spinner_leaves_alone(cluster, tmp_path):
    """The first token is refused, so the second prompt comes while the check is running."""
    plugin = Plugin(tmp_path)
    plugin.gives(token="$token", first='echo "$KUBERNETES_EXEC_INFO" >&2; printf "Token: " >&2; read token')
    with Terminal(
        command(cluster, tmp_path, plugin.user(interactiveMode="IfAvailable"), *QUICK_CHECK, "--duration=4s")
    ) as terminal:
        assert '"interactive": true' in terminal.read_until("Token: ")
        terminal.type("revoked\n")
        assert "Watching" in terminal.read_until("Token: ")
        assert terminal.read_for(0.5) == ""
        terminal.type(cluster.tokens["admin"] + "\n")
        terminal.read_until("Checked ")
        assert terminal.exit_status() == 0


def test_a_plugin_that_must_never_prompt_gets_no_input(cluster, tmp_path):
    plugin = Plugin(tmp_path)
    plugin.does("read token || echo 'no input' >&2; exit 4")
    with Terminal(command(cluster, tmp_path, plugin.user(), "rbac")) as terminal:
        assert "no input" in terminal.read_until("process returned 4")
        assert (terminal.exit_status(), plugin.runs) == (2, 1)


def test_interrupting_a_password_prompt_restores_the_terminal(cluster, tmp_path):
    plugin = Plugin(tmp_path)
    plugin.does("stty -echo; printf 'Password: ' >&2; read password")
    with Terminal(command(cluster, tmp_path, plugin.user(interactiveMode="Always"), *QUICK_CHECK)) as terminal:
        terminal.read_until("Password: ")
        assert not terminal.echoes
        terminal.type("\x03")
        assert (terminal.exit_status(), terminal.echoes) == (130, True)


@pytest.mark.parametrize(
    ("arguments", "redirection", "cause"),
    [
        (QUICK_CHECK, ">/dev/full", "No space left on device"),
        (["rbac"], ">&-", "standard output is closed"),
        (["rbac", "--help"], "1</dev/null", "Bad file descriptor"),
    ],
)
def test_an_unwritable_output_is_one_line_and_status_2(cluster, tmp_path, arguments, redirection, cause):
    line = shlex.join(command(cluster, tmp_path, {"token": cluster.tokens["admin"]}, *arguments))
    result = subprocess.run(f"{line} {redirection}", shell=True, stderr=PIPE, text=True)
    assert (result.returncode, result.stderr.splitlines()[-1]) == (2, f"kube-vitals: cannot write the output: {cause}")
    assert "Traceback" not in result.stderr


def test_a_check_needs_neither_its_standard_error_nor_unicode(cluster, tmp_path):
    line = shlex.join(command(cluster, tmp_path, {"token": cluster.tokens["admin"]}, *QUICK_CHECK))
    assert b"Checked " in subprocess.check_output(f"PYTHONIOENCODING=ascii {line} 2>/dev/full", shell=True)
