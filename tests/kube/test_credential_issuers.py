"""When exec plugins and OIDC providers are asked, and what is said when they fail."""

import asyncio
import json
import os
import time

import psutil
import pytest
import yaml
from aiohttp import web

from kube_vitals.kube.credentials import access
from kube_vitals.kube.credentials.profile import CredentialsError
from kube_vitals.kube.credentials.search import locate
from lab.background import HttpServer
from lab.pki import Authority
from lab.waiting import wait_for
from tests.kube.kubeconfigs import NOWHERE, authorization, document, encoded, eventually, id_token, load, write
from tests.kube.plugins import Plugin

TOKEN = "eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJhbGljZSJ9.c2lnbmF0dXJl"


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy machine must not make a plugin look as if it hung."""
    monkeypatch.setattr(access, "PATIENCE", 60)


@pytest.fixture
def plugin(tmp_path):
    return Plugin(tmp_path)


async def outcome(credentials):
    try:
        return await authorization(credentials)
    except CredentialsError as error:
        return str(error)


def test_hundreds_of_callers_share_one_run(run, tmp_path, plugin):
    plugin.gives(token="first", lifetime=120)
    credentials = run(load(tmp_path, user=plugin.user()))
    assert plugin.runs == 0

    async def crowd():
        impatient = asyncio.create_task(credentials.access())
        await asyncio.sleep(0)
        impatient.cancel()
        return set(await asyncio.gather(*(authorization(credentials) for _ in range(300))))

    assert run(crowd()) == run(crowd()) == {"Bearer first"}
    assert plugin.runs == 1


def test_a_plugin_gets_its_arguments_environment_and_cluster(run, tmp_path, plugin):
    plugin.gives(token="t", first=f'printf "%s\\n" "$2" "$REGION" "$KUBERNETES_EXEC_INFO" > "{tmp_path}/seen"')
    (tmp_path / "ca.crt").write_bytes(authority := Authority().pem)
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "lab"}}
    user = plugin.user(args=["get", "a b"], env=[{"name": "REGION", "value": "north"}], provideClusterInfo=True)

    run(run(load(tmp_path, {"certificate-authority": "ca.crt", "extensions": [extension]}, user)).access())

    argument, variable, info = (tmp_path / "seen").read_text().splitlines()
    assert (argument, variable) == ("a b", "north")
    cluster = {"server": NOWHERE, "certificate-authority-data": encoded(authority), "config": {"audience": "lab"}}
    assert json.loads(info)["spec"] == {"interactive": False, "cluster": cluster}


def test_an_expiring_token_is_replaced(run, tmp_path, plugin):
    credentials = run(load(tmp_path, user=plugin.user()))
    plugin.gives(token="first", lifetime=2)
    before = run(credentials.access())
    plugin.gives(token="second")

    run(eventually(lambda: outcome(credentials), "Bearer second"))

    assert plugin.runs == 2
    assert run(credentials.access()).ssl is before.ssl


def test_a_token_that_is_still_valid_outlives_a_failed_renewal(run, tmp_path, plugin, monkeypatch):
    credentials = run(load(tmp_path, user=plugin.user()))
    plugin.gives(token="first", lifetime=3600)
    run(credentials.access())
    plugin.does("exit 1")
    real_time = time.time

    async def state():
        assert await outcome(credentials) == "Bearer first"
        return plugin.runs >= 3

    monkeypatch.setattr(time, "time", lambda: real_time() + 3545)
    run(eventually(state, True))
    monkeypatch.setattr(time, "time", lambda: real_time() + 3600)
    assert "returned 1" in run(outcome(credentials))


def test_steady_rejection_does_not_run_the_plugin_hot(run, tmp_path, plugin, monkeypatch):
    monkeypatch.setattr(access, "FIRST_PAUSE", 30)
    plugin.gives(token="never good")
    credentials = run(load(tmp_path, user=plugin.user()))
    for _ in range(200):
        credentials.rejected(run(credentials.access()))
    assert plugin.runs == 2


def test_a_late_rejection_of_an_old_token_is_ignored(run, tmp_path, plugin, monkeypatch):
    monkeypatch.setattr(access, "FIRST_PAUSE", 0)
    plugin.gives(token="t")
    credentials = run(load(tmp_path, user=plugin.user()))
    old = run(credentials.access())
    for _ in range(3):
        credentials.rejected(old)
        run(credentials.access())
    assert plugin.runs == 2


def test_a_failing_plugin_is_paused_and_then_tried_again(run, tmp_path, plugin):
    plugin.does("echo 'Your SSO session has expired' >&2; exit 3")
    credentials = run(load(tmp_path, user=plugin.user()))

    async def burst():
        return {await outcome(credentials) for _ in range(20)}

    assert run(burst()) == {f"exec plugin {plugin.path}: process returned 3. Your SSO session has expired"}
    assert plugin.runs == 1
    plugin.gives(token="t")
    run(eventually(lambda: outcome(credentials), "Bearer t"))


@pytest.mark.parametrize(
    ("script", "settings", "cause"),
    [
        (f"echo {TOKEN}", {}, "printed no ExecCredential: JSON is malformed"),
        ("echo null", {}, "printed no ExecCredential"),
        (f"echo 'denied: {TOKEN}' >&2; exit 1", {}, "denied: [hidden]"),
        ('echo "bad key $KEY" >&2; exit 1', {"env": [{"name": "KEY", "value": "open sesame"}]}, "bad key [hidden]"),
        ("", {"command": "no-such-plugin", "installHint": "Install it\nfirst."}, "not found. Install it first"),
        ("", {"command": "./kubeconfig"}, "Permission denied"),
        ("", {"interactiveMode": "Always"}, "needs a terminal"),
        ({}, {}, "neither a token nor a client certificate"),
        ({"token": TOKEN, "expirationTimestamp": "soon"}, {}, "expirationTimestamp"),
        ({"token": TOKEN}, {"apiVersion": "client.authentication.k8s.io/v1beta1"}, "does not match"),
    ],
)
def test_a_broken_plugin_is_explained_without_secrets(run, tmp_path, plugin, capfd, script, settings, cause):
    plugin.gives(**script) if isinstance(script, dict) else plugin.does(script)
    message = run(outcome(run(load(tmp_path, user=plugin.user(**settings)))))
    assert message.startswith("exec plugin ")
    assert cause in message
    assert TOKEN not in message + "".join(capfd.readouterr())


@pytest.mark.parametrize("end", ["time-out", "shutdown"])
def test_a_hanging_plugin_is_blamed_and_then_killed_with_its_children(run, tmp_path, plugin, monkeypatch, end):
    noted = tmp_path / "pid"
    plugin.does(f'sleep 300 & echo $! > "{noted}.new"; mv "{noted}.new" "{noted}"; wait')
    credentials = run(load(tmp_path, user=plugin.user()))
    monkeypatch.setattr(access, "PATIENCE", 0.1)
    monkeypatch.setattr(access, "TIMEOUT", 8 if end == "time-out" else 300)

    assert f"exec plugin {plugin.path}: no answer" in run(outcome(credentials))
    grandchild = psutil.Process(int(run(asyncio.to_thread(wait_for, noted.read_text, "the plugin to start"))))

    async def finish():
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others if end == "shutdown" else ():
            task.cancel()
        await asyncio.wait(others)

    def is_gone():
        try:
            return grandchild.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    run(finish())
    wait_for(is_gone, "the plugin's child to end")
    if end == "time-out":
        assert "no answer within 8s" in run(outcome(credentials))


@pytest.mark.parametrize("trusted", [True, False])
def test_an_oidc_token_is_renewed_only_over_verified_tls(run, tmp_path, trusted):
    authority, fresh, presented = Authority(), id_token(3600), []

    async def provider(request):
        if request.method == "GET":
            return web.json_response({"token_endpoint": f"{server.url}/token"})
        presented.append((await request.post())["refresh_token"])
        return web.json_response({"access_token": "a", "token_type": "Bearer", "id_token": fresh, "refresh_token": "2"})

    with HttpServer(provider, authority.issue("idp", ["127.0.0.1"]).server_context()) as server:
        settings = {"idp-issuer-url": server.url, "client-id": "c", "id-token": id_token(-60), "refresh-token": "1"}
        if trusted:
            settings["idp-certificate-authority-data"] = encoded(authority.pem)
        result = run(outcome(run(load(tmp_path, user={"auth-provider": {"name": "oidc", "config": settings}}))))

    assert presented == (["1"] if trusted else [])
    assert (f"Bearer {fresh}" if trusted else "expired and was not renewed") in result


@pytest.mark.parametrize("locked", [False, True])
def test_rotated_oidc_tokens_are_shared_through_the_file_that_defines_the_user(run, tmp_path, caplog, locked):
    authority, fresh, presented = Authority(), id_token(3600), []

    async def provider(request):
        if request.method == "GET":
            return web.json_response({"token_endpoint": f"{server.url}/token"})
        presented.append((await request.post())["refresh_token"])
        return web.json_response({"access_token": "a", "token_type": "Bearer", "id_token": fresh, "refresh_token": "3"})

    with HttpServer(provider, authority.issue("idp", ["127.0.0.1"]).server_context()) as server:
        settings = {"idp-issuer-url": server.url, "client-id": "c", "id-token": id_token(-60), "refresh-token": "1"}
        settings["idp-certificate-authority-data"] = encoded(authority.pem)
        content = document(user={"auth-provider": {"name": "oidc", "config": settings}}) | {"preferences": {"x": 1}}
        first, second = write(tmp_path / "first", document() | {"users": []}), write(tmp_path / "second", content)
        second.chmod(0o600)
        issuer = locate(f"{first}{os.pathsep}{second}", None).issuer
        settings["refresh-token"] = "2"  # as if kubectl had renewed it meanwhile
        write(second, content)
        if locked:
            (tmp_path / "second.lock").touch()
        assert run(issuer.issue(False)).token == fresh

    settings |= {} if locked else {"id-token": fresh, "refresh-token": "3"}
    assert (presented, yaml.safe_load(second.read_text()), second.stat().st_mode & 0o777) == (["2"], content, 0o600)
    assert (tmp_path / "second.lock").exists() == ("was not saved" in caplog.text) == locked
